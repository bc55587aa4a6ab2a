import type * as t from 'io-ts'
import { PARTITION, REGION } from '../../aws/arn.js'
import { integer, oneOf, structure, text } from '../../aws/shape.js'
import { Description, LIST_MEMBERS, Name, NAME_PATTERN } from '../../aws/classic-api.js'
import { Endpoint } from '../connection/endpoint.js'
import { OVERLAP_SECONDS_MAX } from './signing.js'

const ConnectionArn = text({
  min: 1,
  max: 1600,
  pattern: `arn:${PARTITION}:events:${REGION}:[0-9]{12}:connection/${NAME_PATTERN}/[\\-A-Za-z0-9]+`,
})

const REQUIRED = {
  ConnectionArn,
  InvocationEndpoint: Endpoint,
  HttpMethod: oneOf('HEAD', 'POST', 'PATCH', 'DELETE', 'PUT', 'GET', 'OPTIONS'),
}

const OPTIONAL = { Description, InvocationRateLimitPerSecond: integer({ min: 1 }) }

export const CreateApiDestinationRequest = structure({ Name, ...REQUIRED }, OPTIONAL)
export type CreateApiDestinationRequest = t.TypeOf<typeof CreateApiDestinationRequest>

export const UpdateApiDestinationRequest = structure({ Name }, { ...REQUIRED, ...OPTIONAL })
export type UpdateApiDestinationRequest = t.TypeOf<typeof UpdateApiDestinationRequest>

/** AWS has no such operation. */
export const RotateSigningSecretRequest = structure(
  { Name },
  { OverlapInSeconds: integer({ min: 0, max: OVERLAP_SECONDS_MAX }) },
)

export const ListApiDestinationsRequest = structure({}, { ...LIST_MEMBERS, ConnectionArn })
