// Says which members of each type of domain event derive from which bus event's contents. The ledger stores those
// members apart from the rest of the record, so that they can be erased. A type with no row here holds no contents.
import type { DomainEvent } from './catalogue.js'
import type { Match, SucceededAttempt } from './delivery/events.js'
import { ERASED, isErased, sizeOf, type Payload } from './event-sourcing/erased.js'
import type { Entry } from './publishing/events.js'
import { sequenceAt } from './publishing/sequence.js'
import type { SentRequest } from './targets/attempt-result.js'
import { fromJson, toJson } from './undelivered/copies.js'

export type Members = Record<string, unknown>

/** Something that can be erased by itself: some members of a domain event, one of its payloads, or both. */
export interface Part {
  readonly members?: Members
  readonly payload?: Payload
}

/** What a part derives from. Sequence numbers are those of the log that the record's stream belongs to. */
export type Source =
  /**
   * `call` is set if the part belongs to a call that carried several bus events, and so may derive from any of them.
   * It is the subscription's id, a space, and what tells the call from its others.
   */
  | { readonly kind: 'event'; readonly sequence: number; readonly call?: string }
  /** The part quotes an answer that was given to that subscription for these bus events. */
  | { readonly kind: 'quote'; readonly subscriberId: string; readonly sequences: readonly number[] }
  /** The part is imported evidence, which knows a bus event only by its id. */
  | { readonly kind: 'step'; readonly eventId: string }

/** Is told each source of each part. `index` is `undefined` for a member that has no part. */
type NoteSource = (index: number | undefined, source: Source) => void

/** `data` is a domain event as its record's body holds it. It refers to the parts by their places in the list. */
interface Row<Event, Data> {
  /** Moves the contents to `parts`, which is empty at first. */
  detach(event: Event, parts: Part[]): Data
  /** Puts the contents back into `data`, which it changes. */
  attach(data: Data, parts: readonly Part[]): void
  sources(data: Data, revision: number, note: NoteSource): void
}

/** A row reads its own stored form, which the compiler cannot follow from the domain event's type. */
const row = <Event, Data>(given: Row<Event, Data>) => given as unknown as Row<Members, Members>

/** An object whose texts were moved has `null` in their places, and the place of their part in `contents`. */
interface Detached extends Members {
  contents?: number
}

const detachTexts = (item: Members, names: readonly string[], parts: Part[]): Detached => {
  let members: Members | undefined
  for (const name of names) if (item[name] !== undefined) (members ??= {})[name] = item[name]
  if (!members) return item
  const detached: Detached = Object.assign({ contents: parts.push({ members }) - 1 }, item)
  for (const name in members) detached[name] = null
  return detached
}

const attachTexts = (item: Detached, names: readonly string[], parts: readonly Part[]): Members => {
  if (item.contents === undefined) return item
  const { contents, ...attached } = item
  const { members } = parts[contents]!
  for (const name of names) if (attached[name] === null) attached[name] = members ? members[name] : ERASED
  return attached
}

/** Makes the row of an event whose contents are those texts of each item in one list. */
const ofTexts = <Item>(list: string, names: readonly string[], sourceOf: (item: Item, event: Members) => Source) =>
  row<Record<string, Members[] | undefined>, Record<string, Detached[] | undefined>>({
    detach: (event, parts) => ({ ...event, [list]: event[list]?.map((item) => detachTexts(item, names, parts)) }),
    attach(data, parts) {
      if (data[list]) data[list] = data[list].map((item) => attachTexts(item, names, parts))
    },
    sources: (data, _, note) => data[list]?.forEach((item) => note(item.contents, sourceOf(item as Item, data))),
  })

const quoteOf = ({ sequences }: { readonly sequences: readonly number[] }, { subscriberId }: Members): Source => ({
  kind: 'quote',
  subscriberId: subscriberId as string,
  sequences,
})

const withPayloads = (data: object, count: number, parts: readonly Part[]): void =>
  void Object.assign(data, { payloads: parts.slice(0, count).map(({ payload }) => payload) })

const ENTRY_CONTENTS = new Set<string>([
  'groupId',
  'deduplicationId',
  'deduplicationKey',
  'source',
  'detailType',
  'metadata',
  'traceHeader',
] satisfies (keyof Entry)[])

