import { spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setImmediate as nextTurn } from 'node:timers/promises'
import Database from 'better-sqlite3'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import {
  openSqliteStore,
  type SqliteStoreOptions,
} from '../../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { OperatorError } from '../../../../infrastructure/support/operator-error.js'
import {
  bytesIn,
  MB,
  modesIn,
  onSmallDisk,
  overwrite,
  runSql,
  temporaryFolder,
} from '../../../support/sqlite-fixtures.js'
import { describeLedgerContract, everything, follower, labels, record, records } from './contract.js'

const open = (folder = temporaryFolder(), options: SqliteStoreOptions = {}) => {
  const ledger = openSqliteStore(folder, options)
  onTestFinished(() => ledger.close())
  return ledger
}

const closedLedger = async (contents = records(3)) => {
  const folder = temporaryFolder()
  const ledger = open(folder)
  await ledger.append('a', NO_STREAM, contents)
  await ledger.close()
  return { folder, file: join(folder, 'ledger.db') }
}

describeLedgerContract('SQLite ledger', () => openSqliteStore(temporaryFolder()))

describe('syncing', () => {
  /** A ledger whose syncs return only when the test says so. */
  const withHeldSyncs = () => {
    const held: { finish: () => void; fail: (error: Error) => void }[] = []
    let taken = 0
    const sync = vi.fn((_descriptor: number) => new Promise<void>((finish, fail) => held.push({ finish, fail })))
    const nextSync = async () => {
      while (held.length === taken) await nextTurn()
      return held[taken++]
    }
    const folder = temporaryFolder()
    const ledger = open(folder, { sync })
    // Otherwise a test that fails midway would leave closing to wait for ever.
    onTestFinished(() => {
      sync.mockResolvedValue()
      held.forEach(({ finish }) => finish())
    })
    return { folder, ledger, sync, nextSync }
  }

  test('nothing is acknowledged, read, followed or conflicted with until the log is synced', async () => {
    const { folder, ledger, sync, nextSync } = withHeldSyncs()
    const settled = vi.fn()
    const waiting = [
      ledger.append('a', NO_STREAM, records(1)),
      ledger.append('a', NO_STREAM, records(1)),
      follower(ledger).next(),
    ].map((promise) => promise.then(settled))

    const { finish } = await nextSync()
    await nextTurn()
    expect(fs.fstatSync(sync.mock.calls[0][0]).ino).toBe(fs.statSync(join(folder, 'ledger.db-wal')).ino)
    expect([await ledger.read('a', 0, 10), await ledger.readAll(0n)]).toEqual([[], []])
    expect(settled).not.toHaveBeenCalled()

    finish()
    await Promise.all(waiting)
    expect(await ledger.read('a', 0, 10)).toHaveLength(1)
  })

  test('two syncs overlap, each on its own descriptor, and appends that arrive meanwhile share the next', async () => {
    const { ledger, sync, nextSync } = withHeldSyncs()
    const appends = []
    for (const stream of 'abcdef') {
      appends.push(ledger.append(stream, NO_STREAM, records(1)))
      await nextTurn()
    }
    const [first, second] = [await nextSync(), await nextSync()]
    expect(new Set(sync.mock.calls.flat()).size).toBe(2)
    first.finish()
    await appends[0]
    expect(await everything(ledger)).toHaveLength(1)

    const third = await nextSync()
    second.finish()
    await appends[1]
    expect(await everything(ledger)).toHaveLength(2)
    third.finish()
    await Promise.all(appends)
    expect(await everything(ledger)).toHaveLength(6)
    expect(sync).toHaveBeenCalledTimes(3)
  })

  test('a sync that overtakes an earlier one shows nothing, and fails if that fails', async () => {
    const { ledger, nextSync } = withHeldSyncs()
    const appends = [ledger.append('a', NO_STREAM, records(1))]
    const earlier = await nextSync()
    appends.push(ledger.append('b', NO_STREAM, records(1)))
    const later = await nextSync()
    later.finish()
    await nextTurn()
    expect(await everything(ledger)).toEqual([])
    earlier.fail(new Error('EIO'))
    await Promise.all(appends.map((append) => expect(append).rejects.toThrow('could not be synced (EIO)')))
  })

  test('after a failed sync, everything is refused', async () => {
    const { ledger, nextSync } = withHeldSyncs()
    const inFlight = [follower(ledger).next(), ledger.append('a', NO_STREAM, records(1))]
    const { fail } = await nextSync()
    const queued = ledger.append('b', NO_STREAM, records(1))
    fail(new Error('EIO'))

    const refused = (call: Promise<unknown>) => expect(call).rejects.toThrow('could not be synced (EIO)')
    await Promise.all([...inFlight, queued].map(refused))
    await refused(ledger.append('c', NO_STREAM, records(1)))
    await refused(ledger.read('a', 0, 1))
    await refused(ledger.dropPrefix('a', 1))
  })

  test('a full disk rejects appends whole, until there is room', async () => {
    const { store: ledger, fillDisk, makeRoom } = onSmallDisk(open)
    await ledger.append('a', NO_STREAM, [record('before')])
    fillDisk()
    await expect(ledger.append('a', 0, [record('small'), ...records(1, MB)])).rejects.toThrow('disk is full')
    expect(labels(await everything(ledger))).toEqual(['before'])

    makeRoom()
    await ledger.append('a', 0, [record('after', [Buffer.alloc(MB)])])
    expect(labels(await everything(ledger))).toEqual(['before', 'after'])
  })
})

