// How a record becomes a copy in the undelivered stream, and how the copy is read as the record again.
import * as t from 'io-ts'
import {
  DeliveryEvent,
  sequencesIn,
  type FailedAttempt,
  type Match,
  type SucceededAttempt,
} from '../delivery/events.js'
import { Entry, type BusEventsPublished } from '../publishing/events.js'
import { indexOf, revisionOf } from '../publishing/sequence.js'
import type { RecordedEvent } from '../event-sourcing/recorded.js'
import { idOf, streams } from '../event-sourcing/streams.js'
import { DeliveriesDismissed, Original, type BusEventsKept, type KeptFor } from './events.js'

/** The domain events that tell what became of a delivery. */
const DeliveryFact = t.union([DeliveryEvent, DeliveriesDismissed])
export type DeliveryFact = t.TypeOf<typeof DeliveryFact>

/** Some of the bus events of a publish. `places` gives the index that each had in it. */
export type PartOfPublish = BusEventsPublished & { readonly places: readonly number[] }

/** A record as its copy gives it back. `position` is the copy's, so only `timeMs` orders it among other streams. */
export type Copied<Event> = RecordedEvent<Event> & { readonly isCopy: true; readonly subscriberRevision?: number }

export const sequencesOfFact = (fact: DeliveryFact): readonly number[] =>
  fact.type === 'DeliveriesDismissed' ? fact.sequences : sequencesIn(fact)

export const toJson = (value: object): Uint8Array => Buffer.from(JSON.stringify(value))

export const fromJson = (bytes: Uint8Array | undefined): unknown => bytes && JSON.parse(Buffer.from(bytes).toString())

const originalOf = ({ revision, timeMs, cause, caller }: RecordedEvent<unknown>) => ({
  revision,
  timeMs,
  cause,
  caller,
})

const asOriginal = <Event>(
  copy: RecordedEvent<unknown>,
  original: t.TypeOf<typeof Original>,
  stream: string,
  event: Event,
): Copied<Event> => ({ ...original, stream, position: copy.position, hash: '', endsAppend: true, event, isCopy: true })

/** What one deliveries record said of one subscriber's kept bus events, with the subscriber's revision in force then. */
export type KeptFact = RecordedEvent<DeliveryFact> & {
  readonly subscriberId: string
  readonly subscriberRevision: number
}

/** A copy as it is read back. */
export interface KeptRecords {
  readonly publish: RecordedEvent<BusEventsPublished & Partial<PartOfPublish>>
  readonly keptFor: readonly KeptFor[]
  readonly deliveriesBefore: number
  /** Oldest first. */
  readonly facts: readonly KeptFact[]
}

/** `payloads` is how many of the copy's payloads are this domain event's. */
const StoredFacts = t.array(
  t.type({
    original: Original,
    subscriberId: t.string,
    subscriberRevision: t.number,
    event: t.UnknownRecord,
    payloads: t.number,
  }),
)

const payloadsOf = ({ event }: KeptFact): readonly Uint8Array[] => ('payloads' in event ? event.payloads : [])

/** Builds a copy. It takes from the publish only the bus events that are kept for some subscriber. */
export const writeCopy = ({ publish, keptFor, deliveriesBefore, facts }: KeptRecords): BusEventsKept => {
  const { account, entries, payloads, places } = publish.event
  const sequences = [...new Set(keptFor.flatMap((each) => each.sequences))].sort((a, b) => a - b)
  const indexes = sequences.map((sequence) => places?.indexOf(indexOf(sequence)) ?? indexOf(sequence))
  const stored = facts.map((fact) => ({
    original: originalOf(fact),
    subscriberId: fact.subscriberId,
    subscriberRevision: fact.subscriberRevision,
    event: { ...fact.event, payloads: undefined },
    payloads: payloadsOf(fact).length,
  }))
  return {
    type: 'BusEventsKept',
    original: originalOf(publish),
    account,
    sequences,
    keptFor,
    deliveriesBefore,
    payloads: [
      ...indexes.flatMap((index) => [toJson(entries[index]!), payloads[index]!]),
      toJson(stored),
      ...facts.flatMap(payloadsOf),
    ],
  }
}

const damaged = ({ stream, revision }: RecordedEvent<unknown>) =>
  new Error(`Record ${revision} of ${stream} is not a copy that can be read`)

export const readCopiedPublish = (copy: RecordedEvent<BusEventsKept>): Copied<PartOfPublish> => {
  const { original, account, sequences, payloads } = copy.event
  const entries = sequences.map((_, index) => fromJson(payloads[2 * index]))
  if (!entries.every(Entry.is)) throw damaged(copy)
  return asOriginal(copy, original, streams.busEvents(idOf(copy.stream)), {
    type: 'BusEventsPublished',
    account,
    entries,
    payloads: sequences.map((_, index) => payloads[2 * index + 1]!),
    places: sequences.map(indexOf),
  })
}

export const readCopiedFacts = (copy: RecordedEvent<BusEventsKept>): (KeptFact & Copied<DeliveryFact>)[] => {
  const { sequences, payloads } = copy.event
  let next = 2 * sequences.length
  const stored = fromJson(payloads[next++])
  if (!StoredFacts.is(stored)) throw damaged(copy)
  return stored.map(({ original, subscriberId, subscriberRevision, event, payloads: count }) => {
    const fact: unknown = 'attempts' in event ? { ...event, payloads: payloads.slice(next, (next += count)) } : event
    if (!DeliveryFact.is(fact)) throw damaged(copy)
    return {
      ...asOriginal(copy, original, streams.deliveries(idOf(copy.stream)), fact),
      subscriberId,
      subscriberRevision,
    }
  })
}

