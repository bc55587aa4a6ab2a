// Webhook signatures, for whoever makes one and whoever checks one.
import { createHmac } from 'node:crypto'
import type { HmacAuth } from '../requests.js'

type SigningScheme = Pick<HmacAuth, 'Algorithm' | 'Encoding' | 'SignedMessageComposition' | 'SecretEncoding'>

/** The format of standardwebhooks.com. */
export const STANDARD_WEBHOOKS = {
  Algorithm: 'SHA256',
  Encoding: 'BASE64',
  SecretEncoding: 'BASE64',
  SignedMessageComposition: 'MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY',
  SignatureHttpHeader: 'webhook-signature',
  SignaturePrefix: 'v1,',
  Delimiter: ' ',
  TimestampHttpHeader: 'webhook-timestamp',
  MessageIdHttpHeader: 'webhook-id',
} as const satisfies HmacAuth

export const BASE64_SECRET_PREFIX = 'whsec_'

const BASE64 = /^[A-Za-z0-9+/]+={0,2}$/

/** Decodes a secret into a key. Returns `undefined` if it is not in its encoding. */
export const signingKeyOf = (secret: string, encoding: HmacAuth['SecretEncoding']): Buffer | undefined => {
  if (encoding !== 'BASE64') return Buffer.from(secret)
  const encoded = secret.startsWith(BASE64_SECRET_PREFIX) ? secret.slice(BASE64_SECRET_PREFIX.length) : secret
  return BASE64.test(encoded) ? Buffer.from(encoded, 'base64') : undefined
}

interface Message {
  readonly body: Uint8Array
  /** In epoch seconds, as its header has it. */
  readonly timestamp?: string
  readonly messageId?: string
}

/** Returns the signature of a message, without the scheme's prefix. */
export const signatureOf = (
  scheme: SigningScheme,
  key: Uint8Array,
  { body, timestamp, messageId }: Message,
): string => {
  const preamble = {
    BODY: '',
    TIMESTAMP_DOT_BODY: `${timestamp}.`,
    MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY: `${messageId}.${timestamp}.`,
  }[scheme.SignedMessageComposition]
  return createHmac(scheme.Algorithm, key)
    .update(preamble)
    .update(body)
    .digest(scheme.Encoding === 'HEX' ? 'hex' : 'base64')
}
