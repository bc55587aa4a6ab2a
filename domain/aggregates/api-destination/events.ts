import * as t from 'io-ts'
import { domainEvent } from '../../event-sourcing/recorded.js'

const arn = t.string

const HttpMethod = t.keyof({ HEAD: null, POST: null, PATCH: null, DELETE: null, PUT: null, GET: null, OPTIONS: null })
export type HttpMethod = t.TypeOf<typeof HttpMethod>

export const ApiDestinationChange = t.union([
  domainEvent(
    'ApiDestinationCreated',
    { arn, connectionArn: t.string, endpoint: t.string, method: HttpMethod, ratePerSecond: t.number },
    { description: t.string },
  ),
  /** Opens every update, with the members that the caller supplied. What changed follows. */
  domainEvent('ApiDestinationUpdateAccepted', { arn, supplied: t.readonlyArray(t.string) }),
  domainEvent('ApiDestinationDescriptionChanged', { arn, description: t.string }),
  domainEvent('ApiDestinationConnectionChanged', { arn, connectionArn: t.string }),
  domainEvent('ApiDestinationEndpointChanged', { arn, endpoint: t.string }),
  domainEvent('ApiDestinationMethodChanged', { arn, method: HttpMethod }),
  domainEvent('ApiDestinationRateChanged', { arn, ratePerSecond: t.number }),
  /** Every request is signed with each of these secrets from now on. With none, no request can be sent until some are set. */
  domainEvent(
    'ApiDestinationSigningSet',
    { arn, secretRefs: t.readonlyArray(t.string) },
    {
      /** After a rotation: by reference, when each older secret stops signing. The first secret is the new one. */
      retiringAtMs: t.readonly(t.record(t.string, t.number)),
    },
  ),
  /** The overlap of these older secrets is over. They sign no more, and are erased. */
  domainEvent('ApiDestinationSecretsRetired', { arn, secretRefs: t.readonlyArray(t.string) }),
  /** Requests go unsigned from now on. The secrets are erased. */
  domainEvent('ApiDestinationSigningStopped', { arn }),
  domainEvent('ApiDestinationDeleted', { arn }),
])
export type ApiDestinationChange = t.TypeOf<typeof ApiDestinationChange>
