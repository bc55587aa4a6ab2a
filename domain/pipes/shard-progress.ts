import { hash } from 'node:crypto'
import type { ShardCheckpoint } from './checkpoints.js'
import type { StreamRecord } from './records.js'

/** How a record that was read has ended. One that is `returned` must be read again. */
export type Outcome = 'done' | 'returned'

interface HeldRecord {
  /** Its sequence number in the pipe's log. */
  readonly sequence: number
  readonly sequenceNumber: string
  readonly part: number
  outcome?: Outcome
}

/** Returns which of a shard's parts a record belongs to. */
export const partOf = ({ partitionKey }: StreamRecord, partCount: number): number =>
  partCount === 1 ? 0 : hash('sha256', partitionKey, 'buffer').readUInt32BE() % partCount

const isAfter = (sequenceNumber: string, other: string | null | undefined): boolean =>
  !other || BigInt(sequenceNumber) > BigInt(other)

/** Tracks the records of one shard that are in the log and not yet acknowledged, and works out the shard's checkpoint. */
export class ShardProgress {
  #held: HeldRecord[] = []
  /** Set once a record was returned, or could not be appended. Nothing more is added, and reading goes back to the checkpoint. */
  mustRewind = false

  constructor(public checkpoint: ShardCheckpoint) {}

  get heldCount(): number {
    return this.#held.length
  }

  /** Whether that sequence number of the log is among those of the records that it holds. */
  spans(sequence: number): boolean {
    return this.#held.length > 0 && this.#held[0]!.sequence <= sequence && sequence <= this.#held.at(-1)!.sequence
  }

  /** Whether the record is past the shard's checkpoint, but has ended all the same because its part was further on. */
  hasEnded(record: StreamRecord): boolean {
    const { parts } = this.checkpoint
    return parts !== undefined && !isAfter(record.sequenceNumber, parts[partOf(record, parts.length)])
  }

  /** Moves the checkpoint to a record that had ended when it was read. Every record before it must have ended too. */
  passOver(sequenceNumber: string): void {
    if (isAfter(sequenceNumber, this.checkpoint.sequenceNumber))
      this.checkpoint = { ...this.checkpoint, sequenceNumber }
  }

  /** Adds records in the shard's order. */
  add(record: HeldRecord): void {
    this.#held.push(record)
  }

  /** Moves the checkpoint over the records that are done. It stays the same object if it does not move. */
  advance(partCount: number, outcomeOf: (sequence: number) => Outcome | undefined): void {
    const { shardId, parts: before } = this.checkpoint
    const parts = Array.from({ length: partCount }, (_, part) => (before?.length === partCount && before[part]) || null)
    const blocked = new Set<number>()
    let hasMoved = false
    let doneCount = 0
    for (const record of this.#held) {
      const { sequenceNumber, part } = record
      record.outcome ??= outcomeOf(record.sequence)
      this.mustRewind ||= record.outcome === 'returned'
      if (record.outcome !== 'done') blocked.add(part)
      if (blocked.size === partCount && !this.mustRewind) break
      if (blocked.size === 0) doneCount++
      else if (!blocked.has(part) && isAfter(sequenceNumber, parts[part])) {
        parts[part] = sequenceNumber
        hasMoved = true
      }
    }
    const sequenceNumber = this.#held.splice(0, doneCount).at(-1)?.sequenceNumber ?? this.checkpoint.sequenceNumber
    const isAhead = parts.some((each) => each !== null && isAfter(each, sequenceNumber))
    if (hasMoved || doneCount > 0) this.checkpoint = { shardId, sequenceNumber, parts: isAhead ? parts : undefined }
    if (this.mustRewind && this.#held.every(({ outcome }) => outcome)) this.#held = []
  }
}
