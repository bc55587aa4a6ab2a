import { parseResourceArn } from '../../aws/arn.js'
import type { AuthorizationType, Credentials, HttpParameters } from './credentials.js'
import type { ConnectionChange } from './events.js'
import { recentRecoveries } from './flapping.js'

export interface Connection {
  readonly arn: string
  readonly name: string
  readonly description?: string
  readonly kmsKeyIdentifier?: string
  /** This ARN is only a label, because the secrets are in the secret store. */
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
  /** It tells a response to these credentials from a late response to those that they replaced. */
  readonly credentialsVersion: number
  /** These are added to every request to a destination. */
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
  connection: Connection | undefined,
  event: ConnectionChange,
  timeMs: number,
): Connection | undefined => {
  if (event.type === 'ConnectionCreated') {
    const { type, ...given } = event
    const { name } = parseResourceArn(event.arn)
    return { ...given, ...authorizingWith(event.credentials, 1, timeMs), name, createdMs: timeMs, modifiedMs: timeMs }
  }
  if (connection === undefined) return undefined
  switch (event.type) {
    case 'ConnectionUpdateAccepted':
      return { ...connection, modifiedMs: timeMs }
    case 'ConnectionDescriptionChanged':
      return { ...connection, description: event.description }
    case 'ConnectionKmsKeyChanged':
      return { ...connection, kmsKeyIdentifier: event.kmsKeyIdentifier }
    case 'ConnectionCredentialsReplaced': {
      const { reason, final, recoveries, ...kept } = connection
      return { ...kept, ...authorizingWith(event.credentials, connection.credentialsVersion + 1, timeMs) }
    }
    case 'ConnectionParametersReplaced':
      return { ...connection, parameters: event.parameters }
    case 'ConnectionAuthorized': {
      const { reason, ...kept } = connection
      const recovered = connection.status === 'DEAUTHORIZED' && { recoveries: recentRecoveries(connection, timeMs) + 1 }
      return { ...kept, ...recovered, status: 'AUTHORIZED', authorizedMs: timeMs }
    }
    case 'ConnectionAuthorizationFailed': {
      const { type, arn, ...refusal } = event
      return { ...connection, ...refusal, status: 'DEAUTHORIZED' }
    }
    case 'ConnectionDeauthorized': {
      const { credentials, parameters, ...kept } = connection
      const reason = 'DeauthorizeConnection erased the authorization parameters.'
      return { ...kept, status: 'DEAUTHORIZED', reason, modifiedMs: timeMs }
    }
    case 'ConnectionDeleted':
      return undefined
  }
}

/** Whether requests are sent through it. One that is DEAUTHORIZED is still usable if its credentials may be retried. */
export const isUsable = ({ credentials, final }: Connection): boolean => credentials !== undefined && !final

/** Lists the secrets that the connection refers to. A secret that nothing refers to is erased. */
export const secretRefs = (connection: Connection | undefined): string[] => {
  const credentials = connection?.credentials
  if (credentials === undefined) return []
  const tokenParameters = credentials.type === 'OAUTH_CLIENT_CREDENTIALS' ? credentials.parameters : undefined
  const parameters = [connection?.parameters, tokenParameters].flatMap((set) => Object.values(set ?? {}).flat())
  return [credentials, ...parameters].flatMap(({ secretRef }) => secretRef ?? [])
}
