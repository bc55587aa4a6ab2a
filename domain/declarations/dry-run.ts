// Runs the deciders on declarations before any is applied, so that a mistake leaves nothing half done.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { decide as decideDestination } from '../aggregates/api-destination/decide.js'
import { CreateApiDestinationRequest } from '../aggregates/api-destination/requests.js'
import { resourceArn } from '../aws/arn.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { decodeRequest } from '../aws/violations.js'
import { decide as decideBus } from '../aggregates/bus/decide.js'
import { CreateBusRequest } from '../aggregates/bus/requests.js'
import { placeholderBus } from '../aggregates/bus/state.js'
import { decide as decideConnection } from '../aggregates/connection/decide.js'
import { CreateConnectionRequest } from '../aggregates/connection/requests.js'
import { extractSecrets } from '../aggregates/connection/extract-secrets.js'
import type { Quotas } from '../aws/quotas.js'
import { withReason, type Result } from '../event-sourcing/refusal.js'
import { create as createSubscriber } from '../aggregates/subscriber/create.js'
import { CreateSubscriberRequest } from '../aggregates/subscriber/requests.js'
import type { Kind, Members, Referent } from './declaration.js'

const ID = 'a'.repeat(25)
const ARN_KINDS = { buses: 'event-busv2', connections: 'connection', apiDestinations: 'api-destination' } as const

/** Returns an ARN for a resource that is yet to be created. */
export const placeholderArn = (home: AccountRegion, kind: Referent, name: string): string =>
  resourceArn(home, ARN_KINDS[kind], name, ID)

interface DryRunContext {
  readonly home: AccountRegion
  readonly nowMs: number
  readonly quotas: Quotas
  readonly allowLocalTargets: boolean
}

const dryRunSubscriber = (request: CreateSubscriberRequest, context: DryRunContext): Result<unknown> => {
  const emptyBus = { windowStartMs: 0, nameIsTaken: false, subscribersOnBus: 0, replaysOnBus: 0 }
  const bus = placeholderBus(request.EventBusArn)
  const command = {
    type: 'Create',
    request,
    id: ID,
    createdWithToken: undefined,
    bus,
    ...emptyBus,
    ...context,
  } as const
  return E.mapLeft(withReason)(createSubscriber(command))
}

/**
 * Decides a declaration as a create in an empty account. That finds what is wrong with the request, but not a quota
 * that is used up.
 */
export const dryRun = (kind: Kind, members: Members, context: DryRunContext): Result<unknown> => {
  const facts = { ...context, id: ID, existing: 0 }
  switch (kind) {
    case 'buses':
      return E.flatMap(decodeRequest(CreateBusRequest, members, 'InvalidInput'), (request) =>
        decideBus({ type: 'Create', request, busesOwned: 0, createdWithToken: undefined, ...facts }, undefined),
      )
    case 'connections':
      return pipe(
        decodeRequest(CreateConnectionRequest, members, 'InvalidInput'),
        E.flatMap((request) => extractSecrets(request, ID)),
        E.flatMap(({ request }) =>
          decideConnection({ type: 'CreateConnection', request, secretId: ID, ...facts }, undefined),
        ),
      )
    case 'apiDestinations':
      return E.flatMap(decodeRequest(CreateApiDestinationRequest, members, 'InvalidInput'), (request) =>
        decideDestination({ type: 'CreateApiDestination', request, connectionExists: true, ...facts }, undefined),
      )
    case 'subscribers':
      return E.flatMap(decodeRequest(CreateSubscriberRequest, members, 'InvalidInput'), (request) =>
        dryRunSubscriber(request, context),
      )
  }
}
