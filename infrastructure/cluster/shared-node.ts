import { longestLeaseMs } from '../../domain/server/cluster/members.js'
import type { Clock } from '../support/clock.js'
import type { Context } from '../runtime/context.js'
import type { CommandHandler } from '../runtime/command-handler.js'
import { Membership } from './membership.js'
import type { Node } from './node.js'
import { streamLockAmong } from './stream-lock.js'
import { othersSeemAlive, recordOfServer, serverStarted } from './server-events.js'
import { BusAssigner } from './bus-assigner.js'
import type { LedgerFollower } from '../runtime/ledger-follower.js'

/** One of any number of writers. The `server` stream speaks of them as a whole: it starts with the first. */
export const createSharedNode = (
  context: Context,
  commandHandler: CommandHandler,
  follower: LedgerFollower,
  clock: Clock,
  name: string,
): Node => {
  const { projections, settings } = context
  const membership = new Membership(context, follower, clock, name)
  commandHandler.streamLock = streamLockAmong(context, membership)
  let busAssigner: BusAssigner | undefined
  let isDraining = false

  return {
    get patienceMs() {
      return Math.max(settings.leaseMs, longestLeaseMs(projections.cluster.clusterMembers()))
    },

    async join() {
      await recordOfServer(context, () => (othersSeemAlive(context, clock.nowMs()) ? [] : [serverStarted(context)]))
      await membership.join()
      context.storeOutages.start()
    },

    catchUp: () => follower.catchUp(),
    withLock: (key, work) => membership.withLock(key, work),
    holdsLease: () => clock.nowMs() < membership.leasedUntilMs,
    isLeader: () => projections.cluster.clusterMembers()[0]?.node === membership.node,

    deliver(makeDelivery) {
      const appoint = () => new BusAssigner(context, membership.node, name, makeDelivery)
      membership.onRenewed = () => busAssigner?.delivery.leaseUntil(membership.leasedUntilMs)
      busAssigner = appoint()
      membership.onRenewed()
      context.onRecorded((recorded) => {
        // What it knew of its buses is void after a lapse, so it begins again from the projections.
        if (busAssigner && busAssigner.node !== membership.node) {
          busAssigner.drain()
          busAssigner.delivery.abandon()
          busAssigner = isDraining ? undefined : appoint()
        }
        busAssigner?.observe(recorded)
      })
    },

    drain() {
      isDraining = true
      busAssigner?.drain()
    },

    async leave(isTidy) {
      membership.stopRenewing()
      // One that failed before it delivered has nothing unrecorded, and the others are keeping buses for it.
      if (!isTidy && (busAssigner || isDraining || !membership.isMember)) return
      try {
        await busAssigner?.handBackAll()
        await membership.leave()
        await recordOfServer(context, () =>
          projections.cluster.clusterMembers().length > 0 ? [] : [{ type: 'ServerStopped' }],
        )
      } catch (err) {
        context.log.error({ err }, 'This node could not record its leaving, so the others wait for its lease to lapse')
      }
    },
  }
}
