// Decides which copies in a bus's undelivered stream to drop. A store drops only the start of a stream, so the copies
// there that are still wanted must first be moved to its end, as in the compaction of any log.
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { isFailure } from '../../delivery/redrivable.js'
import type { KeptPublish } from '../../delivery/kept.js'
import type { Projections } from '../../projections.js'
import { recipientOf } from './replacements.js'

/** Moving is costly, so a copy that is past its time may wait this long for those in front of it. */
const OVERDUE_MS = DAY_MS
/** A bus that is over its size limit is brought down to this share of it, so that it is not compacted at every pass. */
const FILLED_AFTER_EVICTION = 0.9
const COPIES_BETWEEN_PAUSES = 1000

/** Counts of undelivered bus events, by subscriber id. */
type Counts = Map<string, number>

export interface Compaction {
  /** Where to truncate the stream. */
  readonly beforeRevision: number
  /** The publishes to copy again first, oldest first. */
  readonly moves: readonly KeptPublish[]
  /** What the truncation gives up because of the size limit, and because its time is over. */
  readonly evicted: Counts
  readonly agedOut: Counts
}

interface Assessed {
  readonly publish: KeptPublish
  readonly failures: Counts
  /** `in-use` cannot go. `settled` was redriven or dismissed, and is kept only while the record of that is. */
  readonly state: 'in-use' | 'undelivered' | 'settled' | 'unwanted'
}

const assessorOf = (projections: Projections, busId: string, keptFromMs: number) => {
  const { redrivableDeliveries, deliveries, recordIndex } = projections
  const cutBefore = projections.streams.truncationOf(streams.busEvents(busId)).beforeRevision
  return (publish: KeptPublish): Assessed => {
    const { revision, ingestedMs, keptFor } = publish
    const [from, below] = [sequenceAt(revision), sequenceAt(revision + 1)]
    const failures: Counts = new Map()
    let isInUse = revision >= cutBefore
    for (const { subscriberId: id, sequences } of keptFor) {
      const count = sequences
        .flatMap((sequence) => redrivableDeliveries.of(id, sequence) ?? [])
        .filter(isFailure).length
      if (count > 0) failures.set(id, count)
      const [open] = deliveries.openWithin(id, { from, below })
      isInUse ||= open !== undefined || deliveries.deadLettersOf(id).firstSequenceFrom(from) < below
    }
    if (isInUse || ingestedMs < keptFromMs) return { publish, failures, state: isInUse ? 'in-use' : 'unwanted' }
    if (failures.size > 0) return { publish, failures, state: 'undelivered' }
    const isMentioned = recordIndex.deliveriesMentioning(busId, from, below - 1).length > 0
    return { publish, failures, state: isMentioned ? 'settled' : 'unwanted' }
  }
}

const bytesOf = (copies: readonly Assessed[]): number => copies.reduce((sum, { publish }) => sum + publish.bytes, 0)

/** The newest of the copies that fit in that many bytes together. */
const newestWithin = (copies: readonly Assessed[], bytes: number): Assessed[] => {
  const newestFirst = copies.toSorted((a, b) => b.publish.revision - a.publish.revision)
  const count = newestFirst.findIndex(({ publish }) => (bytes -= publish.bytes) < 0)
  return count < 0 ? newestFirst : newestFirst.slice(0, count)
}

/**
 * Shares the room equally among subscribers, and passes on what one does not need. So one with a few undelivered events
 * loses none to one with many. A copy that several want counts for the one that has least.
 */
const fairlyWithin = (copies: readonly Assessed[], bytes: number): Assessed[] => {
  const totals = new Map<string, number>()
  for (const { publish, failures } of copies)
    for (const id of failures.keys()) totals.set(id, (totals.get(id) ?? 0) + publish.bytes)
  const bySubscriber = new Map<string, Assessed[]>()
  for (const copy of copies) {
    const id = [...copy.failures.keys()].reduce((a, b) => (totals.get(b)! < totals.get(a)! ? b : a))
    if (!bySubscriber.get(id)?.push(copy)) bySubscriber.set(id, [copy])
  }
  const shares = [...bySubscriber.values()]
    .map((own) => ({ own, wants: bytesOf(own) }))
    .sort((a, b) => a.wants - b.wants)
  return shares.flatMap(({ own }, index) => {
    const fitting = newestWithin(own, bytes / (shares.length - index))
    bytes -= bytesOf(fitting)
    return fitting
  })
}

