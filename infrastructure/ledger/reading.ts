import type { DomainEvent } from '../../domain/catalogue.js'
import type { Recorded } from '../../domain/recorded.js'
import type { LedgerStore } from './ledger-store.js'
import { fromRecord } from './record-format.js'

const PAGE_RECORDS = 500

export async function* readStream(
  store: LedgerStore,
  stream: string,
  fromRevision = 0,
): AsyncGenerator<Recorded<DomainEvent>> {
  for (let next = fromRevision; ;) {
    const page = await store.read(stream, next, PAGE_RECORDS)
    if (page.length === 0) return
    for (const record of page) {
      next = record.revision + 1
      yield fromRecord(record)
    }
  }
}

/** The first retained record at or after that revision. */
export const readOne = async (
  store: LedgerStore,
  stream: string,
  revision: number,
): Promise<Recorded<DomainEvent> | undefined> => {
  const [record] = await store.read(stream, revision, 1)
  return record && fromRecord(record)
}

/** The first revision in the range whose time is at least `timeMs`, or its end. Time never falls within a stream. */
export const revisionAtTime = async (
  store: LedgerStore,
  stream: string,
  range: { from: number; below: number },
  timeMs: number,
): Promise<number> => {
  let { from: low, below: high } = range
  // The answer is most often the very first.
  for (let probe = low; low < high; probe = Math.floor((low + high) / 2)) {
    const recorded = await readOne(store, stream, probe)
    if (recorded && recorded.timeMs < timeMs) low = Math.min(high, recorded.revision + 1)
    else high = probe
  }
  return low
}
