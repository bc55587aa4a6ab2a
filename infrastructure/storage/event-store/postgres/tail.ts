import type { StoredRecord } from '../event-store.js'
import { takePage, weightOf } from '../page.js'
import type { Seen } from './records.js'

const KEPT_BYTES = 4 * 1024 * 1024

/** What this process knows of the ledger's end, so that a follower asks the server only for what others wrote. */
export class Tail {
  /** The ledger reaches at least this far. */
  position = 0n
  /** The latest record that has been read or written here. */
  latest: StoredRecord | undefined
  /** Our own latest records, by position. Positions are given out without gaps. */
  readonly #own = new Map<bigint, StoredRecord>()
  #bytes = 0
  /** The position in the last notification. Anyone who can connect can send one, so it is only a reason to read. */
  #notified = 0n

  get seen(): Seen {
    return [this.position, this.latest?.position, this.latest?.hash]
  }

  /** Notes that the ledger reaches that position. Returns false if that was known. */
  reach(position: bigint): boolean {
    if (position <= this.position) return false
    this.position = position
    return true
  }

  /** Notes a notification of that position. Returns false if the ledger was known to reach it. */
  hear(position: bigint): boolean {
    this.#notified = position
    return position > this.position
  }

  mayGoPast(position: bigint): boolean {
    return this.position > position || this.#notified > position
  }

  saw(record: StoredRecord | undefined): void {
    if (record && record.position > (this.latest?.position ?? 0n)) this.latest = record
  }

  wrote(records: readonly StoredRecord[]): void {
    this.saw(records.at(-1))
    for (const record of records) {
      this.#own.set(record.position, record)
      this.#bytes += weightOf(record)
    }
    for (const oldest of this.#own.values()) {
      if (this.#bytes <= KEPT_BYTES) break
      this.#forget(oldest)
    }
  }

  dropped(stream: string, beforeRevision: number): void {
    for (const record of this.#own.values())
      if (record.stream === stream && record.revision < beforeRevision) this.#forget(record)
  }

  /** Forgets this process's own records, so that they are read again. */
  forgetAll(): void {
    for (const record of this.#own.values()) this.#forget(record)
  }

  isOwn(position: bigint): boolean {
    return this.#own.has(position)
  }

  /** Returns this process's own records that come directly after that position. */
  ownAfter(position: bigint): StoredRecord[] {
    return takePage(this.#runAfter(position))
  }

  *#runAfter(position: bigint): Iterable<StoredRecord> {
    for (let record; (record = this.#own.get(++position));) yield record
  }

  #forget(record: StoredRecord): void {
    this.#own.delete(record.position)
    this.#bytes -= weightOf(record)
  }
}
