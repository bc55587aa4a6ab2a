import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto'
import { OperatorError } from '../../support/operator-error.js'
import type { SecretStore } from './secret-store.js'

// AES-256-GCM, laid out as: format version (1 byte), nonce (12), tag (16), ciphertext.

const ALGORITHM = 'aes-256-gcm'
const FORMAT_VERSION = 1
const KEY_BYTES = 32
const NONCE_BYTES = 12
const TAG_BYTES = 16
const TAG_AT = 1 + NONCE_BYTES
const CIPHERTEXT_AT = TAG_AT + TAG_BYTES

export const newKeyText = (): string => randomBytes(KEY_BYTES).toString('base64')

/** Decodes a Base64 key. `source` says where the text came from, for the error if it is not a key. */
export const parseKey = (text: string, source: string): Buffer => {
  if (/^[A-Za-z0-9+/]{43}=?$/.test(text.trim())) return Buffer.from(text, 'base64')
  throw new OperatorError(`${source} is not a key. It must be ${KEY_BYTES} bytes in Base64: openssl rand -base64 32`)
}

/** Encrypts a secret. The reference is authenticated too, so that one secret cannot be passed off as another. */
const encrypt = (key: Buffer, ref: string, secret: string): Buffer => {
  const nonce = randomBytes(NONCE_BYTES)
  const cipher = createCipheriv(ALGORITHM, key, nonce).setAAD(Buffer.from(ref))
  const ciphertext = Buffer.concat([cipher.update(secret, 'utf8'), cipher.final()])
  return Buffer.concat([Buffer.of(FORMAT_VERSION), nonce, cipher.getAuthTag(), ciphertext])
}

/** Decrypts a secret. Returns `undefined` unless this key encrypted exactly these bytes for this reference. */
const decrypt = (key: Buffer, ref: string, bytes: Buffer): string | undefined => {
  if (bytes[0] !== FORMAT_VERSION) return undefined
  try {
    const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(1, TAG_AT), { authTagLength: TAG_BYTES })
    decipher.setAAD(Buffer.from(ref)).setAuthTag(bytes.subarray(TAG_AT, CIPHERTEXT_AT))
    return Buffer.concat([decipher.update(bytes.subarray(CIPHERTEXT_AT)), decipher.final()]).toString()
  } catch {
    return undefined
  }
}

export const KEY_VARIABLE = 'LEDGERBUS_SECRETS_KEY'

/** Stores encrypted secrets as opaque bytes. */
export interface BlobStore extends Omit<SecretStore, 'put' | 'get'> {
  /** Rejects rather than overwrite one. */
  put(encrypted: readonly (readonly [ref: string, bytes: Buffer])[]): Promise<void>
  get(ref: string): Promise<Buffer | undefined>
  /** Names a secret's location, for messages. */
  nameOf(ref: string): string
}

/** Makes a secret store that encrypts each secret and keeps it in the blob store. */
export const encryptedStore = (blobStore: BlobStore, key: Buffer): SecretStore => ({
  put: async (secrets) => blobStore.put([...secrets].map(([ref, secret]) => [ref, encrypt(key, ref, secret)])),
  async get(ref) {
    const bytes = await blobStore.get(ref)
    if (bytes === undefined) return undefined
    const secret = decrypt(key, ref, bytes)
    if (secret !== undefined) return secret
    throw new OperatorError(
      `${blobStore.nameOf(ref)} is damaged. Restore it, or give the secret again with UpdateConnection.`,
    )
  },
  erase: (refs) => blobStore.erase(refs),
  refs: () => blobStore.refs(),
  close: () => blobStore.close(),
})

/** Tells whether the key decrypts any secret, or there are none. So one damaged secret cannot stop the server. */
export const isRightKey = async (key: Buffer, blobStore: BlobStore): Promise<boolean> => {
  let isEmpty = true
  for (const ref of await blobStore.refs()) {
    const bytes = await blobStore.get(ref)
    if (bytes && decrypt(key, ref, bytes) !== undefined) return true
    isEmpty &&= !bytes
  }
  return isEmpty
}

/** Parses the nodes' shared key. It cannot be generated: stored with the ledger, it would protect nothing. */
export const sharedKey = (text: string | undefined): Buffer => {
  if (text !== undefined) return parseKey(text, KEY_VARIABLE)
  throw new OperatorError(
    `A ledger at a URL needs ${KEY_VARIABLE}, the same on every node, to encrypt secrets. Make one and keep it: openssl rand -base64 32`,
  )
}

/** The reference of an encrypted value that only tests the key. No secret has it. */
export const KEY_CHECK = 'key.check'

/**
 * Refuses a key other than the first node's, even while there are no secrets to try it on. `createIfAbsent` stores the
 * test value unless there is one, and returns the stored one.
 */
export const checkSharedKey = async (
  key: Buffer,
  blobStore: BlobStore,
  where: string,
  createIfAbsent: (check: Buffer) => Promise<Buffer>,
): Promise<void> => {
  if (
    (await isRightKey(key, blobStore)) &&
    decrypt(key, KEY_CHECK, await createIfAbsent(encrypt(key, KEY_CHECK, ''))) === ''
  )
    return
  throw new OperatorError(
    `${KEY_VARIABLE} is not the key of the secrets ${where}. Give every node the key that the first one had.`,
  )
}
