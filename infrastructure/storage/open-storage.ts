import { hostname } from 'node:os'
import { streams } from '../../domain/event-sourcing/streams.js'
import { closeLedger, openLedger, openRemoteLedgerWithProjections, type LedgerWithProjections } from './open-ledger.js'
import { createMemoryStore } from './event-store/memory-store.js'
import { locate, type Remote } from './location.js'
import { OperatorError } from '../support/operator-error.js'
import { CHECKPOINTS, LEDGER, type Checkpoint } from './projector/checkpoints.js'
import type { Log } from '../support/log.js'
import { openFileSecretStore } from './secrets/file-secret-store.js'
import { createMemorySecretStore, type SecretStore } from './secrets/secret-store.js'
import { sharedKey } from './secrets/encrypted-store.js'
import { openSharedFolderSecretStore, type Owner } from './secrets/shared-folder-secret-store.js'
import { createMemoryTables } from './tables/memory-tables.js'
import { orClose } from '../support/errors.js'

/** Everything that a server stores: the ledger, its projections and its secrets. */
export interface Storage extends LedgerWithProjections {
  readonly secrets: SecretStore
  /** The name that operators know this process by. It is set exactly when other nodes may write the same ledger. */
  readonly nodeName?: string
}

export interface StorageOptions {
  readonly secretsKey?: string
  /** The folder for the secrets of a ledger in KurrentDB. */
  readonly secrets?: string
  readonly log?: Log
}

/** Throws if the ledger ends before the checkpoint. Projections see only durable records, so it has then lost some. */
const checkNothingLost = async ({ ledger, tables }: LedgerWithProjections, folder: string): Promise<void> => {
  const seen = BigInt(tables.resident<string, Checkpoint>(CHECKPOINTS).get(LEDGER)?.position ?? 0)
  const last = await ledger.lastPosition()
  if (last < seen)
    throw new OperatorError(
      `The ledger in ${folder} has lost records: it ends at position ${last}, and its projections have seen ${seen}. Restore the whole folder from a backup, or accept the loss with "ledgerbus rebuild".`,
    )
}

const withSecrets = (opened: LedgerWithProjections, open: () => Promise<SecretStore>): Promise<Storage> =>
  orClose({ close: () => closeLedger(opened) }, async () => ({ ...opened, secrets: await open() }))

/** Identifies the ledger by its first start, which all copies share, and a copy by the end of its import. */
const ownerOf = async ({ ledger }: LedgerWithProjections): Promise<Owner | undefined> => {
  const [[started], [imported]] = await Promise.all([
    ledger.read(streams.server, 0, 1),
    ledger.read(streams.importState, 1, 1),
  ])
  return started && { ledger: started.hash, copy: imported?.hash ?? started.hash }
}

const openRemoteStorage = async (remote: Remote, { secretsKey, secrets, log }: StorageOptions): Promise<Storage> => {
  const key = sharedKey(secretsKey)
  const opened = await openRemoteLedgerWithProjections(remote, { log })
  const storage = await withSecrets(opened, async () =>
    secrets === undefined
      ? (await import('./secrets/postgres-secret-store.js')).openPostgresSecretStore(remote.url, key)
      : openSharedFolderSecretStore(secrets, key, () => ownerOf(opened)),
  )
  return { ...storage, nodeName: `${hostname()}:${process.pid}` }
}

/** Opens a ledger for writing, with its projections and secrets. */
export const openStorage = async (text: string, options: StorageOptions = {}): Promise<Storage> => {
  const location = locate(text)
  if (location.kind === 'kurrentdb' && !options.secrets)
    throw new OperatorError(
      'Secrets cannot be erased from KurrentDB, so they need a folder that every node shares. Give --secrets FOLDER.',
    )
  if (location.kind !== 'kurrentdb' && options.secrets !== undefined)
    throw new OperatorError('--secrets is only for a ledger in KurrentDB. Any other store keeps its secrets itself.')
  switch (location.kind) {
    case 'memory':
      return { ledger: createMemoryStore(), tables: createMemoryTables(), secrets: createMemorySecretStore() }
    case 'folder': {
      const opened = await openLedger(text)
      return withSecrets(opened, () =>
        checkNothingLost(opened, text).then(() => openFileSecretStore(text, options.secretsKey)),
      )
    }
    default:
      return openRemoteStorage(location, options)
  }
}

export const closeStorage = async ({ secrets, ...opened }: Storage): Promise<void> => {
  await secrets.close()
  await closeLedger(opened)
}
