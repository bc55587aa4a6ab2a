// Converts between domain events and stored records. The format is the same for every store.
import * as E from 'fp-ts/lib/Either.js'
import { parse } from 'fp-ts/lib/Json.js'
import * as t from 'io-ts'
import { isUtf8 } from 'node:buffer'
import { hash } from 'node:crypto'
import { isEventOf, type DomainEvent } from '../../../domain/catalogue.js'
import { contentsOf, hideErasedEntries, type Members, type Part, type Source } from '../../../domain/contents.js'
import { erasedPayload, sizeOf, type Payload } from '../../../domain/event-sourcing/erased.js'
import { EventMetadata, type RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { OperatorError } from '../../support/operator-error.js'
import { SALT_LENGTH, systemRandom } from '../../support/random.js'
import type { NewRecord, StoredRecord } from './event-store.js'
import { hashesOf, hashOfPayload } from './payloads.js'

/** In the first schema, the body holds every member but `payloads`. */
const FIRST = 1
/**
 * In the second schema, each part of a bus event's contents is a payload, which begins with a line that has a salt and,
 * as JSON, the members that were moved there.
 */
const SALTED = 2

const Body = t.intersection([
  EventMetadata,
  t.type({ version: t.union([t.literal(FIRST), t.literal(SALTED)]), timeMs: t.number, data: t.UnknownRecord }),
  t.partial({ continued: t.literal(true) }),
])
type Body = t.TypeOf<typeof Body>

/** A domain event whose place in its stream is decided, but not yet its position in the ledger. */
export type UncommittedEvent = Omit<RecordedEvent<DomainEvent>, 'position' | 'hash'>

type Unhashed = Omit<StoredRecord, 'position' | 'hash'>

export const isOfFirstSchema = ({ body }: Pick<NewRecord, 'body'>): boolean => !body.startsWith(`{"version":${SALTED},`)

/** Each payload is hashed separately, so that one can be erased and the chain still be checked. */
const hashedTextOf = ({ stream, revision, type, body, payloads, payloadHashes = hashesOf(payloads) }: Unhashed) =>
  `${stream}\n${revision}\n${type}\n${body}${payloadHashes}`

/** A record of the second schema enters its chain only through this hash, so it can be withheld from an auditor. */
export const contentHashOf = (record: Unhashed): string => hash('sha256', hashedTextOf(record))

export const chainHash = (previousHash: string, link: string): string => hash('sha256', `${previousHash}\n${link}`)

export const hashOf = (record: Unhashed, previousHash: string): string =>
  chainHash(previousHash, isOfFirstSchema(record) ? hashedTextOf(record) : contentHashOf(record))

const NEWLINE = 0x0a
const NO_BYTES = new Uint8Array()

/** Puts a line of text in front of a payload. */
export const joinHead = (head: string | undefined, bytes: Uint8Array): Uint8Array => {
  if (head === undefined) return bytes
  const end = Buffer.byteLength(head)
  const joined = Buffer.allocUnsafe(end + 1 + bytes.length)
  joined.write(head)
  joined[end] = NEWLINE
  joined.set(bytes, end + 1)
  return joined
}

/** Undoes `joinHead`, for formats that people read. A payload of the first schema has no head. */
export const splitHead = (record: Pick<NewRecord, 'body'>, payload: Uint8Array) => {
  const end = isOfFirstSchema(record) ? -1 : payload.indexOf(NEWLINE)
  const head = payload.subarray(0, end)
  return end >= 0 && isUtf8(head)
    ? { head: Buffer.from(head).toString(), bytes: payload.subarray(end + 1) }
    : { bytes: payload }
}

/** The salt is erased with the contents, so the hash that is left cannot confirm a guess at them. */
const writePart = ({ members, payload = NO_BYTES }: Part, salt: string): Payload =>
  payload.erased
    ? erasedPayload(hash('sha256', salt), payload.erased.size)
    : joinHead(members ? salt + JSON.stringify(members) : salt, payload)

const readPart = (stored: Payload): Part => {
  if (stored.erased) return { payload: stored }
  if (stored[SALT_LENGTH] === NEWLINE) return { payload: stored.subarray(SALT_LENGTH + 1) }
  const bytes = Buffer.isBuffer(stored) ? stored : Buffer.from(stored)
  const end = bytes.indexOf(NEWLINE)
  return { members: JSON.parse(bytes.toString('utf8', SALT_LENGTH, end)) as Members, payload: bytes.subarray(end + 1) }
}

/** Serializes a domain event as the record that follows `previousHash` in its stream. */
export const toRecord = (uncommitted: UncommittedEvent, previousHash: string, random = systemRandom): NewRecord => {
  const { stream, revision, timeMs, cause, caller, node, endsAppend } = uncommitted
  const { type, ...members } = uncommitted.event
  const contents = contentsOf(type)
  const parts: Part[] = []
  const data = contents ? contents.detach(members, parts) : members
  const payloads = parts.map((part) => writePart(part, random.salt()))
  const continued = endsAppend ? undefined : true
  const body = JSON.stringify({ version: SALTED, timeMs, cause, caller, node, continued, data })
  return { type, body, payloads, hash: hashOf({ stream, revision, type, body, payloads }, previousHash) }
}

/** A stored record is corrupt. Unlike a store that cannot be reached, this does not pass by itself. */
export class DamagedRecord extends OperatorError {}

/** Makes the error for a corrupt record. `problem` completes a sentence whose subject is the record. */
export const damaged = (
  { stream, revision }: Pick<StoredRecord, 'stream' | 'revision'>,
  problem: string,
): OperatorError => new DamagedRecord(`Record ${revision} of the ledger's stream ${stream} ${problem}.`)

/** Gives `data` the contents that its record holds apart. Returns false if they do not fit it. */
const upcast = ({ version, data }: Body, { type, payloads }: NewRecord): boolean => {
  if (version === FIRST) {
    hideErasedEntries(data, payloads)
    if ('payloads' in data) data.payloads = payloads
    return true
  }
  const contents = contentsOf(type)
  try {
    contents?.attach(data, payloads.map(readPart))
    return true
  } catch {
    return false
  }
}

/**
 * Decodes a record of either schema as a domain event, or throws `DamagedRecord`. An old record is never rewritten in
 * the new schema, because its hash covers its body.
 */
export const fromRecord = (record: StoredRecord): RecordedEvent<DomainEvent> => {
  const { stream, revision, position, hash, type } = record
  const body = E.getOrElse((): unknown => undefined)(parse(record.body))
  // The codecs of stored events transform nothing, so `is` suffices, and it is several times quicker than `decode`.
  if (Body.is(body) && upcast(body, record)) {
    const { timeMs, cause, caller, node, continued, data } = body
    const event: unknown = Object.assign(data, { type })
    if (isEventOf(stream, event))
      return { stream, revision, position, timeMs, cause, caller, node, hash, event, endsAppend: !continued }
  }
  throw damaged(record, `is not a ${type} that this release can read: it is damaged, or from a newer ledgerbus`)
}

/** One part of a record's contents, as it is stored. */
export interface StoredPart {
  /** The part is to be erased once all of these are. */
  readonly sources: readonly Source[]
  /** Its place among the record's payloads. A part of an old record may have none. */
  readonly index: number | undefined
  /** The members that an old record holds in its body, where they cannot be erased. */
  readonly inBody: readonly string[]
  /** Returns what replaces its payload. */
  erased(): Payload
}

export interface StoredContents {
  readonly isSalted: boolean
  readonly parts: readonly StoredPart[]
  /** Every source that the record names, even one that has no part in it. */
  readonly sources: readonly Source[]
}

/** Says which bus events each payload of a record derives from, whether or not it has been erased. */
export const contentsIn = (record: Omit<StoredRecord, 'position'>): StoredContents => {
  const contents = contentsOf(record.type)
  if (!contents) return { isSalted: true, parts: [], sources: [] }
  const { version, data } = JSON.parse(record.body) as Body
  const isSalted = version === SALTED
  const old: Part[] = []
  const detached = isSalted ? data : contents.detach({ ...fromRecord({ ...record, position: 0n }).event }, old)

  const sources: Source[] = []
  const sourcesOfPart = (isSalted ? record.payloads : old).map((): Source[] => [])
  contents.sources(detached, record.revision, (index, source) => {
    sources.push(source)
    sourcesOfPart[index ?? -1]?.push(source)
  })
  const parts = sourcesOfPart.map((sources, place): StoredPart => {
    const { members = {}, payload } = old[place] ?? {}
    const index = isSalted ? place : payload && record.payloads.indexOf(payload)
    const erased = () => {
      const stored = record.payloads[index!]!
      return erasedPayload(hashOfPayload(stored), sizeOf(isSalted ? readPart(stored).payload! : stored))
    }
    return { sources, index, inBody: Object.keys(members), erased }
  })
  return { isSalted, parts, sources }
}
