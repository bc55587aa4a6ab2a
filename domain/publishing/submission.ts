// Turns the entries of either publish operation into one form, so that everything after this treats them alike.
import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { isoSeconds } from '../support/iso-time.js'
import { readDocument, readJson } from '../support/json/document.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { envelop, type Enveloped } from './envelope.js'
import { BINARY_CONTENT, ENVELOPE_CONTENT, JSON_CONTENT, type Entry } from './events.js'
import type { PutEventsEntry, PutEventsRequest, PutRawEventsEntry, PutRawEventsRequest } from './requests.js'

export const REQUEST_BYTES_MAX = 1_048_576

/** An entry that may be published. Its document is kept so that matching need not parse it again. */
export interface Submission extends Enveloped {
  readonly entry: Omit<Entry, 'id'>
  /** Set on a classic envelope, whose `id` is to be the bus event's. */
  readonly takesEventId?: true
}

/** Why one entry failed, as the response words it. */
export interface Rejection {
  readonly ErrorCode: string
  readonly ErrorMessage: string
}

export type Submitted = E.Either<Rejection, Submission>

export const reject = (ErrorMessage: string, ErrorCode = 'ValidationError'): Submitted =>
  E.left({ ErrorCode, ErrorMessage })

const textBytes = (texts: readonly string[]): number => texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0)

const withinSize = <Item>(entries: readonly Item[], bytesOf: (entry: Item) => number): Result<readonly Item[]> => {
  const bytes = entries.reduce((sum, entry) => sum + bytesOf(entry), 0)
  return bytes <= REQUEST_BYTES_MAX
    ? E.right(entries)
    : refuse('InvalidInput', `Entries total ${bytes} bytes, which exceeds the maximum of ${REQUEST_BYTES_MAX} bytes`)
}

interface Grouping {
  readonly EventGroupId?: string
  readonly DeduplicationId?: string
}

/** Keys are scoped to the publisher and the group. An id wins over the content, and the two never collide. */
const deduplicationKey = (
  account: string,
  { EventGroupId, DeduplicationId }: Grouping,
  content: false | (() => unknown[]),
): string | undefined => {
  const identity = DeduplicationId ?? (content ? content() : undefined)
  return identity && hash('sha256', JSON.stringify([account, EventGroupId ?? null, identity]), 'base64url')
}

/** Whether the source is one of AWS's own services. A partner's also starts with `aws.`. */
export const isServiceSource = (source: string): boolean => /^aws\.(?!partner\/)/.test(source)

const TIME_BYTES = 14

/** Measures a PutEvents entry as AWS does, in either API. */
export const entryBytes = ({
  Source = '',
  DetailType = '',
  Detail = '',
  Resources = [],
  Time,
}: Partial<PutEventsEntry>) => textBytes([Source, DetailType, Detail, ...Resources]) + (Time ? TIME_BYTES : 0)

interface SubmitContext extends AccountRegion {
  /** Only what an event source forwards may claim to come from AWS or a partner. */
  readonly isFromEventSource?: true
  readonly nowMs: number
  readonly uuid: () => string
}

export const submitEvents = (
  request: Omit<PutEventsRequest, 'EventBusArn'>,
  context: SubmitContext,
): Result<Submitted[]> => {
  const entries = withinSize(request.Entries, entryBytes)
  if (E.isLeft(entries)) return entries
  const byContent = request.DeduplicationConfiguration !== undefined
  const received = isoSeconds(new Date(context.nowMs))
  return E.right(entries.right.map((entry) => submitEvent(entry, byContent, context, received)))
}

const submitEvent = (sent: PutEventsEntry, byContent: boolean, context: SubmitContext, received: string): Submitted => {
  const { Source, DetailType, Detail = '{}', Resources = [], Time, SystemMetadata = {} } = sent
  if (Source.startsWith('aws.') && !context.isFromEventSource)
    return reject('Source must not start with the reserved prefix aws.')
  const detail = readDocument(Detail)?.value
  if (detail === undefined) return reject('Detail is not valid JSON', 'MalformedDetail')
  if (typeof detail !== 'object' || detail === null || Array.isArray(detail))
    return reject('Detail is not a JSON object', 'MalformedDetail')

  const envelope = {
    id: context.uuid(),
    detailType: DetailType,
    source: Source,
    account: context.account,
    time: Time ? isoSeconds(Time) : received,
    region: context.region,
    resources: Resources,
  }
  const content = () => [ENVELOPE_CONTENT, Source, DetailType, Detail, Resources, Time?.getTime()]
  return E.right({
    entry: {
      contentType: ENVELOPE_CONTENT,
      source: Source,
      detailType: DetailType,
      groupId: SystemMetadata.EventGroupId,
      deduplicationId: SystemMetadata.DeduplicationId,
      deduplicationKey: deduplicationKey(context.account, SystemMetadata, byContent && content),
    },
    ...envelop(envelope, { text: Detail, value: detail }),
  })
}

export const submitRawEvents = (
  request: PutRawEventsRequest,
  { account }: Pick<AccountRegion, 'account'>,
): Result<Submitted[]> => {
  for (const [index, { Metadata = {} }] of request.Entries.entries()) {
    const repeated = repeatedIgnoringCase(Object.keys(Metadata))
    if (repeated !== undefined)
      return refuse('InvalidInput', `Metadata keys of entry ${index + 1} differ only in case: ${repeated}`)
  }
  const entries = withinSize(
    request.Entries,
    ({ Data, Metadata }) => Data.length + (Metadata ? textBytes(Object.entries(Metadata).flat()) : 0),
  )
  if (E.isLeft(entries)) return entries
  return E.right(entries.right.map((entry) => submitRawEvent(entry, request, account)))
}

const repeatedIgnoringCase = (keys: readonly string[]): string | undefined => {
  if (keys.length < 2) return undefined
  const seen = new Set<string>()
  return keys.find((key) => seen.size === seen.add(key.toLowerCase()).size)
}

const submitRawEvent = (sent: PutRawEventsEntry, request: PutRawEventsRequest, account: string): Submitted => {
  const { Data, Metadata, SystemMetadata } = sent
  const contentType = SystemMetadata.ContentType
  if (contentType !== JSON_CONTENT && contentType !== BINARY_CONTENT) return reject(unsupported(contentType, request))
  const document = contentType === JSON_CONTENT ? readJson(Data) : undefined
  if (contentType === JSON_CONTENT && !document)
    return reject('Data is not valid JSON but contentType is application/json')

  const content = () => [contentType, hash('sha256', Data), Object.entries(Metadata ?? {}).sort(byKey)]
  return E.right({
    entry: {
      contentType,
      metadata: Metadata,
      groupId: SystemMetadata.EventGroupId,
      deduplicationId: SystemMetadata.DeduplicationId,
      deduplicationKey: deduplicationKey(account, SystemMetadata, !!request.DeduplicationConfiguration && content),
    },
    payload: Data,
    document,
  })
}

const byKey = ([a]: [string, string], [b]: [string, string]): number => (a < b ? -1 : 1)

const unsupported = (contentType: string, { SchemaRegistryConfiguration }: PutRawEventsRequest): string => {
  const advice = `ContentType ${contentType} is not supported: use ${JSON_CONTENT} or ${BINARY_CONTENT}`
  const needsSchema = contentType === 'application/avro' || contentType === 'application/protobuf'
  if (!needsSchema) return advice
  const reason = `Avro and Protobuf are not supported by ledgerbus. ${advice}`
  return SchemaRegistryConfiguration
    ? reason
    : `SchemaRegistryConfiguration is required for open-format events. ${reason}`
}
