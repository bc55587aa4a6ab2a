import * as t from 'io-ts'
import { domainEvent, Payloads } from '../event-sourcing/recorded.js'
import { ErrorCode, Forward, Period, RetryAfter, SentRequest } from '../targets/attempt-result.js'
import { waitMembers } from './delays.js'

const Sequences = t.readonlyArray(t.number)

/** From this sequence number on, matching and delivery use that revision of the subscriber's stream. */
const SubscriberRevisionApplied = domainEvent(
  'SubscriberRevisionApplied',
  {
    subscriberId: t.string,
    revision: t.number,
    fromSequence: t.number,
    state: t.keyof({ running: null, stopped: null, withdrawn: null }),
  },
  {
    /** The subscription is new, and starts with the bus events before `fromSequence`. */
    replays: t.literal(true),
    /** It matches no bus events, because it is waiting for connectivity or its rule is disabled. */
    provisioning: t.literal(true),
    /** It is withdrawn, and its open deliveries run to their end. */
    drains: t.literal(true),
    /** It was resumed at LATEST, which gives up what was published before this. */
    skipsBeforeSequence: t.number,
  },
)
export type SubscriberRevisionApplied = t.TypeOf<typeof SubscriberRevisionApplied>

/** The bus events of one publish request that one subscription's filters let through. Each opens a delivery. */
const Match = t.readonly(
  t.intersection([
    t.type({ subscriberId: t.string, filterVersion: t.number, ingestedMs: t.number, sequences: Sequences }),
    t.partial({
      /** For a FIFO subscription: the group of each. */
      groups: t.readonlyArray(t.union([t.string, t.null])),
      /** The size of the largest, if that is large. Delivery finds room for it in memory before it reads it. */
      bytesMax: t.number,
    }),
  ]),
)
export type Match = t.TypeOf<typeof Match>

/** How many bus events were tested. The metrics need the count after the events have expired. */
const evaluated = { evaluated: t.number }

/** Every bus event before this sequence number has been matched. One that is not listed passed no filters. */
const BusEventsMatched = domainEvent(
  'BusEventsMatched',
  { beforeSequence: t.number, matches: t.readonlyArray(Match) },
  {
    ...evaluated,
    /** The subscriptions whose replay ends before these bus events. Each is named once after a start or a revision. */
    pastEndOf: t.readonlyArray(t.string),
  },
)

/** One subscription's replay has been matched up to this sequence number. */
const HistoryMatched = domainEvent(
  'HistoryMatched',
  {
    subscriberId: t.string,
    revision: t.number,
    beforeSequence: t.number,
    matches: t.readonlyArray(Match),
  },
  evaluated,
)

/**
 * Reopens deliveries that ended undelivered, under that revision of the subscription. Filters are not applied again.
 */
const DeliveriesRedriven = domainEvent(
  'DeliveriesRedriven',
  {
    subscriberId: t.string,
    revision: t.number,
    matches: t.readonlyArray(Match),
  },
  {
    /** Set if the deliveries had ended for this other subscription, which is gone and whose name it now has. */
    inheritedFrom: t.string,
    /** Set if these are first deliveries, of bus events that the filters now match and that it was never given. */
    missed: t.literal(true),
  },
)
export type DeliveriesRedriven = t.TypeOf<typeof DeliveriesRedriven>

const madeAttempt = {
  sequence: t.number,
  number: t.number,
  revision: t.number,
  startedMs: t.number,
  durationMs: t.number,
}

/** A pipe's call to its enrichment. The attempts of one batch all have the same. */
const Enrichment = t.readonly(
  t.intersection([
    t.type({ durationMs: t.number }),
    t.partial({
      /** An index into the record's `requests`. Absent when the enrichment was not called. */
      request: t.number,
      /** These three are indexes into the record's `payloads`: what it was sent, and what it answered. */
      body: t.number,
      parameters: t.number,
      answer: t.number,
      status: t.number,
      /** How many records its answer made. Absent if it failed. With none, the attempt succeeds without the target. */
      recordCount: t.number,
      /** How long those records then waited for the target's rate limit. */
      waitMs: t.number,
    }),
  ]),
)

const exchange = {
  /** An index into the record's `requests`. Absent when the target was not called. */
  request: t.number,
  /** An index into the record's `payloads`. Absent when the body follows from the bus event. */
  body: t.number,
  /** An index into the record's `payloads`: the resolved parameters, as JSON. Absent when they are all literal. */
  parameters: t.number,
  /** The size of this bus event's payload, or of its share of a universal target's input, if the target was called. */
  bytes: t.number,
  /** Set when the call carried several bus events: the sequence number of the first, and how many there were. */
  batch: t.readonly(t.type({ first: t.number, size: t.number })),
  forward: Forward,
  status: t.number,
  response: t.string,
  targetRequestId: t.string,
  /** Set when the attempt had to wait for an OAuth token. */
  tokenWait: Period,
  enrichment: Enrichment,
}

const attempts = <Attempt extends t.Mixed>(attempt: Attempt) => ({
  subscriberId: t.string,
  attempts: t.readonlyArray(attempt),
  requests: t.readonlyArray(SentRequest),
  payloads: Payloads,
})

const SucceededAttempt = t.intersection([t.type(madeAttempt), t.partial(exchange)])
export type SucceededAttempt = t.TypeOf<typeof SucceededAttempt>

