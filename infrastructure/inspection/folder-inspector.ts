import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { LAYOUT_VERSION } from '../../projections/projections.js'
import { createIsolatedEvaluator } from '../expressions/isolated-evaluator.js'
import { OperatorError } from '../operator-error.js'
import { Projector } from '../runtime/projector.js'
import { createTurns } from '../runtime/turns.js'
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
export const inspectLedger = async (folder: string): Promise<Inspector & { close(): Promise<void> }> => {
  const ledger = await openLedgerToRead(folder)
  const evaluator = createIsolatedEvaluator()
  const closers: (() => void)[] = []

  const savedTables = () => {
    const scratch = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
    closers.unshift(() => rmSync(scratch, { recursive: true }))
    const copy = join(scratch, 'copy.db')
    copyProjections(join(folder, 'projections.db'), copy)
    const tables = openSqliteTables(copy, LAYOUT_VERSION)
    closers.unshift(() => tables.close())
    return tables
  }

  let projector: Projector | undefined
  const inTurn = createTurns()
  const projections = () =>
    inTurn('', async () => {
      projector ??= new Projector(ledger, savedTables())
      await projector.catchUp()
      return projector.projections
    })

  const inspector = createInspector({
    ledger,
    projections,
    savedTables,
    evaluate: (evaluation) => evaluator.evaluate(evaluation),
    nowMs: () => Math.max(Date.now(), projector?.latestMs ?? 0),
    async waitFor(stream, revision, { signal = new AbortController().signal }) {
      const hasIt = async () => (await projections()).streams.headOf(stream).revision >= revision
      if (await hasIt()) return
      for await (const page of ledger.follow(projector?.position ?? 0n, signal))
        if (page.some((record) => record.stream === stream) && (await hasIt())) return
      signal.throwIfAborted()
      throw new OperatorError('The ledger was closed.')
    },
  })

  return {
    ...inspector,
    async close() {
      for (const close of closers.splice(0)) close()
      await Promise.all([evaluator.close(), ledger.close()])
    },
  }
}
