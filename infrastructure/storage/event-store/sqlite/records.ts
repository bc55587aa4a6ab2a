import type { Database } from 'better-sqlite3'
import { OperatorError } from '../../../support/operator-error.js'
import { NO_STREAM, type AppendResult, type NewRecord, type PayloadErasure, type StoredRecord } from '../event-store.js'
import { PAGE_BYTES, takePage, weightOf } from '../page.js'
import { afterErasure, frame, unframe } from '../payloads.js'

const KEPT_BYTES_MAX = 4 * PAGE_BYTES

/** Keeps what was just inserted until it is first read in order, so that a follower need not read it back. */
const createUnread = () => {
  const byPosition = new Map<bigint, StoredRecord>()
  let keptBytes = 0

  function* takeRun(afterPosition: bigint, throughPosition: bigint): Iterable<StoredRecord> {
    for (let position = afterPosition + 1n; position <= throughPosition; position++) {
      const record = byPosition.get(position)
      if (!record) return
      byPosition.delete(position)
      keptBytes -= weightOf(record)
      yield record
    }
  }

  const clear = () => {
    byPosition.clear()
    keptBytes = 0
  }

  return {
    /** Caches a record. If it is rolled back, another replaces it before its position becomes readable. */
    keep(record: StoredRecord): void {
      if (keptBytes > KEPT_BYTES_MAX) clear()
      byPosition.set(record.position, record)
      keptBytes += weightOf(record)
    },

    /** Removes and returns the records after that position. Returns none unless the very next one is cached. */
    take: (afterPosition: bigint, throughPosition: bigint) => takePage(takeRun(afterPosition, throughPosition)),
    clear,
  }
}

type Row = Omit<StoredRecord, 'position' | 'payloads'> & { position: number; payloads: Buffer }

const COLUMNS = 'position, stream, revision, type, hash, body, payloads'

/** A drop works in steps, because it blocks the thread while it moves as many bytes as it frees into the gap. */
const DROP_STEP_BYTES = 1024 * 1024
const DROP_STEP_RECORDS = 500

/** Prepares the SQL for records. The caller is responsible for transactions and syncs. */
export const prepareRecords = (db: Database) => {
  const selectLastPosition = db
    .prepare<[], number>(
      `SELECT max(ifnull((SELECT max(position) FROM records), 0), ifnull((SELECT max(position) FROM last_dropped), 0))`,
    )
    .pluck()
  const selectRevision = db
    .prepare<{ stream: string }, number | null>(
      `SELECT ifnull((SELECT max(revision) FROM records WHERE stream = :stream),
                     (SELECT revision FROM last_dropped WHERE stream = :stream))`,
    )
    .pluck()
  const selectStream = db.prepare<[string, number, bigint], Row>(
    `SELECT ${COLUMNS} FROM records WHERE stream = ? AND revision >= ? AND +position <= ? ORDER BY revision`,
  )
  const selectAll = db.prepare<[bigint, bigint], Row>(
    `SELECT ${COLUMNS} FROM records WHERE position > ? AND position <= ? ORDER BY position`,
  )
  const selectSizes = db.prepare<[string, number], { revision: number; position: number; bytes: number }>(
    `SELECT revision, position, octet_length(body) + length(payloads) AS bytes FROM records
     WHERE stream = ? AND revision < ? ORDER BY revision LIMIT ${DROP_STEP_RECORDS}`,
  )
  const insert = db.prepare(`INSERT INTO records (${COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)`)
  const updatePayloads = db.prepare('UPDATE records SET payloads = ? WHERE position = ?')
  const deleteThrough = db.prepare('DELETE FROM records WHERE stream = ? AND revision <= ?')
  const noteDropped = db.prepare('REPLACE INTO last_dropped (stream, revision, position) VALUES (?, ?, ?)')

  // The query starts only once a record is wanted: one that is started and never finished keeps the connection busy.
  function* decode(query: () => Iterable<Row>): Iterable<StoredRecord> {
    for (const { position, stream, revision, type, hash, body, payloads: blob } of query()) {
      const payloads = unframe(blob)
      if (!payloads) {
        throw new OperatorError(`${db.name} is damaged: the payloads of ${stream} at revision ${revision} are garbled.`)
      }
      yield { stream, revision, position: BigInt(position), type, body, payloads, hash }
    }
  }

  const unread = createUnread()
  const lastPosition = () => BigInt(selectLastPosition.get() ?? 0)

  return {
    lastPosition,

    read: (stream: string, fromRevision: number, limit: number, throughPosition: bigint) =>
      takePage(
        decode(() => selectStream.iterate(stream, fromRevision, throughPosition)),
        limit,
      ),

    readAll(afterPosition: bigint, throughPosition: bigint): StoredRecord[] {
      if (afterPosition >= throughPosition) return []
      const page = unread.take(afterPosition, throughPosition)
      return page.length > 0 ? page : takePage(decode(() => selectAll.iterate(afterPosition, throughPosition)))
    },

    append(stream: string, expectedRevision: number, records: readonly NewRecord[]): AppendResult {
      let revision = selectRevision.get({ stream }) ?? NO_STREAM
      if (revision !== expectedRevision) return { kind: 'conflict', actualRevision: revision }
      let position = lastPosition()
      for (const { type, hash, body, payloads } of records) {
        insert.run(++position, stream, ++revision, type, hash, body, frame(payloads))
        unread.keep({ stream, revision, position, type, body, payloads, hash })
      }
      return { kind: 'appended', position }
    },

    erasePayloads(erasure: PayloadErasure): void {
      const through = lastPosition()
      const [record] = decode(() => selectStream.iterate(erasure.stream, erasure.revision, through))
      if (record?.revision !== erasure.revision) return
      unread.clear()
      updatePayloads.run(frame(afterErasure(record.payloads, erasure)), record.position)
    },

    startAt(stream: string, revision: number): void {
      if (revision > 0 && selectRevision.get({ stream }) === null) noteDropped.run(stream, revision - 1, 0)
    },

    /** Writes as many pages as a record of that size would, and frees them for the next. */
    trialWrite(bytes: number): void {
      insert.run(-1, '', 0, '', '', '', Buffer.alloc(bytes))
      deleteThrough.run('', 0)
    },

    /** Drops a bounded part of the prefix, oldest first. Returns false if none of it was left. */
    dropSome(stream: string, beforeRevision: number): boolean {
      let last
      let bytes = 0
      for (last of selectSizes.iterate(stream, beforeRevision)) {
        bytes += last.bytes
        if (bytes >= DROP_STEP_BYTES) break
      }
      if (!last) return false
      unread.clear()
      deleteThrough.run(stream, last.revision)
      noteDropped.run(stream, last.revision, last.position)
      return true
    },
  }
}

export type Records = ReturnType<typeof prepareRecords>
