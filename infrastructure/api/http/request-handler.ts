// From a request's first line to its answer: which endpoint takes it, its body, and who is calling.
import * as E from 'fp-ts/lib/Either.js'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Refusal } from '../../../domain/event-sourcing/refusal.js'
import type { Random } from '../../support/random.js'
import type { Log } from '../../support/log.js'
import { createAuthenticator } from '../access/authentication.js'
import { foreignProblem } from '../access/loopback.js'
import type { AccessSettings } from '../../settings/access.js'
import { statusOf } from '../aws/protocols.js'
import { plainText, type RequestHead, type Endpoint, type RequestWithBody } from '../endpoint.js'
import type { ResponseWriter } from './response-writer.js'
import type { PortLimits } from './limits.js'
import { createOverloadWarning } from './overload-warning.js'
import { createRequestBudget } from './request-budget.js'

/** All that serving needs of whoever serves: a bus, or the console on a ledger that is only read. */
export interface Host {
  readonly settings: AccessSettings
  readonly random: Random
  readonly log: Log
}

const TOO_MANY_STREAMS: Refusal = {
  code: 'Throttling',
  message: 'The server is answering as many queries as it can. Try again shortly.',
}

/** Resolves when the request has been answered. */
type Reception = (incoming: IncomingMessage, response: ServerResponse) => Promise<void>

export const createRequestHandler = (
  { random, settings, log }: Host,
  endpoints: readonly Endpoint[],
  limits: PortLimits,
  answering: ResponseWriter,
): Reception => {
  const authenticate = createAuthenticator(settings)
  const enter = createRequestBudget(limits)
  const warn = createOverloadWarning(log)

  const refused = (endpoint: Endpoint, refusal: Refusal, arrival: RequestHead) => {
    if (refusal.code === 'Throttling') warn(refusal.message)
    return endpoint.refusal?.(refusal, arrival) ?? plainText(statusOf(refusal.code), refusal.message)
  }

  const answerOf = (endpoint: Endpoint, visit: RequestWithBody) => {
    if (!endpoint.needsCaller) return endpoint.answer(visit)
    const caller = authenticate(visit, visit.body, visit.requestId, endpoint.takesBasic)
    return E.isLeft(caller) ? refused(endpoint, caller.left, visit) : endpoint.answer(visit, caller.right)
  }

  return async (incoming, response) => {
    const { method = '', url: path = '', headers, rawHeaders } = incoming
    const arrival = { method, path, headers, rawHeaders, requestId: random.uuid() }
    const endpoint = endpoints.find((each) => each.takes(arrival))
    if (!endpoint) return answering.send(response, plainText(404, 'Not found'))
    const foreign = endpoint.needsCaller && !settings.accessKeys && foreignProblem(arrival)
    if (foreign)
      return answering.send(response, await refused(endpoint, { code: 'AccessDenied', message: foreign }, arrival))

    const seat = enter(incoming, endpoint.bodyBytesMax ?? limits.bodyBytes)
    try {
      const body = await seat.body
      const answer = await (E.isLeft(body)
        ? refused(endpoint, body.left, arrival)
        : answerOf(endpoint, { body: body.right, onValues: seat.onValues, ...arrival }))
      if (typeof answer !== 'function') answering.send(response, answer)
      else if (answering.canStream) await answering.stream(response, answer)
      else answering.send(response, await refused(endpoint, TOO_MANY_STREAMS, arrival))
    } finally {
      seat.leave()
    }
  }
}
