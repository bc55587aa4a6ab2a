import { existsSync, renameSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { streams } from '../../domain/event-sourcing/streams.js'
import { closeLedger, openLedger, openLedgerToRead, type LedgerWithProjections } from '../storage/open-ledger.js'
import { makeFolder, syncFolder } from '../support/folders.js'
import { pagesAfter } from '../storage/event-store/reading.js'
import { explain, ledgerFileIn, lockFolder } from '../storage/event-store/sqlite/folder.js'
import { OperatorError } from '../support/operator-error.js'
import { discardDatabase } from '../storage/sqlite.js'
import { PROJECTIONS_FILE } from '../storage/tables/table-store.js'

/** Throws unless the ledger is empty. The records of a server that was only started and stopped do not count. */
const checkEmpty = async (folder: string): Promise<void> => {
  if (!existsSync(ledgerFileIn(folder))) return
  const ledger = await openLedgerToRead(folder)
  try {
    for await (const page of pagesAfter(ledger, 0n))
      if (page.some(({ stream }) => stream !== streams.server))
        throw new OperatorError(
          `The ledger in ${folder} is not empty, and a bundle is a whole ledger. Give a new folder.`,
        )
  } finally {
    await ledger.close()
  }
}

const claim = (folder: string): (() => void) => {
  try {
    makeFolder(folder)
    return lockFolder(folder)
  } catch (error) {
    throw explain(error, folder, 'open')
  }
}

/** Creates a folder's ledger atomically: `fill` writes a draft, which is then renamed into place. */
export const createLedgerAtomically = async <A>(
  location: string,
  fill: (draft: LedgerWithProjections) => Promise<A>,
): Promise<A> => {
  const folder = resolve(location)
  const draft = join(folder, 'import.unfinished')
  const discard = (path: string) => rmSync(path, { recursive: true, force: true })
  const wasThere = existsSync(folder)
  const release = claim(folder)
  try {
    await checkEmpty(folder)
    discard(draft)
    const opened = await openLedger(draft)
    const filled = await fill(opened).finally(() => closeLedger(opened))

    const projections = join(folder, PROJECTIONS_FILE)
    for (const file of [projections, ledgerFileIn(folder)]) discardDatabase(file)
    renameSync(join(draft, PROJECTIONS_FILE), projections)
    renameSync(ledgerFileIn(draft), ledgerFileIn(folder))
    syncFolder(folder)
    return filled
  } finally {
    try {
      discard(wasThere || existsSync(ledgerFileIn(folder)) ? draft : folder)
    } finally {
      release()
    }
  }
}
