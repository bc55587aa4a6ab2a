// Applies erasures to stored records.
import { ErasureScope } from '../../../domain/erasure.js'
import { isErased, type Payload } from '../../../domain/event-sourcing/erased.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import type { Erasures } from '../../../projections/delivery/erasures.js'
import type { EventStore, PayloadErasure, StoredRecord } from './event-store.js'
import { afterErasure } from './payloads.js'
import { contentsIn, type StoredContents } from './record-format.js'

type Placed = Omit<StoredRecord, 'position'>

/** Returns the payloads of a record that are in the scope and have yet to be erased. */
export const dueIn = (record: Placed, { parts }: StoredContents, scope: ErasureScope): PayloadErasure => {
  const erased = new Map<number, Payload>()
  for (const part of parts)
    if (part.index !== undefined && !isErased(record.payloads[part.index]) && scope.covers(part.sources))
      erased.set(part.index, part.erased())
  return { stream: record.stream, revision: record.revision, erased }
}

/** Returns neighbouring records of one stream as they are to be after its log's erasures. Their hashes do not change. */
export const withoutErased = <Record extends Placed>(records: readonly Record[], erasures: Erasures): Record[] => {
  const scope = new ErasureScope(erasures.eventsOf(idOf(records[0]?.stream ?? '')))
  const contents = records.map(contentsIn)
  for (const { sources } of contents) scope.noteCalls(sources)
  for (const { parts } of contents) scope.noteSharers(parts)
  return records.map((record, index) => {
    const due = dueIn(record, contents[index]!, scope)
    return due.erased.size === 0 ? record : { ...record, payloads: afterErasure(record.payloads, due) }
  })
}

/**
 * Hides the contents of erased bus events from a store's readers for as long as the store has them: until an erasure is
 * finished, or for ever if the store cannot rewrite.
 */
export const hidingErased = (store: EventStore, erasures: Erasures): EventStore => {
  const hideIn = (record: StoredRecord): StoredRecord => {
    if (!erasures.hasAny(idOf(record.stream))) return record
    try {
      return withoutErased([record], erasures)[0]!
    } catch {
      // The record is damaged, which its reader finds and reports.
      return record
    }
  }
  const mayHoldErased = (): boolean =>
    store.erasePayloads ? erasures.unfinishedLogIds().length > 0 : !erasures.isEmpty()
  const hide = (reading: Promise<StoredRecord[]>): Promise<StoredRecord[]> => {
    // A slow read may return what it found before an erasure that has finished since.
    const mayHaveHeldErased = mayHoldErased()
    return reading.then((page) => (mayHaveHeldErased || mayHoldErased() ? page.map(hideIn) : page))
  }
  return {
    ...store,
    read: (...range) => hide(store.read(...range)),
    readAll: (afterPosition) => hide(store.readAll(afterPosition)),
  }
}