/** A bus event is one part, so a publish has no more hashes than it has bus events. */
const detachEntry = (entry: Entry, payload: Payload, parts: Part[]): Members => {
  const rest: Members = {}
  let members: Members | undefined
  for (const name in entry) {
    const value = entry[name as keyof Entry]
    if (value === undefined) continue
    if (ENTRY_CONTENTS.has(name)) (members ??= {})[name] = value
    else rest[name] = value
  }
  if (entry.seen) {
    ;(members ??= {}).seen = entry.seen
    rest.seen = { ...entry.seen, systemMetadata: {} }
  }
  parts.push({ members, payload })
  return rest
}

const attachEntries = (entries: readonly Members[], parts: readonly Part[]): void =>
  entries.forEach((entry, index) => parts[index]!.members && Object.assign(entry, parts[index]!.members))

const busEvents = row<{ entries: Entry[]; payloads: Payload[] }, { entries: Members[] }>({
  detach: (event, parts) => ({
    ...event,
    entries: event.entries.map((entry, index) => detachEntry(entry, event.payloads[index]!, parts)),
    payloads: event.payloads.length,
  }),
  attach(data, parts) {
    attachEntries(data.entries, parts)
    withPayloads(data, data.entries.length, parts)
  },
  sources: ({ entries }, revision, note) =>
    entries.forEach((_, index) => note(index, { kind: 'event', sequence: sequenceAt(revision, index) })),
})

type DetachedMatch = Omit<Match, 'groups'> & { groups?: (number | string | null)[] }

/** A delivery whose group is erased is a group of its own. The others of that group keep their order. */
const matches = row<{ matches: Match[] }, { matches: DetachedMatch[] }>({
  detach: (event, parts) => ({
    ...event,
    matches: event.matches.map((match) => {
      const groups = match.groups?.map((group) => (group === null ? null : parts.push({ members: { group } }) - 1))
      return (groups ? { ...match, groups } : match) as DetachedMatch
    }),
  }),
  attach(data, parts) {
    for (const match of data.matches)
      if (match.groups)
        match.groups = match.groups.map((index) =>
          index === null ? null : ((parts[index as number]!.members?.group as string | undefined) ?? null),
        )
  },
  sources(data, _, note) {
    for (const { sequences, groups } of data.matches)
      groups?.forEach((index, at) => {
        if (index !== null) note(index as number, { kind: 'event', sequence: sequences[at]! })
      })
  },
})

/** A target can echo anything that it was sent in any of these. */
const ANSWER = ['response', 'message', 'location', 'targetRequestId']
const ERASED_REQUEST = { url: ERASED, headers: [] }

/** A call to a service shows only the target's ARN, which is configuration. */
const detachRequest = (request: Members, parts: Part[]): Detached => {
  const { method, via, ...members } = request as SentRequest
  const isOfService = members.url.startsWith('arn:') && members.headers.length === 0 && !members.bodyParameters
  return isOfService ? request : { method, via, contents: parts.push({ members }) - 1 }
}

interface Attempts {
  readonly subscriberId: string
  attempts: (SucceededAttempt & Detached)[]
  requests: Detached[]
}

const attempts = row<Attempts & { payloads: Payload[] }, Attempts & { payloads: number }>({
  detach(event, parts) {
    for (const payload of event.payloads) parts.push({ payload })
    return {
      ...event,
      attempts: event.attempts.map((attempt) => detachTexts(attempt, ANSWER, parts) as Attempts['attempts'][number]),
      requests: event.requests.map((request) => detachRequest(request, parts)),
      payloads: event.payloads.length,
    }
  },
  attach(data, parts) {
    data.attempts = data.attempts.map((each) => attachTexts(each, ANSWER, parts) as Attempts['attempts'][number])
    data.requests = data.requests.map(({ contents, ...rest }) =>
      contents === undefined ? rest : Object.assign(rest, parts[contents]!.members ?? ERASED_REQUEST),
    )
    withPayloads(data, data.payloads, parts)
  },
  sources({ subscriberId, attempts, requests }, _, note) {
    for (const { sequence, batch, startedMs, contents, request, body, parameters, enrichment } of attempts) {
      const ofCall: Source = { kind: 'event', sequence, call: batch && `${subscriberId} ${batch.first} ${startedMs}` }
      // Only an enrichment makes one body of a whole batch.
      note(body, enrichment ? ofCall : { kind: 'event', sequence })
      for (const index of [request, enrichment?.request]) note(requests[index ?? -1]?.contents, ofCall)
      for (const index of [contents, parameters, enrichment?.body, enrichment?.parameters, enrichment?.answer])
        note(index, ofCall)
    }
  },
})

