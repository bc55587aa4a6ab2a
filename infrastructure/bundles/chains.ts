import * as E from 'fp-ts/lib/Either.js'
import { createHash } from 'node:crypto'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { digestOf, type StreamHead } from '../../projections/laws/digest.js'
import { EMPTY_STREAM } from '../../projections/ledger/stream-heads.js'
import { fromRecord } from '../storage/event-store/record-format.js'
import type { BundledRecord, Cut, Totals } from './bundle.js'
import { ALTERED, findChainBreak } from '../storage/event-store/hash-chain.js'

/** Follows each stream's hash chain through a bundle. Its writer and its reader must reach the same totals. */
export class Chains {
  readonly #heads = new Map<string, StreamHead>()
  /** No chain spans streams, so this covers how their records interleave. */
  readonly #order = createHash('sha256')
  #records = 0

  startFrom({ stream, beforeRevision, lastHash, lastTimeMs }: Cut): void {
    this.#heads.set(stream, { stream, revision: beforeRevision - 1, hash: lastHash, timeMs: lastTimeMs })
  }

  nextRevisionOf(stream: string): number {
    return (this.#heads.get(stream) ?? EMPTY_STREAM).revision + 1
  }

  /** Checks and decodes the next record of its stream. A `Left` says what is wrong with it. */
  extend(record: BundledRecord): E.Either<string, RecordedEvent<DomainEvent>> {
    const { stream, revision, hash } = record
    const previous = this.#heads.get(stream) ?? EMPTY_STREAM
    const chainBreak = findChainBreak(record, previous)
    if (chainBreak === 'altered') return E.left(ALTERED)
    if (chainBreak)
      return E.left(`comes where record ${previous.revision + 1} is due: some are missing, repeated or out of order`)
    const recorded = E.tryCatch(
      () => fromRecord({ ...record, position: 0n }),
      () => 'is not one that this release can read: a newer ledgerbus may have written it',
    )
    if (E.isLeft(recorded)) return recorded
    this.#heads.set(stream, { stream, revision, hash, timeMs: recorded.right.timeMs })
    this.#order.update(`${hash}\n`)
    this.#records++
    return recorded
  }

  totals(): Totals {
    const digest = digestOf([...this.#heads.values()])
    return { records: this.#records, orderHash: this.#order.copy().digest('hex'), digest }
  }
}
