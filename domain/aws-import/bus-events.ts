// Reads what AWS shows of the events of a classic bus: dead letters, the lines of a CloudWatch Logs target, and bus logs.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { busArnOfRule } from '../aggregates/rule/state.js'
import { parseArn } from '../aws/arn.js'
import { isMap, list, structure, text } from '../aws/shape.js'
import { envelop } from '../publishing/envelope.js'
import { ENVELOPE_CONTENT } from '../publishing/events.js'
import { isoSeconds, readTime } from '../support/iso-time.js'
import { readDocument, type JsonDocument } from '../support/json/document.js'
import type { ObservedStep } from './events.js'
import { remark, skipped, type Captured, type ImportDocument, type Read } from './import-document.js'
import { ClassicBusArn, instant, keyOf, readAs, RuleArn } from './shapes.js'

const Envelope = t.type({
  id: t.string,
  source: t.string,
  'detail-type': t.string,
  account: t.string,
  region: t.string,
  time: t.string,
  detail: t.UnknownRecord,
})

export const isEnvelope = Envelope.is

/**
 * Returns the bus event in a document, or `undefined` if it is not an envelope. The publisher may have set the envelope's
 * `time`, so it dates the event only if nothing else does.
 */
export const capturedIn = (
  document: JsonDocument | undefined,
  { ingestedMs, ...seen }: Partial<Captured['entry']['seen']>,
  busArn?: string,
): Captured | undefined => {
  if (!document || !isEnvelope(document.value)) return undefined
  const { id, source, 'detail-type': detailType, time } = document.value
  ingestedMs ??= readTime(time)
  if (Number.isNaN(ingestedMs)) return undefined
  const entry = {
    id,
    contentType: ENVELOPE_CONTENT,
    source,
    detailType,
    seen: { ingestedMs, systemMetadata: {}, ...seen },
  }
  return { kind: 'captured', entry, payload: Buffer.from(document.text), busArn }
}

type Members = Readonly<Record<string, unknown>>

/** The API and the CLI capitalize a member of an SQS message, and a Lambda event does not. */
export const memberOf = (value: unknown, name: string): unknown =>
  isMap(value) ? (value[name] ?? value[name.charAt(0).toLowerCase() + name.slice(1)]) : undefined

const numberIn = (value: unknown): number | undefined => (/^\d{1,15}$/.test(String(value)) ? Number(value) : undefined)

/** Reads an SQS message as a rule's dead letter, or as a bare event. Returns `undefined` if it is neither. */
export const readDeadLetter = (message: unknown, body: string): Read | undefined => {
  const attribute = (name: string): string | undefined => {
    const value = memberOf(memberOf(memberOf(message, 'MessageAttributes'), name), 'StringValue')
    return typeof value === 'string' ? value : undefined
  }
  if (attribute('SCHEDULE_ARN')) return skipped
  const ruleArn = attribute('RULE_ARN')
  if (ruleArn !== undefined && !RuleArn.is(ruleArn)) return E.left("its RULE_ARN is not a rule's ARN")
  const busArn = ruleArn && busArnOfRule(ruleArn)
  const timeMs = numberIn(memberOf(memberOf(message, 'Attributes'), 'SentTimestamp'))
  const captured = capturedIn(readDocument(body), { evidence: 'dead-letter' }, busArn)
  if (busArn === undefined) return captured && E.right([captured, remark('no-attributes')])

  // A key stays after an erasure, so it must not be made from the body, which it would let someone confirm.
  const identity =
    memberOf(message, 'MessageId') ??
    (captured && [ruleArn, attribute('TARGET_ARN'), captured.entry.id, timeMs, attribute('ERROR_CODE')])
  if (identity === undefined) return E.left('it has no MessageId, and its body is not an event that has an id')
  const step: ObservedStep = {
    key: keyOf(identity),
    evidence: 'dead-letter',
    name: 'DEAD_LETTER',
    timeMs,
    eventId: captured?.entry.id,
    ruleArn,
    targetArns: [attribute('TARGET_ARN') ?? []].flat(),
    code: attribute('ERROR_CODE'),
    exhausted: attribute('EXHAUSTED_RETRY_CONDITION'),
    retries: numberIn(attribute('RETRY_ATTEMPTS')),
  }
  // A body that an input setting made is all that is known of its event.
  const contents = { message: attribute('ERROR_MESSAGE'), input: captured ? undefined : body }
  return E.right([...(captured ? [captured] : []), { kind: 'step', busArn, step, contents }])
}

