// Each record's hash covers the hash of the record before it in its stream, so a change to any record, or the loss of
// one, shows at that record or the next. Everything that reads stored records checks them with `findChainBreak`.
import type { StoredRecord } from './event-store.js'
import { damaged, hashOf } from './record-format.js'

/** The record that the next one in a stream must follow. */
type Previous = Pick<StoredRecord, 'revision' | 'hash'>

/** `gap`: records are missing before this one. `out-of-order`: it comes too late. `altered`: its hash is wrong. */
export type ChainBreak = 'gap' | 'out-of-order' | 'altered'

export const ALTERED = 'does not match its hash: it was changed or damaged'

/** Returns how the record fails to follow `previous`, or `undefined` if it does follow it. */
export const findChainBreak = (record: Omit<StoredRecord, 'position'>, previous: Previous): ChainBreak | undefined => {
  if (record.revision > previous.revision + 1) return 'gap'
  if (record.revision !== previous.revision + 1) return 'out-of-order'
  return record.hash === hashOf(record, previous.hash) ? undefined : 'altered'
}

/** Throws `DamagedRecord` unless the record follows `previous`. */
export const assertFollows = (record: StoredRecord, previous: Previous): void => {
  const chainBreak = findChainBreak(record, previous)
  if (chainBreak)
    throw damaged(record, chainBreak === 'altered' ? ALTERED : `follows record ${previous.revision}: some are missing`)
}
