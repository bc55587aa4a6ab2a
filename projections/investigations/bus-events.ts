// Reading bus events, on a bus of ours or one that was imported.
import type { DomainEvent } from '../../domain/catalogue.js'
import { busEventsOf, type BusEvent } from '../../domain/publishing/bus-event.js'
import { formatSequence, revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { Recorded } from '../../domain/recorded.js'
import { streams } from '../../domain/streams.js'
import type { Known } from '../directory.js'
import type { Evidence } from './evidence.js'
import { isInPeriod, type Period } from './period.js'
import { readStream, retainedIn, revisionAtTime, type Revisions } from './reading.js'

export const busEventsStreamOf = (bus: Known): string => (bus.imported ? bus.stream : streams.busEvents(bus.id))

export const MATCHED_ONLY = "Of another account's bus, only the events that matched your subscribers can be seen."

/** As its publisher was told it. */
export const sequenceNumberOf = ({ entry, sequence }: BusEvent): string =>
  entry.seen?.systemMetadata['aws:SequenceNumber'] ?? formatSequence(sequence)

/** The records that can hold bus events of that period. Captured ones are in no order, so any of theirs can. */
export const revisionsIn = async (evidence: Evidence, bus: Known, { sinceMs, untilMs }: Period): Promise<Revisions> => {
  const stream = busEventsStreamOf(bus)
  const all = retainedIn(evidence, stream)
  if (bus.imported) return all
  const from = sinceMs === undefined ? all.from : await revisionAtTime(evidence, stream, all, sinceMs)
  return {
    from,
    below: untilMs === undefined ? all.below : await revisionAtTime(evidence, stream, { ...all, from }, untilMs + 1),
  }
}

/** A record's bus events of that period. One that the boundary has thinned out says the `places` of those left. */
export const busEventsIn = (
  { event, revision, timeMs }: Recorded<DomainEvent & { readonly places?: readonly number[] }>,
  period: Period = {},
): BusEvent[] => {
  if (!('entries' in event && 'payloads' in event)) return []
  const busEvents = busEventsOf(event, revision, timeMs)
  const placed = event.places?.map((place, index) => ({ ...busEvents[index]!, sequence: sequenceAt(revision, place) }))
  return (placed ?? busEvents).filter(({ ingestedMs }) => isInPeriod(period, ingestedMs))
}

/** The bus events of that period in those records, a record at a time. */
export async function* readBusEvents(
  evidence: Evidence,
  bus: Known,
  revisions: Revisions,
  period: Period = {},
): AsyncGenerator<BusEvent[]> {
  for await (const recorded of readStream(evidence, busEventsStreamOf(bus), revisions))
    yield busEventsIn(recorded, period)
}

export const busEventAt = async (evidence: Evidence, bus: Known, sequence: number): Promise<BusEvent | undefined> => {
  const revision = revisionOf(sequence)
  if (revision < retainedIn(evidence, busEventsStreamOf(bus)).from) return undefined
  for await (const busEvents of readBusEvents(evidence, bus, { from: revision, below: revision + 1 }))
    return busEvents.find((busEvent) => busEvent.sequence === sequence)
  return undefined
}
