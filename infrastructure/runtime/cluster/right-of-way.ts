import { holderOfTurn } from '../../../domain/cluster/roster.js'
import { streams } from '../../../domain/streams.js'
import type { Context } from '../context.js'
import type { Journal, RightOfWay } from '../journal.js'
import type { Membership } from './membership.js'

/** Of a lease. The node that has the right of way may be dead, and only expected revisions decide who appends. */
const WAIT_MAX = 1 / 20

const keyOf = (stream: string): string => `way-${stream}`

/** The right of way is a turn, so it is not to be had in the stream where turns are taken. */
export const rightOfWayAmong = (
  { projections, settings }: Context,
  journal: Journal,
  membership: Membership,
): RightOfWay => ({
  take: (stream, work) =>
    stream === streams.nodes || !membership.isMember ? work() : membership.inTurn(keyOf(stream), work),

  give(stream) {
    const isFree = () =>
      (holderOfTurn(projections.cluster.roster(), keyOf(stream)) ?? membership.node) === membership.node
    return journal.until(isFree, Math.ceil(WAIT_MAX * settings.leaseMs))?.catch(() => undefined)
  },
})
