// AES-256-GCM, laid out as: format version (1 byte), nonce (12), tag (16), ciphertext.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto'
import { OperatorError } from '../../support/operator-error.js'

const ALGORITHM = 'aes-256-gcm'
const FORMAT_VERSION = 1
const KEY_BYTES = 32
const NONCE_BYTES = 12
const TAG_BYTES = 16
const TAG_AT = 1 + NONCE_BYTES
const CIPHERTEXT_AT = TAG_AT + TAG_BYTES

export const newKeyText = (): string => randomBytes(KEY_BYTES).toString('base64')

/** `source` says where the text came from, for the message if it is not a key. */
export const parseKey = (text: string, source: string): Buffer => {
  if (/^[A-Za-z0-9+/]{43}=?$/.test(text.trim())) return Buffer.from(text, 'base64')
  throw new OperatorError(`${source} is not a key. It must be ${KEY_BYTES} bytes in Base64: openssl rand -base64 32`)
}

/** The reference is authenticated too, so that one secret cannot be passed off as another. */
export const encrypt = (key: Buffer, ref: string, secret: string): Buffer => {
  const nonce = randomBytes(NONCE_BYTES)
  const cipher = createCipheriv(ALGORITHM, key, nonce).setAAD(Buffer.from(ref))
  const ciphertext = Buffer.concat([cipher.update(secret, 'utf8'), cipher.final()])
  return Buffer.concat([Buffer.of(FORMAT_VERSION), nonce, cipher.getAuthTag(), ciphertext])
}

/** Undefined unless this key encrypted exactly these bytes for this reference. */
export const decrypt = (key: Buffer, ref: string, bytes: Buffer): string | undefined => {
  if (bytes[0] !== FORMAT_VERSION) return undefined
  try {
    const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(1, TAG_AT), { authTagLength: TAG_BYTES })
    decipher.setAAD(Buffer.from(ref)).setAuthTag(bytes.subarray(TAG_AT, CIPHERTEXT_AT))
    return Buffer.concat([decipher.update(bytes.subarray(CIPHERTEXT_AT)), decipher.final()]).toString()
  } catch {
    return undefined
  }
}
