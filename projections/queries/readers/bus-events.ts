// Reads bus events, from a local bus or from one that was imported from AWS.
import type { DomainEvent } from '../../../domain/catalogue.js'
import { busEventsOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { formatSequence, revisionOf } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { storedIn, withKeptEvents } from './copies.js'
import type { QueryContext } from '../context/query.js'
import { isInPeriod, type Period } from '../context/period.js'
import { readOne, readStream, retainedIn, revisionAtTime, type Revisions } from '../../ledger/read-stream.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

export const busEventsStreamOf = (bus: ResourceEntry): string => (bus.imported ? bus.stream : streams.busEvents(bus.id))

export const MATCHED_ONLY = "Of another account's bus, only the events that matched your subscribers can be seen."

/** The sequence number that the event's publisher was given. */
export const sequenceNumberOf = ({ entry, sequence }: BusEvent): string =>
  entry.seen?.systemMetadata['aws:SequenceNumber'] ?? formatSequence(sequence)

/** Finds the revisions that can hold bus events of that period. Imported events are unordered, so any can. */
export const revisionsIn = async (
  context: QueryContext,
  bus: ResourceEntry,
  { sinceMs, untilMs }: Period,
  all = retainedIn(context, busEventsStreamOf(bus)),
): Promise<Revisions> => {
  const [reader, stream] = [withKeptEvents(context), busEventsStreamOf(bus)]
  if (bus.imported) return all
  const from = sinceMs === undefined ? all.from : await revisionAtTime(reader, stream, all, sinceMs)
  return {
    from,
    below: untilMs === undefined ? all.below : await revisionAtTime(reader, stream, { ...all, from }, untilMs + 1),
  }
}

/** Returns the bus events in a record that were ingested in that period. */
export const busEventsIn = (
  { event, revision, timeMs }: RecordedEvent<DomainEvent>,
  period: Period = {},
): BusEvent[] => {
  if (!('entries' in event && 'payloads' in event)) return []
  return busEventsOf(event, revision, timeMs).filter(({ ingestedMs }) => isInPeriod(period, ingestedMs))
}

/** Yields the bus events of that period in those revisions, a record at a time. Erased ones are left out. */
export async function* readBusEvents(
  context: QueryContext,
  bus: ResourceEntry,
  revisions: Revisions,
  period: Period = {},
): AsyncGenerator<BusEvent[]> {
  for await (const recorded of readStream(context, busEventsStreamOf(bus), revisions))
    yield busEventsIn(recorded, period).filter(({ payload }) => !isErased(payload))
}

/** Reads the record of a publish, or the copy of its undelivered events if retention has dropped the record. */
export const publishAt = async (
  context: QueryContext,
  stream: string,
  revision: number,
): Promise<RecordedEvent<DomainEvent> | undefined> => {
  if (revision < storedIn(context, stream).from) return undefined
  const recorded = await readOne(withKeptEvents(context), stream, revision)
  return recorded?.revision === revision ? recorded : undefined
}

export const busEventAt = async (
  context: QueryContext,
  bus: ResourceEntry,
  sequence: number,
): Promise<BusEvent | undefined> => {
  const recorded = await publishAt(context, busEventsStreamOf(bus), revisionOf(sequence))
  return recorded && busEventsIn(recorded).find((busEvent) => busEvent.sequence === sequence)
}