const steps = row<{ payloads: Payload[] }, { steps: { key: string; eventId?: string }[]; payloads: number }>({
  detach(event, parts) {
    for (const payload of event.payloads) parts.push({ payload })
    return { steps: [], ...event, payloads: event.payloads.length }
  },
  attach: (data, parts) => withPayloads(data, data.payloads, parts),
  sources: ({ steps }, _, note) =>
    steps.forEach(({ key, eventId = key }, index) => note(index, { kind: 'step', eventId })),
})

interface Fact {
  readonly event: Members
  readonly payloads: number
}

interface DetachedCopy {
  readonly sequences: readonly number[]
  readonly bytes: number
  entries?: Members[]
  /** `parts` is the range of the copy's parts that are the fact's. */
  facts?: (Fact & { readonly parts: readonly [from: number, below: number] })[]
}

const rowOfFact = ({ event }: Fact) => ROWS[event.type as DomainEvent['type']]

/** A copy's payloads mix several bus events, so it is taken apart like the records that it was made from. */
const copy = row<{ sequences: number[]; bytes?: number; payloads: Payload[] }, DetachedCopy>({
  detach({ payloads, ...rest }, parts) {
    const entries = rest.sequences.map((_, index) =>
      detachEntry(fromJson(payloads[2 * index]) as Entry, payloads[2 * index + 1]!, parts),
    )
    let next = 2 * entries.length
    const facts = (fromJson(payloads[next++]) as Fact[]).map((fact) => {
      const [own, from] = [[] as Part[], parts.length]
      const whole = { ...fact.event, payloads: payloads.slice(next, (next += fact.payloads)) }
      const event = { ...(rowOfFact(fact)?.detach(whole, own) ?? whole), payloads: undefined }
      for (const part of own) parts.push(part)
      return { ...fact, event, parts: [from, parts.length] as const }
    })
    return { bytes: payloads.reduce((sum, each) => sum + sizeOf(each), 0), ...rest, entries, facts }
  },
  attach(data, parts) {
    const { entries = [], facts = [] } = data
    attachEntries(entries, parts)
    const factPayloads: Payload[] = []
    const stored = facts.map(({ parts: range, ...fact }) => {
      const event: Members = { ...fact.event, payloads: fact.payloads }
      rowOfFact(fact)?.attach(event, parts.slice(...range))
      if (Array.isArray(event.payloads)) for (const payload of event.payloads) factPayloads.push(payload as Payload)
      return { ...fact, event: { ...event, payloads: undefined } }
    })
    const pairs = entries.flatMap((entry, index) => [toJson(entry), parts[index]!.payload])
    delete data.entries
    delete data.facts
    Object.assign(data, { payloads: [...pairs, toJson(stored), ...factPayloads] })
  },
  sources({ sequences, facts = [] }, revision, note) {
    sequences.forEach((sequence, index) => note(index, { kind: 'event', sequence }))
    for (const fact of facts)
      rowOfFact(fact)?.sources(fact.event, revision, (index, source) =>
        note(index === undefined ? undefined : fact.parts[0] + index, source),
      )
  },
})

const ROWS: { readonly [Type in DomainEvent['type']]?: Row<Members, Members> } = {
  BusEventsPublished: busEvents,
  BusEventsCaptured: busEvents,
  DuplicatesSuppressed: ofTexts<{ sequence: number }>('duplicates', ['deduplicationId'], ({ sequence }) => ({
    kind: 'event',
    sequence,
  })),
  BusEventsMatched: matches,
  HistoryMatched: matches,
  DeliveriesRedriven: matches,
  DeliveryAttemptsSucceeded: attempts,
  DeliveryAttemptsFailed: attempts,
  DeliveriesEnded: ofTexts('letters', ['message', 'targetRequestId'], quoteOf),
  DeadLetterWritesTried: ofTexts('writes', ['message', 'targetRequestId'], quoteOf),
  BusEventsKept: copy,
  StepsObserved: steps,
}

/** Returns how to take a type of domain event apart and put it together again, if it can hold contents. */
export const contentsOf = (type: string): Row<Members, Members> | undefined =>
  Object.hasOwn(ROWS, type) ? ROWS[type as DomainEvent['type']] : undefined

/** Takes out of a publish of the first schema what its body says of the bus events whose payloads are erased. */
export const hideErasedEntries = (data: Members, payloads: readonly Payload[]): void => {
  if (!Array.isArray(data.entries) || !payloads.some(isErased)) return
  data.entries = (data.entries as Entry[]).map((entry, index) =>
    isErased(payloads[index]) ? detachEntry(entry, payloads[index]!, []) : entry,
  )
}