export const readCopy = (copy: RecordedEvent<BusEventsKept>): KeptRecords => {
  const { keptFor, deliveriesBefore } = copy.event
  return { publish: readCopiedPublish(copy), keptFor, deliveriesBefore, facts: readCopiedFacts(copy) }
}

/**
 * This is as many attempts as AWS's default policy makes. A day of retries would take a hundred times the room of the
 * event itself.
 */
const FIRST_ATTEMPTS_KEPT = 6

/**
 * Gathers what deliveries records say of the bus events of one copy. It must be given them newest first, so that it can
 * keep each delivery's latest attempt and leave out those between that and the first few.
 */
export class FactGatherer {
  readonly #newestFirst: KeptFact[] = []
  readonly #withLatestAttempt = new Set<string>()

  constructor(private readonly keptFor: readonly KeptFor[]) {}

  add(recorded: RecordedEvent<DeliveryFact>, subscriberId: string, subscriberRevision: number): void {
    const kept = this.keptFor.find((each) => each.subscriberId === subscriberId)?.sequences ?? []
    const hasSequence = (sequence: number) =>
      revisionOf(sequence) === revisionOf(kept[0] ?? -1) && kept.includes(sequence)
    const event = selectFrom(recorded.event, {
      subscriberId,
      hasSequence,
      hasAttempt: ({ sequence, number, retryAtMs }) => {
        const isLatest = this.#withLatestAttempt.size < this.#withLatestAttempt.add(`${subscriberId} ${sequence}`).size
        return isLatest || number <= FIRST_ATTEMPTS_KEPT || retryAtMs === undefined
      },
    })
    if (sequencesOfFact(event).some(hasSequence))
      this.#newestFirst.push({ ...recorded, event, subscriberId, subscriberRevision })
  }

  get facts(): KeptFact[] {
    return this.#newestFirst.toReversed()
  }
}

/** Which parts of a record to copy for one subscriber. */
interface Selection {
  readonly subscriberId: string
  hasSequence(sequence: number): boolean
  hasAttempt(attempt: SucceededAttempt & Partial<FailedAttempt>): boolean
}

const selectMatches = (matches: readonly Match[], selection: Selection): Match[] =>
  matches.flatMap((match) => {
    if (match.subscriberId !== selection.subscriberId) return []
    const isSelected = match.sequences.map((sequence) => selection.hasSequence(sequence))
    const selected = <Item>(items: readonly Item[]) => items.filter((_, index) => isSelected[index])
    const sequences = selected(match.sequences)
    return sequences.length > 0 ? { ...match, sequences, groups: match.groups && selected(match.groups) } : []
  })

/** Collects the items that the selected attempts refer to by place, and gives each its new place. */
const renumbering = <Item>(items: readonly Item[]) => {
  const places = new Map<number, number>()
  const used: Item[] = []
  const placeOf = (place: number | undefined): number | undefined => {
    if (place !== undefined && !places.has(place)) places.set(place, used.push(items[place]!) - 1)
    return place === undefined ? undefined : places.get(place)
  }
  return { used, placeOf }
}

const selectAttempts = <Event extends Extract<DeliveryEvent, { attempts: unknown }>>(
  event: Event,
  selection: Selection,
): Event => {
  const [requests, payloads] = [renumbering(event.requests), renumbering(event.payloads)]
  const attempts = (event.attempts as readonly SucceededAttempt[])
    .filter((attempt) => selection.hasSequence(attempt.sequence) && selection.hasAttempt(attempt))
    .map((attempt) => ({
      ...attempt,
      request: requests.placeOf(attempt.request),
      body: payloads.placeOf(attempt.body),
      parameters: payloads.placeOf(attempt.parameters),
      enrichment: attempt.enrichment && {
        ...attempt.enrichment,
        request: requests.placeOf(attempt.enrichment.request),
        body: payloads.placeOf(attempt.enrichment.body),
        parameters: payloads.placeOf(attempt.enrichment.parameters),
        answer: payloads.placeOf(attempt.enrichment.answer),
      },
    }))
  const behindUntil = event.behindUntil?.filter(([sequence]) => selection.hasSequence(sequence))
  return { ...event, behindUntil, attempts, requests: requests.used, payloads: payloads.used }
}

/** Narrows a domain event to one subscriber and some of its bus events. */
export const selectFrom = (fact: DeliveryFact, selection: Selection): DeliveryFact => {
  const isSelected = (sequence: number) => selection.hasSequence(sequence)
  switch (fact.type) {
    case 'BusEventsMatched':
      return { type: fact.type, beforeSequence: fact.beforeSequence, matches: selectMatches(fact.matches, selection) }
    case 'HistoryMatched':
    case 'DeliveriesRedriven':
      return { ...fact, matches: selectMatches(fact.matches, selection) }
    case 'DeliveryAttemptsSucceeded':
    case 'DeliveryAttemptsFailed':
      return selectAttempts(fact, selection)
    case 'DeliveriesEnded':
      return {
        ...fact,
        sequences: fact.sequences.filter(isSelected),
        behindUntil: fact.behindUntil?.filter(([sequence]) => isSelected(sequence)),
        letters: undefined,
      }
    case 'DeliveriesDismissed':
      return { ...fact, sequences: fact.sequences.filter(isSelected) }
    case 'DeadLetterWritesTried':
      return { ...fact, writes: fact.writes.filter(({ sequences }) => sequences.some(isSelected)) }
    case 'SubscriberRevisionApplied':
      return fact
  }
}
