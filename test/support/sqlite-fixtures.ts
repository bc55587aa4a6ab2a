import { hash } from 'node:crypto'
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, statSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { onTestFinished, vi } from 'vitest'

export const MB = 1024 * 1024

export const temporaryFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

const statsIn = (folder: string) => readdirSync(folder).map((name) => statSync(join(folder, name)))

export const bytesIn = (folder: string) => statsIn(folder).reduce((bytes, { size }) => bytes + size, 0)

/** The distinct permissions of a folder's files. */
export const modesIn = (folder: string) => [...new Set(statsIn(folder).map(({ mode }) => mode & 0o777))]

/** The hash of each file that cannot be made again: the ledger, the secrets and their key. */
export const preciousIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => /^(ledger\.db$|secrets.[^.])/.test(name))
    .sort()
    .map((name) => [name, hash('sha256', readFileSync(join(folder, name)))])

export const overwrite = (file: string, offset: number, bytes: number) => {
  const descriptor = openSync(file, 'r+')
  writeSync(descriptor, Buffer.alloc(bytes, 0xff), 0, bytes, offset)
  closeSync(descriptor)
}

export const runSql = (file: string, sql: string) => new Database(file).exec(sql).close()

/** Opens a store on a disk that can be filled: past a page limit, SQLite fails just as it does when out of room. */
export const onSmallDisk = <Store>(open: () => Store) => {
  const spy = vi.spyOn(Database.prototype, 'prepare')
  const store = open()
  const connection = spy.mock.contexts.at(-1) as Database.Database
  spy.mockRestore()
  return {
    store,
    fillDisk: () => connection.pragma('max_page_count = 1'),
    makeRoom: () => connection.pragma('max_page_count = 1000000'),
  }
}
