// Builds the unsigned request that an API Gateway target's ARN and parameters describe.
import * as E from 'fp-ts/lib/Either.js'
import { hasBody } from './http/exchange.js'
import { plain, plainFields } from './http/fields.js'
import { distinctHeaders, headerRecord, validateHeaders, permitted } from './http/headers.js'
import { fillPath, queryString } from './http/url.js'
import { parseArn } from '../aws/arn.js'
import type { TargetParameters } from './parameter-blocks.js'
import type { Invocation } from './invocation.js'

interface GatewayRequest {
  readonly apiId: string
  /** The stage's prefix to `path`. It is empty for the stage `$default`, which API Gateway serves at the root. */
  readonly stagePath: string
  readonly method: string
  /** The percent-encoded path below the stage. */
  readonly path: string
  /** The query string with its `?`, or an empty string. */
  readonly search: string
  readonly headers: Readonly<Record<string, string>>
  readonly body: Uint8Array | undefined
}

const isDots = (segment: string): boolean => /^(\.|%2e){1,2}$/i.test(segment)

/** Builds the request for an invocation. A `Left` says why it cannot be built. */
export const gatewayRequestOf = ({ targetArn, entries, body }: Invocation): E.Either<string, GatewayRequest> =>
  gatewayRequestFor(targetArn, entries[0]!.parameters, body)

/** Builds the request from parameters whose expressions have been resolved. */
export const gatewayRequestFor = (
  targetArn: string,
  parameters: TargetParameters,
  body?: Uint8Array,
): E.Either<string, GatewayRequest> => {
  const [apiId = '', stage = '', verb = '', ...segments] = parseArn(targetArn).resource.split('/')
  const { PathParameterValues = [], HeaderParameters, QueryStringParameters } = parameters.HttpParameters ?? {}
  // The id becomes part of a host's name.
  if (!/^[a-z0-9]+$/i.test(apiId)) return E.left(`${apiId} is not the id of an API`)
  if (!/^[\w$-]+$/.test(stage)) return E.left(`${stage} is not the name of a stage`)
  const method = verb === '*' || verb === 'ANY' ? 'POST' : verb
  if (!/^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/.test(method)) return E.left(`${verb} is not an HTTP method`)
  if (segments.some(isDots)) return E.left('the path has a segment of dots')
  const template = `/${segments.join('/')}`.replace(/[^\w/*%.~:@!$&'()+,;=-]/gu, (each) =>
    Buffer.from(each).toString('hex').toUpperCase().replace(/../g, '%$&'),
  )
  const path = fillPath(template, PathParameterValues)
  if (E.isLeft(path)) return path
  const headers = distinctHeaders([
    plain('Content-Type', 'application/json'),
    ...permitted(plainFields(HeaderParameters)),
  ])
  const problem = validateHeaders(headers)
  if (problem !== undefined) return E.left(problem)
  return E.right({
    apiId,
    stagePath: stage === '$default' ? '' : `/${stage}`,
    method,
    path: path.right,
    search: queryString('', plainFields(QueryStringParameters), 'value'),
    headers: headerRecord(headers),
    body: hasBody(method) ? body : undefined,
  })
}
