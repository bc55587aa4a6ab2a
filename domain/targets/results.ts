// Converts a target's answer to a result for each attempt in the call. The rules are the same for every target type.
import { isSuccess } from './http/exchange.js'
import { failed, noAccess } from './http/failures.js'
import { shortened } from './http/mask.js'
import { codeOfStatus } from './http/response.js'
import { isMap } from '../aws/shape.js'
import type { AttemptResult, ErrorCode, Failure, SentRequest } from './attempt-result.js'
import { readDocument } from '../support/json/document.js'
import type { Answer, FullAnswer, Invocation } from './invocation.js'

const failureWith = (targetArn: string, code: ErrorCode, cause: string): Failure => {
  if (code === 'CUSTOMER_VALIDATION') return { code, message: shortened(cause) }
  return code === 'ACCESS_DENIED' || code === 'RESOURCE_NOT_FOUND'
    ? noAccess(code, targetArn, cause)
    : failed(code, cause)
}

const failureOfCall = (
  { targetArn }: Invocation,
  { error, status = 200, response, requestLeft }: FullAnswer,
): Failure | undefined => {
  if (error) return { ...failureWith(targetArn, error.code, error.message), requestLeft }
  if (isSuccess(status)) return undefined
  return failureWith(
    targetArn,
    codeOfStatus(status),
    `The target answered ${status}${response ? `: ${response}` : '.'}`,
  )
}

/** Reads the failed entries from a response in the format of Lambda's partial batch response. */
export const batchItemFailuresIn = (response = ''): NonNullable<Answer['failed']> => {
  const body = readDocument(response)?.value
  const items: unknown = isMap(body) && body.batchItemFailures
  if (!Array.isArray(items)) return []
  return items.map((item) => ({
    eventId: isMap(item) && typeof item.itemIdentifier === 'string' ? item.itemIdentifier : '',
  }))
}

const REFUSED = failed('PARTIAL_BATCH_FAILURE', 'The target refused this entry of the batch.')
const UNKNOWN_ENTRY = failed('PARTIAL_BATCH_FAILURE', 'The target named a failed entry that was not in the batch.')

/** An attempt to send a dead letter is recorded without its response, so its message must include the reason. */
const failureOfEntry = ({ isDeadLetter }: Invocation, reason: string | undefined): Failure =>
  isDeadLetter && reason ? failed('PARTIAL_BATCH_FAILURE', `The queue refused the message: ${reason}`) : REFUSED

/** A universal target is sent its input and no payloads, so the input's bytes are divided among the entries. */
const bytesOfEntry = ({ targetType, body, entries: { length } }: Invocation, index: number): number | undefined =>
  targetType === 'universal' ? Math.ceil((body.length - index) / length) : undefined

/** Returns one result for each entry of the invocation. */
export const resultsOf = (invocation: Invocation, request: SentRequest, answer: FullAnswer): AttemptResult[] => {
  const { entries, targetType } = invocation
  const eventIds = new Set(entries.map(({ eventId }) => eventId))
  const failure = failureOfCall(invocation, answer)
  if (answer.isUnsent) return entries.map(() => ({ failure }))

  const listed = answer.failed ?? (targetType === 'lambda' ? batchItemFailuresIn(answer.response) : [])
  const reasons = new Map(listed.map(({ eventId, reason }) => [eventId, reason]))
  const failureOfAll = failure ?? (listed.every(({ eventId }) => eventIds.has(eventId)) ? undefined : UNKNOWN_ENTRY)
  const output = invocation.outputBytesMax
    ? (answer.output ?? { bytes: Buffer.from(answer.response ?? '') })
    : undefined
  return entries.map(({ eventId }, index) => ({
    failure: failureOfAll ?? (reasons.has(eventId) ? failureOfEntry(invocation, reasons.get(eventId)) : undefined),
    request,
    status: answer.status,
    response: shortened(reasons.get(eventId) ?? answer.response ?? '') || undefined,
    targetRequestId: answer.requestId && shortened(answer.requestId),
    forward: answer.forwards?.get(eventId),
    bytes: bytesOfEntry(invocation, index),
    ...(output && { output }),
  }))
}
