// The SQL that reads and writes records.
import { hash } from 'node:crypto'
import type { AppendResult, NewRecord, PayloadErasure, StoredRecord } from '../event-store.js'
import { PAGE_BYTES } from '../page.js'
import { afterErasure, frame, unframe } from '../payloads.js'
import { damaged } from '../record-format.js'
import { historyKept } from './format.js'
import type { Query } from './session.js'

const PAGE_RECORDS = 1000
const TYPE_IDS = { bytea: 17, text: 25 }

export interface Append {
  readonly stream: string
  readonly expectedRevision: number
  readonly records: readonly NewRecord[]
}

/** The position that this process knows the ledger to reach, then the position and hash of the latest record it saw. */
export type Seen = readonly [reached: bigint, position: bigint | undefined, hash: string | undefined]

type Row = Record<Exclude<keyof StoredRecord, 'payloads'>, string> & { payloads: Buffer }

const recordOf = ({ position, stream, type, hash, body, ...row }: Row): StoredRecord => {
  const revision = Number(row.revision)
  const payloads = unframe(row.payloads)
  if (!payloads) throw damaged({ stream, revision }, 'is damaged: its payloads are garbled')
  return { stream, revision, position: BigInt(position), type, body, payloads, hash }
}

/** The server knows a value's size without fetching it, so only what fits in the page is fetched. */
const pageWhere = (condition: string, order: string) => `
  SELECT position, stream, revision, type, hash, body, payloads FROM (
    SELECT *, sum(octet_length(body) + octet_length(payloads))
      OVER (ORDER BY ${order} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    FROM records WHERE ${condition} ORDER BY ${order} LIMIT $1
  ) AS candidates WHERE coalesce(bytes_before, 0) < ${PAGE_BYTES} ORDER BY ${order}`

const READ = { name: 'read', text: pageWhere('stream = $2 AND revision >= $3', 'revision') }
const READ_ALL = { name: 'readAll', text: pageWhere(`position > $2 AND ${historyKept('$3', '$4', '$5')}`, 'position') }

export const read = async (query: Query, stream: string, from: number, limit: number): Promise<StoredRecord[]> => {
  // PostgreSQL refuses a NUL in text, so no stream has one in its name.
  if (limit < 1 || stream.includes('\0')) return []
  return (await query<Row>({ ...READ, values: [Math.min(limit, PAGE_RECORDS), stream, from] })).map(recordOf)
}

/** Reads a page of all streams. It is empty if `seen` is lost, so records from after a restore are not taken. */
export const readAll = async (query: Query, seen: Seen, afterPosition: bigint): Promise<StoredRecord[]> =>
  (await query<Row>({ ...READ_ALL, values: [PAGE_RECORDS, afterPosition, ...seen] })).map(recordOf)

const LAST_POSITION = {
  name: 'lastPosition',
  text: `SELECT last_position() AS last WHERE ${historyKept('$1', '$2', '$3')}`,
}

/** Returns the last position, or `undefined` if the ledger has lost `seen`. */
export const lastPosition = async (query: Query, seen: Seen): Promise<bigint | undefined> => {
  const [row] = await query<{ last: string }>({ ...LAST_POSITION, values: [...seen] })
  return row && BigInt(row.last)
}

/** An array in PostgreSQL's binary form, in which nothing is escaped: a header, then each item after its length. */
const binaryArray = (type: keyof typeof TYPE_IDS, items: readonly Uint8Array[]): Buffer => {
  const [dimensions, hasNulls, firstIndex] = [1, 0, 1]
  const fields = [dimensions, hasNulls, TYPE_IDS[type], items.length, firstIndex]
  const header = Buffer.allocUnsafe(4 * fields.length)
  fields.forEach((field, index) => header.writeInt32BE(field, 4 * index))
  return Buffer.concat([header, frame(items)])
}

/** Runs the appends in one round trip and one commit. `stored` holds the new records, as they would be read back. */
export const appendAll = async (query: Query, seen: Seen, appends: readonly Append[]) => {
  const all = appends.flatMap(({ records }) => records)
  const bodies = all.map(({ body }) => Buffer.from(body))
  const blobs = all.map(({ payloads }) => frame(payloads))
  const [outcome] = await query<{ position_before: string; revisions_found: string[] }>({
    name: 'append',
    text: 'CALL append(if_history_kept($1::text[], $8, $9, $10), $2, $3, $4, $5, $6, $7, NULL, NULL)',
    values: [
      appends.map(({ stream }) => stream),
      appends.map(({ expectedRevision }) => expectedRevision),
      appends.map(({ records }) => records.length),
      all.map(({ type }) => type),
      all.map(({ hash }) => hash),
      binaryArray('text', bodies),
      binaryArray('bytea', blobs),
      ...seen,
    ],
  })

  let position = BigInt(outcome!.position_before)
  let passed = 0
  const stored: StoredRecord[] = []
  const results = appends.map(({ stream, expectedRevision, records }, index): AppendResult => {
    const own = blobs.slice(passed, (passed += records.length))
    let revision = Number(outcome!.revisions_found[index])
    if (revision !== expectedRevision) return { kind: 'conflict', actualRevision: revision }
    // The caller's payloads may be views of a much larger request, which they would keep on the heap.
    records.forEach(({ type, body, hash }, at) =>
      stored.push({
        stream,
        revision: ++revision,
        position: ++position,
        type,
        body,
        payloads: unframe(own[at]!)!,
        hash,
      }),
    )
    return { kind: 'appended', position }
  })
  return { results, stored, position }
}

/** Drops a bounded part of the prefix, oldest first. Returns false if none of it was left. */
export const dropSome = async (query: Query, seen: Seen, stream: string, beforeRevision: number): Promise<boolean> => {
  const text = 'CALL drop_some(if_history_kept($1::text, $3, $4, $5), $2, NULL)'
  return (await query<{ dropped: boolean }>({ text, values: [stream, beforeRevision, ...seen] }))[0]!.dropped
}

const REPLACE_PAYLOADS = {
  name: 'replacePayloads',
  text: 'UPDATE records SET payloads = $1 WHERE position = $2 AND sha256(payloads) = $3 RETURNING position',
}

/** It tries again if another node has erased other payloads of the record since this one read it. */
export const erasePayloads = async (query: Query, erasure: PayloadErasure): Promise<void> => {
  for (;;) {
    const [record] = await read(query, erasure.stream, erasure.revision, 1)
    if (record?.revision !== erasure.revision) return
    const { payloads, position } = record
    const values = [frame(afterErasure(payloads, erasure)), position, hash('sha256', frame(payloads), 'buffer')]
    if ((await query({ ...REPLACE_PAYLOADS, values })).length > 0) return
  }
}

export const startAt = async (query: Query, seen: Seen, stream: string, revision: number): Promise<void> => {
  const text = 'CALL start_at(if_history_kept($1::text, $3, $4, $5), $2)'
  await query({ text, values: [stream, revision, ...seen] })
}
