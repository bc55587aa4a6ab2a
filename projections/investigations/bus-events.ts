// Finding bus events, on a bus of ours or one that was imported.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import { busEventsOf, type BusEvent } from '../../domain/publishing/bus-event.js'
import { formatSequence, revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { Recorded } from '../../domain/recorded.js'
import { refuse, type Refusable } from '../../domain/refusal.js'
import { categoryOf, idOf, streams } from '../../domain/streams.js'
import type { Known } from '../directory.js'
import type { Evidence } from './evidence.js'
import { iso } from './time.js'
import { readOne, readStream, revisionAtTime, type Revisions } from './reading.js'

export const busEventsStreamOf = (bus: Known): string => (bus.imported ? bus.stream : streams.busEvents(bus.id))

export const MATCHED_ONLY = "Of another account's bus, only the events that matched your subscribers can be seen."

/** As its publisher was told it. */
export const sequenceNumberOf = ({ entry, sequence }: BusEvent): string =>
  entry.seen?.systemMetadata['aws:SequenceNumber'] ?? formatSequence(sequence)

/** The records of a stream that are on disk and projected. */
export const retainedIn = ({ projections }: Evidence, stream: string): Revisions => ({
  from: projections.streams.cutOf(stream).beforeRevision,
  below: projections.streams.headOf(stream).revision + 1,
})

/** Inclusive bounds on the time of ingestion. */
export interface Period {
  readonly sinceMs?: number
  readonly untilMs?: number
}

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

/** Those of a record's bus events that are of that period. A record that holds only some of its own says their `places`. */
export const busEventsIn = (
  { event, revision, timeMs }: Recorded<DomainEvent & { readonly places?: readonly number[] }>,
  { sinceMs = 0, untilMs = Infinity }: Period,
): BusEvent[] => {
  if (!('entries' in event && 'payloads' in event)) return []
  const busEvents = busEventsOf(event, revision, timeMs)
  const placed = event.places?.map((place, index) => ({ ...busEvents[index]!, sequence: sequenceAt(revision, place) }))
  return (placed ?? busEvents).filter(({ ingestedMs }) => sinceMs <= ingestedMs && ingestedMs <= untilMs)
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

export interface Located {
  readonly bus: Known
  readonly busEvent: BusEvent
}

export const OUR_ID = /^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/
const OUR_SEQUENCE_NUMBER = /^10000(\d{15})$/

const allBuses = ({ projections }: Evidence): Known[] => {
  const imported = projections.streams
    .all()
    .flatMap(([stream]) => (categoryOf(stream) === 'captured' ? idOf(stream) : []))
  return [...new Set([...projections.busIds(), ...imported])].flatMap((id) => projections.directory.byId(id) ?? [])
}

/** By its id, or by its sequence number if only one of `buses` has that. */
export const locate = async (
  evidence: Evidence,
  given: string,
  buses: readonly Known[] = allBuses(evidence),
): Promise<Refusable<Located>> => {
  const { projections } = evidence
  const id = given.trim().toLowerCase()
  const captured = projections.trail.captured(given.trim()) ?? projections.trail.captured(id)
  const [, digits] = OUR_SEQUENCE_NUMBER.exec(id) ?? []
  const [, high, low] = OUR_ID.exec(id) ?? []
  const idMs = high === undefined ? undefined : parseInt(`${high}${low}`, 16)

  const found: Located[] = []
  for (const bus of buses) {
    const sequence = bus.imported
      ? captured?.busId === bus.id
        ? captured.sequence
        : undefined
      : digits && Number(digits)
    const busEvent =
      typeof sequence === 'number' ? await busEventAt(evidence, bus, sequence) : await withId(evidence, bus, id, idMs)
    if (busEvent) found.push({ bus, busEvent })
    if (busEvent && digits === undefined) break
  }
  const [only] = found
  if (only && found.length === 1) return E.right(only)
  if (only) {
    const lines = found.map(({ bus, busEvent }) => `  ${busEvent.entry.id}  on ${bus.name}`)
    return refuse(
      'InvalidInput',
      [`More than one bus has the sequence number ${id}. Give one of these ids:`, ...lines].join('\n'),
    )
  }

  if (idMs !== undefined && (await hasAgedOut(evidence, buses, idMs)))
    return refuse(
      'ResourceNotFound',
      `Event ${id} is not retained. Its id says that it was published at ${iso(idMs)}, and events of that time have aged out.`,
    )
  const hint =
    idMs === undefined && digits === undefined
      ? ' That is not an EventId of this ledger; an id from inside an event can be searched for with "events BUS --contains".'
      : ''
  const guestHint = buses.some(({ foreign }) => foreign) ? ` ${MATCHED_ONLY}` : ''
  return refuse('ResourceNotFound', `No retained event has the id or sequence number '${given}'.${hint}${guestHint}`)
}

/** For an event that has to be on `bus` or one of its `namesakes`. If it is elsewhere, the refusal says where. */
export const locateOn = async (
  evidence: Evidence,
  given: string,
  bus: Known,
  namesakes: readonly Known[] = [bus],
): Promise<Refusable<Located>> => {
  const located = await locate(evidence, given, namesakes)
  if (E.isRight(located) || located.left.code !== 'ResourceNotFound') return located
  const elsewhere = await locate(evidence, given)
  if (E.isLeft(elsewhere) && elsewhere.left.code === 'ResourceNotFound') return located
  const where = E.isLeft(elsewhere)
    ? elsewhere.left.message
    : `One that was published to ${elsewhere.right.bus.name} at ${iso(elsewhere.right.busEvent.ingestedMs)} has it. That bus is ${elsewhere.right.bus.arn}.`
  return refuse(
    'ResourceNotFound',
    `No retained event of ${bus.name} has the id or sequence number '${given}'. ${where}`,
  )
}

/** An id begins with its record's time. */
const withId = async (
  evidence: Evidence,
  bus: Known,
  id: string,
  idMs: number | undefined,
): Promise<BusEvent | undefined> => {
  const stream = busEventsStreamOf(bus)
  if (
    bus.imported ||
    idMs === undefined ||
    idMs < bus.createdMs ||
    idMs > evidence.projections.streams.headOf(stream).timeMs
  )
    return undefined
  const retained = retainedIn(evidence, stream)
  for (let revision = await revisionAtTime(evidence, stream, retained, idMs); revision < retained.below; revision++) {
    const recorded = await readOne(evidence, stream, revision)
    if (recorded?.timeMs !== idMs) break
    const busEvent = busEventsIn(recorded, {}).find(({ entry }) => entry.id === id)
    if (busEvent) return busEvent
  }
  return undefined
}

const hasAgedOut = async (evidence: Evidence, buses: readonly Known[], timeMs: number): Promise<boolean> => {
  for (const bus of buses) {
    const stream = busEventsStreamOf(bus)
    const { from } = retainedIn(evidence, stream)
    if (from === 0 || timeMs < bus.createdMs) continue
    const first = await readOne(evidence, stream, from)
    if (timeMs <= (first ?? evidence.projections.streams.headOf(stream)).timeMs) return true
  }
  return false
}
