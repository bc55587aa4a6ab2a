import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { violationIn, named, type RecordRef } from '../../projections/laws/law.js'
import type { LawViolation } from '../../projections/laws/laws.js'
import type { Head } from '../../projections/ledger/stream-heads.js'
import type { StoredRecord } from '../storage/event-store/event-store.js'
import { fromRecord, hashOf } from '../storage/event-store/record-format.js'
import { findChainBreak } from '../storage/event-store/hash-chain.js'

type Checked = E.Either<LawViolation, RecordedEvent<DomainEvent>>

const unchained = (record: RecordRef, problem: string): Checked =>
  E.left({ law: 'hashes-chain', ...violationIn(record, problem) })

export const decoded = (record: StoredRecord): Checked => {
  try {
    return E.right(fromRecord(record))
  } catch {
    return unchained(record, `is not a ${record.type} that this release can read`)
  }
}

/** Reports breaks in the hash chains as violations of a law. One damaged record does not fail those after it. */
export class Chain {
  /**
   * The hash that each stream's last damaged record should have had. If only its stored hash was changed, the next
   * record follows this one.
   */
  readonly #recomputed = new Map<string, string>()
  readonly #disordered = new Set<string>()

  /** Tells whether an earlier violation already reported this record as deleted or moved. */
  isMoved({ stream, revision }: StoredRecord, previous: Head): boolean {
    return revision <= previous.revision && this.#disordered.has(stream)
  }

  check(record: StoredRecord, previous: Head, cut?: RecordedEvent<StreamCut>): Checked {
    const { stream, revision } = record
    const chainBreak = findChainBreak(record, previous)
    if (!chainBreak) return decoded(record)
    if (chainBreak !== 'altered') {
      this.#disordered.add(stream)
      return chainBreak === 'gap'
        ? unchained(
            { stream, revision: previous.revision + 1 },
            `was deleted or moved: record ${revision} comes in its record`,
          )
        : unchained(record, `comes after record ${previous.revision}`)
    }

    const recomputed = this.#recomputed.get(stream)
    if (recomputed !== undefined && !findChainBreak(record, { ...previous, hash: recomputed })) return decoded(record)
    this.#recomputed.set(stream, hashOf(record, previous.hash))
    const culprit = cut?.event.beforeRevision === revision ? `it or its cut, ${named(cut)},` : 'it'
    return unchained(record, `does not match its hash: ${culprit} was changed or damaged`)
  }
}
