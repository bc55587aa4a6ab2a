// Tells AWS's outputs apart by their contents, and takes records out of the lists and messages that carry them.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { isMap } from '../aws/shape.js'
import { readDocument, type JsonDocument } from '../support/json/document.js'
import {
  capturedIn,
  isBusLog,
  isEnvelope,
  isLogLine,
  memberOf,
  readBusLog,
  readDeadLetter,
  readLogLine,
} from './bus-events.js'
import { readCaptured } from './captured.js'
import { isTrailRecord, readTrailRecord } from './cloudtrail.js'
import { readDescribed } from './described.js'
import { readRuleOutput, type ReadContext } from './described-rules.js'
import { remark, skipped, type ImportDocument, type Read } from './import-document.js'

/** The members in which AWS's outputs list SQS messages, CloudTrail records or log lines. */
export const LISTS = ['Messages', 'Records', 'Events', 'events']

const within = (what: string, read: Read): Read => (E.isLeft(read) ? E.left(`${what}: ${read.left}`) : read)

const one = E.map((document: ImportDocument) => [document])

const isCaptured = (value: unknown): boolean => isMap(value) && 'SystemMetadata' in value

const bodyOf = (message: unknown): unknown => (isMap(message) ? memberOf(message, 'Body') : message)

const NO_EVENT =
  "its body is not an event with its SystemMetadata, and it is not a rule's dead letter. A subscriber's transformer " +
  'must be WITH_METADATA, and receive-message needs --message-attribute-names All'

const readMessage = (message: unknown): Read => {
  const body = bodyOf(message)
  if (typeof body !== 'string') return E.left(NO_EVENT)
  const document = readDocument(body)
  if (document && isCaptured(document.value)) return one(readCaptured(document))
  return readDeadLetter(message, body) ?? E.left(NO_EVENT)
}

/** EventBridge can carry a CloudTrail record as an event's detail. Such an event is evidence of the call too. */
const withCallsInEvents = (read: Read): Read =>
  E.map((documents: readonly ImportDocument[]) =>
    documents.flatMap((document) => {
      if (document.kind !== 'captured' || !document.entry.detailType?.endsWith(' via CloudTrail')) return document
      const detail = memberOf(readDocument(Buffer.from(document.payload).toString())?.value, 'detail')
      const calls = isTrailRecord(detail) ? E.getOrElseW(() => [])(readTrailRecord(detail)) : []
      return [document, ...calls.filter(({ kind }) => kind === 'call')]
    }),
  )(read)

/** Reads one record, alone or from a list. Returns `undefined` if it is of no known form. */
const readRecord = (value: unknown, place = ''): Read | undefined => {
  const named = (form: string, read: Read) =>
    within(place ? `${form} ${place}` : `${/^S/.test(form) ? 'an' : 'a'} ${form}`, read)
  if (isLogLine(value)) return named('log line', withCallsInEvents(readLogLine(value)))
  if (isBusLog(value)) return named('bus log record', readBusLog(value))
  const lookedUp = memberOf(value, 'CloudTrailEvent')
  const record = typeof lookedUp === 'string' ? readDocument(lookedUp)?.value : value
  if (isTrailRecord(record)) return named('CloudTrail record', readTrailRecord(record))
  return typeof bodyOf(value) === 'string' ? named('SQS message', withCallsInEvents(readMessage(value))) : undefined
}

const readList = (items: readonly unknown[], isPartial: boolean): Read =>
  pipe(
    items,
    E.traverseArrayWithIndex((index, item) => readRecord(item, String(index + 1)) ?? skipped),
    E.map((documents) => [...documents.flat(), ...(isPartial ? [remark('partial')] : [])]),
  )

const readEnvelope = (document: JsonDocument): Read => {
  const detail = memberOf(document.value, 'detail')
  const calls = isTrailRecord(detail) && readTrailRecord(detail)
  if (calls && calls !== skipped) return within('a CloudTrail record', calls)
  const captured = capturedIn(document, {})
  return captured ? E.right([captured]) : E.left('an event: time must be an ISO 8601 time')
}

export const readImportDocuments = (document: JsonDocument, context: ReadContext = { nowMs: 0 }): Read => {
  const { value } = document
  if (isCaptured(value)) return within('a captured event', one(readCaptured(document)))
  if (isEnvelope(value)) return readEnvelope(document)
  const record = readRecord(value)
  if (record) return record
  if (isMap(value)) {
    // The JavaScript and Python SDKs add these to every response.
    const { $metadata, ResponseMetadata, ...response } = value
    const items = LISTS.map((name) => response[name]).find(Array.isArray)
    if (items) return readList(items, !!memberOf(response, 'NextToken'))
    if ('SubscriberArn' in response) return within('DescribeSubscriber output', one(readDescribed(response)))
    const ofRules = readRuleOutput(response, context)
    if (ofRules) return within('a description of rules or targets', ofRules)
    // A trail's folder holds digests beside its records.
    if ('digestStartTime' in response) return skipped
    // What receiving from an empty queue gives.
    if (Object.keys(response).length === 0) return E.right([])
  }
  return E.left(
    'this is not the start of a bundle, the description of a subscriber or a rule, an event, SQS messages, ' +
      'CloudTrail records or log lines',
  )
}