/** Each of these attempts ends its delivery as delivered. */
const DeliveryAttemptsSucceeded = domainEvent('DeliveryAttemptsSucceeded', attempts(SucceededAttempt), waitMembers)

/** A failed attempt with no `retryAtMs` is followed, in the same append, by the end of its delivery. */
const FailedAttempt = t.intersection([
  t.type({ ...madeAttempt, code: ErrorCode, message: t.string, ageMs: t.number }),
  t.partial({
    ...exchange,
    retryAtMs: t.number,
    /** This and the next two are copied from the `Failure`. */
    retryAfter: RetryAfter,
    location: t.string,
    /** Whether the request had left this server ("left" as in departed) when its connection failed. */
    requestLeft: t.boolean,
    /**
     * Set when the whole batch failed and was split. The attempt uses no retry: it is made again at once, under the same
     * number, in a batch of at most this size.
     */
    splitInto: t.number,
    /** Set when another event of the batch may be the cause. The retry is then made at any age, and can end in a split. */
    awaitsSplit: t.literal(true),
    /** Set on a first attempt that had to wait for the node's memory. `ageMs` then counts from the end of that wait. */
    waitedForMemory: t.literal(true),
  }),
])
export type FailedAttempt = t.TypeOf<typeof FailedAttempt>

const DeliveryAttemptsFailed = domainEvent('DeliveryAttemptsFailed', attempts(FailedAttempt), waitMembers)

const Exhausted = t.keyof({ MaximumRetryAttempts: null, MaximumEventAgeInSeconds: null })
export type Exhausted = t.TypeOf<typeof Exhausted>

/** A dead letter reports to the on-failure queue some deliveries that were exhausted together. */
const DeadLetter = t.readonly(
  t.intersection([
    t.type({ sequences: Sequences, message: t.string, retryAttempts: t.number }),
    t.partial({
      targetRequestId: t.string,
      /** Set if the deliveries kept the settings of this filter version, which the message is then made with. */
      filterVersion: t.number,
    }),
  ]),
)
export type DeadLetter = t.TypeOf<typeof DeadLetter>

/**
 * These deliveries ended undelivered. Each dead-lettered one is in one of `letters`, which are sent afterwards. A
 * `returned` one is a pipe's record that is left in its source, to be read again.
 */
const DeliveriesEnded = domainEvent(
  'DeliveriesEnded',
  {
    subscriberId: t.string,
    sequences: Sequences,
    end: t.keyof({
      'dead-lettered': null,
      dropped: null,
      skipped: null,
      expired: null,
      abandoned: null,
      returned: null,
      erased: null,
    }),
  },
  { code: ErrorCode, exhausted: Exhausted, queueArn: t.string, letters: t.readonlyArray(DeadLetter), ...waitMembers },
)
export type DeliveriesEnded = t.TypeOf<typeof DeliveriesEnded>
export type UndeliveredEnd = Omit<
  DeliveriesEnded,
  'type' | 'subscriberId' | 'sequences' | 'letters' | keyof typeof waitMembers
>
export type DeliveryEnd = UndeliveredEnd['end'] | 'delivered'

/**
 * One attempt to send one message to the on-failure queue. A FIFO queue gets a message for each group in a dead letter.
 */
const DeadLetterAttempt = t.readonly(
  t.intersection([
    t.type({
      letterId: t.string,
      queueArn: t.string,
      sequences: Sequences,
      number: t.number,
      outcome: t.keyof({ written: null, retrying: null, lost: null }),
    }),
    t.partial({ code: ErrorCode, message: t.string, retryAtMs: t.number, targetRequestId: t.string }),
  ]),
)
export type DeadLetterAttempt = t.TypeOf<typeof DeadLetterAttempt>

/** Dead letters were sent, or failed to be. This changes nothing about their deliveries, which have ended. */
const DeadLetterWritesTried = domainEvent('DeadLetterWritesTried', {
  subscriberId: t.string,
  writes: t.readonlyArray(DeadLetterAttempt),
})

export const DeliveryEvent = t.union([
  SubscriberRevisionApplied,
  BusEventsMatched,
  HistoryMatched,
  DeliveriesRedriven,
  DeliveryAttemptsSucceeded,
  DeliveryAttemptsFailed,
  DeliveriesEnded,
  DeadLetterWritesTried,
])
export type DeliveryEvent = t.TypeOf<typeof DeliveryEvent>

/** Returns the subscriptions that a domain event is about. One may be listed more than once. */
export const subscribersIn = (event: DeliveryEvent): readonly { readonly subscriberId: string }[] =>
  event.type === 'BusEventsMatched' ? event.matches : [event]

/** This loops because `flatMap` takes ten times as long. */
const sequencesOfAll = (parts: readonly { readonly sequences: readonly number[] }[]): number[] => {
  const all: number[] = []
  for (const { sequences } of parts) for (const sequence of sequences) all.push(sequence)
  return all
}

/** Returns the sequence numbers of the bus events that a domain event is about. */
export const sequencesIn = (event: DeliveryEvent): readonly number[] => {
  if ('matches' in event) return sequencesOfAll(event.matches)
  if ('attempts' in event) return event.attempts.map(({ sequence }) => sequence)
  if ('writes' in event) return sequencesOfAll(event.writes)
  return 'sequences' in event ? event.sequences : []
}
