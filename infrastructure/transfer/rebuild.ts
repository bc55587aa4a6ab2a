import { copyFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { LAYOUT_VERSION } from '../../projections/projections.js'
import { openLedgerToRead } from '../storage/open-ledger.js'
import { showingProgress, type Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { openRemoteLedger } from '../storage/event-store/remote-ledger.js'
import { openSqliteStore } from '../storage/event-store/sqlite/sqlite-store.js'
import { readingAhead } from '../storage/event-store/sqlite/reading-ahead.js'
import { locateDurable } from '../storage/location.js'
import { Projector } from '../storage/projector/projector.js'
import { discardDatabase } from '../storage/sqlite.js'
import { claimEveryNodeFolder, type NodeFolder } from '../storage/tables/node-folders.js'
import { replaceSqliteTables } from '../storage/tables/sqlite-tables.js'
import { PROJECTIONS_FILE } from '../storage/tables/table-store.js'

interface Rebuilt {
  readonly position: string
  readonly streams: number
  readonly folders: readonly string[]
}

const rebuildIn = async (folders: readonly string[], ledger: EventStore, watch: Watch): Promise<Rebuilt> => {
  const [first, ...others] = folders.map((folder) => join(folder, PROJECTIONS_FILE))
  const rebuilt = await replaceSqliteTables(first!, LAYOUT_VERSION, async (tables) => {
    const projector = new Projector(ledger, tables)
    await projector.catchUp(await showingProgress(ledger, watch))
    return { position: String(projector.position), streams: projector.projections.streams.all().length, folders }
  })
  for (const file of others) {
    copyFileSync(first!, `${file}.new`)
    discardDatabase(file)
    renameSync(`${file}.new`, file)
  }
  return rebuilt
}

/** Rebuilds a folder's projections, or those that nodes of a remote ledger keep here. Refuses a ledger in use. */
export const rebuildProjections = async (text: string, watch: Watch): Promise<Rebuilt> => {
  const location = locateDurable(text)
  // Opening it to write would make a ledger where there is none.
  await (await openLedgerToRead(text)).close()
  // It is opened to write only for its lock.
  const ledger =
    location.kind === 'folder'
      ? readingAhead(openSqliteStore(text), text)
      : await openRemoteLedger(location, { alone: true })
  let claims: NodeFolder[] = []
  try {
    if (location.kind === 'folder') return await rebuildIn([text], ledger, watch)
    claims = claimEveryNodeFolder(location)
    return await rebuildIn(
      claims.map(({ folder }) => folder),
      ledger,
      watch,
    )
  } finally {
    for (const { release } of claims) release()
    await ledger.close()
  }
}
