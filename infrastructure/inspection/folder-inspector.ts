import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { LAYOUT_VERSION } from '../../projections/projections.js'
import { Projector } from '../runtime/projector.js'
import { openLedgerToRead } from '../storage.js'
import { openSqliteTables } from '../tables/sqlite-tables.js'
import { createInspector, type Inspector } from './inspector.js'

/** Saved projections are only a head start, so ones that cannot be read are done without. */
const copyProjections = (from: string, to: string): void => {
  if (!existsSync(from)) return
  let db: Database.Database | undefined
  try {
    db = new Database(from, { readonly: true })
    db.prepare('VACUUM INTO ?').run(to)
  } catch {
    rmSync(to, { force: true })
  } finally {
    db?.close()
  }
}

/**
 * Reads the ledger in a folder, beside its server if it has one. Projections are brought up to date in a private
 * copy, so only what came after their last checkpoint is read, and nothing in the folder is changed.
 */
export const inspectFolder = async <A>(folder: string, ask: (inspector: Inspector) => Promise<A>): Promise<A> => {
  const ledger = await openLedgerToRead(folder)
  const closers: (() => void)[] = []

  const openProjector = (): Projector => {
    const scratch = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
    closers.unshift(() => rmSync(scratch, { recursive: true }))
    const copy = join(scratch, 'copy.db')
    copyProjections(join(folder, 'projections.db'), copy)
    const tables = openSqliteTables(copy, LAYOUT_VERSION)
    closers.unshift(() => tables.close())
    return new Projector(ledger, tables)
  }

  let projector: Projector | undefined
  try {
    return await ask(
      createInspector(ledger, async () => {
        projector ??= openProjector()
        await projector.catchUp()
        return projector.projections
      }),
    )
  } finally {
    for (const close of closers) close()
    await ledger.close()
  }
}
