// One encrypted file for each secret, so that erasing one never rewrites another.
import { join } from 'node:path'
import { OperatorError } from '../operator-error.js'
import { decrypt, encrypt, newKeyText, parseKey } from './cipher.js'
import { openPrivateFolder, type PrivateFolder } from './private-folder.js'
import type { SecretStore } from './secret-store.js'

const KEY_VARIABLE = 'LEDGERBUS_SECRETS_KEY'
const KEY_FILE = 'secrets.key'
const EXTENSION = '.secret'

const fileOf = (ref: string): string => {
  // References come from the ledger, which may have been made elsewhere.
  if (!/^[A-Za-z0-9-]+$/.test(ref)) throw new Error(`${JSON.stringify(ref)} is not a reference to a secret`)
  return ref + EXTENSION
}

const refsIn = async (files: PrivateFolder): Promise<string[]> =>
  (await files.names()).filter((name) => name.endsWith(EXTENSION)).map((name) => name.slice(0, -EXTENSION.length))

/** One secret that opens proves the key. A damaged one must not stop the server, so the others are tried too. */
const fits = async (key: Buffer, files: PrivateFolder): Promise<boolean> => {
  const refs = await refsIn(files)
  for (const ref of refs) {
    const bytes = await files.read(ref + EXTENSION)
    if (bytes && decrypt(key, ref, bytes) !== undefined) return true
  }
  return refs.length === 0
}

const ownKeyText = async (folder: string, files: PrivateFolder): Promise<string> => {
  const kept = await files.read(KEY_FILE)
  if (kept) return kept.toString()
  if ((await refsIn(files)).length > 0)
    throw new OperatorError(
      `The key to the secrets in ${folder} is missing. Set ${KEY_VARIABLE} to it, or restore ${KEY_FILE} there.`,
    )
  const made = `${newKeyText()}\n`
  await files.create([[KEY_FILE, made]])
  return made
}

/**
 * Keeps its files in `secrets` under `parent`. `keyText` is the operator's key. Without one, the store makes a key
 * and keeps it with the secrets.
 */
export const openFileSecretStore = async (parent: string, keyText: string | undefined): Promise<SecretStore> => {
  const folder = join(parent, 'secrets')
  const source = keyText === undefined ? join(folder, KEY_FILE) : KEY_VARIABLE
  const givenKey = keyText === undefined ? undefined : parseKey(keyText, source)
  const files = await openPrivateFolder(folder)
  const key = givenKey ?? parseKey(await ownKeyText(folder, files), source)
  if (!(await fits(key, files)))
    throw new OperatorError(
      `${source} opens none of the secrets in ${folder}. They were encrypted with another key, or are damaged.`,
    )
  await files.tidy()

  return {
    put: async (secrets) => files.create([...secrets].map(([ref, secret]) => [fileOf(ref), encrypt(key, ref, secret)])),
    async get(ref) {
      const bytes = await files.read(fileOf(ref))
      if (bytes === undefined) return undefined
      const secret = decrypt(key, ref, bytes)
      if (secret !== undefined) return secret
      throw new OperatorError(
        `${join(folder, fileOf(ref))} is damaged. Restore it, or give the secret again with UpdateConnection.`,
      )
    },
    erase: async (refs) => files.remove(refs.map(fileOf)),
    refs: () => refsIn(files),
    close: () => Promise.resolve(),
  }
}
