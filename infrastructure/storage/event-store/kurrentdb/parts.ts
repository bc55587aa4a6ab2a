// An append that is too large for the server is written as parts first. One atomic append of stubs then commits it.
import {
  ANY,
  binaryEvent,
  jsonEvent,
  StreamDeletedError,
  type JSONEventData,
  type RecordedEvent,
} from '@eventstore/db-client'
import * as t from 'io-ts'
import { LRUCache } from 'lru-cache'
import type { NewRecord } from '../event-store.js'
import { frame, unframe } from '../payloads.js'
import type { Names } from './address.js'
import type { Connection } from './connection.js'
import { appendIdOf, eventIdOf, fitOneAppend, metadataOf, type Numbered } from './event-format.js'
import { appendEvents, expecting, note, readEvents, truncate } from './streams.js'

const PART_BYTES = 512 * 1024
/** Small records share a part, and are read one after another. */
const CACHED_PARTS_MAX = 8

/** Where the record is among the bytes of all the parts. */
export const Stub = t.type({ at: t.number, bytes: t.number })
const Split = t.type({ appendId: t.string, lastRevision: t.number })

const pack = (revision: number, { type, hash, body, payloads }: NewRecord): Buffer =>
  frame([...[String(revision), type, hash, body].map((text) => Buffer.from(text)), ...payloads])

const unpack = (packed: Buffer): Numbered | undefined => {
  const fields = unframe(packed) ?? []
  const [revision, type = '', hash = '', body] = fields.slice(0, 4).map((bytes) => Buffer.from(bytes).toString())
  return body === undefined ? undefined : { revision: Number(revision), type, hash, body, payloads: fields.slice(4) }
}

/** Resolves with `undefined` if the work fails because the parts have been freed. */
const unlessFreed = <A>(work: Promise<A>): Promise<A | undefined> =>
  work.catch((error: Error) => (error.cause instanceof StreamDeletedError ? undefined : Promise.reject(error)))

export class Parts {
  readonly #cache = new LRUCache<string, Uint8Array>({ max: CACHED_PARTS_MAX })

  constructor(
    private readonly connection: Connection,
    private readonly names: Names,
  ) {}

  /** Writes the records as parts, and resolves with the stubs to append. */
  async write(
    appendId: string,
    stream: string,
    first: number,
    records: readonly NewRecord[],
  ): Promise<JSONEventData[]> {
    const { connection, names } = this
    const parts = names.parts(appendId)
    const packed = records.map((record, index) => pack(first + index, record))
    let end = 0
    const places = packed.map(({ length }) => ({ at: (end += length) - length, bytes: length }))
    const stubs = records.map((record, index) =>
      jsonEvent({
        id: eventIdOf(appendId, index),
        type: record.type,
        data: { ...places[index], parts },
        metadata: metadataOf(stream, first + index, record),
      }),
    )

    // The split is recorded first, so that retention finds the parts even if this process dies before appending the
    // stubs.
    await note(connection, names.splits(stream), ANY, 'AppendSplit', {
      appendId,
      lastRevision: first + records.length - 1,
    })
    const whole = Buffer.concat(packed)
    for (let index = 0; index * PART_BYTES < whole.length; index++) {
      const data = whole.subarray(index * PART_BYTES, (index + 1) * PART_BYTES)
      const part = binaryEvent({ id: eventIdOf(appendId, records.length + index), type: 'Part', data })
      // Retention frees parts only when their revisions are taken, so then the stubs will conflict.
      const outcome = await unlessFreed(appendEvents(connection, parts, expecting(index - 1), [part]))
      if (outcome?.kind === 'conflict') throw new Error(`Something else wrote to the stream ${parts}.`)
    }

    if (fitOneAppend(stubs)) return stubs
    // Thousands of stubs are too large themselves. The last stays whole, as a stream's revision is read from it.
    return stubs.map((stub, index) =>
      index === stubs.length - 1 ? stub : jsonEvent({ id: stub.id, type: 'InParts', data: { ...places[index] } }),
    )
  }

  /** Reads the record that a stub stands for. Returns `undefined` if its parts are gone. */
  async read(stubId: string, { at, bytes }: t.TypeOf<typeof Stub>): Promise<Numbered | undefined> {
    const pieces: Uint8Array[] = []
    for (let index = Math.floor(at / PART_BYTES); index * PART_BYTES < at + bytes; index++) {
      const part = await this.#part(this.names.parts(appendIdOf(stubId)), index)
      if (!part) return undefined
      pieces.push(part.subarray(Math.max(0, at - index * PART_BYTES), at + bytes - index * PART_BYTES))
    }
    return unpack(Buffer.concat(pieces))
  }

  async #part(name: string, index: number): Promise<Uint8Array | undefined> {
    const key = `${name}/${index}`
    if (!this.#cache.has(key)) {
      const range = { fromRevision: BigInt(index), maxCount: 1 }
      const event: RecordedEvent | undefined = (await unlessFreed(readEvents(this.connection, name, range)))?.[0]
      if (event?.data instanceof Uint8Array) this.#cache.set(key, event.data)
    }
    return this.#cache.get(key)
  }

  /** Frees parts with a tombstone, since a scavenge keeps the last event of a truncated or deleted stream. */
  async free(appendId: string): Promise<void> {
    const name = this.names.parts(appendId)
    await unlessFreed(this.connection.write(({ api, options }) => api.tombstoneStream(name, options)))
  }

  /** Frees the parts of every append, won or lost, that was meant for the stream's revisions before that one. */
  async freeBefore(stream: string, beforeRevision: number): Promise<void> {
    const name = this.names.splits(stream)
    let freedBefore = 0
    let isAnyKept = false
    for (const { data, revision } of await readEvents(this.connection, name, {})) {
      if (Split.is(data) && data.lastRevision < beforeRevision) await this.free(data.appendId)
      else isAnyKept = true
      if (!isAnyKept) freedBefore = Number(revision) + 1
    }
    if (freedBefore > 0) await truncate(this.connection, name, freedBefore)
  }
}
