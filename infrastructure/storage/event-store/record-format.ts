// Converts between domain events and stored records. The format is the same for every store.
import * as E from 'fp-ts/lib/Either.js'
import { parse } from 'fp-ts/lib/Json.js'
import * as t from 'io-ts'
import { hash } from 'node:crypto'
import { isEventOf, type DomainEvent } from '../../../domain/catalogue.js'
import { EventMetadata, type RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { OperatorError } from '../../support/operator-error.js'
import type { NewRecord, StoredRecord } from './event-store.js'
import { hashesOf } from './payloads.js'

/** Every type of domain event is at its first schema. */
const SCHEMA_VERSION = 1

const Body = t.intersection([
  EventMetadata,
  t.type({ version: t.literal(SCHEMA_VERSION), timeMs: t.number, data: t.UnknownRecord }),
  t.partial({ continued: t.literal(true) }),
])

/** A domain event whose place in its stream is decided, but not yet its position in the ledger. */
export type UncommittedEvent = Omit<RecordedEvent<DomainEvent>, 'position' | 'hash'>

/** Hashes a record. Each payload is hashed separately, so that one can be erased and the chain still be checked. */
export const hashOf = (record: Omit<StoredRecord, 'position' | 'hash'>, previousHash: string): string => {
  const { stream, revision, type, body, payloads, payloadHashes = hashesOf(payloads) } = record
  return hash('sha256', [previousHash, stream, revision, type, body].join('\n') + payloadHashes)
}

/** Serializes a domain event as the record that follows `previousHash` in its stream. */
export const toRecord = (uncommitted: UncommittedEvent, previousHash: string): NewRecord => {
  const { stream, revision, timeMs, cause, caller, node, endsAppend } = uncommitted
  const { type, ...members } = uncommitted.event
  const payloads = 'payloads' in members ? members.payloads : []
  const data = 'payloads' in members ? { ...members, payloads: payloads.length } : members
  const continued = endsAppend ? undefined : true
  const body = JSON.stringify({ version: SCHEMA_VERSION, timeMs, cause, caller, node, continued, data })
  return { type, body, payloads, hash: hashOf({ stream, revision, type, body, payloads }, previousHash) }
}

/** A stored record is corrupt. Unlike a store that cannot be reached, this does not pass by itself. */
export class DamagedRecord extends OperatorError {}

/** Makes the error for a corrupt record. `problem` completes a sentence whose subject is the record. */
export const damaged = (
  { stream, revision }: Pick<StoredRecord, 'stream' | 'revision'>,
  problem: string,
): OperatorError => new DamagedRecord(`Record ${revision} of the ledger's stream ${stream} ${problem}.`)

/**
 * Decodes a record as a domain event, or throws `DamagedRecord`. Every event type is still at its first schema, so
 * there is no upcasting. When one gets a second, the upcast goes here, between parsing the body and checking the
 * event's type. Stored records must not be rewritten, because their hashes cover them.
 */
export const fromRecord = (record: StoredRecord): RecordedEvent<DomainEvent> => {
  const { stream, revision, position, hash, type, payloads } = record
  const body = E.getOrElse((): unknown => undefined)(parse(record.body))
  // The codecs of stored events transform nothing, so `is` suffices, and it is several times quicker than `decode`.
  if (Body.is(body)) {
    const { timeMs, cause, caller, node, continued, data } = body
    const event: unknown = Object.assign(data, 'payloads' in data ? { type, payloads } : { type })
    if (isEventOf(stream, event))
      return { stream, revision, position, timeMs, cause, caller, node, hash, event, endsAppend: !continued }
  }
  throw damaged(record, `is not a ${type} that this release can read: it is damaged, or from a newer ledgerbus`)
}
