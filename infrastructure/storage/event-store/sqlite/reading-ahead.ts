import { once } from 'node:events'
import type { Worker } from 'node:worker_threads'
import { startThread } from '../../../support/threads.js'
import type { EventStore, StoredRecord } from '../event-store.js'
import { PAGE_BYTES, weightOf } from '../page.js'
import { unframeCopied } from '../payloads.js'
import type { FramedRecord } from './reading-thread.js'

/** A shorter walk is over before a thread has started. */
const PAGES_BEFORE_THREAD = 8

const unframed = (record: FramedRecord): StoredRecord => ({ ...record, payloads: unframeCopied(record.payloads) })

const isFull = (page: readonly StoredRecord[]): boolean =>
  page.reduce((bytes, record) => bytes + weightOf(record), 0) >= PAGE_BYTES

/**
 * During a long walk through a folder's ledger, has a thread read the next page and hash its payloads.
 * A rebuild then uses a second core, which is most of its speed on a large ledger.
 */
export const readingAhead = (ledger: EventStore, folder: string): EventStore => {
  let thread: Worker | undefined
  let fullPages = 0
  /** One at a time, so that an answer needs no label. */
  let ahead: { readonly afterPosition: bigint; readonly page: Promise<StoredRecord[]> } | undefined
  let isOver = false

  const ask = async (afterPosition: bigint): Promise<StoredRecord[]> => {
    thread ??= startThread('#reading-thread', folder)
    thread.ref()
    thread.postMessage(afterPosition)
    try {
      return ((await once(thread, 'message'))[0] as FramedRecord[]).map(unframed)
    } catch {
      // The store meets the same fault, and knows how to explain it.
      isOver = true
      return []
    } finally {
      thread.unref()
    }
  }

  return {
    ...ledger,

    async readAll(afterPosition) {
      const asked = ahead
      const early = (await asked?.page) ?? []
      const isContinued = asked?.afterPosition === afterPosition && early.length > 0
      const page = isContinued ? early : await ledger.readAll(afterPosition)
      if (ahead !== asked) return page
      fullPages = isFull(page) ? fullPages + 1 : 0
      const next = page.at(-1)?.position ?? 0n
      ahead = fullPages >= PAGES_BEFORE_THREAD && !isOver ? { afterPosition: next, page: ask(next) } : undefined
      return page
    },

    async close() {
      isOver = true
      await ahead?.page
      await thread?.terminate()
      await ledger.close()
    },
  }
}
