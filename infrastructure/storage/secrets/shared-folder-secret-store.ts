import { stat } from 'node:fs/promises'
import { isSystemError } from '../../support/errors.js'
import { OperatorError } from '../../support/operator-error.js'
import { blobStoreIn, openPrivateFolder } from './private-folder.js'
import { checkSharedKey, KEY_CHECK, sealedStore } from './encrypted-store.js'
import type { SecretStore } from './secret-store.js'

const OWNER_FILE = 'ledger.id'

/** A younger file may be one that another node is writing. */
const ABANDONED_MS = 3_600_000

export interface Owner {
  /** The same in every copy of the ledger. */
  readonly ledger: string
  /** Tells the original and its imported copies apart. */
  readonly copy: string
}

/**
 * Secrets in a folder that any number of processes use at once. A server erases those that its ledger does not refer
 * to, so the folder must belong to one ledger. `ownerOf` names it, or gives nothing until it has begun.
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
      if (String(await files.settle(userFile, copy)) === copy) return
      throw new OperatorError(
        `${folder} is used by another copy of this ledger, and each would erase the other's secrets. Give this one a copy of the folder. If the other is gone for good, remove ${userFile} from the folder.`,
      )
    }

    const checkOwner = async () => {
      // In this order, because secrets come after their owner's name, and that after its ledger has begun.
      const hasSecrets = (await blobStore.refs()).length > 0
      const named = await files.read(OWNER_FILE)
      const owner = await ownerOf()
      if (!named && !hasSecrets && !owner) return
      if (owner && (named || !hasSecrets) && String(await files.settle(OWNER_FILE, owner.ledger)) === owner.ledger)
        return checkCopy(owner)
      throw new OperatorError(
        `${folder} is for the secrets of another ledger: its ${OWNER_FILE} does not name this one. Give each ledger a folder of its own.`,
      )
    }

    await checkOwner()
    await checkSharedKey(key, blobStore, `in ${folder}`, (check) => files.settle(KEY_CHECK, check))
    await files.tidy(ABANDONED_MS)
    // Two new ledgers may have been given one empty folder.
    const owned: typeof blobStore = {
      ...blobStore,
      put: (sealed) => checkOwner().then(() => blobStore.put(sealed)),
      refs: () => checkOwner().then(() => blobStore.refs()),
    }
    return sealedStore(owned, key)
  } catch (error) {
    if (!isSystemError(error)) throw error
    throw new OperatorError(`Cannot keep secrets in ${folder}: ${error.message}.`, { cause: error })
  }
}
