import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Applied } from '../../delivery/record-index.js'
import type { QueryContext } from '../context/query.js'
import { subscriptionRevisionsOf, type SubscriptionRevision } from '../readers/subscriber-history.js'

/** A revision that delivery used. One that applied before the last cut has no record left, and so no time. */
type InForce = Pick<Applied, 'revision' | 'state' | 'fromSequence' | 'recordRevision'> & { timeMs?: number }

/** What the ledger says of one subscriber, apart from its deliveries. */
export interface SubscriptionContext {
  readonly known: ResourceEntry
  /** Oldest first, like `inForce`. */
  readonly subscriptionRevisions: readonly SubscriptionRevision[]
  readonly latest: SubscriptionRevision
  readonly inForce: readonly InForce[]
  /** Absent until its creation has applied, and for one that runs on AWS. */
  readonly progress?: SubscriptionProgress
  /** The first bus event that was published after its creation. */
  readonly liveFromSequence: number
}

export const subscriptionContextOf = async (
  context: QueryContext,
  known: ResourceEntry,
): Promise<SubscriptionContext> => {
  const { deliveries, streams, recordIndex } = context.projections
  // These are taken first, so that the editions reach at least as far.
  const progress = deliveries.progressIfAny(known.id)
  const liveFromSequence = progress?.liveFromSequence ?? deliveries.changesOf(known.id)[0]?.atSequence ?? 0
  const carried = streams.carriedProgressOf(known.id)
  const inForce: InForce[] = recordIndex.appliedTo(known.id)
  if (carried)
    inForce.unshift({ revision: carried.revision, state: carried.state, fromSequence: 0, recordRevision: -1 })

  const subscriptionRevisions: SubscriptionRevision[] = []
  for await (const subscriptionRevision of subscriptionRevisionsOf(context, known))
    subscriptionRevisions.push(subscriptionRevision)
  const latest = subscriptionRevisions.at(-1)
  if (!latest) throw new Error(`The stream ${known.stream} is empty`)
  return { known, subscriptionRevisions, latest, inForce, progress, liveFromSequence }
}

/** Adds the revisions that were in force at copied records. What said that they applied has been dropped. */
export const withCopiedRevisions = (
  subscriptionContext: SubscriptionContext,
  records: readonly { readonly revision: number; readonly timeMs: number; readonly subscriberRevision?: number }[],
): SubscriptionContext => {
  const copied = records.flatMap(({ revision, timeMs, subscriberRevision }): InForce[] => {
    if (subscriberRevision === undefined) return []
    const state =
      subscriptionRevisionAt(subscriptionContext, subscriberRevision).subscriber.state === 'RUNNING'
        ? 'running'
        : 'stopped'
    return [{ revision: subscriberRevision, state, fromSequence: 0, recordRevision: revision - 1, timeMs }]
  })
  const cutAt = copied.at(-1)?.recordRevision
  if (cutAt === undefined) return subscriptionContext
  const later = subscriptionContext.inForce.map((each) => ({
    ...each,
    recordRevision: Math.max(each.recordRevision, cutAt + 1),
  }))
  return { ...subscriptionContext, inForce: [...copied, ...later] }
}

export const isOutdated = ({ projections }: QueryContext, { known, latest, progress }: SubscriptionContext): boolean =>
  projections.streams.headOf(known.stream).revision !== latest.last.revision ||
  projections.deliveries.progressIfAny(known.id)?.revision !== progress?.revision

export const subscriptionRevisionAt = (
  { subscriptionRevisions, known }: SubscriptionContext,
  revision: number,
): SubscriptionRevision => {
  const subscriptionRevision = subscriptionRevisions.findLast(({ last }) => last.revision <= revision)
  if (!subscriptionRevision) throw new Error(`The stream ${known.stream} has no revision ${revision}`)
  return subscriptionRevision
}

/** The call that gave the subscriber the value that `aspect` has in that edition. */
export const subscriptionRevisionThatSet = (
  { subscriptionRevisions }: SubscriptionContext,
  subscriptionRevision: SubscriptionRevision,
  aspect: (subscriber: Subscriber) => unknown,
): SubscriptionRevision => {
  const upTo = subscriptionRevisions.slice(0, subscriptionRevisions.indexOf(subscriptionRevision) + 1)
  return (
    upTo[upTo.findLastIndex(({ subscriber }) => aspect(subscriber) !== aspect(subscriptionRevision.subscriber)) + 1] ??
    subscriptionRevision
  )
}
