// What a pipe makes of the answers of its enrichment and its target.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../aws/shape.js'
import { readJson } from '../support/json/document.js'
import { writtenItemsOf } from '../support/json/members.js'
import type { AttemptResult, Failure, Output } from '../targets/attempt-result.js'
import { RESPONSE_BYTES_MAX } from '../targets/http/exchange.js'
import { failed } from '../targets/http/failures.js'
import { shortened } from '../targets/http/mask.js'
import { batchItemFailuresIn } from '../targets/results.js'
import { enrichedRecordOf, type PipeRecord, type SourceType } from './records.js'
import { BATCH_BYTES_MAX, isSynchronous, type StageRenderer } from './stage.js'

const NO_OUTPUT: Output = { bytes: new Uint8Array() }
const PARTIAL_CONTENT = 206

const WHITE_SPACE = Buffer.from(' \t\r\n')

const isBlank = (bytes: Uint8Array): boolean => bytes.every((byte) => WHITE_SPACE.includes(byte))

const enrichmentFailed = (failure: Failure): E.Either<Failure, never> =>
  E.left({
    ...failure,
    message: shortened(`The enrichment failed. ${failure.message.replace('The delivery failed. ', '')}`),
  })

/**
 * Returns the records that replace a batch, given the result of any of its entries. If there are none, the target is
 * not called. An enrichment cannot fail part of a batch.
 */
export const enrichedRecordsOf = (
  { failure, status, output = NO_OUTPUT }: AttemptResult,
  type: SourceType,
  countMax: number,
): E.Either<Failure, PipeRecord[]> => {
  if (failure && failure.code !== 'PARTIAL_BATCH_FAILURE') return enrichmentFailed(failure)
  const { bytes, isCut } = output
  // A request to an API destination has a Range header, and an endpoint that honours it sends no more than that.
  if (isCut || bytes.length > BATCH_BYTES_MAX || (status === PARTIAL_CONTENT && bytes.length === RESPONSE_BYTES_MAX))
    return enrichmentFailed({
      code: 'INVOCATION_DEPENDENCY_INTERNAL',
      message: 'Its answer was too large, or cut short.',
    })
  if (isBlank(bytes)) return E.right([])
  const document = readJson(bytes)
  if (!document) {
    const json = JSON.stringify(Buffer.from(bytes).toString())
    return E.right([{ id: undefined, payload: bytes, json, parsedJson: json }])
  }
  const { text, value } = document
  if (value === null || value === '' || (isMap(value) && Object.keys(value).length === 0)) return E.right([])
  if (!Array.isArray(value)) return E.right([enrichedRecordOf(text.trim(), type)])
  if (value.length <= countMax) return E.right(writtenItemsOf(text).map((item) => enrichedRecordOf(item.trim(), type)))
  const message = `It answered with ${value.length} records, and the target takes ${countMax} in one call.`
  return enrichmentFailed({ code: 'REQUEST_TOO_LARGE', message })
}

const REPORTED = failed('PARTIAL_BATCH_FAILURE', 'The target listed this record in its batchItemFailures.')
const UNREADABLE = failed(
  'PARTIAL_BATCH_FAILURE',
  'The target answered with invalid JSON, or invalid batchItemFailures.',
)

/** Returns the ids in a synchronous answer's `batchItemFailures`, or `undefined` if the answer is invalid. */
const reportedIdsOf = ({ bytes, isCut }: Output): string[] | undefined => {
  if (isBlank(bytes) && !isCut) return []
  const document = readJson(bytes)
  const listed = isMap(document?.value) ? (document.value.batchItemFailures ?? []) : []
  return document && Array.isArray(listed)
    ? batchItemFailuresIn(document.text).map(({ eventId }) => eventId)
    : undefined
}

/**
 * Returns the failure of each entry in a call to the target, if any. A service with a batch API, or a route, may refuse
 * some entries. A function or a state machine can fail part of a batch only if it is called synchronously.
 */
export const failuresOfEntries = (
  { stage, capabilities }: StageRenderer,
  ids: readonly string[],
  results: readonly AttemptResult[],
): (Failure | undefined)[] => {
  const failures = results.map(({ failure }) => failure)
  const isOfCall = (failure: Failure | undefined) => failure !== undefined && failure.code !== 'PARTIAL_BATCH_FAILURE'
  if (!isSynchronous(stage))
    return capabilities.takesJsonList ? failures.map((failure) => (isOfCall(failure) ? failure : undefined)) : failures
  if (isOfCall(failures[0])) return failures
  const reported = reportedIdsOf(results[0]?.output ?? NO_OUTPUT)
  const [known, listed] = [new Set(ids), new Set(reported)]
  if (!reported?.every((id) => known.has(id))) return ids.map(() => UNREADABLE)
  return ids.map((id, index) => (listed.has(id) ? REPORTED : failures[index]))
}

const AFTER_FAILURE = failed('PARTIAL_BATCH_FAILURE', 'An earlier record of its message group or shard failed.')

/** Fails every record that follows a failed one in its group, so that the group goes on from the first failure. */
export const failingFollowers = (
  results: readonly AttemptResult[],
  groups: readonly (string | undefined)[],
): AttemptResult[] => {
  const failedGroups = new Set<string | undefined>()
  return results.map((result, index) => {
    const group = groups[index]
    if (!result.failure) return failedGroups.has(group) ? { ...result, failure: AFTER_FAILURE } : result
    if (group !== undefined) failedGroups.add(group)
    return result
  })
}
