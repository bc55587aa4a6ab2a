// The thread behind `readingAhead`. It answers each position with the page of records that follows it.
import { parentPort, workerData } from 'node:worker_threads'
import { openInPlace } from '../../sqlite.js'
import { transferable } from '../../../support/threads.js'
import type { StoredRecord } from '../event-store.js'
import { frame, hashesOf } from '../payloads.js'
import { openReader } from './access.js'

/** One blob crosses between threads much faster than its hundred views. */
export type FramedRecord = Omit<StoredRecord, 'payloads'> & { readonly payloads: Uint8Array }

// A second copy of a write-protected ledger would cost more than it saves, so this fails, and the store reads alone.
const reader = openReader(workerData as string, openInPlace)

parentPort!.on('message', (afterPosition: bigint) => {
  const page = reader
    .read((records, through) => records.readAll(afterPosition, through))
    .map((record): FramedRecord => ({
      payloadHashes: hashesOf(record.payloads),
      ...record,
      payloads: frame(record.payloads),
    }))
  parentPort!.postMessage(page, transferable(page.map(({ payloads }) => payloads)))
})
