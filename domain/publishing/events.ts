import * as t from 'io-ts'
import { domainEvent, Payloads } from '../event-sourcing/recorded.js'

export const JSON_CONTENT = 'application/json'
export const BINARY_CONTENT = 'application/octet-stream'
export const ENVELOPE_CONTENT = 'application/eventbridge+json'

/** Identifies the record that a pipe read. `id` is its `messageId` or `eventID`, which every read of it shares. */
const SourceRecord = t.readonly(
  t.intersection([
    t.type({ id: t.string }),
    t.partial({
      /** When it entered the queue or the stream. */
      arrivedMs: t.number,
      receiveCount: t.number,
      shardId: t.string,
      sequenceNumber: t.string,
      /** Its body or data is JSON, which the payload holds as such and not as a string. */
      isParsed: t.literal(true),
    }),
  ]),
)

/** All that is known of a bus event apart from its data. */
export const Entry = t.readonly(
  t.intersection([
    t.type({ id: t.string, contentType: t.string }),
    t.partial({
      groupId: t.string,
      deduplicationId: t.string,
      deduplicationKey: t.string,
      source: t.string,
      detailType: t.string,
      metadata: t.readonly(t.record(t.string, t.string)),
      /** Set when a subscriber of another bus sent it. `busArns` are the buses that it has crossed, the last one last. */
      forwarded: t.readonly(
        t.intersection([
          t.type({ eventId: t.string, subscriberArn: t.string, busArns: t.readonlyArray(t.string) }),
          /** A pipe's enrichment made it from a whole batch, of which `eventId` is only the first record. */
          t.partial({ isOfBatch: t.literal(true) }),
        ]),
      ),
      /** If set, only these rules may take it. */
      ruleArns: t.readonlyArray(t.string),
      /** Set when the schedule of the rule in `ruleArns` fired, so that the rule's pattern is not tested. */
      scheduled: t.readonly(t.type({ dueMs: t.number })),
      /**
       * Set in an archive, where the event keeps its id. The first two are its sequence number and its time on the bus.
       * The others are its envelope's `time` and its size, which the archive's indexes need even if it is erased.
       */
      archived: t.readonly(t.type({ sequence: t.number, ingestedMs: t.number, timeMs: t.number, bytes: t.number })),
      /** Set when a replay published it. `eventId`, `sequence` and `timeMs` are those that it has in the archive. */
      replayed: t.readonly(t.type({ replayId: t.string, eventId: t.string, sequence: t.number, timeMs: t.number })),
      /** Set when it was sent to a classic bus of this name that did not exist. No rule may take it. */
      missingBus: t.string,
      traceHeader: t.string,
      sourceRecord: SourceRecord,
      /** Set only on a bus event that was captured on AWS. */
      seen: t.intersection([
        t.type({ ingestedMs: t.number, systemMetadata: t.record(t.string, t.string) }),
        t.partial({
          /** Where a classic event was found. */
          evidence: t.keyof({ 'logs-target': null, 'dead-letter': null, 'bus-log': null }),
          /** A bus log gave only the detail, and the envelope was made again from the log's other members. */
          isRebuilt: t.literal(true),
        }),
      ]),
    }),
  ]),
)
export type Entry = t.TypeOf<typeof Entry>

/** The accepted entries of one request, each with its data at the same place in `payloads`. */
const BusEventsPublished = domainEvent('BusEventsPublished', {
  account: t.string,
  entries: t.readonlyArray(Entry),
  payloads: Payloads,
})
export type BusEventsPublished = t.TypeOf<typeof BusEventsPublished>

const DuplicatesSuppressed = domainEvent('DuplicatesSuppressed', {
  duplicates: t.readonlyArray(
    t.intersection([t.type({ eventId: t.string, sequence: t.number }), t.partial({ deduplicationId: t.string })]),
  ),
})

export const PublishingEvent = t.union([BusEventsPublished, DuplicatesSuppressed])
export type PublishingEvent = t.TypeOf<typeof PublishingEvent>
