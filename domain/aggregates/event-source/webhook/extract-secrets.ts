// Replaces the credentials in a request with references, so that no decider and no domain event ever holds one. The
// secrets are returned separately, to be stored first.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Result } from '../../../event-sourcing/refusal.js'
import type { WebhookRefs } from '../events.js'
import type { CreateEventSourceRequest, RotateCredentialsRequest } from '../requests.js'
import { NOT_A_WEBHOOK, type EventSource } from '../state.js'
import {
  authOf,
  credentialMemberOf,
  fingerprintOf,
  randomText,
  secretFor,
  suppliedIn,
  withAuth,
  withoutCredentials,
} from './credentials.js'

interface Fingerprinted {
  /** A digest of the credential, if the request supplied one. */
  readonly fingerprint?: string
}

export interface CreateWithSecretRefs {
  readonly request: CreateEventSourceRequest & Fingerprinted
  readonly webhook?: WebhookRefs
}

export interface RotationWithSecretRef {
  readonly request: Omit<RotateCredentialsRequest, 'Credential'> & Fingerprinted
  readonly secretRef: string
}

type Extraction<Sealed> = Result<{ readonly withRefs: Sealed; readonly secrets: ReadonlyMap<string, string> }>

/** `earlierSalt` is that of the webhook which this request may be repeating. */
export const extractCreateSecrets = (
  given: CreateEventSourceRequest,
  earlierSalt: string | undefined,
  uuid: () => string,
): Extraction<CreateWithSecretRefs> => {
  const auth = authOf(given.Configuration)
  if (!auth) return E.right({ withRefs: { request: given }, secrets: new Map() })
  const supplied = suppliedIn(auth)
  const isBasic = auth.BasicHttpAuthConfiguration !== undefined
  if (isBasic && (supplied.username === undefined) !== (supplied.secret === undefined))
    return refuse('InvalidInput', 'Supply both Username and Password, or neither')
  const secret = secretFor(auth, supplied.secret, uuid)
  if (E.isLeft(secret)) return secret

  const secrets = new Map<string, string>()
  const store = (value: string): string => {
    const ref = uuid()
    secrets.set(ref, value)
    return ref
  }
  const salt = earlierSalt ?? randomText(uuid)
  const webhook = {
    urlId: randomText(uuid),
    secretRef: store(secret.right),
    saltRef: store(salt),
    usernameRef: isBasic ? store(supplied.username ?? uuid()) : undefined,
  }
  const Configuration = withAuth(given.Configuration, withoutCredentials(auth))
  const request = { ...given, Configuration, fingerprint: fingerprintOf(salt, supplied) }
  return E.right({ withRefs: { request, webhook }, secrets })
}

/** It can run outside the decision, because all that it reads of the event source is fixed at creation. */
export const extractRotationSecret = (
  { Credential, ...rest }: RotateCredentialsRequest,
  source: EventSource,
  salt: string | undefined,
  uuid: () => string,
): Extraction<RotationWithSecretRef> => {
  const auth = authOf(source.configuration)
  if (!auth) return NOT_A_WEBHOOK
  const member = credentialMemberOf(auth)
  const supplied = Credential?.[member]
  if (Credential && supplied === undefined)
    return refuse('InvalidInput', `Credential must set ${member}, to match the EventSource's authentication type`)
  const secret = secretFor(auth, supplied, uuid)
  if (E.isLeft(secret)) return secret
  const secretRef = uuid()
  const request = { ...rest, fingerprint: fingerprintOf(salt, { secret: supplied }) }
  return E.right({ withRefs: { request, secretRef }, secrets: new Map([[secretRef, secret.right]]) })
}
