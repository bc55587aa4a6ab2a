// AWS gives a webhook a `LogConfiguration` and does not say what is written, so these records are ours.
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'
import { payloadField, type LogRecord } from './log-record.js'
import { shown } from '../context/payload.js'
import { iso } from '../context/time.js'

export const loggingOf = (source: EventSource | undefined): LogConfiguration =>
  source?.configuration.WebhookEventsConfiguration?.LogConfiguration ?? {}

/** Makes the log record of a webhook request. A request is one bus event, and a rejected body is not kept. */
export const webhookRecordOf = (
  { event, timeMs, caller }: RecordedEvent<DomainEvent>,
  resource_arn: string,
  { Level = 'OFF', IncludePayload }: LogConfiguration,
): LogRecord | undefined => {
  if (Level === 'OFF') return undefined
  const head = { timestamp: iso(timeMs), message_type: 'WEBHOOK_REQUEST', resource_arn, log_level: 'INFO' } as const
  const request_id = caller?.requestId
  if (event.type === 'CallRefused') {
    const error = { error_code: event.code, error_message: event.message }
    const details = { outcome: 'REJECTED', request_id, request_count: 1 + (event.unrecorded ?? 0) }
    return { ...head, log_level: 'ERROR', error, details }
  }
  if (Level === 'ERROR') return undefined
  if (event.type === 'DuplicatesSuppressed')
    return { ...head, eventId: event.duplicates[0]?.eventId, details: { outcome: 'DEDUPLICATED', request_id } }
  if (event.type !== 'BusEventsPublished') return undefined
  const [[entry], [payload]] = [event.entries, event.payloads]
  const data = payloadField('event_detail', IncludePayload === 'FULL' && payload ? shown(payload) : undefined)
  const details = { outcome: 'PUBLISHED', request_id, event_metadata: entry?.metadata ?? {}, ...data }
  return { ...head, eventId: entry?.id, details }
}
