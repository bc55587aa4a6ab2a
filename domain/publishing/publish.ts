import * as E from 'fp-ts/lib/Either.js'
import { withId } from './envelope.js'
import type { Entry, PublishingEvent } from './events.js'
import { ENTRIES_MAX, formatSequence, sequenceAt } from './sequence.js'
import type { Rejection, Submission, Submitted } from './submission.js'

export const DEDUPLICATION_WINDOW_MS = 300_000

/** The bus event that holds a deduplication key. */
export interface Original {
  readonly eventId: string
  readonly sequence: number
  readonly ingestedMs: number
}

interface Publish {
  readonly account: string
  readonly submitted: readonly Submitted[]
  readonly nowMs: number
  readonly uuid: () => string
}

interface PublishingState {
  /** The revision that the stream's next record will have. */
  readonly nextRevision: number
  originalOf(deduplicationKey: string): Original | undefined
}

export type EntryResult =
  | Rejection
  | { readonly EventId: string; readonly SequenceNumber: string; readonly SuccessCode: 'PUBLISHED' | 'DEDUPLICATED' }

export interface Publication {
  readonly events: readonly PublishingEvent[]
  /** There is one result for each entry, in order. */
  readonly results: readonly EntryResult[]
  /** The submissions that became bus events, in order. */
  readonly accepted: readonly Submission[]
  /** The deduplication keys that they took. */
  readonly originals: ReadonlyMap<string, Original>
}

/** A version 7 UUID starts with its time, so an id says where in the stream to look for its bus event. */
const idPrefix = (nowMs: number): string => {
  const time = nowMs.toString(16).padStart(12, '0')
  return `${time.slice(0, 8)}-${time.slice(8)}-7`
}

/** Decides a publish: gives each entry an id and a sequence number, unless it is invalid or a duplicate. */
export const publish = ({ account, submitted, nowMs, uuid }: Publish, state: PublishingState): Publication => {
  const prefix = idPrefix(nowMs)
  const accepted: Submission[] = []
  const entries: Entry[] = []
  const duplicates: { eventId: string; sequence: number; deduplicationId: string | undefined }[] = []
  const originals = new Map<string, Original>()

  const results = submitted.map((each): EntryResult => {
    if (E.isLeft(each)) return each.left
    const { deduplicationKey: key, deduplicationId } = each.right.entry
    const original = key === undefined ? undefined : (originals.get(key) ?? state.originalOf(key))
    if (original && nowMs - original.ingestedMs < DEDUPLICATION_WINDOW_MS) {
      duplicates.push({ eventId: original.eventId, sequence: original.sequence, deduplicationId })
      const SequenceNumber = formatSequence(original.sequence)
      return { EventId: original.eventId, SequenceNumber, SuccessCode: 'DEDUPLICATED' }
    }
    const eventId = prefix + uuid().slice(prefix.length)
    const sequence = sequenceAt(state.nextRevision, entries.length)
    accepted.push(each.right.takesEventId ? { ...each.right, ...withId(each.right, eventId) } : each.right)
    entries.push({ id: eventId, ...each.right.entry })
    if (key !== undefined) originals.set(key, { eventId, sequence, ingestedMs: nowMs })
    return { EventId: eventId, SequenceNumber: formatSequence(sequence), SuccessCode: 'PUBLISHED' }
  })

  const events: PublishingEvent[] = []
  const payloads = accepted.map(({ payload }) => payload)
  if (entries.length > 0) events.push({ type: 'BusEventsPublished', account, entries, payloads })
  if (duplicates.length > 0) events.push({ type: 'DuplicatesSuppressed', duplicates })
  return { events, results, accepted, originals }
}

/** Returns the records that publish events of the server's own making, however many. Nothing is deduplicated. */
export const publishOwn = (submissions: readonly Submission[], by: Omit<Publish, 'submitted'>): PublishingEvent[] => {
  const events: PublishingEvent[] = []
  for (let from = 0; from < submissions.length; from += ENTRIES_MAX) {
    const submitted = submissions.slice(from, from + ENTRIES_MAX).map((each) => E.right(each))
    events.push(...publish({ ...by, submitted }, { nextRevision: 0, originalOf: () => undefined }).events)
  }
  return events
}
