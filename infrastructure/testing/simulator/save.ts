import { mkdir, mkdtemp } from 'node:fs/promises'
import { join } from 'node:path'
import { closeLedger, openLedger } from '../../storage/open-ledger.js'
import type { EventStore } from '../../storage/event-store/event-store.js'
import { pagesAfter } from '../../storage/event-store/reading.js'
import { Loader } from '../../transfer/loading.js'

/** Copies a ledger into a new folder under `parent`. Unlike an import it checks nothing, since this one may be broken. */
export const saveLedger = async (ledger: EventStore, parent: string, name: string): Promise<string> => {
  await mkdir(parent, { recursive: true, mode: 0o700 })
  const folder = await mkdtemp(join(parent, `${name}-`))
  const books = await openLedger(folder)
  try {
    const loader = new Loader(books.ledger)
    const begun = new Set<string>()
    for await (const page of pagesAfter(ledger, 0n))
      for (const record of page) {
        if (!begun.has(record.stream)) await books.ledger.startAt(record.stream, record.revision)
        begun.add(record.stream)
        await loader.add(record)
      }
    await loader.flush()
  } finally {
    await closeLedger(books)
  }
  return folder
}
