import * as t from 'io-ts'
import { isMap } from '../../../../domain/aws/shape.js'
import { ErrorCode } from '../../../../domain/targets/attempt-result.js'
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
    if (!isMap(answer)) return {}
    return Object.keys(answer).every((member) => MEMBERS.includes(member)) && Answer.is(answer)
      ? answer
      : executionError(
          `The route's function returned an object that is not an answer, whose members are ${MEMBERS.join(', ')}.`,
        )
  }
