import { cpSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { expect, onTestFinished, test, vi } from 'vitest'
import { openSqliteTables } from '../../../../infrastructure/storage/tables/sqlite-tables.js'
import type { TableStore } from '../../../../infrastructure/storage/tables/table-store.js'
import {
  bytesIn,
  MB,
  modesIn,
  onSmallDisk,
  overwrite,
  runSql,
  temporaryFolder,
} from '../../../support/sqlite-fixtures.js'

const newFile = () => join(temporaryFolder(), 'tables.db')

const open = (file = newFile(), layoutVersion = 1) => {
  const store = openSqliteTables(file, layoutVersion)
  onTestFinished(() => store.close())
  return store
}

const enqueue = (store: TableStore, count: number) => {
  for (let key = 0; key < count; key++) store.paged('queue').set(key, 'x'.repeat(500))
}

const savedFile = () => {
  const file = newFile()
  const store = open(file)
  enqueue(store, 1000)
  store.commit()
  store.close()
  return file
}

/** A value that knows whether it has been turned into JSON. */
const watched = () => ({ toJSON: vi.fn(() => 'saved') })

test('a resident table returns the object that was set, and saves it once', () => {
  const store = open()
  const value = watched()
  store.resident('names').set('a', value)
  store.commit()
  store.resident('names').set('b', 2)
  store.commit()
  expect(store.resident('names').get('a')).toBe(value)
  expect(value.toJSON).toHaveBeenCalledTimes(1)
})

test('once its backlog has drained, a queue saves no entry that comes and goes between commits', () => {
  const store = open(savedFile())
  const queue = store.paged<number, unknown>('queue')
  for (const [key] of queue.scan()) queue.delete(key)

  const value = watched()
  queue.set(5, value)
  expect(queue.scan({ limit: 600 })).toEqual([[5, value]])
  queue.delete(5)
  store.commit()
  expect(value.toJSON).not.toHaveBeenCalled()
})

test('each entry waiting on the heap counts once as uncommitted', () => {
  const store = open()
  for (const key of [1, 2, 2, 3]) store.paged('queue').set(key, key)
  for (const key of [1, 7]) store.paged('queue').delete(key)
  for (const value of [1, 2]) store.resident('names').set('a', value)
  expect(store.uncommitted).toBe(3)
  store.clear()
  expect(store.uncommitted).toBe(0)
})

test('changes to saved rows survive when there are too many to keep on the heap', () => {
  const file = newFile()
  const store = open(file)
  const backlog = store.dense('backlog')
  const keys = Array.from({ length: 1500 }, (_, key) => key)
  for (const key of keys) backlog.set(key, 'x'.repeat(4000))
  store.commit()
  const value = watched()
  for (const key of keys) backlog.set(key, key === 0 ? value : key)
  expect(value.toJSON).toHaveBeenCalledTimes(1)
  store.commit()
  store.close()
  expect(open(file).dump()).toEqual({ backlog: keys.map((key) => [key, key === 0 ? 'saved' : key]) })
})

test('a table that nobody holds leaves the heap once it is saved, and reads the same when asked for again', async () => {
  const store = open()
  const [paged, dense] = [() => store.paged('queue'), () => store.dense('backlog')]
  for (const table of [paged, dense]) table().set(1, 'kept')
  const held = new WeakRef(paged())
  const collect = async () => {
    await nextTurn()
    setFlagsFromString('--expose-gc')
    runInNewContext('gc()')
  }
  await collect()
  expect([paged().get(1), dense().get(1)]).toEqual(['kept', 'kept'])
  store.commit()
  await collect()
  expect(held.deref()).toBeUndefined()
  expect([paged().get(1), dense().get(1)]).toEqual(['kept', 'kept'])
})

test('a name belongs to one kind of table', () => {
  const store = open()
  store.paged('queue')
  expect(() => store.resident('queue')).toThrow('both resident and paged')
})

test('the files as a crash would leave them hold the last commit', () => {
  const file = newFile()
  const store = open(file)
  store.paged('queue').set(9, 'committed')
  store.commit()
  store.paged('queue').set(1, 'written through')
  store.paged('queue').set(10, 'on the heap')

  const copy = newFile()
  cpSync(dirname(file), dirname(copy), { recursive: true })
  expect(open(copy).dump()).toEqual({ queue: [[9, 'committed']] })
})

test.each<[string, (file: string) => unknown, number]>([
  ['of another layout', () => {}, 2],
  ['not a database', (file) => writeFileSync(file, 'Dear diary'.repeat(100)), 1],
  ['cut short', (file) => truncateSync(file, 8192), 1],
  ['without its schema', (file) => runSql(file, 'DROP TABLE names'), 1],
])('a file that is %s is replaced by an empty one', (_, spoil, layoutVersion) => {
  const file = savedFile()
  spoil(file)
  const store = open(file, layoutVersion)
  expect(store.dump()).toEqual({})
  store.resident('names').set('a', 1)
  store.commit()
  store.close()
  expect(open(file, layoutVersion).dump()).toEqual({ names: [['a', 1]] })
})

test('damage that shows only on use throws, and the next opening starts afresh', () => {
  const file = savedFile()
  overwrite(file, statSync(file).size / 2, 20_000)
  const store = open(file)
  expect(() => store.paged('queue').scan()).toThrow('will rebuild them')
  expect(open(file).dump()).toEqual({})
})

test('after a commit fails every call throws, and the file holds the commit before', () => {
  const file = newFile()
  const { store, fillDisk } = onSmallDisk(() => open(file))
  const tables = [store.resident('names'), store.paged('queue')]
  tables[0].set(1, 'committed')
  store.commit()

  fillDisk()
  tables[0].set(1, 'lost')
  enqueue(store, 1000)
  const calls = tables.flatMap((table) => [
    () => table.get(5000),
    () => table.set(5000, 1),
    () => table.delete(5000),
    () => table.scan({ from: 5000 }),
  ])
  for (const call of [store.commit, ...calls, store.commit, store.clear, store.dump]) {
    expect(call).toThrow('disk is full')
  }
  expect(open(file).dump()).toEqual({ names: [[1, 'committed']] })
})

test('the file is private, and shrinks when its contents go', () => {
  const file = newFile()
  const store = open(file)
  enqueue(store, 5000)
  store.commit()
  expect(modesIn(dirname(file))).toEqual([0o600])
  expect(bytesIn(dirname(file))).toBeGreaterThan(2 * MB)

  for (let key = 0; key < 5000; key++) store.paged('queue').delete(key)
  store.commit()
  expect(bytesIn(dirname(file))).toBeLessThan(MB / 10)
})