export const isBusLog = (value: unknown): value is Members =>
  isMap(value) && 'resource_arn' in value && 'message_type' in value

const BusLog = structure(
  { resource_arn: ClassicBusArn, message_type: text(), message_timestamp_ms: instant },
  {
    event_id: text(),
    invocation_id: text(),
    error: structure({}, { error_message: text() }),
    details: structure(
      {},
      {
        caller_account_id: text(),
        source_time_ms: instant,
        source: text(),
        detail_type: text(),
        resources: list(text(), { max: Infinity }),
        event_detail: text(),
        rule_arn: RuleArn,
        target_arn: text(),
        target_arns: list(text(), { max: Infinity }),
        target_input: text(),
        target_response_body: text(),
      },
    ),
  },
)
type BusLog = t.TypeOf<typeof BusLog>

/** A bus log's `event_detail` is the envelope, or only the detail, around which the envelope is made again. */
const eventInBusLog = (log: BusLog): Captured | undefined => {
  const { resource_arn: busArn, event_id: id, message_timestamp_ms: ingestedMs, details = {} } = log
  const { source, detail_type: detailType, resources = [], source_time_ms: timeMs = ingestedMs } = details
  const document = readDocument(details.event_detail ?? '')
  const seen = { ingestedMs, evidence: 'bus-log' } as const
  // A detail may itself hold an envelope, so only the id tells them apart.
  if (isEnvelope(document?.value) && document.value.id === id) return capturedIn(document, seen, busArn)
  if (!document || id === undefined || source === undefined || detailType === undefined) return undefined
  const { region, account } = parseArn(busArn)
  const time = isoSeconds(new Date(timeMs))
  const envelope = { id, detailType, source, account: details.caller_account_id ?? account, time, region, resources }
  return capturedIn(envelop(envelope, document).document, { ...seen, isRebuilt: true }, busArn)
}

export const readBusLog = (value: Members): Read => {
  const read = readAs(BusLog, value, String)
  if (E.isLeft(read)) return String(value.resource_arn).includes(':event-bus/') ? read : skipped
  const { resource_arn: busArn, message_type: name, message_timestamp_ms: timeMs, details = {}, ...log } = read.right
  const attempts = numberIn(memberOf(value.details, 'total_attempts') ?? memberOf(value.details, 'attempt_count'))
  const step: ObservedStep = {
    key: keyOf(log.event_id, log.invocation_id, name, timeMs, details.rule_arn, attempts),
    evidence: 'bus-log',
    name,
    timeMs,
    eventId: log.event_id,
    ruleArn: details.rule_arn,
    targetArns: details.target_arns ?? [details.target_arn ?? []].flat(),
    invocationId: log.invocation_id,
    attempts,
    status: numberIn(memberOf(value.error, 'http_status_code')),
  }
  const { source, detail_type: detailType, target_input: input, target_response_body: response } = details
  const contents = { source, detailType, message: log.error?.error_message, input, response }
  const documents: (ImportDocument | undefined)[] = [
    eventInBusLog(read.right),
    { kind: 'step', busArn, step, contents },
  ]
  return E.right(documents.filter((each) => each !== undefined))
}

export const isLogLine = (value: unknown): value is Members & { readonly message: string } =>
  isMap(value) && typeof value.message === 'string' && 'timestamp' in value

/** Reads a line of CloudWatch Logs. Its own `eventId` is the line's, and its `timestamp` is the publisher's to choose. */
export const readLogLine = ({ message, ingestionTime }: Members & { readonly message: string }): Read => {
  const document = readDocument(message)
  if (isBusLog(document?.value)) return readBusLog(document.value)
  const captured = capturedIn(document, { ingestedMs: numberIn(ingestionTime), evidence: 'logs-target' })
  return E.right([captured ?? remark('transformed')])
}
