import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { StreamHeads } from '../../ledger/stream-heads.js'
import { violationIn, iso, type Violation, type Truncations } from '../law.js'
import { lastTruncationOf } from './truncations.js'
import { agesOut, partNameOf, partOf, type DigestPart, type StreamHead } from '../digest.js'

export const headsIn = (streams: StreamHeads): StreamHead[] =>
  streams.all().map(([stream, head]) => ({ stream, ...head }))

const fits = (part: DigestPart, heads: readonly StreamHead[]): boolean =>
  partOf(part.name, heads, part.hashesNames).fingerprint === part.fingerprint

/** Compares a ledger with an earlier digest of it. Each part is compared when it has as many records as it had then. */
export class DigestChecker {
  /** The streams whose records from that time are all gone. */
  readonly agedOut: string[] = []
  readonly #awaited = new Map<string, { readonly part: DigestPart; records: number }>()

  constructor(
    private readonly parts: readonly DigestPart[],
    private readonly streams: StreamHeads,
  ) {}

  /** Compares the digest with the truncations. Call it before the first record. */
  start(truncations: Truncations): Violation | undefined {
    for (const part of this.parts) {
      const { name: stream, records } = part
      const truncation = truncations.get(stream)?.find(({ event }) => event.beforeRevision >= records)
      if (!truncation) {
        this.#awaited.set(stream, { part, records: lastTruncationOf(truncations, stream)?.event.beforeRevision ?? 0 })
        continue
      }
      const { beforeRevision, lastHash: hash, lastTimeMs: timeMs } = truncation.event
      if (timeMs < part.timeMs)
        return violationIn(
          truncation,
          `dates what it drops of ${stream} ${iso(timeMs)} at the latest, but the digest saw ${iso(part.timeMs)}`,
        )
      if (beforeRevision > records) this.agedOut.push(stream)
      else if (!fits(part, [{ stream, revision: records - 1, hash, timeMs }]))
        return violationIn(truncation, `drops other records of ${stream} than the digest saw`)
    }
    return undefined
  }

  /** Compares the part that this record completes, if any. Call it once the record has been projected. */
  after(recorded: RecordedEvent<unknown>): Violation | undefined {
    const name = partNameOf(recorded.stream)
    const awaited = this.#awaited.get(name)
    if (!awaited || ++awaited.records < awaited.part.records) return undefined
    this.#awaited.delete(name)
    const isAlone = name === recorded.stream
    const heads = isAlone ? [recorded] : headsIn(this.streams).filter(({ stream }) => partNameOf(stream) === name)
    if (fits(awaited.part, heads)) return undefined
    const suspects = isAlone ? 'one before it' : `an earlier one of any ${name} stream`
    return violationIn(recorded, `or ${suspects} is not what the digest saw: the ledger was rewritten, or is another`)
  }

  /** Reports a part that has fewer records than the digest saw. Call it after the last record. */
  finish(): Violation | undefined {
    const [short] = this.#awaited.values()
    if (!short) return undefined
    const { part, records } = short
    const verdict = 'the ledger was cut short, or is another'
    return agesOut(part.name)
      ? violationIn({ stream: part.name, revision: records }, `is missing, and the digest saw it: ${verdict}`)
      : {
          cause: `The digest saw ${part.records} ${part.name} records, and there are ${records}: ${verdict}.`,
        }
  }
}
