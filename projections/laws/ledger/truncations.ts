// A truncation explains why records are missing, so it is accepted only where retention could have made it.
import { deliveriesKeptFromMs, windowStartMs } from '../../../domain/publishing/retention.js'
import { changesRetention, isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { NODE_EVENTS_KEPT_MS } from '../../../domain/server/cluster/events.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { REFUSALS_KEPT_MS } from '../../../domain/server/events.js'
import { subtractUptime } from '../../../domain/server/downtimes.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import {
  violationIn,
  iso,
  named,
  type LawContext,
  type Truncations,
  law,
  type Checker,
  type Violation,
} from '../law.js'
import { agesOut } from '../digest.js'

/** Retention may decide on a truncation just before a change of the period is projected. */
const LEEWAY_MS = 60_000

/** The streams that age out and belong to no bus. */
const KEPT_MS = new Map<string, number>([
  [streams.refusals, REFUSALS_KEPT_MS],
  [streams.nodes, NODE_EVENTS_KEPT_MS],
])

export const lastTruncationOf = (truncations: Truncations, stream: string) => truncations.get(stream)?.at(-1)

/** Checks what the truncations alone can show, before a rebuild starts from them. */
export const checkTruncationForm = (
  truncations: Truncations,
  truncation: RecordedEvent<StreamCut>,
): Violation | undefined => {
  const { stream, beforeRevision, lastTimeMs, carried } = truncation.event
  const earlier = lastTruncationOf(truncations, stream)?.event ?? { beforeRevision: 0, lastTimeMs: 0 }
  if (!agesOut(stream)) return violationIn(truncation, `truncates ${stream}, which is kept for ever`)
  if (!Number.isInteger(beforeRevision) || beforeRevision <= earlier.beforeRevision || lastTimeMs < earlier.lastTimeMs)
    return violationIn(truncation, `does not go on from where ${stream} was truncated before`)
  if ((categoryOf(stream) === 'deliveries') !== (carried !== undefined))
    return violationIn(truncation, `does not carry what a truncation of ${stream} does`)
  return undefined
}

/** Checks a truncation against the last record that it covers, if the store has yet to delete that. */
export const checkLastDropped = (
  truncation: RecordedEvent<StreamCut>,
  last: RecordedEvent<unknown>,
): Violation | undefined =>
  truncation.event.lastHash === last.hash && truncation.event.lastTimeMs === last.timeMs
    ? undefined
    : violationIn(truncation, `does not agree with ${named(last)}, which it follows`)

const watch = ({ projections, counts, truncations }: LawContext): Checker => {
  /** By bus, the time up to which earlier retention periods allowed its deliveries to be dropped. */
  const releasedMs = new Map<string, number>()
  let beganMs: number | undefined

  /**
   * Returns the downtimes that had ended by then. A node that wrote a record during one counted that time as uptime.
   */
  const timelineAt = (timeMs: number) => projections.server().timeline.filter(({ toMs }) => toMs <= timeMs)

  const deliveriesReleasedMs = (busId: string, timeMs: number): number =>
    Math.max(
      releasedMs.get(busId) ?? 0,
      deliveriesKeptFromMs(projections.deliveryView.retentionOf(busId), timelineAt(timeMs), timeMs),
    )

  const keptFromMs = (stream: string, timeMs: number): number => {
    const keptMs = KEPT_MS.get(stream)
    if (keptMs) return subtractUptime(timelineAt(timeMs), timeMs, keptMs)
    const busId = idOf(stream)
    if (categoryOf(stream) !== 'events') return deliveriesReleasedMs(busId, timeMs)
    return timelineAt(timeMs).length === projections.server().timeline.length
      ? projections.retentionWindowStartMs(busId, timeMs)
      : windowStartMs(projections.deliveryView.retentionOf(busId), timelineAt(timeMs), timeMs)
  }

  const checkTruncation = (truncation: RecordedEvent<StreamCut>): Violation | undefined => {
    const { stream, beforeRevision, lastTimeMs } = truncation.event
    const busId = idOf(stream)
    const ageOriginMs = KEPT_MS.has(stream) ? beganMs : projections.directory.byId(busId)?.createdMs
    if (ageOriginMs === undefined || lastTimeMs < ageOriginMs)
      return violationIn(truncation, `drops records of ${stream} dated ${iso(lastTimeMs)}, before it could have any`)
    // An archive's events are never matched, and all of them go with the archive.
    const { kind, deletedMs } = projections.directory.byId(busId) ?? {}
    const isArchive = kind === 'archive'
    // The laws `undelivered-is-kept` and `acknowledgement-follows-end` check when copies and checkpoints may be dropped.
    if (
      !['undelivered', 'checkpoints'].includes(categoryOf(stream)) &&
      !(isArchive && deletedMs !== undefined) &&
      lastTimeMs >= Math.min(truncation.timeMs, keptFromMs(stream, truncation.timeMs + LEEWAY_MS))
    )
      return violationIn(
        truncation,
        `drops records of ${stream} that had not aged out: the last is dated ${iso(lastTimeMs)}`,
      )
    if (
      categoryOf(stream) === 'events' &&
      !isArchive &&
      projections.deliveries.matchedBeforeSequence(busId) < sequenceAt(beforeRevision)
    )
      return violationIn(truncation, `drops records of ${stream} that had not been matched`)
    counts.cuts++
    return undefined
  }

  /** Checks a truncation's time against matches, which outlive their bus events and say when those were published. */
  const checkAgainstMatches = (recorded: RecordedEvent<DomainEvent>): Violation | undefined => {
    const { event, stream } = recorded
    const truncation = 'matches' in event && lastTruncationOf(truncations, streams.busEvents(idOf(stream)))
    if (!truncation) return undefined
    const { beforeRevision, lastTimeMs } = truncation.event
    const younger = event.matches.find(
      ({ sequences: [first = 0], ingestedMs }) => first < sequenceAt(beforeRevision) && ingestedMs > lastTimeMs,
    )
    return (
      younger &&
      violationIn(
        truncation,
        `dates what it drops ${iso(lastTimeMs)} at the latest, but ${named(recorded)} shows ${iso(younger.ingestedMs)}`,
      )
    )
  }

  return {
    record(recorded) {
      const { event, timeMs } = recorded
      if (event.type === 'ServerStarted') beganMs ??= timeMs
      if (changesRetention(event)) releasedMs.set(event.id, deliveriesReleasedMs(event.id, timeMs + LEEWAY_MS))
      return isIn('retention', recorded) ? checkTruncation(recorded) : checkAgainstMatches(recorded)
    },
  }
}

export const onlyAgedRecordsGo = law({
  name: 'only-aged-records-go',
  statement:
    'A truncation drops only what had aged out under the retention period of its day, and agrees with the records and matches around it.',
  watch,
})