const canBeSentTo = (projections: Projections, subscriptionId: string): boolean => {
  const entry = projections.directory.byId(subscriptionId)
  const recipient = entry && recipientOf(projections, entry)
  return recipient !== undefined && projections.subscriptions.byId(recipient.id) !== undefined
}

/** Room goes first to what can still be redriven, then to subscribers that are gone, and last to what is settled. */
const survivorsOf = (projections: Projections, wanted: readonly Assessed[], bytesMax: number): readonly Assessed[] => {
  if (bytesOf(wanted) <= bytesMax) return wanted
  const inState = (state: Assessed['state']) => wanted.filter((copy) => copy.state === state)
  const hasRecipient = new Map<string, boolean>()
  const canBeRedriven = ({ failures }: Assessed) =>
    [...failures.keys()].some((id) => {
      if (!hasRecipient.has(id)) hasRecipient.set(id, canBeSentTo(projections, id))
      return hasRecipient.get(id)
    })
  let survivors = inState('in-use')
  const room = () => FILLED_AFTER_EVICTION * bytesMax - bytesOf(survivors)
  const undelivered = inState('undelivered')
  const redrivable = undelivered.filter(canBeRedriven)
  const fitsWhole = bytesOf(survivors) + bytesOf(redrivable) <= bytesMax
  survivors = survivors.concat(fitsWhole ? redrivable : fairlyWithin(redrivable, room()))
  survivors = survivors.concat(
    fairlyWithin(
      undelivered.filter((copy) => !canBeRedriven(copy)),
      room(),
    ),
  )
  return survivors.concat(newestWithin(inState('settled'), room()))
}

const countsIn = (copies: readonly Assessed[]): Counts => {
  const counts: Counts = new Map()
  for (const { failures } of copies) for (const [id, count] of failures) counts.set(id, (counts.get(id) ?? 0) + count)
  return counts
}

/** Plans a compaction, yielding wherever other work may run. Most plans only drop the start, and move nothing. */
export function* planCompaction(
  projections: Projections,
  busId: string,
  nowMs: number,
): Generator<undefined, Compaction> {
  const { kept } = projections
  const { bytesMax } = projections.undeliveredLimits()
  const keptFromMs = projections.undeliveredWindowStartMs(busId, nowMs)
  const assess = assessorOf(projections, busId, keptFromMs)
  const [oldest] = kept.publishesFrom(busId, 0, 1)
  const overdueMs = keptFromMs - (projections.keptUndeliveredMs(busId) > 0 ? OVERDUE_MS : 0)
  const [stored, latest] = [kept.bytesOf(busId), kept.latestBytesOf(busId)]
  const mayMove = stored > bytesMax || stored > 2 * latest || (oldest !== undefined && oldest.ingestedMs < overdueMs)

  const assessed: Assessed[] = []
  let beforeRevision = 0
  for (const [revision, { publishRevision }] of kept.copiesOf(busId)) {
    const publish = kept.publishAt(busId, publishRevision)
    const copy = publish?.copyRevision === revision ? assess(publish) : undefined
    if (!copy || copy.state === 'unwanted') beforeRevision = revision + 1
    else if (!mayMove) break
    if (copy) assessed.push(copy)
    if (revision % COPIES_BETWEEN_PAUSES === COPIES_BETWEEN_PAUSES - 1) yield
  }

  const wanted = assessed.filter(({ state }) => state !== 'unwanted')
  const survivors = new Set(survivorsOf(projections, wanted, bytesMax))
  const evicted = wanted.filter((copy) => !survivors.has(copy))
  beforeRevision = Math.max(beforeRevision, (evicted.at(-1)?.publish.copyRevision ?? -1) + 1)
  const moves = [...survivors].map(({ publish }) => publish).filter(({ copyRevision }) => copyRevision < beforeRevision)
  return {
    beforeRevision,
    moves: moves.sort((a, b) => a.revision - b.revision),
    evicted: countsIn(evicted),
    agedOut: countsIn(assessed.filter(({ state }) => state === 'unwanted')),
  }
}