describe('the file', () => {
  test('is made, with its folders, private to its owner', async () => {
    const folder = join(temporaryFolder(), 'new', 'ledger')
    await open(folder).append('a', NO_STREAM, records(1))
    expect(fs.statSync(folder).mode & 0o777).toBe(0o700)
    expect(modesIn(folder)).toEqual([0o600])
  })

  test.skipIf(process.platform === 'win32')(
    'takes no more appends once a backup has been put in its place',
    async () => {
      const [folder, backup] = [temporaryFolder(), (await closedLedger([record('backed up')])).folder]
      const ledger = open(folder)
      await ledger.append('a', NO_STREAM, records(1))
      fs.rmSync(folder, { recursive: true })
      fs.cpSync(backup, folder, { recursive: true })
      await expect(ledger.append('a', 0, records(1))).rejects.toThrow('removed or replaced')
      await expect(follower(ledger).next()).rejects.toThrow('removed or replaced')
      await ledger.close()
      expect(labels(await everything(open(folder)))).toEqual(['backed up'])
    },
  )

  test('can be read with plain SQL', async () => {
    const given = record('x', [Buffer.from('ab'), Buffer.from('c')])
    const db = new Database((await closedLedger([given])).file)
    expect(db.prepare('SELECT *, hex(payloads) AS payloads FROM records').all()).toEqual([
      { ...given, position: 1, stream: 'a', revision: 0, payloads: '00000002' + '6162' + '00000001' + '63' },
    ])
    db.close()
  })

  test('is hardly larger than its payloads, and shrinks when they are dropped', async () => {
    const payloads = Array(100).fill(Buffer.alloc(1024))
    const { folder } = await closedLedger(Array.from({ length: 100 }, (_, index) => record(index, payloads)))
    expect(bytesIn(folder)).toBeLessThan(1.1 * 100 * 100 * 1024)

    const ledger = open(folder)
    const dropping = ledger.dropPrefix('a', 95)
    await ledger.append('b', NO_STREAM, [record('meanwhile')])
    expect((await ledger.read('a', 0, 1))[0].revision).toBeLessThan(95)
    await dropping
    expect(bytesIn(folder)).toBeLessThan(MB)
    expect(labels(await everything(ledger))).toEqual([95, 96, 97, 98, 99, 'meanwhile'])
  })

  test('takes in its log while appends go on, and the log starts over', async () => {
    const folder = temporaryFolder()
    const ledger = open(folder)
    const sizeOf = (name) => fs.statSync(join(folder, name)).size
    const headerOfLog = () => {
      const [header, log] = [Buffer.alloc(32), fs.openSync(join(folder, 'ledger.db-wal'), 'r')]
      fs.readSync(log, header)
      fs.closeSync(log)
      return header.toString('hex')
    }
    await ledger.append('a', NO_STREAM, records(9, MB))
    const before = headerOfLog()
    let revision = 8
    while (revision < 50) await ledger.append('a', revision++, records(1))
    await vi.waitUntil(() => headerOfLog() !== before, { timeout: 20_000, interval: 5 })
    await ledger.append('a', revision++, records(1))

    expect(sizeOf('ledger.db')).toBeGreaterThan(9 * MB)
    expect(await everything(open(folder, { readOnly: true }))).toHaveLength(revision + 1)
  })

  test('remembers where a ledger ended after all of it was dropped', async () => {
    const { folder } = await closedLedger(records(3))
    const ledger = open(folder)
    await ledger.dropPrefix('a', 3)
    await ledger.close()
    expect(await open(folder).append('a', 2, records(1))).toEqual({ kind: 'appended', position: 4n })
  })

  test.each<[string, (file: string) => unknown, RegExp]>([
    ['of a newer format', (file) => runSql(file, 'PRAGMA user_version = 3'), /format 3.*Upgrade/],
    ["another program's", (file) => runSql(file, 'PRAGMA application_id = 0'), /another program/],
    ['not a database', (file) => fs.writeFileSync(file, 'Dear diary'.repeat(100)), /damaged.*not a database/],
    ['emptied', (file) => fs.truncateSync(file), /damaged.*empty/],
    ['cut short', (file) => fs.truncateSync(file, 32_768), /damaged.*malformed/],
    ['overwritten', (file) => overwrite(file, 100, 1000), /damaged.*malformed/],
  ])('is refused untouched when it is %s', async (_, spoil, cause) => {
    const { folder, file } = await closedLedger()
    spoil(file)
    const before = fs.readFileSync(file)
    // The second writer shows that the first gave the lock back.
    for (const readOnly of [false, true, false]) expect(() => open(folder, { readOnly })).toThrow(cause)
    expect(fs.readFileSync(file).equals(before)).toBe(true)
  })

  test('is not started afresh beside the log of one that went missing', () => {
    const folder = temporaryFolder()
    fs.writeFileSync(join(folder, 'ledger.db-wal'), 'records')
    expect(() => open(folder)).toThrow('is missing, but its log is there')
  })

  test('reports garbled payloads by stream and revision', async () => {
    const { folder, file } = await closedLedger()
    runSql(file, `UPDATE records SET payloads = x'0000000961' WHERE revision = 1`)
    await expect(open(folder).readAll(0n)).rejects.toThrow('the payloads of a at revision 1')
  })
})

