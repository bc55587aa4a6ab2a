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

/**
 * Creates one of the nodes that share a ledger. The `server` stream describes them as a whole: it records a start for
 * the first to join, and a stop for the last to leave.
 */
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
    get maxWaitMs() {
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

    deliver(makeRunner) {
      const newAssigner = () => new BusAssigner(context, membership.node, name, makeRunner)
      membership.onRenewed = () => busAssigner?.delivery.leaseUntil(membership.leasedUntilMs)
      busAssigner = newAssigner()
      membership.onRenewed()
      context.onRecorded((recorded) => {
        // After its lease lapses, a node's state for its buses is stale, so it begins again from the projections.
        if (busAssigner && busAssigner.node !== membership.node) {
          busAssigner.drain()
          busAssigner.delivery.abandon()
          busAssigner = isDraining ? undefined : newAssigner()
        }
        busAssigner?.observe(recorded)
      })
    },

    drain() {
      isDraining = true
      busAssigner?.drain()
    },

    async leave(isClean) {
      membership.stopRenewing()
      // An unclean exit records nothing, unless the node failed before delivering. It then has no unrecorded attempts,
      // and the others are keeping buses for it.
      if (!isClean && (busAssigner || isDraining || !membership.isMember)) return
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
