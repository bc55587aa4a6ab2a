import { holderOfLock } from '../../domain/server/cluster/members.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Context } from '../runtime/context.js'
import type { StreamLock } from '../runtime/command-handler.js'
import type { Membership } from './membership.js'

const keyOf = (stream: string): string => `way-${stream}`

/** Implements `StreamLock` with the cluster's locks. The `nodes` stream records those, so it cannot be locked. */
export const streamLockAmong = ({ projections }: Context, membership: Membership): StreamLock => ({
  withLock: (stream, work) =>
    stream === streams.nodes || !membership.isMember ? work() : membership.withLock(keyOf(stream), work),

  waitIfLocked: (stream) =>
    membership.waitBriefly(() => {
      const holder = holderOfLock(projections.cluster.clusterMembers(), keyOf(stream))
      return holder === undefined || holder === membership.node
    }),
})
