import { stat } from 'node:fs/promises'
import { isSystemError } from '../../support/errors.js'
import { OperatorError } from '../../support/operator-error.js'
import { blobStoreIn, openPrivateFolder } from './private-folder.js'
import { checkSharedKey, KEY_CHECK, encryptedStore } from './encrypted-store.js'
import type { SecretStore } from './secret-store.js'
import { HOUR_MS } from '../../../domain/support/time.js'

const OWNER_FILE = 'ledger.id'

/** A younger file may be one that another node is writing. */
const ABANDONED_MS = HOUR_MS

export interface Owner {
  /** Identifies the ledger, and is the same in every copy of it. */
  readonly ledger: string
  /** Tells the original and its imported copies apart. */
  readonly copy: string
}

/**
 * Opens the secret store in a folder that any number of processes share. A server erases the secrets that its ledger
 * does not refer to, so the folder must belong to one ledger. `ownerOf` names it, or gives `undefined` until it has a
 * record.
 */
export const openSharedFolderSecretStore = async (
  folder: string,
  key: Buffer,
  ownerOf: () => Promise<Owner | undefined>,
): Promise<SecretStore> => {
  try {
    const files = openPrivateFolder(folder)
    const blobStore = blobStoreIn(files)

    // The name has the folder's inode, so the file means nothing in a copy of the folder.
    const userFile = `used-by.${(await stat(folder, { bigint: true })).ino}`

    const checkCopy = async ({ copy }: Owner) => {
      if (String(await files.createIfAbsent(userFile, copy)) === copy) return
      throw new OperatorError(
        `${folder} is used by another copy of this ledger, and each would erase the other's secrets. Give this one a copy of the folder. If the other is gone for good, remove ${userFile} from the folder.`,
      )
    }

    const checkOwner = async () => {
      // These are read in the reverse of the order in which they are written: the ledger, then its name, then secrets.
      const hasSecrets = (await blobStore.refs()).length > 0
      const named = await files.read(OWNER_FILE)
      const owner = await ownerOf()
      if (!named && !hasSecrets && !owner) return
      if (
        owner &&
        (named || !hasSecrets) &&
        String(await files.createIfAbsent(OWNER_FILE, owner.ledger)) === owner.ledger
      )
        return checkCopy(owner)
      throw new OperatorError(
        `${folder} is for the secrets of another ledger: its ${OWNER_FILE} does not name this one. Give each ledger a folder of its own.`,
      )
    }

    await checkOwner()
    await checkSharedKey(key, blobStore, `in ${folder}`, (check) => files.createIfAbsent(KEY_CHECK, check))
    await files.tidy(ABANDONED_MS)
    // Two new ledgers may have been given one empty folder.
    const owned: typeof blobStore = {
      ...blobStore,
      put: (encrypted) => checkOwner().then(() => blobStore.put(encrypted)),
      refs: () => checkOwner().then(() => blobStore.refs()),
    }
    return encryptedStore(owned, key)
  } catch (error) {
    if (!isSystemError(error)) throw error
    throw new OperatorError(`Cannot keep secrets in ${folder}: ${error.message}.`, { cause: error })
  }
}
