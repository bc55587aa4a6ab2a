import type { LogRecord } from './log-record.js'

/** The details that cannot hold any part of a bus event. A URL or a parameter may have been computed from one. */
const SAFE_DETAILS = new Set([
  'outcome',
  'attempt_count',
  'terminal_kind',
  'delivery_type',
  'end',
  'exhausted_retry_condition',
  'target_arn',
  'http_status',
  'target_request_id',
  'ingestion_to_start_latency_ms',
  'ingestion_to_complete_latency_ms',
  'request_id',
  'request_count',
])

/** Strips a record so that it can outlive retention. The error message goes, since a target may quote the event. */
export const withoutContents = ({ error, details, ...head }: LogRecord): object => ({
  ...head,
  error: error && { error_code: error.error_code },
  details: Object.fromEntries(Object.entries(details).filter(([name]) => SAFE_DETAILS.has(name))),
})

/** Strips the record of an erased event. Even a target's request id may repeat a header that was made from the event. */
export const afterErasure = (record: LogRecord): object =>
  withoutContents({ ...record, details: { ...record.details, target_request_id: undefined } })
