// Every command that a connection takes. A connection holds the credentials with which API destinations are called.
// Read events.ts and state.ts first.
import * as E from 'fp-ts/lib/Either.js'
import { partitionOf, resourceArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { sameJson } from '../../support/json/canonical.js'
import type { Quotas } from '../../aws/quotas.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { failingTo, invalidParameter, present } from '../../aws/classic-api.js'
import type { AuthorizationType, Credentials } from './credentials.js'
import { checkEndpoint } from './endpoint.js'
import type { ConnectionChange } from './events.js'
import { isFlapping } from './flapping.js'
import type { CredentialsDraft, RequestWithSecretRefs } from './extract-secrets.js'
import { evolve, isUsable, type Connection } from './state.js'

interface CreateConnection {
  readonly type: 'CreateConnection'
  readonly request: RequestWithSecretRefs
  readonly allowLocalTargets: boolean
  readonly home: AccountRegion
  readonly id: string
  readonly secretId: string
  readonly quotas: Quotas
  /** How many connections the account has in the region. */
  readonly existing: number
}

interface UpdateConnection {
  readonly type: 'UpdateConnection'
  readonly request: RequestWithSecretRefs
  readonly allowLocalTargets: boolean
}

/** Identifies the credentials that were sent to a token endpoint or a destination. */
type TriedCredentials = Pick<Connection, 'arn' | 'credentialsVersion'>

interface FailAuthorization {
  readonly type: 'FailAuthorization'
  readonly tried: TriedCredentials
  readonly reason: string
  /** The credentials are not to be tried again. */
  readonly final: boolean
  readonly nowMs: number
  /** When they were last accepted, if the sender knows. */
  readonly acceptedMs?: number
}

export type ConnectionCommand =
  | CreateConnection
  | UpdateConnection
  | { readonly type: 'DeauthorizeConnection' | 'DeleteConnection'; readonly name: string }
  | { readonly type: 'ConfirmAuthorization'; readonly tried: TriedCredentials }
  | FailAuthorization

export const failedTo = failingTo('connection')

export const noSuchConnection = (nameOrArn: string): Result<never> =>
  refuse('ResourceNotFound', `Connection '${nameOrArn}' does not exist.`)

export const decide = (command: ConnectionCommand, connection: Connection | undefined): Decision<ConnectionChange> => {
  switch (command.type) {
    case 'CreateConnection':
      return failedTo('create')(create(command, connection))
    case 'UpdateConnection':
      return failedTo('update')(connection ? update(command, connection) : noSuchConnection(command.request.name))
    case 'DeauthorizeConnection':
      if (!connection) return failedTo('deauthorize')(noSuchConnection(command.name))
      return E.right(connection.credentials ? [{ type: 'ConnectionDeauthorized', arn: connection.arn }] : [])
    case 'DeleteConnection':
      if (!connection) return failedTo('delete')(noSuchConnection(command.name))
      return E.right([{ type: 'ConnectionDeleted', arn: connection.arn }])
    case 'ConfirmAuthorization':
      if (!connection || !stillUses(connection, command.tried) || connection.status === 'AUTHORIZED') return E.right([])
      return E.right([{ type: 'ConnectionAuthorized', arn: connection.arn }])
    case 'FailAuthorization':
      return E.right(connection && stillUses(connection, command.tried) ? failAuthorization(command, connection) : [])
  }
}

export const connectionDecider: ResourceDecider<ConnectionCommand, Connection, ConnectionChange> = {
  initialState: undefined,
  decide,
  evolve,
}

/**
 * Whether the connection still has the credentials that were tried. A response can arrive after they were replaced or
 * given up.
 */
export const stillUses = (connection: Connection, tried: TriedCredentials): boolean =>
  connection.arn === tried.arn && connection.credentialsVersion === tried.credentialsVersion && isUsable(connection)

const failAuthorization = (command: FailAuthorization, connection: Connection): ConnectionChange[] => {
  const { reason, final, nowMs, acceptedMs } = command
  const failed = { type: 'ConnectionAuthorizationFailed', arn: connection.arn, reason } as const
  if (final) return [{ ...failed, final }]
  return connection.status === 'DEAUTHORIZED' || isFlapping(connection, nowMs, acceptedMs) ? [] : [failed]
}

const create = (command: CreateConnection, connection: Connection | undefined): Decision<ConnectionChange> => {
  const { request, home, id, secretId, existing } = command
  const { connections: limit = Infinity } = command.quotas
  const { name, description, kmsKeyIdentifier, parameters, drafts } = request
  const [draft] = drafts
  if (draft === undefined || drafts.length > 1) return notExactlyOneBlock
  const credentials = complete(request.authorizationType ?? draft.type, draft, command.allowLocalTargets)
  if (E.isLeft(credentials)) return credentials
  if (connection) return refuse('ResourceAlreadyExists', `A connection with name '${name}' already exists.`)
  if (existing >= limit)
    return refuse('LimitExceeded', `The account has reached its quota of ${limit} connections in this region.`)

  const secrets = `arn:${partitionOf(home.region)}:secretsmanager:${home.region}:${home.account}:secret`
  return E.right([
    {
      type: 'ConnectionCreated',
      arn: resourceArn(home, 'connection', name, id),
      secretArn: `${secrets}:events!connection/${name}/${secretId}-${id.slice(0, 6)}`,
      credentials: credentials.right,
      ...present({ description, kmsKeyIdentifier, parameters }),
    },
  ])
}

const update = (command: UpdateConnection, connection: Connection): Decision<ConnectionChange> => {
  const { supplied, description, kmsKeyIdentifier, authorizationType, drafts, parameters } = command.request
  if (drafts.length > 1) return notExactlyOneBlock
  if (description === undefined && kmsKeyIdentifier === undefined && !(authorizationType && drafts.length > 0))
    return refuse(
      'Validation',
      'At least one of the following is required: Description, KmsKeyIdentifier, ' +
        'AuthorizationType with BasicAuthParameters, ApiKeyAuthParameters, or OAuthParameters.',
    )
  const credentials = newCredentials(command, connection)
  if (E.isLeft(credentials)) return credentials

  const { arn } = connection
  const changes: ConnectionChange[] = [{ type: 'ConnectionUpdateAccepted', arn, supplied }]
  if (description !== undefined && description !== connection.description)
    changes.push({ type: 'ConnectionDescriptionChanged', arn, description })
  if (kmsKeyIdentifier !== undefined && kmsKeyIdentifier !== connection.kmsKeyIdentifier)
    changes.push({ type: 'ConnectionKmsKeyChanged', arn, kmsKeyIdentifier })
  // Even unchanged credentials authorize afresh: that is how a connection recovers from a final refusal.
  if (credentials.right) changes.push({ type: 'ConnectionCredentialsReplaced', arn, credentials: credentials.right })
  if (parameters && !sameJson(parameters, connection.parameters))
    changes.push({ type: 'ConnectionParametersReplaced', arn, parameters })
  return E.right(changes)
}

/** Returns `undefined` if the update leaves the credentials alone, as a block for another type does. */
const newCredentials = (
  { request, allowLocalTargets }: UpdateConnection,
  connection: Connection,
): Result<Credentials | undefined> => {
  const type = request.authorizationType ?? connection.authorizationType
  const draft = request.drafts.find((each) => each.type === type)
  const kept = connection.credentials?.type === type ? connection.credentials : undefined
  if (draft) return complete(type, { ...kept, ...draft }, allowLocalTargets)
  const needsCredentials = type !== connection.authorizationType || (request.parameters && !kept)
  return needsCredentials ? complete(type, undefined, allowLocalTargets) : E.right(undefined)
}

const notExactlyOneBlock = invalidParameter(
  'AuthParameters',
  'The value for AuthParameters must include exactly one authorization type.',
)

/** Each type's block in a request, and the request's names for the members that it cannot do without. */
const BLOCKS = {
  BASIC: ['BasicAuthParameters', { username: 'Username', secretRef: 'Password' }],
  API_KEY: ['ApiKeyAuthParameters', { header: 'ApiKeyName', secretRef: 'ApiKeyValue' }],
  OAUTH_CLIENT_CREDENTIALS: [
    'OAuthParameters',
    { endpoint: 'AuthorizationEndpoint', method: 'HttpMethod', clientId: 'ClientID', secretRef: 'ClientSecret' },
  ],
} as const

const complete = (
  type: AuthorizationType,
  draft: CredentialsDraft | undefined,
  allowLocalTargets: boolean,
): Result<Credentials> => {
  const [block, members] = BLOCKS[type]
  if (draft?.type !== type) return invalidParameter('AuthParameters', `AuthorizationType ${type} needs ${block}.`)
  const missing = Object.entries(members).flatMap(([member, name]) => (member in draft ? [] : [name]))
  if (missing.length > 0)
    return invalidParameter(block, `${missing.join(' and ')} must be given, as the connection has none to keep.`)

  const credentials = draft as Credentials
  if (credentials.type !== 'OAUTH_CLIENT_CREDENTIALS') return E.right(credentials)
  return E.as(checkEndpoint('AuthorizationEndpoint', credentials.endpoint, allowLocalTargets), credentials)
}
