import * as t from 'io-ts'
import { isMap } from '../../../../domain/aws/shape.js'
import { ErrorCode } from '../../../../domain/targets/attempt-result.js'
import { isSuccess } from '../../../../domain/targets/http/exchange.js'
import { causeOf } from '../../../support/errors.js'
import type { RouteFunction } from '../../../settings/targets.js'
import { NotConnected, type TargetAdapter } from './target-adapter.js'

// An answer goes into the ledger, and a caller's function may be untyped.
const Answer = t.partial({
  status: t.Int,
  failed: t.array(t.intersection([t.type({ eventId: t.string }), t.partial({ reason: t.string })])),
  error: t.type({ code: ErrorCode, message: t.string }),
  response: t.string,
  requestId: t.string,
})
const MEMBERS = Object.keys(Answer.props)

const executionError = (message: string) => ({ error: { code: 'COMPUTE_EXECUTION_ERROR', message } }) as const

const NOT_AN_ANSWER = executionError(
  `The route's function returned an object that is not an answer, whose members are ${MEMBERS.join(', ')}.`,
)
const BARE_RESULT = executionError(
  "The route's function must return an enrichment's records as { response: JSON.stringify(records) }.",
)
const REFUSED_RECORDS = executionError('The route refused a record, and an enrichment cannot fail part of a batch.')

/** Creates the adapter for a route that is a function. */
export const createFunctionAdapter =
  (route: RouteFunction): TargetAdapter =>
  async (invocation, { abortSignal }) => {
    // The function gets copies, because a payload may be the ledger's own bytes, and the parameters the subscriber's
    // own.
    const entries = invocation.entries.map(({ eventId, payload, parameters }) => ({
      eventId,
      payload: Buffer.from(payload),
      parameters: structuredClone(parameters),
    }))
    let answer: unknown
    try {
      answer = await route({ ...invocation, entries, headers: { ...invocation.headers } }, abortSignal)
    } catch (error) {
      if (error instanceof NotConnected) throw error
      return executionError(`The route's function threw: ${causeOf(error)}`)
    }
    // An enrichment with no response drops its batch, so neither a bare result nor a refusal may pass for that.
    const { isEnrichment } = invocation
    if (!isMap(answer)) return isEnrichment && answer !== undefined && answer !== null ? BARE_RESULT : {}
    if (!Object.keys(answer).every((member) => MEMBERS.includes(member)) || !Answer.is(answer)) return NOT_AN_ANSWER
    return isEnrichment && answer.failed?.length && isSuccess(answer.status ?? 200)
      ? { ...answer, error: answer.error ?? REFUSED_RECORDS.error }
      : answer
  }
