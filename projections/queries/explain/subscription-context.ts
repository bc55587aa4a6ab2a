import type { Progress } from '../../../domain/delivery/progress.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Known } from '../../resources/directory.js'
import type { Applied } from '../../delivery/record-index.js'
import type { Evidence } from '../context/query.js'
import { editionsOf, type Edition } from '../readers/subscriber-history.js'

/** A revision that delivery used. One that applied before the last cut has no record left, and so no time. */
type InForce = Pick<Applied, 'revision' | 'state' | 'fromSequence' | 'recordRevision'> & { timeMs?: number }

/** What the ledger says of one subscriber, apart from its deliveries. */
export interface Dossier {
  readonly known: Known
  /** Oldest first, like `inForce`. */
  readonly editions: readonly Edition[]
  readonly latest: Edition
  readonly inForce: readonly InForce[]
  /** Absent until its creation has applied, and for one that runs on AWS. */
  readonly progress?: Progress
  /** The first bus event that was published after its creation. */
  readonly liveFromSequence: number
}

export const dossierOf = async (evidence: Evidence, known: Known): Promise<Dossier> => {
  const { deliveries, streams, trail } = evidence.projections
  // These are taken first, so that the editions reach at least as far.
  const progress = deliveries.progressIfAny(known.id)
  const liveFromSequence = progress?.liveFromSequence ?? deliveries.changesOf(known.id)[0]?.atSequence ?? 0
  const carried = streams.carriedProgressOf(known.id)
  const inForce: InForce[] = trail.appliedTo(known.id)
  if (carried)
    inForce.unshift({ revision: carried.revision, state: carried.state, fromSequence: 0, recordRevision: -1 })

  const editions: Edition[] = []
  for await (const edition of editionsOf(evidence, known)) editions.push(edition)
  const latest = editions.at(-1)
  if (!latest) throw new Error(`The stream ${known.stream} is empty`)
  return { known, editions, latest, inForce, progress, liveFromSequence }
}

/** Adds the revisions that were in force at copied records. What said that they applied has been dropped. */
export const withCopiedRevisions = (
  dossier: Dossier,
  records: readonly { readonly revision: number; readonly timeMs: number; readonly subscriberRevision?: number }[],
): Dossier => {
  const copied = records.flatMap(({ revision, timeMs, subscriberRevision }): InForce[] => {
    if (subscriberRevision === undefined) return []
    const state = editionAt(dossier, subscriberRevision).subscriber.state === 'RUNNING' ? 'running' : 'stopped'
    return [{ revision: subscriberRevision, state, fromSequence: 0, recordRevision: revision - 1, timeMs }]
  })
  const cutAt = copied.at(-1)?.recordRevision
  if (cutAt === undefined) return dossier
  const later = dossier.inForce.map((each) => ({ ...each, recordRevision: Math.max(each.recordRevision, cutAt + 1) }))
  return { ...dossier, inForce: [...copied, ...later] }
}

export const isOutdated = ({ projections }: Evidence, { known, latest, progress }: Dossier): boolean =>
  projections.streams.headOf(known.stream).revision !== latest.last.revision ||
  projections.deliveries.progressIfAny(known.id)?.revision !== progress?.revision

export const editionAt = ({ editions, known }: Dossier, revision: number): Edition => {
  const edition = editions.findLast(({ last }) => last.revision <= revision)
  if (!edition) throw new Error(`The stream ${known.stream} has no revision ${revision}`)
  return edition
}

/** The call that gave the subscriber the value that `aspect` has in that edition. */
export const editionThatSet = (
  { editions }: Dossier,
  edition: Edition,
  aspect: (subscriber: Subscriber) => unknown,
): Edition => {
  const upTo = editions.slice(0, editions.indexOf(edition) + 1)
  return upTo[upTo.findLastIndex(({ subscriber }) => aspect(subscriber) !== aspect(edition.subscriber)) + 1] ?? edition
}
