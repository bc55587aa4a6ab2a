// Renders the request for one bus event without sending it, as a batch of one and with secrets masked.
import * as E from 'fp-ts/lib/Either.js'
import { maskedAccess } from '../../../domain/aggregates/api-destination/http/access.js'
import { hidden } from '../../../domain/targets/http/fields.js'
import { planRequest, withHeaders } from '../../../domain/targets/http/request.js'
import { SIGNING_HEADERS } from '../../../domain/aggregates/api-destination/signing.js'
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import type { Failure } from '../../../domain/targets/attempt-result.js'
import type { ExpressionResult } from '../../../domain/targets/transform/expression.js'
import { gatewayRequestOf } from '../../../domain/targets/gateway.js'
import type { CallConfig, RenderedEvent } from '../../../domain/targets/invocation.js'
import type { RenderedCall, Renderer } from '../../../domain/targets/renderer.js'
import { urlGetsBodyAlone, type RouteKind } from '../../../domain/targets/routes.js'
import { capabilitiesOf } from '../../../domain/targets/target-types.js'

/** What the target would receive. A parameter that the request leaves out or overrides is not in it. */
export interface Preview {
  readonly body: Uint8Array | undefined
  /** Maps and lists of texts, named as in a subscriber's parameters where those have a name. */
  readonly parameters: object
}

export interface Endpoint {
  readonly destination: ApiDestination
  readonly connection: Connection
}

const httpPreview = (target: string, headers: object, body: Uint8Array | undefined): Preview => {
  const [path, search] = target.split(/\?(.*)/s)
  const QueryStringParameters = Object.fromEntries(new URLSearchParams(search))
  return { body, parameters: { path, HttpParameters: { HeaderParameters: headers, QueryStringParameters } } }
}

const SIGNED = Object.values(SIGNING_HEADERS).map((name) => hidden(name, ''))

/** Previews a request to an API destination. The connection is taken to be authorized, since no event decides that. */
export const previewRequest = (
  { destination, connection }: Endpoint,
  rendered: RenderedEvent,
): E.Either<Failure, Preview> =>
  E.flatMap(
    planRequest(destination, maskedAccess(connection), rendered.parameters.HttpParameters ?? {}, false),
    (plan) => {
      const { request, bodyFor } = destination.signingSecretRefs ? withHeaders(plan, SIGNED) : plan
      const body = bodyFor(rendered.payload)
      return E.isLeft(body) ? body : E.right(httpPreview(request.path, request.headers, body.right))
    },
  )

const previewOf = (
  { invocation, failure, submitted: [forward] = [] }: RenderedCall,
  route: RouteKind | undefined,
): E.Either<Failure, Preview> => {
  if (failure) return E.left(failure)
  const { targetType, body } = invocation
  const { parameters } = invocation.entries[0]!
  if (forward) {
    if (E.isLeft(forward)) return E.left({ code: 'PARTIAL_BATCH_FAILURE', message: forward.left.ErrorMessage })
    const { source, detailType } = forward.right.entry
    return E.right({ body, parameters: { ...parameters, source, detailType } })
  }
  const gateway = targetType === 'api-gateway' && route !== 'function' && gatewayRequestOf(invocation)
  if (gateway && E.isRight(gateway)) {
    const { path, search, headers, body } = gateway.right
    return E.right(httpPreview(path + search, headers, body))
  }
  // A universal target's body is its `Input`, which is among the parameters.
  if (targetType === 'universal') return E.right({ body: undefined, parameters })
  const isBodyAlone = route === 'url' && urlGetsBodyAlone(capabilitiesOf(invocation.targetArn))
  return E.right({ body, parameters: isBodyAlone ? {} : parameters })
}

/** Previews a call to any other target. `results` are those of the renderer's `batchExpressions`. */
export const previewCall = (
  renderer: Renderer,
  config: CallConfig,
  rendered: RenderedEvent,
  results: readonly ExpressionResult[],
  route: RouteKind | undefined,
): E.Either<Failure, Preview> =>
  E.flatMap(renderer.renderCall(config, [rendered], results), (call) => previewOf(call, route))
