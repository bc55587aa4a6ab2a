// AWS Signature Version 4, as a server reads it. The SDK's signer awaits every hash, which publishing cannot afford.
import * as E from 'fp-ts/lib/Either.js'
import { createHmac, hash } from 'node:crypto'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { WireRequest } from '../wire.js'

const ALGORITHM = 'AWS4-HMAC-SHA256'

/** What a request says of its signature. */
export interface ParsedAuthorization {
  readonly keyId: string
  /** `DATE/REGION/SERVICE/aws4_request`. */
  readonly scope: string
  readonly signedHeaders: string
  readonly signature: string
  /** As in `20270104T093000Z`. */
  readonly stamp: string
  readonly signedMs: number
}

const AUTHORIZATION = new RegExp(
  `^${ALGORITHM} Credential=([^/, ]{1,128})/(\\d{8}/[^/, ]{1,64}/[^/, ]{1,64}/aws4_request)` +
    ', *SignedHeaders=([^, ]{1,2048}), *Signature=([0-9a-f]{64})$',
)
const STAMP = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/

const timeOf = (stamp: string): number => {
  const [, year, month, day, hour, minute, second] = STAMP.exec(stamp) ?? []
  return Date.UTC(Number(year), Number(month) - 1, Number(day), Number(hour), Number(minute), Number(second))
}

export const stampOf = (timeMs: number): string => new Date(timeMs).toISOString().replace(/[-:]|\.\d+/g, '')

const incomplete = (message: string) => refuse('IncompleteSignature', message)

/** Parses the Authorization header. No message quotes it, because someone may have pasted a secret into it. */
export const parseAuthorization = ({ headers }: WireRequest): Result<ParsedAuthorization> => {
  if (headers.authorization === undefined)
    return refuse('MissingAuthenticationToken', 'Missing Authentication Token: sign the request with an access key')
  const [, keyId, scope, signedHeaders, signature] = AUTHORIZATION.exec(String(headers.authorization)) ?? []
  if (!keyId || !scope || !signedHeaders || !signature)
    return incomplete(`Authorization header must be ${ALGORITHM} with Credential, SignedHeaders and Signature`)
  const stamp = String(headers['x-amz-date'])
  const signedMs = timeOf(stamp)
  if (Number.isNaN(signedMs)) return incomplete('The X-Amz-Date header must be a time such as 20270104T093000Z')
  // These say where the call goes and what it is, so unsigned they would let a captured request be put to another use.
  const names = signedHeaders.split(';')
  const unsigned = ['host', 'x-amz-target'].find((name) => name in headers && !names.includes(name))
  return unsigned
    ? incomplete(`'${unsigned}' must be a 'SignedHeader' in the Authorization header`)
    : E.right({ keyId, scope, signedHeaders, signature, stamp, signedMs })
}

const escaped = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)

const canonicalPath = (path: string): string =>
  /^(\/[\w-]+)*\/?$/.test(path) ? path : path.replace(/\/+/g, '/').replace(/[^/]+/g, escaped)

/** A NUL sorts before any escaped character, so pairs are in order of name and then of value. */
const canonicalQuery = (query: string): string =>
  [...new URLSearchParams(query)]
    .map(([name, value]) => `${escaped(name)}\0${escaped(value)}`)
    .sort()
    .join('&')
    .replaceAll('\0', '=')

const canonicalValue = (value: string): string => (/\s/.test(value) ? value.trim().replace(/\s+/g, ' ') : value)

const hmac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest()

export const signingKeyOf = (secret: string, scope: string): Buffer =>
  scope.split('/').reduce(hmac, Buffer.from(`AWS4${secret}`))

/** The signature that the holder of the key would have made. It hashes the body itself, whatever a header says of it. */
export const signatureOf = (
  request: WireRequest,
  body: Buffer,
  authorization: ParsedAuthorization,
  signingKey: Buffer,
): Buffer => {
  const { method, path, headers } = request
  const queryAt = path.indexOf('?')
  let canonical =
    queryAt < 0
      ? `${method}\n${canonicalPath(path)}\n\n`
      : `${method}\n${canonicalPath(path.slice(0, queryAt))}\n${canonicalQuery(path.slice(queryAt))}\n`
  for (const name of authorization.signedHeaders.split(';'))
    canonical += `${name}:${canonicalValue(String(headers[name] ?? ''))}\n`
  canonical += `\n${authorization.signedHeaders}\n${hash('sha256', body)}`
  return hmac(signingKey, `${ALGORITHM}\n${authorization.stamp}\n${authorization.scope}\n${hash('sha256', canonical)}`)
}
