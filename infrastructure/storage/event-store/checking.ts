// Decodes stored records for showing. A damaged one is marked, where the server's own reads would refuse it.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { Checked, Damage } from '../../../projections/queries/readers/damage.js'
import { type Head } from '../../../projections/ledger/stream-heads.js'
import type { EventStore, StoredRecord } from './event-store.js'
import { damaged, fromRecord } from './record-format.js'
import { ALTERED, findChainBreak } from './hash-chain.js'
import { headBefore, timeIn } from './reading.js'

const damageTo = (record: StoredRecord, problem: Damage['problem'], words: string): Damage => ({
  stream: record.stream,
  revision: record.revision,
  problem,
  summary: damaged(record, words).message,
})

const checked = (record: StoredRecord, previous: Head | undefined): Checked => {
  const decoded = E.tryCatch(() => fromRecord(record), E.toError)
  const isAltered = previous !== undefined && findChainBreak(record, previous) === 'altered'
  if (E.isRight(decoded)) {
    if (!isAltered) return decoded.right
    const words = `${ALTERED}, so what it says may be false`
    return { ...decoded.right, damage: damageTo(record, 'altered', words) }
  }
  const { stream, revision, position, hash, type, body, payloads } = record
  return {
    stream,
    revision,
    position,
    hash,
    timeMs: Math.max(timeIn(record), previous?.timeMs ?? 0),
    cause: 'unknown',
    endsAppend: true,
    event: { type: 'Unreadable', storedType: type, text: body, payloads },
    damage: isAltered
      ? damageTo(record, 'unreadable', 'cannot be read and does not match its hash: it was changed or damaged')
      : { stream, revision, problem: 'unreadable', summary: decoded.left.message },
  }
}

/**
 * Returns a function that decodes a record and checks it against the one before it, which it reads unless it has just
 * seen it. `retention` gives the truncations. If the previous record is missing the check is skipped, because only
 * `verify` can tell why.
 */
export const createChecker = (store: EventStore, retention: () => AsyncIterable<RecordedEvent<DomainEvent>>) => {
  const lastSeen = new Map<string, Head>()

  return async (record: StoredRecord): Promise<Checked> => {
    const { stream, revision, hash } = record
    const last = lastSeen.get(stream)
    const result = checked(record, last?.revision === revision - 1 ? last : await headBefore(store, record, retention))
    lastSeen.set(stream, { revision, hash, timeMs: result.timeMs })
    return result
  }
}
