import { join } from 'node:path'
import { OperatorError } from '../../support/operator-error.js'
import { isRightKey, KEY_VARIABLE, newKeyText, parseKey, encryptedStore } from './encrypted-store.js'
import { blobStoreIn, openPrivateFolder, type PrivateFolder } from './private-folder.js'
import type { SecretStore } from './secret-store.js'

const KEY_FILE = 'secrets.key'

const ownKeyText = async (files: PrivateFolder): Promise<string> => {
  const kept = await files.read(KEY_FILE)
  if (kept) return kept.toString()
  if ((await blobStoreIn(files).refs()).length > 0)
    throw new OperatorError(
      `The key to the secrets in ${files.path} is missing. Set ${KEY_VARIABLE} to it, or restore ${KEY_FILE} there.`,
    )
  const made = `${newKeyText()}\n`
  await files.create([[KEY_FILE, made]])
  return made
}

/**
 * Opens the secret store in the folder `secrets` under `parent`. `keyText` is the operator's key. Without one, the
 * store makes a key and keeps it with the secrets.
 */
export const openFileSecretStore = async (parent: string, keyText: string | undefined): Promise<SecretStore> => {
  const folder = join(parent, 'secrets')
  const source = keyText === undefined ? join(folder, KEY_FILE) : KEY_VARIABLE
  const givenKey = keyText === undefined ? undefined : parseKey(keyText, source)
  const files = openPrivateFolder(folder)
  const key = givenKey ?? parseKey(await ownKeyText(files), source)
  if (!(await isRightKey(key, blobStoreIn(files))))
    throw new OperatorError(
      `${source} opens none of the secrets in ${folder}. They were encrypted with another key, or are damaged.`,
    )
  await files.tidy()
  return encryptedStore(blobStoreIn(files), key)
}
