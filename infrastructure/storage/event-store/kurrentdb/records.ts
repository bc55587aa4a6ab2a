import type { AllStreamRecordedEvent, RecordedEvent } from '@eventstore/db-client'
import { LRUCache } from 'lru-cache'
import { OperatorError } from '../../../support/operator-error.js'
import type { StoredRecord } from '../event-store.js'
import { PAGE_BYTES, weightOf } from '../page.js'
import type { Names } from './address.js'
import type { Connection } from './connection.js'
import type { Drops } from './drops.js'
import { fromEvent, Metadata } from './event-format.js'
import type { History } from './history.js'
import { Stub, type Parts } from './parts.js'
import { consume, readLast } from './streams.js'

/** KurrentDB's streams all begin at 0. One that `startAt` began has this event there, in place of those before. */
export const STREAM_STARTED = 'StreamStartedLater'

/** Bounds what the server reads ahead for a page that fills early. */
export const EVENTS_PER_READ = 500
const CACHED_OFFSETS_MAX = 100_000

type Event = RecordedEvent | AllStreamRecordedEvent

/** A record that has been met in a read, and is fetched from its parts afterwards if need be. */
interface Found {
  readonly stream: string
  readonly event: Event
  readonly whole: StoredRecord | undefined
}

/** Collects records until they fill a page. */
export class Page {
  readonly found: Found[] = []
  #bytes = 0

  add(found: Found | undefined): 'enough' | undefined {
    if (!found) return undefined
    const { whole, event } = found
    this.found.push(found)
    this.#bytes += whole ? weightOf(whole) : Stub.is(event.data) ? event.data.bytes : 0
    return this.#bytes >= PAGE_BYTES ? 'enough' : undefined
  }
}

export class Unreadable extends OperatorError {
  constructor({ streamId, revision }: Event) {
    super(`Event ${revision} of the KurrentDB stream ${streamId} was not written by ledgerbus, or its parts are lost.`)
  }
}

/** Finds the ledger's records among KurrentDB's events. */
export class Records {
  /** What to add to an event's revision to get its record's. It never changes once the stream exists. */
  readonly offsets = new LRUCache<string, number>({ max: CACHED_OFFSETS_MAX })

  constructor(
    private readonly connection: Connection,
    private readonly names: Names,
    private readonly drops: Drops,
    private readonly parts: Parts,
    private readonly history: History,
  ) {}

  /** Returns the ledger stream of a record's event, dropped or not, and `undefined` for any other event. */
  streamOf({ streamId, type }: Event): string | undefined {
    return type.startsWith('$') || type === STREAM_STARTED ? undefined : this.names.streamOf(streamId)
  }

  find(event: Event): Found | undefined {
    const stream = this.streamOf(event)
    if (stream === undefined || this.#isDropped(stream, event)) return undefined
    this.history.saw(event, event.position!.commit)
    const record = fromEvent(event)
    return { stream, event, whole: record && { ...record, stream, position: event.position!.commit } }
  }

  /** Fetches the records of a page that are stored in parts, and leaves out any that have been dropped meanwhile. */
  async complete({ found }: Page): Promise<StoredRecord[]> {
    const records: StoredRecord[] = []
    for (const { stream, event, whole } of found) {
      if (whole) records.push(whole)
      else if (!this.#isDropped(stream, event)) {
        const record = Stub.is(event.data) && (await this.parts.read(event.id, event.data))
        if (record) records.push({ ...record, stream, position: event.position!.commit })
        else if (!(await this.drops.refresh().then(() => this.#isDropped(stream, event)))) throw new Unreadable(event)
      }
    }
    return records
  }

  #isDropped(stream: string, { revision }: Event): boolean {
    const drop = this.drops.of(stream)
    return drop !== undefined && Number(revision) + drop.offset < drop.beforeRevision
  }

  /** Returns the stream's last revision and its offset, or `undefined` if it has never been started. */
  async headOf(stream: string): Promise<{ revision: number; offset: number } | undefined> {
    const last = await readLast(this.connection, this.names.records(stream))
    if (!last) {
      await this.drops.refresh()
      const drop = this.drops.of(stream)
      return drop && { revision: drop.beforeRevision - 1, offset: drop.offset }
    }
    if (!Metadata.is(last.metadata)) throw new Unreadable(last)
    const { revision } = last.metadata
    return { revision, offset: revision - Number(last.revision) }
  }

  async offsetOf(stream: string): Promise<number | undefined> {
    if (!this.offsets.has(stream)) this.offsets.set(stream, (await this.headOf(stream))?.offset)
    return this.offsets.get(stream)
  }

  async read(stream: string, fromRevision: number, limit: number): Promise<StoredRecord[]> {
    const offset = limit < 1 ? undefined : await this.offsetOf(stream)
    if (offset === undefined) return []
    const maxCount = Math.min(limit, EVENTS_PER_READ)
    for (let from = BigInt(Math.max(0, fromRevision - offset)); ;) {
      const { page, last } = await this.connection.call(async (call) => {
        const read: { page: Page; last?: Event } = { page: new Page() }
        const options = { ...call.options, fromRevision: from, maxCount }
        await consume(call, call.api.readStream(this.names.records(stream), options), (event) =>
          read.page.add(this.find((read.last = event))),
        )
        return read
      })
      const records = await this.complete(page)
      if (records.length > 0 || !last) return records
      from = last.revision + 1n
    }
  }
}
