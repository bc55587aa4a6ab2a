// A cut excuses records from being there, so it is believed only where retention could have made it.
import { deliveriesKeptFromMs } from '../../../domain/bus/retention.js'
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { NODE_EVENTS_KEPT_MS } from '../../../domain/cluster/events.js'
import type { StreamCut } from '../../../domain/cut.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import type { Recorded } from '../../../domain/recorded.js'
import { REFUSALS_KEPT_MS } from '../../../domain/server/events.js'
import { reachBack } from '../../../domain/server/timeline.js'
import { categoryOf, idOf, streams } from '../../../domain/streams.js'
import { faultIn, iso, named, type Bench, type Check, type Fault } from './check.js'
import { agesOut } from './digest.js'

/** Retention may decide on a cut just before a change of the period is projected. */
const LEEWAY_MS = 60_000

/** The streams that age out and belong to no bus. */
const KEPT_MS = new Map<string, number>([
  [streams.refusals, REFUSALS_KEPT_MS],
  [streams.nodes, NODE_EVENTS_KEPT_MS],
])

/** Each stream's cuts, oldest first. */
export type Cuts = ReadonlyMap<string, readonly Recorded<StreamCut>[]>

export const lastCutOf = (cuts: Cuts, stream: string) => cuts.get(stream)?.at(-1)

/** What can be told from the cuts alone, before a rebuild starts from them. */
export const cutFormFault = (cuts: Cuts, cut: Recorded<StreamCut>): Fault | undefined => {
  const { stream, beforeRevision, lastTimeMs, carried } = cut.event
  const earlier = lastCutOf(cuts, stream)?.event ?? { beforeRevision: 0, lastTimeMs: 0 }
  if (!agesOut(stream)) return faultIn('cuts', cut, `cuts ${stream}, which is kept for ever`)
  if (!Number.isInteger(beforeRevision) || beforeRevision <= earlier.beforeRevision || lastTimeMs < earlier.lastTimeMs)
    return faultIn('cuts', cut, `does not go on from where ${stream} was cut before`)
  if ((categoryOf(stream) === 'deliveries') !== (carried !== undefined))
    return faultIn('cuts', cut, `does not carry what a cut of ${stream} does`)
  return undefined
}

/** For the last record that a cut gives up, if it has yet to be dropped. */
export const leftoverFault = (cut: Recorded<StreamCut>, last: Recorded<unknown>): Fault | undefined =>
  cut.event.lastHash === last.hash && cut.event.lastTimeMs === last.timeMs
    ? undefined
    : faultIn('cuts', cut, `does not agree with ${named(last)}, which it follows`)

/** What a cut drops had aged out, by the retention period of its day and by what other records say of it. */
export const cutsCheck = ({ projections, counts }: Bench, cuts: Cuts): Check => {
  /** How far a bus's earlier retention periods had let its deliveries go. */
  const releasedMs = new Map<string, number>()
  let beganMs: number | undefined

  const deliveriesReleasedMs = (busId: string, timeMs: number): number =>
    Math.max(
      releasedMs.get(busId) ?? 0,
      deliveriesKeptFromMs(projections.deliveryView.retentionOf(busId), projections.server().timeline, timeMs),
    )

  const keptFromMs = (stream: string, timeMs: number): number => {
    const keptMs = KEPT_MS.get(stream)
    if (keptMs) return reachBack(projections.server().timeline, timeMs, keptMs)
    if (categoryOf(stream) === 'events') return projections.retentionWindowStartMs(idOf(stream), timeMs)
    return deliveriesReleasedMs(idOf(stream), timeMs)
  }

  const cutFault = (cut: Recorded<StreamCut>): Fault | undefined => {
    const { stream, beforeRevision, lastTimeMs } = cut.event
    const busId = idOf(stream)
    const bornMs = KEPT_MS.has(stream) ? beganMs : projections.directory.byId(busId)?.createdMs
    if (bornMs === undefined || lastTimeMs < bornMs)
      return faultIn('cuts', cut, `drops records of ${stream} dated ${iso(lastTimeMs)}, before it could have any`)
    if (lastTimeMs >= Math.min(cut.timeMs, keptFromMs(stream, cut.timeMs + LEEWAY_MS)))
      return faultIn(
        'cuts',
        cut,
        `drops records of ${stream} that had not aged out: the last is dated ${iso(lastTimeMs)}`,
      )
    if (
      categoryOf(stream) === 'events' &&
      projections.deliveries.matchedBeforeSequence(busId) < sequenceAt(beforeRevision)
    )
      return faultIn('cuts', cut, `drops records of ${stream} that had not been matched`)
    counts.cuts++
    return undefined
  }

  /** Matches outlive their bus events, and say when those were published. */
  const witnessFault = (recorded: Recorded<DomainEvent>): Fault | undefined => {
    const { event, stream } = recorded
    const cut = 'matches' in event && lastCutOf(cuts, streams.busEvents(idOf(stream)))
    if (!cut) return undefined
    const { beforeRevision, lastTimeMs } = cut.event
    const younger = event.matches.find(
      ({ sequences: [first = 0], ingestedMs }) => first < sequenceAt(beforeRevision) && ingestedMs > lastTimeMs,
    )
    return (
      younger &&
      faultIn(
        'cuts',
        cut,
        `dates what it drops ${iso(lastTimeMs)} at the latest, but ${named(recorded)} shows ${iso(younger.ingestedMs)}`,
      )
    )
  }

  return (recorded) => {
    const { event, timeMs } = recorded
    if (event.type === 'ServerStarted') beganMs ??= timeMs
    if (event.type === 'BusRetentionChanged')
      releasedMs.set(event.id, deliveriesReleasedMs(event.id, timeMs + LEEWAY_MS))
    return isIn('retention', recorded) ? cutFault(recorded) : witnessFault(recorded)
  }
}
