// Turns the entries of the classic PutEvents into submissions. Each entry names its own bus, and succeeds or fails alone.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { EpochSeconds } from '../aws/classic-api.js'
import { isMap, list, sensitive, structure, text } from '../aws/shape.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { isoSeconds } from '../support/iso-time.js'
import { compactJson } from '../support/json/members.js'
import { readDocument, type JsonDocument } from '../support/json/document.js'
import { envelop, PENDING_ID, type Envelope } from './envelope.js'
import { ENVELOPE_CONTENT } from './events.js'
import { entryBytes, reject, REQUEST_BYTES_MAX, type Submission, type Submitted } from './submission.js'

export const CLASSIC_ENTRIES_MAX = 10
const DETAIL_DEPTH_MAX = 1000

const ClassicEntry = structure(
  {},
  {
    Source: text(),
    DetailType: text(),
    Detail: sensitive(text()),
    Resources: list(text({ max: 2048 }), { max: 10_000 }),
    Time: EpochSeconds,
    EventBusName: text({
      min: 1,
      max: 1600,
      pattern: '(arn:aws[\\w-]*:events:[a-z]+-[a-z]+-[\\w-]+:[0-9]{12}:event-bus\\/)?[\\.\\-_A-Za-z0-9]+',
    }),
    TraceHeader: text({ min: 1, max: 500 }),
  },
)
export type ClassicEntry = t.TypeOf<typeof ClassicEntry>

export const ClassicPutEventsRequest = structure(
  { Entries: list(ClassicEntry, { min: 1, max: CLASSIC_ENTRIES_MAX }) },
  { EndpointId: text() },
)

/** Makes the submission of a classic event, whose envelope's `id` will be the bus event's. */
export const classicSubmission = (
  envelope: Omit<Envelope, 'id'>,
  detail: JsonDocument,
  entry?: Partial<Submission['entry']>,
): Submission => ({
  entry: { contentType: ENVELOPE_CONTENT, source: envelope.source, detailType: envelope.detailType, ...entry },
  ...envelop({ id: PENDING_ID, ...envelope }, detail),
  takesEventId: true,
})

export interface ClassicPublisher extends AccountRegion {
  readonly nowMs: number
  /** Only an operator who speaks for an AWS service may use a source that starts with `aws.`. */
  readonly isService?: true
}

const invalid = (member: string, reason: string): Submitted =>
  reject(`Parameter ${member} is not valid. Reason: ${member} ${reason}.`, 'InvalidArgument')

const nestsDeeper = (value: unknown, depth: number): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth === 0 || Object.values(value).some((each) => nestsDeeper(each, depth - 1)))

export const submitClassicEvent = (
  { Source, DetailType, Detail, Resources = [], Time, TraceHeader }: ClassicEntry,
  { account, region, nowMs, isService }: ClassicPublisher,
): Submitted => {
  if (!Source) return invalid('Source', 'is a required argument')
  if (!DetailType) return invalid('DetailType', 'is a required argument')
  if (!Detail) return invalid('Detail', 'is a required argument')
  if (DetailType.length > 128) return invalid('DetailType', 'must have at most 128 characters')
  if (Source.length > 256) return invalid('Source', 'must have at most 256 characters')
  const value = readDocument(Detail)?.value
  if (!isMap(value) || (Detail.length > 2 * DETAIL_DEPTH_MAX && nestsDeeper(value, DETAIL_DEPTH_MAX)))
    return reject('Detail is malformed.', 'MalformedDetail')
  if (Source.startsWith('aws.') && !isService)
    return reject('Not authorized for the source.', 'NotAuthorizedForSourceException')

  const time = isoSeconds(Time ?? new Date(nowMs))
  const envelope = { detailType: DetailType, source: Source, account, time, region, resources: Resources }
  return E.right(classicSubmission(envelope, { text: compactJson(Detail), value }, { traceHeader: TraceHeader }))
}

export const submitClassicEvents = (entries: readonly ClassicEntry[], by: ClassicPublisher): Result<Submitted[]> =>
  entries.reduce((bytes, entry) => bytes + entryBytes(entry), 0) > REQUEST_BYTES_MAX
    ? refuse('Validation', 'Total size of the entries in the request is over the limit.')
    : E.right(entries.map((entry) => submitClassicEvent(entry, by)))
