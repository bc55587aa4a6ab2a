import type { Database, Statement } from 'better-sqlite3'
import type { Key } from '../../../../projections/tables/tables.js'

/**
 * All tables share one SQL table, so an empty one costs nothing. Only those with entries have a row in `names`.
 * WITHOUT ROWID would give each value over 1,000 bytes a page to itself.
 */
export const SCHEMA = `
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, is_dense INTEGER NOT NULL) STRICT;
CREATE TABLE entries (id INTEGER, key ANY, value TEXT NOT NULL, PRIMARY KEY (id, key)) STRICT;
`

export interface Statements {
  readonly names: Statement<[], string>
  readonly idOf: Statement<[name: string], number>
  readonly isDense: Statement<[name: string], number>
  readonly addName: Statement<[name: string, isDense: number]>
  readonly deleteName: Statement<[id: number]>
  readonly clearNames: Statement<[]>
  readonly highestKey: Statement<[id: number], Key>
  readonly get: Statement<[id: number, key: Key], string>
  readonly set: Statement<[id: number, key: Key | bigint, json: string]>
  readonly delete: Statement<[id: number, key: Key]>
  readonly scan: Statement<[id: number, from: Key | undefined, below: Key | undefined, limit: number], [Key, string]>
  readonly clearEntries: Statement<[]>
}

export const prepareStatements = (db: Database): Statements => ({
  names: db.prepare<[], string>('SELECT name FROM names').pluck(),
  idOf: db.prepare<[string], number>('SELECT id FROM names WHERE name = ?').pluck(),
  isDense: db.prepare<[string], number>('SELECT is_dense FROM names WHERE name = ?').pluck(),
  addName: db.prepare('REPLACE INTO names (name, is_dense) VALUES (?, ?)'),
  deleteName: db.prepare('DELETE FROM names WHERE id = ?'),
  clearNames: db.prepare('DELETE FROM names'),

  highestKey: db.prepare<[number], Key>('SELECT key FROM entries WHERE id = ? ORDER BY key DESC LIMIT 1').pluck(),
  get: db.prepare<[number, Key], string>('SELECT value FROM entries WHERE id = ? AND key = ?').pluck(),
  set: db.prepare('INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value'),
  delete: db.prepare('DELETE FROM entries WHERE id = ? AND key = ?'),
  // SQLite orders numbers before text and text before blobs, which gives both open ends.
  // A bare parameter as the limit would have it plan the query anew for each call.
  scan: db
    .prepare<unknown[], [Key, string]>(
      `SELECT key, value FROM entries WHERE id = ? AND key >= ifnull(?, -9e999) AND key < ifnull(?, x'')
       ORDER BY key LIMIT ? + 0`,
    )
    .raw(),
  clearEntries: db.prepare('DELETE FROM entries'),
})
