import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { startingWith, type Range, type Table } from './tables.js'

const DEFAULT_SIZE = 100

export interface PageRequest {
  /** Only keys that start with this are listed. */
  readonly prefix: string
  /** Whatever else narrows the list. A token works only for the same prefix and query. */
  readonly query: readonly unknown[]
  readonly token: string | undefined
  readonly size: number | undefined
  readonly badToken: 'InvalidInput' | 'Validation'
}

export interface Page<Row> {
  readonly rows: Row[]
  /** Absent on the last page. */
  readonly nextToken: string | undefined
}

/** Returns one page of a table in key order. A token names a key, so changes between pages repeat and skip no row. */
export const page = <Value, Row>(
  table: Pick<Table<string, Value>, 'scan'>,
  { prefix, query, token, size = DEFAULT_SIZE, badToken }: PageRequest,
  toRow: (value: Value) => Row | undefined,
): Result<Page<Row>> => {
  const tokenFor = (key: string): string =>
    Buffer.from(`${hash('sha256', JSON.stringify([prefix, query, key])).slice(0, 16)}${key}`).toString('base64url')
  let from = token === undefined ? prefix : Buffer.from(token, 'base64url').toString().slice(16)
  if (token !== undefined && (tokenFor(from) !== token || !from.startsWith(prefix)))
    return refuse(badToken, 'NextToken is not valid: it was not returned by a call with these parameters')

  const rows: Row[] = []
  for (;;) {
    const entries = table.scan({ ...startingWith(prefix), from, limit: size + 1 })
    for (const [key, value] of entries) {
      const row = toRow(value)
      if (row !== undefined && rows.length === size) return E.right({ rows, nextToken: tokenFor(key) })
      if (row !== undefined) rows.push(row)
      from = `${key}\x01`
    }
    if (entries.length <= size) return E.right({ rows, nextToken: undefined })
  }
}

/** Returns one page of a short list of the classic API, in order of key. */
export const pageOf = <Row>(
  rows: readonly Row[],
  keyOf: (row: Row) => string,
  request: Pick<PageRequest, 'query' | 'token' | 'size'>,
): Result<Page<Row>> => {
  const entries = rows.map((row): [string, Row] => [keyOf(row), row]).sort(([a], [b]) => (a < b ? -1 : 1))
  const scan = ({ from = '', limit }: Range<string> = {}) => entries.filter(([key]) => key >= from).slice(0, limit)
  return page({ scan }, { ...request, prefix: '', badToken: 'Validation' }, (row) => row)
}
