// A subscriber's log record, in the shape that AWS documents.
import type { SentRequest } from '../../../domain/targets/attempt-result.js'
import { systemMetadataOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'
import { readResolved } from '../../../domain/targets/resolved.js'
import { expressionsIn } from '../../../domain/targets/transform/parameters.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import type { LogEvent } from './log-events.js'
import { transformerOf, type Opening } from '../explain/attempts.js'
import { createBodies } from '../explain/bodies.js'
import type { SubscriptionContext } from '../explain/subscription-context.js'
import { shown, type ShownPayload } from '../context/payload.js'
import { iso } from '../context/time.js'

export interface LogRecord {
  readonly timestamp: string
  readonly message_type:
    | 'SUBSCRIBER_MATCHED'
    | 'EVENT_DELIVERY_ATTEMPT'
    | 'EVENT_TRANSFORMATION_FAILURE'
    | 'ON_FAILURE_DESTINATION_DELIVERY_ATTEMPT'
    /** AWS has no such type. It marks a delivery that ended between attempts, which would otherwise seem endless. */
    | 'EVENT_DELIVERY_ENDED'
    | 'WEBHOOK_REQUEST'
  readonly resource_arn: string
  readonly log_level: 'INFO' | 'ERROR'
  /** Absent once the event has aged out. */
  readonly eventId?: string
  readonly error?: { readonly error_code: string; readonly error_message: string }
  readonly details: Readonly<Record<string, unknown>>
}

/** What a log record needs besides the log event itself. */
interface LogContext {
  readonly subscriptionContext: SubscriptionContext
  readonly opening: Opening
  readonly busEvent: BusEvent | undefined
  readonly logging: LogConfiguration | undefined
}

type RecordFields = Pick<LogRecord, 'message_type' | 'details'> & { code?: string; message?: string }

const textOf = (payload: ShownPayload): string => ('text' in payload ? payload.text : payload.base64)

export const payloadField = (name: string, payload: ShownPayload | undefined) =>
  payload && { [name]: textOf(payload), [`${name}_encoding`]: 'base64' in payload ? 'base64' : undefined }

/** Unless its path has an expression, the ledger keeps an API destination's parameters only as the request. */
const asSent = ({ HttpParameters: http }: Subscription['parameters'], { headers, url }: SentRequest) => {
  const sent = (given: Readonly<Record<string, string>> | undefined, valueOf: (name: string) => unknown) =>
    given && Object.fromEntries(Object.keys(given).map((name) => [name, valueOf(name) ?? undefined]))
  const header = (name: string) => headers.find(([each]) => each.toLowerCase() === name.toLowerCase())?.[1]
  const query = (name: string) => URL.parse(url)?.searchParams.get(name)
  return {
    HttpParameters: {
      ...http,
      HeaderParameters: sent(http?.HeaderParameters, header),
      QueryStringParameters: sent(http?.QueryStringParameters, query),
    },
  }
}

const propertiesOf = (
  { parameters }: Subscription,
  resolved?: Subscription['parameters'],
  request?: SentRequest,
): unknown => {
  if (resolved) return resolved
  if (expressionsIn(parameters).length > 0) return request && asSent(parameters, request)
  return Object.values(parameters).some((each) => each !== undefined) ? parameters : undefined
}

const ofAttempt = (
  { made, among: { requests, payloads }, isFailure }: Extract<LogEvent, { kind: 'attempt' }>,
  { subscriptionContext, opening, busEvent }: LogContext,
  hasPayload: boolean,
): RecordFields & { input?: ShownPayload } => {
  const { code, message, startedMs, durationMs } = made
  const { pinned } = transformerOf(subscriptionContext, opening, made.revision)
  const recorded = payloads[made.parameters ?? -1]
  const resolved = recorded && readResolved(recorded)
  const request = resolved?.request ?? requests[made.request ?? -1]
  const bodies = hasPayload && busEvent ? createBodies(busEvent) : undefined
  const place =
    request &&
    bodies?.placeOf(request, pinned.targetArn, pinned.transformer, opening.deliveryType, payloads[made.body ?? -1])
  return {
    message_type: code === 'INPUT_TRANSFORMATION_FAILURE' ? 'EVENT_TRANSFORMATION_FAILURE' : 'EVENT_DELIVERY_ATTEMPT',
    code,
    message,
    input: bodies?.all[place ?? -1],
    details: {
      outcome: isFailure ? 'FAILURE' : 'SUCCESS',
      attempt_count: made.number,
      target_arn: pinned.targetArn,
      target_url: request?.url === pinned.targetArn ? undefined : request?.url,
      target_properties: propertiesOf(pinned, resolved?.parameters, request),
      http_status: made.status,
      target_request_id: made.targetRequestId ?? '',
      ingestion_to_start_latency_ms: busEvent && Math.max(0, startedMs - busEvent.ingestedMs),
      ingestion_to_complete_latency_ms: busEvent && Math.max(0, startedMs + durationMs - busEvent.ingestedMs),
    },
  }
}

const fieldsOf = (logEvent: LogEvent, logContext: LogContext, hasPayload: boolean): ReturnType<typeof ofAttempt> => {
  switch (logEvent.kind) {
    case 'match':
      return { message_type: 'SUBSCRIBER_MATCHED', details: {} }
    case 'attempt':
      return ofAttempt(logEvent, logContext, hasPayload)
    case 'end': {
      const { end, code = 'EVENT_EXPIRED', exhausted } = logEvent.ended
      const message =
        end === 'expired'
          ? 'The event left the retention period before it could be delivered.'
          : 'The event was exhausted while it waited for an attempt.'
      const details = { end, exhausted_retry_condition: exhausted }
      return { message_type: 'EVENT_DELIVERY_ENDED', code, message, details }
    }
    case 'write': {
      const { code, message, number, queueArn, targetRequestId = '' } = logEvent.write
      const outcome = logEvent.isFailure ? 'FAILURE' : 'SUCCESS'
      const details = { outcome, attempt_count: number, target_arn: queueArn, target_request_id: targetRequestId }
      return { message_type: 'ON_FAILURE_DESTINATION_DELIVERY_ATTEMPT', code, message, details }
    }
  }
}

export const logRecordOf = (logEvent: LogEvent, logContext: LogContext): LogRecord => {
  const { isFailure, terminalKind, sequence, recorded } = logEvent
  const { subscriptionContext, busEvent, opening, logging } = logContext
  const hasPayload = isFailure || logging?.IncludePayload === 'FULL'
  const { message_type, code = '', message = '', input, details } = fieldsOf(logEvent, logContext, hasPayload)
  const data = hasPayload && busEvent ? shown(busEvent.payload) : undefined
  const detail = data && (!input || textOf(input) !== textOf(data)) ? data : undefined
  return {
    timestamp: iso(recorded.timeMs),
    message_type,
    resource_arn: subscriptionContext.resource.arn,
    log_level: isFailure ? 'ERROR' : 'INFO',
    eventId: busEvent?.entry.id,
    error: isFailure ? { error_code: code, error_message: message } : undefined,
    details: {
      ...details,
      terminal_kind: terminalKind,
      delivery_type: opening.deliveryType,
      event_metadata: busEvent && (busEvent.entry.metadata ?? {}),
      event_system_metadata: busEvent
        ? systemMetadataOf(busEvent, opening.deliveryType)
        : { 'aws:SequenceNumber': formatSequence(sequence) },
      ...payloadField('target_input', input),
      ...payloadField('event_detail', detail),
    },
  }
}
