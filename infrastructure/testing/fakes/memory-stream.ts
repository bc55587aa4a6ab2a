import { hash } from 'node:crypto'
import { parseArn } from '../../../domain/aws/arn.js'
import type { StreamRecord } from '../../../domain/pipes/records.js'
import { canonicalJson } from '../../../domain/support/json/canonical.js'
import { SourceError, type Page, type Shard, type ShardPosition } from '../../pipes/sources.js'
import type { Clock } from '../../support/clock.js'
import { optionsOf, wholeNumber } from '../arguments.js'

export interface StreamOptions {
  /** The default is 1. */
  readonly shardCount?: number
}

/** A Kinesis stream or a DynamoDB stream in memory. Its shards share out the keys by their hashes. */
interface TestStream {
  readonly arn: string
  /** The shards that take new records, in order of their keys' hashes. */
  readonly openShardIds: readonly string[]
  /** Closes a shard, and returns the two that replace it. */
  split(shardId: string): [string, string]
  /** Closes two neighbouring shards, and returns the one that replaces them. */
  merge(shardId: string, nextShardId: string): string
}

/** Says where a record went. */
export interface PutRecord {
  readonly eventID: string
  readonly shardId: string
  readonly sequenceNumber: string
}

export interface TestKinesisStream extends TestStream {
  /** Anything but text and bytes is put as JSON. */
  put(data: string | Uint8Array | object, partitionKey?: string): PutRecord
}

/** An item's attributes as DynamoDB writes them, such as `{ id: { S: 'a' } }`. */
type Item = Readonly<Record<string, object>>

export interface ItemChange {
  readonly Keys: Item
  readonly NewImage?: Item
  readonly OldImage?: Item
}

export interface TestTableStream extends TestStream {
  change(eventName: 'INSERT' | 'MODIFY' | 'REMOVE', change: ItemChange): PutRecord
}

interface StoredShard extends Shard {
  /** Its range of hashes, which are 32-bit numbers. */
  readonly from: number
  readonly below: number
  readonly records: StreamRecord[]
}

const HASHES = 2 ** 32
const ITERATOR_LIFE_MS = 300_000

export class MemoryStream implements TestKinesisStream, TestTableStream {
  readonly #shards = new Map<string, StoredShard>()
  readonly #open: StoredShard[]
  #putCount = 0

  constructor(
    readonly arn: string,
    options: StreamOptions | undefined,
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {
    const count = Math.max(1, wholeNumber('shardCount', optionsOf(options, ['shardCount']).shardCount ?? 1))
    this.#open = Array.from({ length: count }, (_, at) =>
      this.#add((HASHES * at) / count, (HASHES * (at + 1)) / count, []),
    )
  }

  get openShardIds(): string[] {
    return this.#open.map(({ shardId }) => shardId)
  }

  put(given: string | Uint8Array | object, partitionKey = 'key'): PutRecord {
    const data = Buffer.from(typeof given === 'string' || given instanceof Uint8Array ? given : JSON.stringify(given))
    return this.#put(partitionKey, () => ({ data }))
  }

  change(eventName: string, change: ItemChange): PutRecord {
    return this.#put(canonicalJson(change.Keys), (SequenceNumber) => ({
      change: {
        eventID: hash('md5', `${this.arn} ${SequenceNumber}`),
        eventName,
        eventVersion: '1.1',
        eventSource: 'aws:dynamodb',
        awsRegion: parseArn(this.arn).region,
        dynamodb: {
          ApproximateCreationDateTime: Math.floor(this.clock.nowMs() / 1000),
          ...structuredClone(change),
          SequenceNumber,
          SizeBytes: JSON.stringify(change).length,
          StreamViewType: 'NEW_AND_OLD_IMAGES',
        },
      },
    }))
  }

  split(shardId: string): [string, string] {
    const at = this.#placeOf(shardId)
    const { from, below } = this.#open[at]!
    const middle = (from + below) / 2
    const children = [this.#add(from, middle, [shardId]), this.#add(middle, below, [shardId])] as const
    this.#open.splice(at, 1, ...children)
    this.onChange()
    return [children[0].shardId, children[1].shardId]
  }

  merge(shardId: string, nextShardId: string): string {
    const at = Math.min(this.#placeOf(shardId), this.#placeOf(nextShardId))
    if (Math.abs(this.#placeOf(shardId) - this.#placeOf(nextShardId)) !== 1)
      throw new TypeError('Only neighbouring shards can be merged.')
    const child = this.#add(this.#open[at]!.from, this.#open[at + 1]!.below, [shardId, nextShardId])
    this.#open.splice(at, 2, child)
    this.onChange()
    return child.shardId
  }

  listShards(): Shard[] {
    return [...this.#shards.values()].map(({ shardId, parentIds }) => ({ shardId, parentIds }))
  }

  iteratorAt(shardId: string, position: ShardPosition): string {
    const { records } = this.#shards.get(shardId)!
    const isBefore = ({ sequenceNumber, arrivedMs }: StreamRecord): boolean => {
      if (typeof position === 'string') return position === 'LATEST'
      return 'after' in position ? sequenceNumber <= position.after : arrivedMs < position.atMs
    }
    return this.#iterator(shardId, records.findLastIndex(isBefore) + 1)
  }

  isReadable(iterator: string): boolean {
    const { shard, at } = this.#placeIn(iterator)
    return at < shard.records.length || !this.#open.includes(shard)
  }

  read(iterator: string, countMax: number): Page {
    const { shard, at, expiresMs } = this.#placeIn(iterator)
    if (this.clock.nowMs() > expiresMs) throw new SourceError('The iterator has expired.', 'iterator-expired')
    const records = shard.records.slice(at, at + countMax)
    const isBehind = at + records.length < shard.records.length
    const next = isBehind || this.#open.includes(shard) ? this.#iterator(shard.shardId, at + records.length) : undefined
    return { records, next, isBehind }
  }

  #add(from: number, below: number, parentIds: readonly string[]): StoredShard {
    const shard = {
      shardId: `shardId-${String(this.#shards.size).padStart(12, '0')}`,
      parentIds,
      from,
      below,
      records: [],
    }
    this.#shards.set(shard.shardId, shard)
    return shard
  }

  #put(
    partitionKey: string,
    contentsOf: (sequenceNumber: string) => { data: Uint8Array } | { change: { eventID: string } },
  ): PutRecord {
    const keyHash = hash('md5', partitionKey, 'buffer').readUInt32BE()
    const { shardId, records } = this.#open.find(({ below }) => keyHash < below)!
    const sequenceNumber = `1${String(++this.#putCount).padStart(20, '0')}`
    const contents = contentsOf(sequenceNumber)
    records.push({ sequenceNumber, arrivedMs: this.clock.nowMs(), partitionKey, ...contents })
    this.onChange()
    return {
      eventID: 'change' in contents ? contents.change.eventID : `${shardId}:${sequenceNumber}`,
      shardId,
      sequenceNumber,
    }
  }

  #placeOf(shardId: string): number {
    const at = this.openShardIds.indexOf(shardId)
    if (at < 0) throw new TypeError(`${shardId} is not an open shard of ${this.arn}.`)
    return at
  }

  #iterator(shardId: string, at: number): string {
    return `${shardId} ${at} ${this.clock.nowMs() + ITERATOR_LIFE_MS}`
  }

  #placeIn(iterator: string) {
    const [shardId = '', at, expiresMs] = iterator.split(' ')
    return { shard: this.#shards.get(shardId)!, at: Number(at), expiresMs: Number(expiresMs) }
  }
}
