// Authenticates a webhook request: checks that its sender has the webhook's credential. No reason quotes the request.
import { hash, timingSafeEqual } from 'node:crypto'
import type { Auth, HmacAuth } from '../requests.js'
import { isSameHeader, authHeaderOf } from './configuration.js'
import { signatureOf, signingKeyOf } from './signature.js'

const DEFAULT_TOLERANCE_SECONDS = 300

export interface WebhookRequest {
  /** The names are in lower case. */
  readonly headers: ReadonlyMap<string, string>
  /** The body, after decompression. */
  readonly body: Uint8Array
  /** What was sent, if it was compressed. */
  readonly compressedBody?: Uint8Array
}

export interface AcceptedCredentials {
  /** The current secret, and the previous one during its grace period. */
  readonly secrets: readonly string[]
  readonly username?: string
}

/** Digests are of one length, so the time taken tells neither the secret's length nor how much of it was right. */
const isSame = (given: string, secret: string): boolean =>
  timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', secret, 'buffer'))

const headerOf = ({ headers }: WebhookRequest, name: string | undefined): string | undefined =>
  name === undefined ? undefined : headers.get(name.toLowerCase())

/** What follows the prefix, in each part of the value that has it. */
const valuesAfterPrefix = (value: string, delimiter: string | undefined, prefix = ''): string[] =>
  (delimiter === undefined ? [value] : value.split(delimiter))
    .map((part) => part.trim())
    .flatMap((part) => (part.startsWith(prefix) ? part.slice(prefix.length) : []))

const hmacProblem = (
  hmac: HmacAuth,
  secrets: readonly string[],
  proof: string,
  request: WebhookRequest,
  nowMs: number,
) => {
  const { TimestampHttpHeader: timestampHeader, MessageIdHttpHeader: idHeader } = hmac
  const delimiter = isSameHeader(hmac.SignatureHttpHeader, timestampHeader) ? hmac.Delimiter : undefined
  const [timestamp = ''] = valuesAfterPrefix(headerOf(request, timestampHeader) ?? '', delimiter, hmac.TimestampPrefix)
  if (timestampHeader && !/^\d{1,16}$/.test(timestamp)) return `The header ${timestampHeader} has no timestamp`
  const messageId = headerOf(request, idHeader)
  if (hmac.SignedMessageComposition === 'MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY' && !messageId)
    return `The header ${idHeader} is missing`
  if (messageId?.includes('.')) return `The message id in ${idHeader} contains a period`

  const given = valuesAfterPrefix(proof, hmac.Delimiter, hmac.SignaturePrefix).map((signature) =>
    hmac.Encoding === 'HEX' ? signature.toLowerCase() : signature,
  )
  const isSignedWith = (secret: string, body: Uint8Array): boolean => {
    const key = signingKeyOf(secret, hmac.SecretEncoding)
    const expected = key && signatureOf(hmac, key, { body, timestamp, messageId })
    // A signature's length is no secret, and looking at it first keeps a header of thousands of parts cheap.
    return given.some((signature) => signature.length === expected?.length && isSame(signature, expected))
  }
  // Some providers sign a body before they compress it, and others after.
  const bodies = request.compressedBody ? [request.compressedBody, request.body] : [request.body]
  const isSigned = bodies.some((body) => secrets.some((secret) => isSignedWith(secret, body)))
  if (!isSigned) return `No signature in ${hmac.SignatureHttpHeader} matches`

  const tolerance = hmac.TimestampToleranceInSeconds ?? DEFAULT_TOLERANCE_SECONDS
  return timestampHeader && Math.abs(Number(timestamp) - Math.floor(nowMs / 1000)) > tolerance
    ? `The signature matches, but its timestamp is more than ${tolerance} seconds from the server's time`
    : undefined
}

/** Returns why the request fails authentication, or `undefined` if it passes. */
export const authenticationProblem = (
  request: WebhookRequest,
  auth: Auth,
  { secrets, username }: AcceptedCredentials,
  nowMs: number,
): string | undefined => {
  const header = authHeaderOf(auth)
  const proof = headerOf(request, header)
  if (!proof) return `The header ${header} is missing`
  if (auth.HmacAuthConfiguration) return hmacProblem(auth.HmacAuthConfiguration, secrets, proof, request, nowMs)
  if (auth.StaticTokenAuthConfiguration)
    return secrets.some((token) => isSame(proof, token)) ? undefined : `The token in ${header} does not match`
  const pair = Buffer.from(/^Basic +(\S+)$/i.exec(proof)?.[1] ?? '', 'base64').toString()
  return secrets.some((password) => isSame(pair, `${username}:${password}`))
    ? undefined
    : 'The username or the password does not match'
}
