// Every command that an API destination takes. It is an HTTP endpoint with a rate limit, which is called through a
// connection. Read events.ts and state.ts first.
import * as E from 'fp-ts/lib/Either.js'
import { resourceArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { memberPaths } from '../../aws/members.js'
import { failingTo, present } from '../../aws/classic-api.js'
import { noSuchConnection } from '../connection/decide.js'
import { checkEndpoint } from '../connection/endpoint.js'
import type { Quotas } from '../../aws/quotas.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { ApiDestinationChange } from './events.js'
import type { CreateApiDestinationRequest, UpdateApiDestinationRequest } from './requests.js'
import { OVERLAPPING_SECRETS_MAX, SIGNING_SECRETS_MAX } from './signing.js'
import { evolve, retiringOf, signingSecretRefsOf, type ApiDestination } from './state.js'

const DEFAULT_RATE_PER_SECOND = 300

export const defaultRateUnder = ({ invocationRatePerSecond = Infinity }: Quotas): number =>
  Math.min(DEFAULT_RATE_PER_SECOND, invocationRatePerSecond)

/** What a create or an update needs to know besides its request. */
export interface DecisionContext {
  readonly allowLocalTargets: boolean
  readonly quotas: Quotas
  /** Whether the request's `ConnectionArn` names a connection in the caller's account and region. */
  readonly connectionExists: boolean
}

interface CreateApiDestination extends DecisionContext {
  readonly type: 'CreateApiDestination'
  readonly request: CreateApiDestinationRequest
  readonly home: AccountRegion
  readonly id: string
  /** How many destinations the account has in the region. */
  readonly existing: number
  /** If given, it is signed from its first request. An empty list means that its secrets are yet to come. */
  readonly signingSecretRefs?: readonly string[]
}

interface UpdateApiDestination extends DecisionContext {
  readonly type: 'UpdateApiDestination'
  readonly request: UpdateApiDestinationRequest
}

/** Starts signing, or replaces the secrets. */
interface SignApiDestination {
  readonly type: 'SignApiDestination'
  readonly name: string
  readonly secretRefs: readonly string[]
}

/** Signs with a secret that the server made, unless the destination is signed already. */
interface StartSigning {
  readonly type: 'StartSigning'
  readonly name: string
  readonly secretRef: string
}

/** Signs with a new secret, and for a while with the older ones too. */
interface RotateSigningSecret extends Omit<StartSigning, 'type'> {
  readonly type: 'RotateSigningSecret'
  readonly nowMs: number
  readonly overlapMs: number
  /** The secrets that are not in the secret store, as after an import. They cannot overlap. */
  readonly missingRefs: readonly string[]
}

export type ApiDestinationCommand =
  | CreateApiDestination
  | UpdateApiDestination
  | SignApiDestination
  | StartSigning
  | RotateSigningSecret
  | { readonly type: 'RetireSigningSecrets'; readonly nowMs: number }
  | { readonly type: 'StopSigningApiDestination' | 'DeleteApiDestination'; readonly name: string }

export const failedTo = failingTo('api-destination')

export const noSuchApiDestination = (name: string): Result<never> =>
  refuse('ResourceNotFound', `An api-destination '${name}' does not exist.`)

export const decide = (
  command: ApiDestinationCommand,
  destination: ApiDestination | undefined,
): Decision<ApiDestinationChange> => {
  switch (command.type) {
    case 'CreateApiDestination':
      return failedTo('create')(validate(command) ?? create(command, destination))
    case 'UpdateApiDestination':
      if (!destination) return failedTo('update')(noSuchApiDestination(command.request.Name))
      return failedTo('update')(validate(command) ?? update(command.request, destination))
    case 'SignApiDestination':
      return failedTo('update')(destination ? sign(command, destination) : noSuchApiDestination(command.name))
    case 'StartSigning':
      if (!destination) return failedTo('update')(noSuchApiDestination(command.name))
      return destination.signingSecretRefs ? E.right([]) : sign({ secretRefs: [command.secretRef] }, destination)
    case 'RotateSigningSecret':
      return failedTo('update')(destination ? rotate(command, destination) : noSuchApiDestination(command.name))
    case 'RetireSigningSecrets':
      return destination ? retire(command.nowMs, destination) : refuse('ResourceNotFound', 'It has been deleted.')
    case 'StopSigningApiDestination':
      if (!destination) return failedTo('update')(noSuchApiDestination(command.name))
      return E.right(
        destination.signingSecretRefs ? [{ type: 'ApiDestinationSigningStopped', arn: destination.arn }] : [],
      )
    case 'DeleteApiDestination':
      if (!destination) return failedTo('delete')(noSuchApiDestination(command.name))
      return E.right([{ type: 'ApiDestinationDeleted', arn: destination.arn }])
  }
}

export const apiDestinationDecider: ResourceDecider<ApiDestinationCommand, ApiDestination, ApiDestinationChange> = {
  initialState: undefined,
  decide,
  evolve,
}

const validate = (command: CreateApiDestination | UpdateApiDestination): Result<never> | undefined => {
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

const create = (
  command: CreateApiDestination,
  destination: ApiDestination | undefined,
): Decision<ApiDestinationChange> => {
  const { request, home, id, existing, signingSecretRefs: secretRefs } = command
  const { apiDestinations: limit = Infinity } = command.quotas
  if (destination)
    return refuse('ResourceAlreadyExists', `An api-destination with name '${request.Name}' already exists.`)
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

const sign = (
  { secretRefs }: Pick<SignApiDestination, 'secretRefs'>,
  { arn }: ApiDestination,
): Decision<ApiDestinationChange> =>
  secretRefs.length === 0 || secretRefs.length > SIGNING_SECRETS_MAX
    ? refuse('Validation', `Signing needs from 1 to ${SIGNING_SECRETS_MAX} secrets.`)
    : E.right([{ type: 'ApiDestinationSigningSet', arn, secretRefs }])

const rotate = (command: RotateSigningSecret, destination: ApiDestination): Decision<ApiDestinationChange> => {
  const { secretRef, nowMs, overlapMs, missingRefs } = command
  const older = signingSecretRefsOf(destination)
    .map((ref) => [ref, Math.min(destination.retiringAtMs?.[ref] ?? Infinity, nowMs + overlapMs)] as const)
    .filter(([ref, atMs]) => atMs > nowMs && !missingRefs.includes(ref))
  if (older.length >= OVERLAPPING_SECRETS_MAX)
    return refuse(
      'LimitExceeded',
      `At most ${OVERLAPPING_SECRETS_MAX} secrets can overlap. Wait for the oldest to end, or rotate with no overlap.`,
    )
  const secretRefs = [secretRef, ...older.map(([ref]) => ref)]
  return E.right([
    { type: 'ApiDestinationSigningSet', arn: destination.arn, secretRefs, retiringAtMs: Object.fromEntries(older) },
  ])
}

const retire = (nowMs: number, destination: ApiDestination): Decision<ApiDestinationChange> => {
  const secretRefs = retiringOf(destination).flatMap(([ref, atMs]) => (atMs <= nowMs ? [ref] : []))
  return E.right(
    secretRefs.length > 0 ? [{ type: 'ApiDestinationSecretsRetired', arn: destination.arn, secretRefs }] : [],
  )
}

const differs = <A>(given: A | undefined, current: A | undefined): given is A =>
  given !== undefined && given !== current

const update = (request: UpdateApiDestinationRequest, destination: ApiDestination): Decision<ApiDestinationChange> => {
  const { arn } = destination
  const { Name, ...given } = request
  const changes: ApiDestinationChange[] = [{ type: 'ApiDestinationUpdateAccepted', arn, supplied: memberPaths(given) }]
  if (differs(given.Description, destination.description))
    changes.push({ type: 'ApiDestinationDescriptionChanged', arn, description: given.Description })
  if (differs(given.ConnectionArn, destination.connectionArn))
    changes.push({ type: 'ApiDestinationConnectionChanged', arn, connectionArn: given.ConnectionArn })
  if (differs(given.InvocationEndpoint, destination.endpoint))
    changes.push({ type: 'ApiDestinationEndpointChanged', arn, endpoint: given.InvocationEndpoint })
  if (differs(given.HttpMethod, destination.method))
    changes.push({ type: 'ApiDestinationMethodChanged', arn, method: given.HttpMethod })
  if (differs(given.InvocationRateLimitPerSecond, destination.ratePerSecond))
    changes.push({ type: 'ApiDestinationRateChanged', arn, ratePerSecond: given.InvocationRateLimitPerSecond })
  return E.right(changes)
}
