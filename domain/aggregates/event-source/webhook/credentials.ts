// Finds, validates and generates a webhook's credentials.
import * as E from 'fp-ts/lib/Either.js'
import { createHmac } from 'node:crypto'
import { refuse, type Result } from '../../../event-sourcing/refusal.js'
import { withoutKeys } from '../../../aws/tags.js'
import type { Auth, Configuration, Credential } from '../requests.js'
import { BASE64_SECRET_PREFIX, signingKeyOf } from './signature.js'

const KEY_BYTES = { min: 16, max: 512 }
const SECRET_MEMBERS = ['SecretValue', 'Username', 'Password']

export const authOf = (configuration: Configuration): Auth | undefined =>
  configuration.WebhookEventsConfiguration?.AuthConfiguration

export const withAuth = (configuration: Configuration, AuthConfiguration: Auth): Configuration =>
  configuration.WebhookEventsConfiguration
    ? { WebhookEventsConfiguration: { ...configuration.WebhookEventsConfiguration, AuthConfiguration } }
    : configuration

/** Which member of a `Credential` holds this type's secret. */
export const credentialMemberOf = (auth: Auth): keyof Credential => {
  if (auth.HmacAuthConfiguration) return 'HmacSecretValue'
  return auth.BasicHttpAuthConfiguration ? 'BasicHttpPassword' : 'StaticTokenSecretValue'
}

interface Supplied {
  readonly secret?: string
  readonly username?: string
}

export const suppliedIn = (auth: Auth): Supplied => {
  const { StaticTokenAuthConfiguration: token, BasicHttpAuthConfiguration: basic, HmacAuthConfiguration: hmac } = auth
  return { secret: (token ?? hmac)?.SecretValue ?? basic?.Password, username: basic?.Username }
}

export const withoutCredentials = (auth: Auth): Auth =>
  Object.fromEntries(Object.entries(auth).map(([type, members]) => [type, withoutKeys(members, SECRET_MEMBERS)]))

/** HTTP trims a header's value and forbids control characters in it, so such a token could never match. */
const FITS_A_HEADER = /^(?! )\P{Cc}*(?<! )$/u

const secretProblem = (auth: Auth, secret: string): string | undefined => {
  if (auth.StaticTokenAuthConfiguration && !FITS_A_HEADER.test(secret))
    return 'A token must not have control characters, nor start or end with a space'
  if (!auth.HmacAuthConfiguration) return undefined
  const key = signingKeyOf(secret, auth.HmacAuthConfiguration.SecretEncoding)
  if (!key) return 'The signing key must be Base64, since SecretEncoding is BASE64'
  return key.length < KEY_BYTES.min || key.length > KEY_BYTES.max
    ? `The signing key must be ${KEY_BYTES.min} to ${KEY_BYTES.max} bytes`
    : undefined
}

/** 244 random bits, as 64 hexadecimal digits. */
export const randomText = (uuid: () => string): string => (uuid() + uuid()).replaceAll('-', '')

/** The supplied secret if it suits the type, or a new one if there is none. */
export const secretFor = (auth: Auth, supplied: string | undefined, uuid: () => string): Result<string> => {
  if (supplied !== undefined) {
    const problem = secretProblem(auth, supplied)
    return problem ? refuse('InvalidInput', problem) : E.right(supplied)
  }
  const random = randomText(uuid)
  const isBase64 = auth.HmacAuthConfiguration?.SecretEncoding === 'BASE64'
  return E.right(isBase64 ? BASE64_SECRET_PREFIX + Buffer.from(random, 'hex').toString('base64') : random)
}

/**
 * Returns a digest of the supplied credential, by which a request is compared with its retry, or `undefined` if none
 * was supplied.
 */
export const fingerprintOf = (salt: string | undefined, { secret, username }: Supplied): string | undefined => {
  if (secret === undefined) return undefined
  // An imported copy has lost the salt, and a digest without one would give the secret away.
  return salt === undefined
    ? 'supplied'
    : createHmac('sha256', salt)
        .update(JSON.stringify([username, secret]))
        .digest('hex')
}
