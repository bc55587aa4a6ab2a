// How a record is written as a KurrentDB event: readable there, and exact on the way back.
import { jsonEvent, type JSONEventData } from '@eventstore/db-client'
import * as E from 'fp-ts/lib/Either.js'
import { parse } from 'fp-ts/lib/Json.js'
import * as t from 'io-ts'
import { isUtf8 } from 'node:buffer'
import { hash, randomUUID } from 'node:crypto'
import { erasedPayload, type Payload } from '../../../../domain/event-sourcing/erased.js'
import type { NewRecord } from '../event-store.js'
import { joinHead, splitHead } from '../record-format.js'

/** The client writes JSON by recursion, and an append whose JSON overflows the stack never settles. */
const DEPTH_MAX = 32

const Text = t.union([t.type({ text: t.string }), t.type({ json: t.UnknownRecord })])
const Bytes = t.union([Text, t.type({ base64: t.string })])
const StoredPayload = t.union([
  t.intersection([Bytes, t.partial({ head: t.string })]),
  t.type({ erased: t.string, size: t.number }),
])
const Data = t.type({ body: Text, payloads: t.array(StoredPayload) })
export const Metadata = t.type({ revision: t.number, hash: t.string })
const Traced = t.intersection([t.type({ cause: t.string }), t.partial({ caller: t.type({ requestId: t.string }) })])

const isWithin = (value: unknown, depth: number): boolean =>
  typeof value !== 'object' || !value || (depth > 0 && Object.values(value).every((each) => isWithin(each, depth - 1)))

const objectIn = (text: string): Record<string, unknown> | undefined => {
  const value = text.startsWith('{') ? E.getOrElse((): unknown => undefined)(parse(text)) : undefined
  return t.UnknownRecord.is(value) ? value : undefined
}

/** Stores text as JSON only if serializing that gives the same text again, since the hash covers the text. */
const shown = (text: string, json = objectIn(text)): t.TypeOf<typeof Text> =>
  json && isWithin(json, DEPTH_MAX) && JSON.stringify(json) === text ? { json } : { text }

const shownBytes = ({ buffer, byteOffset, length }: Uint8Array): t.TypeOf<typeof Bytes> => {
  const bytes = Buffer.from(buffer, byteOffset, length)
  return isUtf8(bytes) ? shown(bytes.toString()) : { base64: bytes.toString('base64') }
}

const textOf = (value: t.TypeOf<typeof Text>): string => ('text' in value ? value.text : JSON.stringify(value.json))

const bytesOf = (value: t.TypeOf<typeof Bytes>): Buffer =>
  'base64' in value ? Buffer.from(value.base64, 'base64') : Buffer.from(textOf(value))

const shownPayload = (record: NewRecord, payload: Payload): t.TypeOf<typeof StoredPayload> => {
  if (payload.erased) return { erased: payload.erased.hash, size: payload.erased.size }
  const { head, bytes } = splitHead(record, payload)
  return { head, ...shownBytes(bytes) }
}

const payloadOf = (value: t.TypeOf<typeof StoredPayload>): Payload =>
  'erased' in value ? erasedPayload(value.erased, value.size) : joinHead(value.head, bytesOf(value))

/** Builds an event's metadata. The correlation id is the request's id, or the stream if no request caused the event. */
export const metadataOf = (stream: string, revision: number, record: NewRecord, body = objectIn(record.body)) => ({
  ...(Traced.is(body) && { $correlationId: body.caller?.requestId ?? stream, $causationId: body.cause }),
  revision,
  hash: record.hash,
})

export const toEvent = (id: string, stream: string, revision: number, record: NewRecord): JSONEventData => {
  const body = objectIn(record.body)
  const data = { body: shown(record.body, body), payloads: record.payloads.map((each) => shownPayload(record, each)) }
  return jsonEvent({ id, type: record.type, data, metadata: metadataOf(stream, revision, record, body) })
}

export interface Numbered extends NewRecord {
  readonly revision: number
}

export const fromEvent = (event: { type: string; data: unknown; metadata: unknown }): Numbered | undefined => {
  const { type, data, metadata } = event
  if (!Data.is(data) || !Metadata.is(metadata)) return undefined
  const { revision, hash } = metadata
  return { type, revision, hash, body: textOf(data.body), payloads: data.payloads.map(payloadOf) }
}

/** This is below the server's default MaxAppendSize of 1 MiB, with room for the server's own overhead. */
export const APPEND_BYTES_MAX = 1_000_000

/** Tells whether the events fit one append. The server counts two bytes for each character of a type. */
export const fitOneAppend = (events: readonly JSONEventData[]): boolean =>
  events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + 2 * type.length + Buffer.byteLength(JSON.stringify(data) + (JSON.stringify(metadata) ?? '')),
    0,
  ) <= APPEND_BYTES_MAX

const APPEND_ID_LENGTH = 'xxxxxxxx-xxxx-8xxx-8xxx-xxxx'.length

/**
 * Makes the UUID prefix that one append's events share. It is salted, because the server takes repeated ids for a
 * resend and reports success: two nodes that decided the very same thing must not both be told that they won.
 */
export const newAppendId = (records: readonly NewRecord[]): string =>
  hash('sha256', `${records.at(-1)?.hash}${randomUUID()}`).replace(
    /^(.{8})(.{4})(.{3})(.{3})(.{4}).*/,
    '$1-$2-8$3-8$4-$5',
  )

export const eventIdOf = (appendId: string, index: number): string => appendId + index.toString(16).padStart(8, '0')

export const appendIdOf = (eventId: string): string => eventId.slice(0, APPEND_ID_LENGTH)
