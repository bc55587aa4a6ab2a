import { join } from 'node:path'
import { LAYOUT_VERSION } from '../../../projections/projections.js'
import { showingProgress } from '../../inspection/progress.js'
import type { Watch } from '../../inspection/sources.js'
import { openSqliteLedger } from '../../ledger/sqlite-ledger.js'
import { OperatorError } from '../../operator-error.js'
import { Projector } from '../../runtime/projector.js'
import { DEFAULT_LEDGER, lastingFolderOf, openLedgerToRead, PROJECTIONS_FILE } from '../../storage.js'
import { replaceSqliteTables } from '../../tables/sqlite-tables.js'
import { catchInterruption } from '../interruption.js'
import { withProgressBar } from '../progress-bar.js'
import { counted, report, type OutputOptions } from '../terminal.js'

export interface RebuildOptions extends OutputOptions {
  readonly ledger?: string
}

const rebuildIn = async (folder: string, watch: Watch) => {
  // Opening it to write would make a ledger where there is none.
  await (await openLedgerToRead(folder)).close()
  // It is opened to write only for its lock.
  const ledger = openSqliteLedger(folder)
  try {
    return await replaceSqliteTables(join(folder, PROJECTIONS_FILE), LAYOUT_VERSION, async (tables) => {
      const projector = new Projector(ledger, tables)
      await projector.catchUp(await showingProgress(ledger, watch))
      return { position: String(projector.position), streams: projector.projections.streams.all().length }
    })
  } finally {
    await ledger.close()
  }
}

export const rebuild = async (options: RebuildOptions): Promise<void> => {
  const folder = lastingFolderOf(options.ledger ?? DEFAULT_LEDGER)
  const signal = catchInterruption()
  const result = await withProgressBar((watch) => rebuildIn(folder, { ...watch, signal })).catch((error: unknown) => {
    throw signal.aborted ? new OperatorError('Interrupted. The projections are as they were.') : error
  })
  const { position, streams } = result
  report(
    options,
    result,
    `Rebuilt the projections in ${folder} from ${counted(streams, 'stream')}, through position ${position}.`,
  )
}
