import * as t from 'io-ts'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { Credentials, HttpParameters } from './credentials.js'

const arn = t.string

export const ConnectionChange = t.union([
  domainEvent(
    'ConnectionCreated',
    { arn, secretArn: t.string, credentials: Credentials },
    { description: t.string, kmsKeyIdentifier: t.string, parameters: HttpParameters },
  ),
  /** Opens every update, with the members that the caller supplied. What changed follows. */
  domainEvent('ConnectionUpdateAccepted', { arn, supplied: t.readonlyArray(t.string) }),
  domainEvent('ConnectionDescriptionChanged', { arn, description: t.string }),
  domainEvent('ConnectionKmsKeyChanged', { arn, kmsKeyIdentifier: t.string }),
  domainEvent('ConnectionCredentialsReplaced', { arn, credentials: Credentials }),
  domainEvent('ConnectionParametersReplaced', { arn, parameters: HttpParameters }),
  /** New OAuth credentials got their first token, or credentials that had been refused were accepted. */
  domainEvent('ConnectionAuthorized', { arn }),
  /** The destination or the token endpoint refused the credentials. They are kept, and tried again unless `final`. */
  domainEvent('ConnectionAuthorizationFailed', { arn, reason: t.string }, { final: t.literal(true) }),
  /** A caller withdrew the credentials and parameters. Their secrets are erased. */
  domainEvent('ConnectionDeauthorized', { arn }),
  domainEvent('ConnectionDeleted', { arn }),
])
export type ConnectionChange = t.TypeOf<typeof ConnectionChange>
