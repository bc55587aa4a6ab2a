import { parseResourceArn } from '../../aws/arn.js'
import type { AuthorizationType, Credentials, HttpParameters } from './credentials.js'
import type { ConnectionChange } from './events.js'
import { recentRecoveries } from './flapping.js'

export interface Connection {
  readonly arn: string
  readonly name: string
  readonly description?: string
  readonly kmsKeyIdentifier?: string
  /** Only a label: the secrets are in the secret store. */
  readonly secretArn: string
  readonly status: 'AUTHORIZING' | 'AUTHORIZED' | 'DEAUTHORIZED'
  /** Why it is deauthorized. */
  readonly reason?: string
  /** The credentials were refused, and are not to be tried again. */
  readonly final?: true
  /** How often these credentials have been accepted after a refusal. See `recentRecoveries`. */
  readonly recoveries?: number
  readonly authorizationType: AuthorizationType
  /** Absent once a caller has deauthorized the connection. */
  readonly credentials?: Credentials
  /** Tells a verdict on these credentials from a late one on those they replaced. */
  readonly credentialsVersion: number
  /** Added to every request to a destination. */
  readonly parameters?: HttpParameters
  readonly createdMs: number
  readonly modifiedMs: number
  readonly authorizedMs: number
}

const authorizingWith = (credentials: Credentials, credentialsVersion: number, timeMs: number) =>
  ({
    credentials,
    credentialsVersion,
    authorizationType: credentials.type,
    status: credentials.type === 'OAUTH_CLIENT_CREDENTIALS' ? 'AUTHORIZING' : 'AUTHORIZED',
    authorizedMs: timeMs,
  }) as const

export const evolve = (
  state: Connection | undefined,
  event: ConnectionChange,
  timeMs: number,
): Connection | undefined => {
  if (event.type === 'ConnectionCreated') {
    const { type, ...given } = event
    const { name } = parseResourceArn(event.arn)
    return { ...given, ...authorizingWith(event.credentials, 1, timeMs), name, createdMs: timeMs, modifiedMs: timeMs }
  }
  if (state === undefined) return undefined
  switch (event.type) {
    case 'ConnectionUpdateAccepted':
      return { ...state, modifiedMs: timeMs }
    case 'ConnectionDescriptionChanged':
      return { ...state, description: event.description }
    case 'ConnectionKmsKeyChanged':
      return { ...state, kmsKeyIdentifier: event.kmsKeyIdentifier }
    case 'ConnectionCredentialsReplaced': {
      const { reason, final, recoveries, ...kept } = state
      return { ...kept, ...authorizingWith(event.credentials, state.credentialsVersion + 1, timeMs) }
    }
    case 'ConnectionParametersReplaced':
      return { ...state, parameters: event.parameters }
    case 'ConnectionAuthorized': {
      const { reason, ...kept } = state
      const recovered = state.status === 'DEAUTHORIZED' && { recoveries: recentRecoveries(state, timeMs) + 1 }
      return { ...kept, ...recovered, status: 'AUTHORIZED', authorizedMs: timeMs }
    }
    case 'ConnectionAuthorizationFailed': {
      const { type, arn, ...refusal } = event
      return { ...state, ...refusal, status: 'DEAUTHORIZED' }
    }
    case 'ConnectionDeauthorized': {
      const { credentials, parameters, ...kept } = state
      const reason = 'DeauthorizeConnection erased the authorization parameters.'
      return { ...kept, status: 'DEAUTHORIZED', reason, modifiedMs: timeMs }
    }
    case 'ConnectionDeleted':
      return undefined
  }
}

/** Whether requests are sent through it. One that is DEAUTHORIZED is still usable if its credentials may be retried. */
export const isUsable = ({ credentials, final }: Connection): boolean => credentials !== undefined && !final

/** Every secret that the connection refers to. One that nothing refers to is erased. */
export const secretRefs = (connection: Connection | undefined): string[] => {
  const credentials = connection?.credentials
  if (credentials === undefined) return []
  const tokenParameters = credentials.type === 'OAUTH_CLIENT_CREDENTIALS' ? credentials.parameters : undefined
  const parameters = [connection?.parameters, tokenParameters].flatMap((set) => Object.values(set ?? {}).flat())
  return [credentials, ...parameters].flatMap(({ secretRef }) => secretRef ?? [])
}
