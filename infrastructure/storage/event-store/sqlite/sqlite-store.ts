import { fdatasync } from 'node:fs'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { purgeDatabase } from '../../sqlite.js'
import { createFollowers } from '../followers.js'
import type { EventStore, NewRecord } from '../event-store.js'
import { openReader, type Access } from './access.js'
import { explain, ledgerFileIn } from './folder.js'
import { openWriter, type Sync } from './writer.js'

export interface SqliteStoreOptions {
  /** Reads an existing ledger, beside its writer if it has one. */
  readonly readOnly?: boolean
  /** Replaces `fdatasync`, to imitate a slow or failing disk. */
  readonly sync?: Sync
}

const POLL_MS = 50
const PROBE_BYTES = 64 * 1024

const bytesOf = (records: readonly NewRecord[]): number =>
  records.flatMap(({ body, payloads }) => [body, ...payloads]).reduce((sum, { length }) => sum + length, 0)

/** Opens the event store in a folder's `ledger.db`. It has one writer at a time, and any number of readers. */
export const openSqliteStore = (
  folderAsGiven: string,
  { readOnly = false, sync = promisify(fdatasync) }: SqliteStoreOptions = {},
): EventStore => {
  const folder = resolve(folderAsGiven)
  /** The size of the largest failed append. The probe writes as much, since a full disk may still take less. */
  let refusedBytes = 0
  let closing: Promise<void> | undefined

  const attempt = async <A>(action: 'read' | 'write to', work: () => A | Promise<A>): Promise<A> => {
    if (closing) throw new Error('The ledger is closed.')
    try {
      return await work()
    } catch (error) {
      throw explain(error, folder, action)
    }
  }

  const readAll: EventStore['readAll'] = (afterPosition) =>
    attempt('read', () => access.read((records, through) => records.readAll(afterPosition, through)))
  const followers = createFollowers(readAll, readOnly ? POLL_MS : undefined)

  let access: Access
  try {
    access = readOnly ? openReader(folder) : openWriter(folder, sync, followers.wake)
  } catch (error) {
    throw explain(error, folder, 'open')
  }

  return {
    append: (stream, expectedRevision, newRecords) =>
      attempt('write to', () => access.write((records) => records.append(stream, expectedRevision, newRecords))).catch(
        (error: unknown) => {
          refusedBytes = Math.max(refusedBytes, bytesOf(newRecords))
          throw error
        },
      ),

    async probe() {
      await attempt('write to', () => access.write((records) => records.trialWrite(PROBE_BYTES + refusedBytes)))
      refusedBytes = 0
    },

    read: (stream, fromRevision, limit) =>
      attempt('read', () => access.read((records, through) => records.read(stream, fromRevision, limit, through))),

    readAll,
    lastPosition: () => attempt('read', () => access.read((_, through) => through)),
    follow: followers.follow,

    async dropPrefix(stream, beforeRevision) {
      // Each step queues like an append, so appends carry on between steps.
      const step = () => attempt('write to', () => access.write((records) => records.dropSome(stream, beforeRevision)))
      let dropped = false
      while (await step()) dropped = true
      if (dropped) await attempt('write to', () => access.returnSpace())
    },

    erasePayloads: (erasures) =>
      attempt('write to', () => access.write((records) => erasures.forEach((each) => records.erasePayloads(each)))),

    purge: (atAnySize) =>
      purgeDatabase(
        ledgerFileIn(folder),
        () => attempt('write to', () => access.vacuum(atAnySize)),
        () => attempt('write to', () => access.returnSpace()),
      ),

    startAt: (stream, revision) =>
      attempt('write to', () => access.write((records) => records.startAt(stream, revision))),

    close() {
      followers.end()
      return (closing ??= access.close())
    },
  }
}
