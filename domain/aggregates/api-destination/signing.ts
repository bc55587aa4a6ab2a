// The secrets with which a destination's requests are signed, in the format of Standard Webhooks. AWS has no such thing.
import * as E from 'fp-ts/lib/Either.js'
import { BASE64_SECRET_PREFIX, signingKeyOf } from '../event-source/webhook/signature.js'
import { randomText } from '../event-source/webhook/credentials.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'

/** Two allow a rotation: the receiver accepts a request if either signature fits. */
export const SIGNING_SECRETS_MAX = 2

/** A rotation during an overlap cuts no earlier secret short, since the receiver may still have only that one. */
export const OVERLAPPING_SECRETS_MAX = 5

export const DEFAULT_OVERLAP_SECONDS = 86_400
export const OVERLAP_SECONDS_MAX = 14 * 86_400

export const newSigningSecret = (uuid: () => string): string =>
  BASE64_SECRET_PREFIX + Buffer.from(randomText(uuid), 'hex').toString('base64')

/** A signed request has these headers, in place of any parameters with their names. */
export const SIGNING_HEADERS = { id: 'webhook-id', timestamp: 'webhook-timestamp', signature: 'webhook-signature' }

const KEY_BYTES = { min: 24, max: 64 }

export const SIGNING_SECRET_FORM = `whsec_ and ${KEY_BYTES.min} to ${KEY_BYTES.max} bytes in Base64`

/** Decodes a signing secret. Returns `undefined` if it is not in `SIGNING_SECRET_FORM`. */
export const keyOfSigningSecret = (secret: string): Buffer | undefined => {
  const key = signingKeyOf(secret, 'BASE64')
  const fits = key && key.length >= KEY_BYTES.min && key.length <= KEY_BYTES.max
  return fits && secret.endsWith(key.toString('base64')) ? key : undefined
}

/**
 * Gives each secret a reference, so that no decision sees a secret. The references are made from `uniqueId`, which must
 * be new.
 */
export const assignSecretRefs = (secrets: readonly string[], uniqueId: string): Result<ReadonlyMap<string, string>> =>
  secrets.every(keyOfSigningSecret)
    ? E.right(new Map(secrets.map((secret, index) => [`${uniqueId}-${index}`, secret])))
    : refuse('Validation', `A signing secret must be ${SIGNING_SECRET_FORM}.`)
