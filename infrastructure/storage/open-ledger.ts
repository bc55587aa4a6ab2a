// Opens a ledger without its secrets. A server, which needs them, uses open-storage.ts.
import { join } from 'node:path'
import { LAYOUT_VERSION } from '../../projections/projections.js'
import type { EventStore } from './event-store/event-store.js'
import { openRemoteLedger, type RemoteOptions } from './event-store/remote-ledger.js'
import { locate, type Remote } from './location.js'
import { OperatorError } from '../support/operator-error.js'
import { PROJECTIONS_FILE, type TableStore } from './tables/table-store.js'
import { orClose } from '../support/errors.js'

/** A ledger with its projections. */
export interface LedgerWithProjections {
  readonly ledger: EventStore
  readonly tables: TableStore
}

/** Opens a folder's ledger for writing. */
export const openLedger = async (folder: string): Promise<LedgerWithProjections> => {
  const { openSqliteStore } = await import('./event-store/sqlite/sqlite-store.js')
  const { openSqliteTables } = await import('./tables/sqlite-tables.js')
  // The ledger holds the folder's lock, so it is opened first and closed last.
  const ledger = openSqliteStore(folder)
  return orClose(ledger, () => ({ ledger, tables: openSqliteTables(join(folder, PROJECTIONS_FILE), LAYOUT_VERSION) }))
}

export const openRemoteLedgerWithProjections = async (
  remote: Remote,
  options: RemoteOptions,
): Promise<LedgerWithProjections> => {
  const { claimNodeFolder } = await import('./tables/node-folders.js')
  const { openSqliteTables } = await import('./tables/sqlite-tables.js')
  const ledger = await openRemoteLedger(remote, options)
  return orClose(ledger, async () => {
    const { folder, release } = claimNodeFolder(remote)
    const open = () => openSqliteTables(join(folder, PROJECTIONS_FILE), LAYOUT_VERSION, release)
    return { ledger, tables: await orClose({ close: release }, open) }
  })
}

export const closeLedger = async ({ ledger, tables }: LedgerWithProjections): Promise<void> => {
  tables.close()
  await ledger.close()
}

/** Opens a ledger read-only, which works while a server is writing to it. */
export const openLedgerToRead = async (text: string): Promise<EventStore> => {
  const location = locate(text)
  if (location.kind === 'memory')
    throw new OperatorError('A ledger in memory can be read only through its server: use --endpoint.')
  if (location.kind !== 'folder') return openRemoteLedger(location, { readOnly: true })
  return (await import('./event-store/sqlite/sqlite-store.js')).openSqliteStore(text, { readOnly: true })
}
