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
import { indexOf } from '../publishing/sequence.js'
import type { Recorded } from '../recorded.js'
import { idOf, streams } from '../streams.js'
import { DeliveriesDismissed, type BusEventsKept, type DeliveryRecordKept, type KeptFor } from './events.js'

/** The domain events that tell what became of a delivery. */
const DeliveryFact = t.union([DeliveryEvent, DeliveriesDismissed])
export type DeliveryFact = t.TypeOf<typeof DeliveryFact>

/** Some of the bus events of a publish. `places` says where each stood in it. */
export type PartOfPublish = BusEventsPublished & { readonly places: readonly number[] }

/** A record as its copy gives it back. `position` is the copy's, so only `timeMs` orders it among other streams. */
export type Copied<Event> = Recorded<Event> & { readonly isCopy: true; readonly subscriberRevision?: number }

export const sequencesOfFact = (fact: DeliveryFact): readonly number[] =>
  fact.type === 'DeliveriesDismissed' ? fact.sequences : sequencesIn(fact)

const toJson = (value: object): Uint8Array => Buffer.from(JSON.stringify(value))

const fromJson = (bytes: Uint8Array | undefined): unknown => bytes && JSON.parse(Buffer.from(bytes).toString())

const originalOf = ({ revision, timeMs, cause, caller }: Recorded<unknown>) => ({ revision, timeMs, cause, caller })

const inPlaceOf = <Event>(
  { event: { original }, position }: Recorded<BusEventsKept | DeliveryRecordKept>,
  stream: string,
  event: Event,
): Copied<Event> => ({ ...original, stream, position, hash: '', endsAppend: true, event, isCopy: true })

export const copyPublish = (
  recorded: Recorded<BusEventsPublished & Partial<PartOfPublish>>,
  keptFor: readonly KeptFor[],
): BusEventsKept => {
  const { account, entries, payloads, places } = recorded.event
  const sequences = [...new Set(keptFor.flatMap((each) => each.sequences))].sort((a, b) => a - b)
  const indexes = sequences.map((sequence) => places?.indexOf(indexOf(sequence)) ?? indexOf(sequence))
  return {
    type: 'BusEventsKept',
    original: originalOf(recorded),
    account,
    sequences,
    keptFor,
    payloads: indexes.flatMap((index) => [toJson(entries[index]!), payloads[index]!]),
  }
}

export const readPublishCopy = (copy: Recorded<BusEventsKept>): Copied<PartOfPublish> => {
  const { account, sequences, payloads } = copy.event
  const entries = sequences.map((_, index) => fromJson(payloads[2 * index]))
  if (!entries.every(Entry.is)) throw new Error(`Record ${copy.revision} of ${copy.stream} holds a damaged entry`)
  return inPlaceOf(copy, streams.busEvents(idOf(copy.stream)), {
    type: 'BusEventsPublished',
    account,
    entries,
    payloads: payloads.filter((_, index) => index % 2 === 1),
    places: sequences.map(indexOf),
  })
}

/** Which parts of a record to copy for one subscriber. */
export interface Selection {
  readonly subscriberId: string
  readonly subscriberRevision: number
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
    }))
  const behindUntil = event.behindUntil?.filter(([sequence]) => selection.hasSequence(sequence))
  return { ...event, behindUntil, attempts, requests: requests.used, payloads: payloads.used }
}

const select = (fact: DeliveryFact, selection: Selection): DeliveryFact => {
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

/** Returns `undefined` if the selection leaves nothing of the record. */
export const copyDeliveryRecord = (
  recorded: Recorded<DeliveryFact>,
  selection: Selection,
): DeliveryRecordKept | undefined => {
  const fact = select(recorded.event, selection)
  const sequences = sequencesOfFact(fact).filter((sequence) => selection.hasSequence(sequence))
  if (sequences.length === 0) return undefined
  const { subscriberId, subscriberRevision } = selection
  const payloads = 'payloads' in fact ? [toJson({ ...fact, payloads: undefined }), ...fact.payloads] : [toJson(fact)]
  const original = originalOf(recorded)
  return { type: 'DeliveryRecordKept', original, subscriberId, subscriberRevision, sequences, payloads }
}

export const readDeliveryCopy = (copy: Recorded<DeliveryRecordKept>): Copied<DeliveryFact> => {
  const { subscriberRevision, payloads } = copy.event
  const members = fromJson(payloads[0]) as object
  const fact = 'attempts' in members ? { ...members, payloads: payloads.slice(1) } : members
  if (!DeliveryFact.is(fact)) throw new Error(`Record ${copy.revision} of ${copy.stream} holds a damaged domain event`)
  return { ...inPlaceOf(copy, streams.deliveries(idOf(copy.stream)), fact), subscriberRevision }
}
