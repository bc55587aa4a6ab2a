import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Applied } from '../../delivery/record-index.js'
import type { QueryContext } from '../context/query.js'
import { versionsUntil } from '../readers/versions.js'
import { subscriptionVersions, type SubscriptionVersion } from '../readers/subscriptions.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'

/** A revision that delivery applied. One from before the last truncation has no record left, and so no time. */
type InForce = Pick<Applied, 'revision' | 'state' | 'fromSequence' | 'recordRevision'> & { timeMs?: number }

/** What the ledger says of one subscriber, apart from its deliveries. */
export interface SubscriptionContext {
  readonly resource: ResourceEntry
  /** This and `inForce` are oldest first. */
  readonly versions: readonly SubscriptionVersion[]
  readonly latest: SubscriptionVersion
  readonly inForce: readonly InForce[]
  /** It is absent until delivery has applied the creation, and for a subscriber that runs on AWS. */
  readonly progress?: SubscriptionProgress
  /** The sequence number of the first bus event that was published after the subscriber's creation. */
  readonly liveFromSequence: number
  /** How far the owner's stream had got. */
  readonly readRevision: number
}

export const subscriptionContextOf = async (
  context: QueryContext,
  resource: ResourceEntry,
): Promise<SubscriptionContext> => {
  const { deliveries, streams, recordIndex } = context.projections
  // The projections are read before the stream, so that the versions reach at least as far as they do.
  const progress = deliveries.progressIfAny(resource.id)
  const liveFromSequence = progress?.liveFromSequence ?? deliveries.pendingRevisionsOf(resource.id)[0]?.atSequence ?? 0
  const readRevision = streams.headOf(resource.stream).revision
  const carried = streams.snapshotProgressOf(resource.id)
  const inForce: InForce[] = recordIndex.appliedTo(resource.id)
  if (carried)
    inForce.unshift({ revision: carried.revision, state: carried.state, fromSequence: 0, recordRevision: -1 })

  const versions = await versionsUntil(subscriptionVersions(context, resource))
  const latest = versions.at(-1)
  if (!latest) throw new Error(`The stream ${resource.stream} is empty`)
  return { resource, versions, latest, inForce, progress, liveFromSequence, readRevision }
}

/** Adds the revisions that copied records name, since retention has dropped the records that applied them. */
export const withCopiedRevisions = (
  subscriptionContext: SubscriptionContext,
  records: readonly { readonly revision: number; readonly timeMs: number; readonly subscriberRevision?: number }[],
): SubscriptionContext => {
  const copied = records.flatMap(({ revision, timeMs, subscriberRevision }): InForce[] => {
    if (subscriberRevision === undefined) return []
    const state = versionAt(subscriptionContext, subscriberRevision).subscription.isPaused ? 'stopped' : 'running'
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

export const isOutdated = (
  { projections }: QueryContext,
  { resource, readRevision, progress }: SubscriptionContext,
): boolean =>
  projections.streams.headOf(resource.stream).revision !== readRevision ||
  projections.deliveries.progressIfAny(resource.id)?.revision !== progress?.revision

/** A revision from before the subscription began gives its first version. */
export const versionAt = ({ versions }: SubscriptionContext, revision: number): SubscriptionVersion =>
  versions.findLast(({ last }) => last.revision <= revision) ?? versions[0]!

export const archiveFedBy = ({ latest: { subscription } }: SubscriptionContext): string | undefined =>
  subscription.feedsArchive && parseResourceArn(subscription.targetArn).name
