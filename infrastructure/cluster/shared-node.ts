import { longestLeaseMs } from '../../domain/server/cluster/members.js'
import type { Clock } from '../support/clock.js'
import type { Context } from '../runtime/context.js'
import type { Journal } from '../runtime/command-handler.js'
import { Membership } from './membership.js'
import type { Node } from './node.js'
import { rightOfWayAmong } from './stream-lock.js'
import { othersSeemAlive, recordOfServer, serverStarted } from './server-events.js'
import { Steward } from './bus-assigner.js'

/** One of any number of writers. The `server` stream speaks of them as a whole: it starts with the first. */
export const createSharedNode = (context: Context, journal: Journal, clock: Clock, name: string): Node => {
  const { projections, settings } = context
  const membership = new Membership(context, journal, clock, name)
  journal.rightOfWay = rightOfWayAmong(context, membership)
  let steward: Steward | undefined
  let isDraining = false

  return {
    get patienceMs() {
      return Math.max(settings.leaseMs, longestLeaseMs(projections.cluster.roster()))
    },

    async join() {
      await recordOfServer(context, () => (othersSeemAlive(context, clock.nowMs()) ? [] : [serverStarted(context)]))
      await membership.join()
      context.storeOutages.start()
    },

    catchUp: () => journal.catchUp(),
    inTurn: (key, work) => membership.inTurn(key, work),
    holdsLease: () => clock.nowMs() < membership.leasedUntilMs,
    isLeader: () => projections.cluster.roster()[0]?.node === membership.node,

    deliver(makeDelivery) {
      const appoint = () => new Steward(context, membership.node, name, makeDelivery)
      membership.onRenewed = () => steward?.delivery.leaseUntil(membership.leasedUntilMs)
      steward = appoint()
      membership.onRenewed()
      context.onRecorded((recorded) => {
        // What it knew of its buses is void after a lapse, so it begins again from the projections.
        if (steward && steward.node !== membership.node) {
          steward.drain()
          steward.delivery.abandon()
          steward = isDraining ? undefined : appoint()
        }
        steward?.observe(recorded)
      })
    },

    drain() {
      isDraining = true
      steward?.drain()
    },

    async leave(isTidy) {
      membership.stopRenewing()
      // One that failed before it delivered has nothing unrecorded, and the others are keeping buses for it.
      if (!isTidy && (steward || isDraining || !membership.isMember)) return
      try {
        await steward?.handBackAll()
        await membership.leave()
        await recordOfServer(context, () =>
          projections.cluster.roster().length > 0 ? [] : [{ type: 'ServerStopped' }],
        )
      } catch (err) {
        context.log.error({ err }, 'This node could not record its leaving, so the others wait for its lease to lapse')
      }
    },
  }
}
