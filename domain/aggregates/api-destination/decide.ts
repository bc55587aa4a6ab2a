import * as E from 'fp-ts/lib/Either.js'
import { resourceArn, type AccountRegion } from '../../aws/arn.js'
import { memberPaths } from '../../aws/members.js'
import { failingTo, present } from '../../aws/classic-api.js'
import { noSuchConnection } from '../connection/decide.js'
import { checkEndpoint } from '../connection/endpoint.js'
import type { Quotas } from '../../aws/quotas.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { ApiDestinationChange } from './events.js'
import type { CreateApiDestinationRequest, UpdateApiDestinationRequest } from './requests.js'
import { SIGNING_SECRETS_MAX } from './signing.js'
import { evolve, type ApiDestination } from './state.js'

const DEFAULT_RATE_PER_SECOND = 300

export const defaultRateUnder = ({ invocationRatePerSecond = Infinity }: Quotas): number =>
  Math.min(DEFAULT_RATE_PER_SECOND, invocationRatePerSecond)

/** What the members of a request are judged against. */
export interface DecisionContext {
  readonly allowLocalTargets: boolean
  readonly quotas: Quotas
  /** Whether the request's `ConnectionArn` names a connection in the caller's account and region. */
  readonly connectionExists: boolean
}

interface Create extends DecisionContext {
  readonly type: 'CreateApiDestination'
  readonly request: CreateApiDestinationRequest
  readonly home: AccountRegion
  readonly id: string
  /** How many destinations the account has in the region. */
  readonly existing: number
  /** If given, it is signed from its first request. An empty list means that its secrets are yet to come. */
  readonly signingSecretRefs?: readonly string[]
}

interface Update extends DecisionContext {
  readonly type: 'UpdateApiDestination'
  readonly request: UpdateApiDestinationRequest
}

/** Starts signing, or replaces the secrets. */
interface Sign {
  readonly type: 'SignApiDestination'
  readonly name: string
  readonly secretRefs: readonly string[]
}

export type ApiDestinationCommand =
  | Create
  | Update
  | Sign
  | { readonly type: 'StopSigningApiDestination' | 'DeleteApiDestination'; readonly name: string }

export const failedTo = failingTo('api-destination')

export const noSuchApiDestination = (name: string): Result<never> =>
  refuse('ResourceNotFound', `An api-destination '${name}' does not exist.`)

export const decide = (
  command: ApiDestinationCommand,
  state: ApiDestination | undefined,
): Decision<ApiDestinationChange> => {
  switch (command.type) {
    case 'CreateApiDestination':
      return failedTo('create')(objection(command) ?? create(command, state))
    case 'UpdateApiDestination':
      if (!state) return failedTo('update')(noSuchApiDestination(command.request.Name))
      return failedTo('update')(objection(command) ?? update(command.request, state))
    case 'SignApiDestination':
      return failedTo('update')(state ? sign(command, state) : noSuchApiDestination(command.name))
    case 'StopSigningApiDestination':
      if (!state) return failedTo('update')(noSuchApiDestination(command.name))
      return E.right(state.signingSecretRefs ? [{ type: 'ApiDestinationSigningStopped', arn: state.arn }] : [])
    case 'DeleteApiDestination':
      if (!state) return failedTo('delete')(noSuchApiDestination(command.name))
      return E.right([{ type: 'ApiDestinationDeleted', arn: state.arn }])
  }
}

export const apiDestinationDecider: ResourceDecider<ApiDestinationCommand, ApiDestination, ApiDestinationChange> = {
  initialState: undefined,
  decide,
  evolve,
}

const objection = (command: Create | Update): Result<never> | undefined => {
  const { Name, ConnectionArn, InvocationEndpoint, InvocationRateLimitPerSecond: rate = 0 } = command.request
  if (InvocationEndpoint !== undefined) {
    const endpoint = checkEndpoint('InvocationEndpoint', InvocationEndpoint, command.allowLocalTargets)
    if (E.isLeft(endpoint)) return endpoint
  }
  const { invocationRatePerSecond: rateMax = Infinity } = command.quotas
  if (rate > rateMax)
    return refuse(
      'LimitExceeded',
      `Invalid Invocation Rate Limit: Rate specified '${rate}' for '${Name}' exceeds maximum allowed of '${rateMax}'.`,
    )
  return ConnectionArn === undefined || command.connectionExists ? undefined : noSuchConnection(ConnectionArn)
}

const create = (command: Create, state: ApiDestination | undefined): Decision<ApiDestinationChange> => {
  const { request, home, id, existing, signingSecretRefs: secretRefs } = command
  const { apiDestinations: limit = Infinity } = command.quotas
  if (state) return refuse('ResourceAlreadyExists', `An api-destination with name '${request.Name}' already exists.`)
  if (existing >= limit)
    return refuse('LimitExceeded', `The account has reached its quota of ${limit} api-destinations in this region.`)
  const arn = resourceArn(home, 'api-destination', request.Name, id)
  return E.right([
    {
      type: 'ApiDestinationCreated',
      arn,
      connectionArn: request.ConnectionArn,
      endpoint: request.InvocationEndpoint,
      method: request.HttpMethod,
      ratePerSecond: request.InvocationRateLimitPerSecond ?? defaultRateUnder(command.quotas),
      ...present({ description: request.Description }),
    },
    ...(secretRefs ? [{ type: 'ApiDestinationSigningSet', arn, secretRefs } as const] : []),
  ])
}

const sign = ({ secretRefs }: Sign, { arn }: ApiDestination): Decision<ApiDestinationChange> =>
  secretRefs.length === 0 || secretRefs.length > SIGNING_SECRETS_MAX
    ? refuse('Validation', `Signing needs from 1 to ${SIGNING_SECRETS_MAX} secrets.`)
    : E.right([{ type: 'ApiDestinationSigningSet', arn, secretRefs }])

const differs = <A>(given: A | undefined, current: A | undefined): given is A =>
  given !== undefined && given !== current

const update = (request: UpdateApiDestinationRequest, state: ApiDestination): Decision<ApiDestinationChange> => {
  const { arn } = state
  const { Name, ...given } = request
  const changes: ApiDestinationChange[] = [{ type: 'ApiDestinationUpdateAccepted', arn, supplied: memberPaths(given) }]
  if (differs(given.Description, state.description))
    changes.push({ type: 'ApiDestinationDescriptionChanged', arn, description: given.Description })
  if (differs(given.ConnectionArn, state.connectionArn))
    changes.push({ type: 'ApiDestinationConnectionChanged', arn, connectionArn: given.ConnectionArn })
  if (differs(given.InvocationEndpoint, state.endpoint))
    changes.push({ type: 'ApiDestinationEndpointChanged', arn, endpoint: given.InvocationEndpoint })
  if (differs(given.HttpMethod, state.method))
    changes.push({ type: 'ApiDestinationMethodChanged', arn, method: given.HttpMethod })
  if (differs(given.InvocationRateLimitPerSecond, state.ratePerSecond))
    changes.push({ type: 'ApiDestinationRateChanged', arn, ratePerSecond: given.InvocationRateLimitPerSecond })
  return E.right(changes)
}
