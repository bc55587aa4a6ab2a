// Finds one bus event by its id or its sequence number, or says why it cannot be found.
import * as E from 'fp-ts/lib/Either.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { categoryOf, idOf } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventAt, busEventsIn, busEventsStreamOf, MATCHED_ONLY } from './bus-events.js'
import { storedIn, withKeptEvents } from './copies.js'
import type { QueryContext } from '../context/query.js'
import { readBackwards, readOne, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'
import type { Archive } from '../../../domain/aggregates/archive/state.js'

export interface Located {
  readonly bus: ResourceEntry
  readonly busEvent: BusEvent
}

export const LOCAL_EVENT_ID = /^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/
const LOCAL_SEQUENCE_NUMBER = /^10000(\d{15})$/

const allBuses = ({ projections }: QueryContext): ResourceEntry[] => {
  const imported = projections.streams
    .all()
    .flatMap(([stream]) => (categoryOf(stream) === 'captured' ? idOf(stream) : []))
  return [...new Set([...projections.busIds(), ...imported])].flatMap((id) => projections.directory.byId(id) ?? [])
}

export const archivesHolding = ({ projections }: QueryContext, eventId: string): Archive[] =>
  projections.archives.all().filter(({ id }) => projections.archiveContents.sequenceOf(id, eventId) !== undefined)

/** Finds a pipe's latest read of the record that has that `messageId` or `eventID`. */
const latestRead = async (context: QueryContext, pipe: ResourceEntry, id: string): Promise<BusEvent | undefined> => {
  const sequence = context.projections.sourceReads.latestOf(pipe.id, id)
  if (sequence !== undefined) return busEventAt(context, pipe, sequence)
  // The index does not cover the undelivered records that are kept past retention.
  const stream = busEventsStreamOf(pipe)
  const kept = { from: storedIn(context, stream).from, below: retainedIn(context, stream).from }
  for await (const recorded of readBackwards(withKeptEvents(context), stream, kept)) {
    const busEvent = busEventsIn(recorded).find(({ entry }) => entry.sourceRecord?.id === id)
    if (busEvent) return busEvent
  }
  return undefined
}

/**
 * Finds a bus event by its id, or by its sequence number if only one of `buses` has that number. If none of them has
 * the id, it finds the event that a rule sent to one of them with that id in its envelope. A pipe's record is
 * also found by the id that its source gave it.
 */
export const locate = async (
  context: QueryContext,
  given: string,
  buses: readonly ResourceEntry[] = allBuses(context),
): Promise<Result<Located>> => {
  const { projections } = context
  const id = given.trim().toLowerCase()
  const captured = [...projections.evidence.placesOf(given.trim()), ...projections.evidence.placesOf(id)]
  const [, digits] = LOCAL_SEQUENCE_NUMBER.exec(id) ?? []
  const givenSequence = digits === undefined ? undefined : Number(digits)
  const [, high, low] = LOCAL_EVENT_ID.exec(id) ?? []
  const idMs = high === undefined ? undefined : parseInt(`${high}${low}`, 16)

  const found: Located[] = []
  for (const bus of buses) {
    const capturedSequence = captured.find(({ busId }) => busId === bus.id)?.sequence
    const archivedSequence = bus.kind === 'archive' ? projections.archiveContents.sequenceOf(bus.id, id) : undefined
    const sequence = bus.imported ? capturedSequence : (archivedSequence ?? givenSequence)
    const busEvent = await (sequence === undefined
      ? withId(context, bus, id, idMs)
      : busEventAt(context, bus, sequence))
    if (busEvent) found.push({ bus, busEvent })
    if (busEvent && digits === undefined) break
  }
  for (const bus of found.length === 0 && digits === undefined ? buses : []) {
    const busEvent = bus.kind === 'pipe' && (await latestRead(context, bus, given.trim()))
    if (busEvent) found.push({ bus, busEvent })
  }
  const [only] = found
  if (only && found.length === 1) return E.right(only)
  if (only) {
    const lines = found.map(({ bus, busEvent }) => `  ${busEvent.entry.id}  on ${bus.name}`)
    const problem =
      digits === undefined ? `pipe has read the record ${given.trim()}` : `bus has the sequence number ${id}`
    return refuse('InvalidInput', [`More than one ${problem}. Give one of these ids:`, ...lines].join('\n'))
  }

  for (const bus of idMs === undefined ? [] : buses) {
    const sequence = projections.arrivals.sequenceOf(bus.id, id)
    const busEvent = sequence === undefined ? undefined : await busEventAt(context, bus, sequence)
    if (busEvent) return E.right({ bus, busEvent })
  }

  if (idMs !== undefined && (await hasAgedOut(context, buses, idMs))) {
    const [archive] = archivesHolding(context, id)
    const kept = archive
      ? ` It is still in the archive ${archive.name}, where "events ${archive.arn} --contains ${id}" shows it.`
      : ''
    return refuse(
      'ResourceNotFound',
      `Event ${id} is not retained. Its id says that it was published at ${iso(idMs)}, and events of that time have aged out.${kept}`,
    )
  }
  const hint =
    idMs === undefined && digits === undefined
      ? ` That is not an EventId of this ledger${buses.some(({ kind }) => kind === 'pipe') ? ', nor the id of a retained record that a pipe read' : ''}; an id from inside an event can be searched for with "events BUS --contains".`
      : ''
  const foreignHint = buses.some(({ foreign }) => foreign) ? ` ${MATCHED_ONLY}` : ''
  return refuse('ResourceNotFound', `No retained event has the id or sequence number '${given}'.${hint}${foreignHint}`)
}

/** Finds a bus event on `bus` or one of its `namesakes`. If the event is on another bus, the refusal says which. */
export const locateOn = async (
  context: QueryContext,
  given: string,
  bus: ResourceEntry,
  namesakes: readonly ResourceEntry[] = [bus],
): Promise<Result<Located>> => {
  const located = await locate(context, given, namesakes)
  if (E.isRight(located) || located.left.code !== 'ResourceNotFound') return located
  const elsewhere = await locate(context, given)
  if (E.isLeft(elsewhere) && elsewhere.left.code === 'ResourceNotFound') return located
  const where = E.isLeft(elsewhere)
    ? elsewhere.left.message
    : `One that was published to ${elsewhere.right.bus.name} at ${iso(elsewhere.right.busEvent.ingestedMs)} has it. That bus is ${elsewhere.right.bus.arn}.`
  return refuse(
    'ResourceNotFound',
    `No retained event of ${bus.name} has the id or sequence number '${given}'. ${where}`,
  )
}

/** An event id is a UUIDv7 that begins with its record's time, so a binary search by time finds the record. */
const withId = async (
  context: QueryContext,
  bus: ResourceEntry,
  id: string,
  idMs: number | undefined,
): Promise<BusEvent | undefined> => {
  const stream = busEventsStreamOf(bus)
  if (
    bus.imported ||
    idMs === undefined ||
    idMs < bus.createdMs ||
    idMs > context.projections.streams.headOf(stream).timeMs
  )
    return undefined
  const [reader, stored] = [withKeptEvents(context), storedIn(context, stream)]
  for (let revision = await revisionAtTime(reader, stream, stored, idMs); revision < stored.below;) {
    const recorded = await readOne(reader, stream, revision)
    if (recorded?.timeMs !== idMs) break
    revision = recorded.revision + 1
    const busEvent = busEventsIn(recorded).find(({ entry }) => entry.id === id)
    if (busEvent) return busEvent
  }
  return undefined
}

const hasAgedOut = async (context: QueryContext, buses: readonly ResourceEntry[], timeMs: number): Promise<boolean> => {
  for (const bus of buses) {
    const stream = busEventsStreamOf(bus)
    const { from } = retainedIn(context, stream)
    if (from === 0 || timeMs < bus.createdMs) continue
    const first = await readOne(context, stream, from)
    if (timeMs <= (first ?? context.projections.streams.headOf(stream)).timeMs) return true
  }
  return false
}