describe('sharing a folder', () => {
  test('a second writer is refused until the first closes', async () => {
    const folder = temporaryFolder()
    const first = open(folder)
    expect(() => open(folder)).toThrow(OperatorError)
    expect(() => open(folder)).toThrow(`${folder} is in use`)
    await first.append('a', NO_STREAM, records(1))
    await first.close()
    expect(await everything(open(folder))).toHaveLength(1)
  })

  test('a reader follows the writer, and cannot write', async () => {
    const folder = temporaryFolder()
    const writer = open(folder)
    const reader = open(folder, { readOnly: true })
    const waiting = follower(reader).next()
    await writer.append('a', NO_STREAM, [record('new')])
    expect(labels((await waiting).value)).toEqual(['new'])
    await expect(reader.append('a', 0, records(1))).rejects.toThrow('read-only')
    await expect(reader.dropPrefix('a', 1)).rejects.toThrow('read-only')
  })

  test('a reader says when there is no ledger, and creates nothing', () => {
    const parent = temporaryFolder()
    for (const folder of [parent, join(parent, 'typo')]) {
      expect(() => open(folder, { readOnly: true })).toThrow(`There is no ledger in ${folder}.`)
    }
    expect(fs.readdirSync(parent)).toEqual([])
  })

  test('a writer that is killed leaves whole appends, all that it acknowledged, and no lock', async () => {
    const folder = temporaryFolder()
    const child = spawn(process.execPath, [join(import.meta.dirname, 'endless-writer.mjs'), folder], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    onTestFinished(() => void child.kill('SIGKILL'))
    const exited = once(child, 'exit')
    let acknowledged = NO_STREAM
    for await (const line of createInterface(child.stdout)) {
      acknowledged = Number(line)
      if (acknowledged !== 301) continue
      expect(() => open(folder)).toThrow('in use')
      child.kill('SIGKILL')
    }
    expect(await exited).toEqual([null, 'SIGKILL'])

    const reader = open(folder, { readOnly: true })
    const { length } = await everything(reader)
    await reader.close()
    expect(length).toBeGreaterThan(acknowledged)
    expect(length % 2).toBe(0)
    expect(await open(folder).append('a', length - 1, records(1))).toMatchObject({ kind: 'appended' })
  })
})
