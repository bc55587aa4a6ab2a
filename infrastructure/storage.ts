import { join } from 'node:path'
import { LAYOUT_VERSION } from '../projections/projections.js'
import type { LedgerStore } from './ledger/ledger-store.js'
import { createMemoryLedger } from './ledger/memory-ledger.js'
import { OperatorError } from './operator-error.js'
import type { Ports } from './runtime/runtime.js'
import { openFileSecretStore } from './secrets/file-secret-store.js'
import { createMemorySecretStore } from './secrets/memory-secret-store.js'
import { createMemoryTables } from './tables/memory-tables.js'

export const DEFAULT_LEDGER = '.ledgerbus'
export const MEMORY_LEDGER = 'memory:'

export type Storage = Pick<Ports, 'ledger' | 'tables' | 'secrets'>

const folderOf = (location: string): string => {
  const scheme = /^([a-z][a-z0-9+]+):\/\//i.exec(location)?.[1]
  // The rest of such a URL may hold a password.
  if (scheme) throw new OperatorError(`A ledger at ${scheme}:// is not supported. Give a folder, or ${MEMORY_LEDGER}`)
  if (location === '') throw new OperatorError(`The ledger's location is empty. Give a folder, or ${MEMORY_LEDGER}`)
  return location
}

/** A ledger with its projections. */
export type Books = Pick<Storage, 'ledger' | 'tables'>

export const PROJECTIONS_FILE = 'projections.db'

/** For work that must outlast the process. */
export const lastingFolderOf = (location: string): string => {
  if (location === MEMORY_LEDGER) throw new OperatorError('A ledger in memory would be lost at once. Give a folder.')
  return folderOf(location)
}

/** Opens a folder's ledger for writing, and leaves its secrets shut. */
export const openBooks = async (folder: string): Promise<Books> => {
  const { openSqliteLedger } = await import('./ledger/sqlite-ledger.js')
  const { openSqliteTables } = await import('./tables/sqlite-tables.js')
  // The ledger holds the folder's lock, so it is opened first and closed last.
  const ledger = openSqliteLedger(folder)
  try {
    return { ledger, tables: openSqliteTables(join(folder, PROJECTIONS_FILE), LAYOUT_VERSION) }
  } catch (error) {
    await ledger.close()
    throw error
  }
}

export const closeBooks = async ({ ledger, tables }: Books): Promise<void> => {
  tables.close()
  await ledger.close()
}

/** Opens a ledger for writing, with its projections and secrets. `location` is a folder or `memory:`. */
export const openStorage = async (location: string, secretsKey: string | undefined): Promise<Storage> => {
  if (location === MEMORY_LEDGER)
    return { ledger: createMemoryLedger(), tables: createMemoryTables(), secrets: createMemorySecretStore() }
  const books = await openBooks(folderOf(location))
  try {
    return { ...books, secrets: await openFileSecretStore(location, secretsKey) }
  } catch (error) {
    await closeBooks(books)
    throw error
  }
}

export const closeStorage = async ({ secrets, ...books }: Storage): Promise<void> => {
  await secrets.close()
  await closeBooks(books)
}

/** Works while a server is writing to it. */
export const openLedgerToRead = async (location: string): Promise<LedgerStore> => {
  if (location === MEMORY_LEDGER)
    throw new OperatorError('A ledger in memory can be read only through its server: use --endpoint.')
  const { openSqliteLedger } = await import('./ledger/sqlite-ledger.js')
  return openSqliteLedger(folderOf(location), { readOnly: true })
}
