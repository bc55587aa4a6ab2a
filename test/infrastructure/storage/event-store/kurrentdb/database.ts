// The rules by which the double stores events, apart from any protocol.
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'

export interface Proposed {
  id: string
  type: string
  contentType: string
  data: Uint8Array
  metadata: Uint8Array
}

export interface Event extends Proposed {
  stream: string
  revision: number
  position: number
}

export type Expected = number | 'any' | 'no_stream' | 'stream_exists'

const SOFT_DELETED = Number.MAX_SAFE_INTEGER
const RECORD_OVERHEAD_BYTES = 90

export const proposed = (type: string, data: unknown): Proposed => ({
  id: randomUUID(),
  type,
  contentType: 'application/json',
  data: Buffer.from(JSON.stringify(data)),
  metadata: new Uint8Array(),
})

export const jsonOf = (bytes: Uint8Array) => JSON.parse(Buffer.from(bytes).toString())

const sizeOf = ({ type, data, metadata }: Proposed) => 2 * type.length + data.length + metadata.length

export class Database extends EventEmitter {
  maxAppendSize = 1024 * 1024
  /** `$all`, which shows hidden events until a scavenge. */
  log: Event[] = []
  readonly #streams = new Map<string, Event[]>()
  readonly #tombstoned = new Set<string>()
  /** Where an event begins or once began, and the end. The server can read from nowhere else. */
  readonly #offsets = new Set([0])
  #end = 0

  constructor() {
    super()
    this.setMaxListeners(0)
    this.append('$user-admin', 'no_stream', [proposed('$UserCreated', {})])
  }

  isPosition = (offset: number) => this.#offsets.has(offset)
  isTombstoned = (stream: string) => this.#tombstoned.has(stream)
  #eventsOf = (stream: string) => this.#streams.get(stream) ?? []

  settingsOf(stream: string) {
    const last = this.#eventsOf(`$$${stream}`).at(-1)
    return last ? jsonOf(last.data) : {}
  }

  /** What a read of the stream shows. Nothing if the stream is not found. */
  visible(stream: string): Event[] | undefined {
    const { $tb = 0, $maxCount = Infinity } = this.settingsOf(stream)
    const events = this.#eventsOf(stream)
    if (events.length === 0 || $tb === SOFT_DELETED) return undefined
    return events.slice(Math.max($tb, events.length - $maxCount))
  }

  append(stream: string, expected: Expected, events: Proposed[]) {
    if (events.reduce((bytes, event) => bytes + sizeOf(event), 0) > this.maxAppendSize)
      return { kind: 'too-large' } as const
    if (this.isTombstoned(stream)) return { kind: 'deleted' } as const
    const existing = this.#eventsOf(stream)
    const current = existing.length - 1
    const isSoftDeleted = this.settingsOf(stream).$tb === SOFT_DELETED
    if (expected === 'stream_exists' && current < 0) return { kind: 'conflict', current } as const

    // Only ids tell a repeat. With no revision to look at, it takes a cache that a writer cannot count on.
    const after = typeof expected === 'number' ? expected : expected === 'no_stream' && !isSoftDeleted ? -1 : current
    if (after !== current) {
      const isRepeat = events.length > 0 && events.every(({ id }, index) => existing[after + 1 + index]?.id === id)
      if (!isRepeat) return { kind: 'conflict', current } as const
      const { revision, position } = existing[after + events.length]
      return { kind: 'appended', revision, position, isRepeat } as const
    }
    this.#write(stream, events)
    if (isSoftDeleted) this.#write(`$$${stream}`, [proposed('$metadata', { $tb: current + 1 })])
    const { revision, position } = this.#eventsOf(stream).at(-1)!
    return { kind: 'appended', revision, position, isRepeat: false } as const
  }

  softDelete(stream: string) {
    this.#write(`$$${stream}`, [proposed('$metadata', { $tb: SOFT_DELETED })])
  }

  tombstone(stream: string) {
    this.#tombstoned.add(stream)
    this.#write(stream, [proposed('$streamDeleted', {})])
  }

  /** Takes hidden events out of `$all`, all but each stream's last. */
  scavenge() {
    this.log = this.log.filter(
      ({ stream, revision }) =>
        revision === this.#eventsOf(stream).length - 1 ||
        (!this.isTombstoned(stream) && revision >= (this.settingsOf(stream).$tb ?? 0)),
    )
  }

  /** A backup. It must be made before any stream is deleted. */
  copy() {
    const copy = new Database()
    for (const event of this.log.slice(1)) copy.#write(event.stream, [event])
    return copy
  }

  /** The place in the log of the first event at or after that position. */
  indexAt(position: number): number {
    let [low, high] = [0, this.log.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if (this.log[middle].position < position) low = middle + 1
      else high = middle
    }
    return low
  }

  #write(stream: string, events: Proposed[]) {
    const existing = this.#eventsOf(stream)
    this.#streams.set(stream, existing)
    for (const each of events) {
      const event = { ...each, stream, revision: existing.length, position: this.#end }
      existing.push(event)
      this.log.push(event)
      this.#offsets.add((this.#end += RECORD_OVERHEAD_BYTES + sizeOf(event)))
    }
    this.emit('written')
  }
}
