import { statSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { expect, onTestFinished, test, vi } from 'vitest'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import { openSqliteStore } from '../../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { MB, temporaryFolder } from '../../../support/sqlite-fixtures.js'
import { everything, follower, records } from './contract.js'

const open = (folder) => {
  const ledger = openSqliteStore(folder)
  onTestFinished(() => ledger.close())
  return ledger
}

/** `instead` takes the place of the first thing that the checkpointer's thread is asked. */
const afterFirstCheckpoint = async (instead: (thread: Worker) => void) => {
  const folder = temporaryFolder()
  const ledger = open(folder)
  const answered = new Promise((resolve) =>
    vi.spyOn(Worker.prototype, 'postMessage').mockImplementationOnce(function () {
      instead(this.once('message', (answer) => setImmediate(resolve, answer)))
    }),
  )
  await ledger.append('a', NO_STREAM, records(9, MB))
  return { folder, ledger, answered, sizeOf: (name) => statSync(join(folder, name)).size }
}

test('a checkpoint whose sync fails stops the ledger, and closing leaves the log for the next start', async () => {
  const { folder, ledger, sizeOf } = await afterFirstCheckpoint((thread) =>
    setImmediate(() => thread.emit('message', { code: 'SQLITE_IOERR_FSYNC', message: 'the disk says no' })),
  )
  await expect(follower(ledger, 9n).next()).rejects.toThrow('could not be synced (the disk says no)')
  await expect(ledger.append('a', 8, records(1))).rejects.toThrow('could not be synced')
  await ledger.close()
  expect(sizeOf('ledger.db-wal')).toBeGreaterThan(9 * MB)
  expect(await everything(open(folder))).toHaveLength(9)
})

test('a checkpoint that fails in another way is tried again', async () => {
  const { ledger, answered, sizeOf } = await afterFirstCheckpoint((thread) => thread.postMessage('Nonsense'))
  expect(await answered).toMatchObject({ code: 'SQLITE_ERROR' })
  await ledger.append('a', 8, records(9, MB))
  await vi.waitUntil(() => sizeOf('ledger.db') > 18 * MB, { timeout: 20_000, interval: 5 })
  expect(await everything(ledger)).toHaveLength(18)
})
