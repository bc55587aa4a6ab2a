// Handles one HTTP request: finds its endpoint, reads its body, authenticates its caller and writes the answer.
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
import type { HttpLimits } from './limits.js'
import { createOverloadWarning } from './overload-warning.js'
import { createRequestBudget } from './request-budget.js'

/** What the HTTP server needs from its owner, which is a bus, or the console on a ledger that is only read. */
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
type RequestHandler = (incoming: IncomingMessage, response: ServerResponse) => Promise<void>

export const createRequestHandler = (
  { random, settings, log }: Host,
  endpoints: readonly Endpoint[],
  limits: HttpLimits,
  writer: ResponseWriter,
): RequestHandler => {
  const authenticate = createAuthenticator(settings)
  const reserve = createRequestBudget(limits)
  const warn = createOverloadWarning(log)

  const refused = (endpoint: Endpoint, refusal: Refusal, head: RequestHead) => {
    if (refusal.code === 'Throttling') warn(refusal.message)
    return endpoint.refusal?.(refusal, head) ?? plainText(statusOf(refusal.code), refusal.message)
  }

  const answerOf = (endpoint: Endpoint, request: RequestWithBody) => {
    if (!endpoint.needsCaller) return endpoint.answer(request)
    const caller = authenticate(request, request.body, request.requestId, endpoint.takesBasic)
    return E.isLeft(caller) ? refused(endpoint, caller.left, request) : endpoint.answer(request, caller.right)
  }

  return async (incoming, response) => {
    const { method = '', url: path = '', headers, rawHeaders } = incoming
    const head = { method, path, headers, rawHeaders, requestId: random.uuid() }
    const endpoint = endpoints.find((each) => each.takes(head))
    if (!endpoint) return writer.send(response, plainText(404, 'Not found'))
    const foreign = endpoint.needsCaller && !settings.accessKeys && foreignProblem(head)
    if (foreign) return writer.send(response, await refused(endpoint, { code: 'AccessDenied', message: foreign }, head))

    const reservation = reserve(incoming, endpoint.bodyBytesMax ?? limits.bodyBytes)
    try {
      const body = await reservation.body
      const answer = await (E.isLeft(body)
        ? refused(endpoint, body.left, head)
        : answerOf(endpoint, { body: body.right, onValues: reservation.onValues, ...head }))
      if (typeof answer !== 'function') writer.send(response, answer)
      else if (writer.canStream) await writer.stream(response, answer)
      else writer.send(response, await refused(endpoint, TOO_MANY_STREAMS, head))
    } finally {
      reservation.release()
    }
  }
}
