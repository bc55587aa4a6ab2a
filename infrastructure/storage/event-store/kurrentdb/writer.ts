import { jsonEvent, NO_STREAM as NOT_STARTED, type JSONEventData } from '@eventstore/db-client'
import { setTimeout as sleep } from 'node:timers/promises'
import { OperatorError } from '../../../support/operator-error.js'
import { NO_STREAM, type AppendResult, type NewRecord } from '../event-store.js'
import { weightOf } from '../page.js'
import type { Names } from './address.js'
import { Unavailable, type Connection } from './connection.js'
import type { Drops } from './drops.js'
import { APPEND_BYTES_MAX, eventIdOf, fitOneAppend, newAppendId, toEvent } from './event-format.js'
import type { History } from './history.js'
import type { Parts } from './parts.js'
import { STREAM_STARTED, type Records } from './records.js'
import { appendEvents, expecting, truncate } from './streams.js'

const READABLE_TRIES_MAX = 100

/** Converts the records to events. Returns `undefined` if they do not fit one append. */
const inline = (appendId: string, stream: string, first: number, records: readonly NewRecord[]) => {
  if (records.reduce((bytes, record) => bytes + weightOf(record), 0) > APPEND_BYTES_MAX) return undefined
  const events = records.map((record, index) => toEvent(eventIdOf(appendId, index), stream, first + index, record))
  return fitOneAppend(events) ? events : undefined
}

/** Appends to and truncates the ledger's streams. */
export class Writer {
  #queue: Promise<unknown> = Promise.resolve()
  #lastOutage: Unavailable | undefined

  constructor(
    private readonly connection: Connection,
    private readonly names: Names,
    private readonly drops: Drops,
    private readonly parts: Parts,
    private readonly records: Records,
    private readonly history: History,
  ) {}

  /** Runs writes one at a time, because a resend would overtake whatever had been sent after it. */
  #enqueue<A>(write: () => Promise<A>): Promise<A> {
    const outageBefore = this.#lastOutage
    const result = this.#queue.then(() => {
      // After an outage the queued writes fail together, rather than each after its own timeout.
      if (this.#lastOutage && this.#lastOutage !== outageBefore) throw this.#lastOutage
      return write()
    })
    this.#queue = result.catch((error: unknown) => {
      if (error instanceof Unavailable && this.#lastOutage === outageBefore) this.#lastOutage = error
    })
    return result
  }

  async finish(): Promise<void> {
    await this.#queue
  }

  append(stream: string, expectedRevision: number, records: readonly NewRecord[]): Promise<AppendResult> {
    return this.#enqueue(async () => {
      const offset = expectedRevision === NO_STREAM ? 0 : await this.records.offsetOf(stream)
      if (offset === undefined) return { kind: 'conflict', actualRevision: NO_STREAM }
      const appendId = newAppendId(records)
      const first = expectedRevision + 1
      const whole = inline(appendId, stream, first, records)
      const events: JSONEventData[] = whole ?? (await this.parts.write(appendId, stream, first, records))
      const name = this.names.records(stream)
      const outcome = await appendEvents(this.connection, name, expecting(expectedRevision - offset), events)

      if (outcome.kind === 'appended') {
        this.records.offsets.set(stream, offset)
        // The answer to a resend need not have a position.
        const position = outcome.position ?? (await this.#positionOf(stream, expectedRevision + records.length))
        const revision = BigInt(expectedRevision + records.length - offset)
        this.history.saw({ streamId: name, revision, id: events.at(-1)!.id }, position)
        return { kind: 'appended', position }
      }
      const actualRevision = await this.#onceReadable(stream, outcome.actual)
      // Once the stream is past that revision, not even a delayed copy of the stubs can be written.
      if (!whole && actualRevision > expectedRevision) await this.parts.free(appendId)
      return { kind: 'conflict', actualRevision }
    })
  }

  /** Waits until a conflicting event can be read. The server also reports unreplicated ones, which it may lose. */
  async #onceReadable(stream: string, eventRevision: number): Promise<number> {
    for (let tries = 0; tries < READABLE_TRIES_MAX; tries++) {
      const { revision = NO_STREAM, offset = 0 } = (await this.records.headOf(stream)) ?? {}
      if (revision >= eventRevision + offset) return revision
      await sleep(this.connection.writeTimeoutMs / READABLE_TRIES_MAX)
    }
    throw new OperatorError(`KurrentDB reported a change to ${stream} that it has not committed.`)
  }

  async #positionOf(stream: string, revision: number): Promise<bigint> {
    const [record] = await this.records.read(stream, revision, 1)
    if (!record) throw new Error(`Record ${revision} of ${stream} was written, and cannot be read.`)
    return record.position
  }

  startAt(stream: string, revision: number): Promise<void> {
    return this.#enqueue(async () => {
      if (revision < 1) return
      const metadata = { revision: revision - 1, hash: '' }
      const started = jsonEvent({ type: STREAM_STARTED, data: { firstRevision: revision }, metadata })
      await appendEvents(this.connection, this.names.records(stream), NOT_STARTED, [started])
    })
  }

  /** Truncates a stream while appends go on. Each step is idempotent, so a later call finishes an interrupted one. */
  async dropPrefix(stream: string, wantedRevision: number): Promise<void> {
    await this.#queue
    const head = await this.records.headOf(stream)
    if (!head) return
    const { offset } = head
    const beforeRevision = Math.min(wantedRevision, head.revision + 1)
    if (beforeRevision <= offset) return
    await this.drops.refresh()
    await this.drops.add({ stream, beforeRevision, offset })
    await truncate(this.connection, this.names.records(stream), beforeRevision - offset)
    await this.parts.freeBefore(stream, beforeRevision)
  }
}
