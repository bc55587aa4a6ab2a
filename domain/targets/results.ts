// What a target's answer means for each attempt that shared the call. It is the same for every type of target.
import { isSuccess } from './http/exchange.js'
import { failed, noAccess } from './http/failures.js'
import { shortened } from './http/mask.js'
import { codeOfStatus } from './http/response.js'
import { isMap } from '../aws/shape.js'
import type { AttemptResult, ErrorCode, Failure, SentRequest } from './attempt-result.js'
import { readDocument } from '../support/json/document.js'
import type { Answer, FullAnswer, Invocation } from './invocation.js'

const worded = (targetArn: string, code: ErrorCode, cause: string): Failure => {
  if (code === 'CUSTOMER_VALIDATION') return { code, message: shortened(cause) }
  return code === 'ACCESS_DENIED' || code === 'RESOURCE_NOT_FOUND'
    ? noAccess(code, targetArn, cause)
    : failed(code, cause)
}

const failureOfCall = (
  { targetArn }: Invocation,
  { error, status = 200, response, requestLeft }: FullAnswer,
): Failure | undefined => {
  if (error) return { ...worded(targetArn, error.code, error.message), requestLeft }
  if (isSuccess(status)) return undefined
  return worded(targetArn, codeOfStatus(status), `The target answered ${status}${response ? `: ${response}` : '.'}`)
}

export const batchItemFailuresIn = (response = ''): NonNullable<Answer['failed']> => {
  const body = readDocument(response)?.value
  const items: unknown = isMap(body) && body.batchItemFailures
  if (!Array.isArray(items)) return []
  return items.map((item) => ({
    eventId: isMap(item) && typeof item.itemIdentifier === 'string' ? item.itemIdentifier : '',
  }))
}

const REFUSED = failed('PARTIAL_BATCH_FAILURE', 'The target refused this entry of the batch.')
const UNCLEAR = failed('PARTIAL_BATCH_FAILURE', 'The target named a failed entry that was not in the batch.')

/** The try at a dead letter is recorded with a message and no response, so the message must give the reason. */
const refusalOf = ({ isDeadLetter }: Invocation, reason: string | undefined): Failure =>
  isDeadLetter && reason ? failed('PARTIAL_BATCH_FAILURE', `The queue refused the message: ${reason}`) : REFUSED

/** A universal target is sent its input and no payload. The shares add up to the whole. */
const shareOf = ({ targetType, body, entries: { length } }: Invocation, index: number): number | undefined =>
  targetType === 'universal' ? Math.ceil((body.length - index) / length) : undefined

/** One result for each entry. */
export const resultsOf = (invocation: Invocation, request: SentRequest, answer: FullAnswer): AttemptResult[] => {
  const { entries, targetType } = invocation
  const eventIds = entries.map(({ eventId }) => eventId)
  const failure = failureOfCall(invocation, answer)
  if (answer.isUnsent) return entries.map(() => ({ failure }))

  const listed = answer.failed ?? (targetType === 'lambda' ? batchItemFailuresIn(answer.response) : [])
  const reasons = new Map(listed.map(({ eventId, reason }) => [eventId, reason]))
  const failureOfAll = failure ?? (listed.every(({ eventId }) => eventIds.includes(eventId)) ? undefined : UNCLEAR)
  return entries.map(({ eventId }, index) => ({
    failure: failureOfAll ?? (reasons.has(eventId) ? refusalOf(invocation, reasons.get(eventId)) : undefined),
    request,
    status: answer.status,
    response: shortened(reasons.get(eventId) ?? answer.response ?? '') || undefined,
    targetRequestId: answer.requestId && shortened(answer.requestId),
    forward: answer.forwards?.get(eventId),
    bytes: shareOf(invocation, index),
  }))
}
