import type { NewRecord, StoredRecord } from './event-store.js'

export const PAGE_BYTES = 2 * 1024 * 1024
/** Roughly what a record and a payload cost on the heap besides their content, so that tiny ones fill a page too. */
const OVERHEAD_BYTES = 128

/** Estimates the bytes that a record takes on the heap. */
export const weightOf = ({ body, payloads }: NewRecord): number =>
  payloads.reduce((bytes, payload) => bytes + payload.length + OVERHEAD_BYTES, body.length + OVERHEAD_BYTES)

/** Takes records until the page is full. The record that fills it is included, so none is too large to read. */
export const takePage = (records: Iterable<StoredRecord>, limit = Infinity): StoredRecord[] => {
  const page: StoredRecord[] = []
  if (limit < 1) return page
  let bytes = 0
  for (const record of records) {
    page.push(record)
    bytes += weightOf(record)
    if (page.length >= limit || bytes >= PAGE_BYTES) break
  }
  return page
}
