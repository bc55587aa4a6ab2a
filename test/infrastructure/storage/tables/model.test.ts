import { rmSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createMemoryTables } from '../../../../infrastructure/storage/tables/memory-tables.js'
import { openSqliteTables } from '../../../../infrastructure/storage/tables/sqlite-tables.js'
import type { Kind, TableStore } from '../../../../infrastructure/storage/tables/table-store.js'
import type { Key, Range, Table } from '../../../../projections/tables/tables.js'
import { temporaryFolder } from '../../../support/sqlite-fixtures.js'

// Few keys, so that steps collide. Some order differently as numbers and as text.
const integers = fc.constantFrom<Key>(-3, 0, 1, 2, 9, 10, Number.MAX_SAFE_INTEGER)
// These fall in few blocks of a dense table, and on their edges.
const neighbours = fc.constantFrom<Key>(-1, 0, 1, 2, 3, 49, 50, 51, 100, 250, 900)
const texts = fc.constantFrom<Key>('', '10', '9', 'B', 'a', 'a\0', 'a\x7f', '__proto__')
const values = fc.jsonValue({ maxDepth: 1 }).map((value) => JSON.parse(JSON.stringify(value)))

const stepsOn = (kind: Kind, name: string, key: fc.Arbitrary<Key>) => {
  const on = { kind: fc.constant(kind), name: fc.constant(name) }
  const range = fc.record({ from: key, below: key, limit: fc.nat(4) }, { requiredKeys: [] })
  return fc.oneof(
    { weight: 3, arbitrary: fc.record({ ...on, do: fc.constant('set'), key, value: values }) },
    { weight: 2, arbitrary: fc.record({ ...on, do: fc.constant('delete'), key }) },
    fc.record({ ...on, do: fc.constant('get'), key }),
    fc.record({ ...on, do: fc.constant('scan'), range }),
  )
}

const steps = fc.array(
  fc.oneof(
    { weight: 8, arbitrary: stepsOn('paged', 'queue', integers) },
    { weight: 12, arbitrary: stepsOn('dense', 'backlog', neighbours) },
    { weight: 6, arbitrary: stepsOn('paged', 'index', texts) },
    { weight: 4, arbitrary: stepsOn('resident', 'names', texts) },
    { weight: 2, arbitrary: stepsOn('resident', '__proto__', integers) },
    { weight: 3, arbitrary: fc.constant({ do: 'commit' } as const) },
    fc.constantFrom({ do: 'clear' } as const, { do: 'reopen' } as const, { do: 'dump' } as const),
  ),
  { maxLength: 300, size: 'max' },
)

type Model = Map<string, Map<Key, unknown>>

const scan = (entries: Map<Key, unknown>, { from, below, limit }: Range<Key> = {}) =>
  [...entries]
    .filter(([key]) => (from === undefined || key >= from) && (below === undefined || key < below))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, limit)

const dump = (model: Model) =>
  new Map([...model].filter(([, entries]) => entries.size > 0).map(([name, entries]) => [name, scan(entries)]))

const agreesWithModel = (openEmpty: () => TableStore, reopen?: () => TableStore) =>
  fc.property(steps, (steps) => {
    let store = openEmpty()
    let model: Model = new Map()
    let committed: Model = new Map()
    // Each table is asked for once, to show that it stays usable across commits and clears.
    const handedOut = new Map<string, Table<Key, unknown>>()
    try {
      for (const step of [...steps, { do: 'dump' } as const]) {
        if ('name' in step) {
          const table = handedOut.get(step.name) ?? store[step.kind](step.name)
          const entries = model.get(step.name) ?? new Map()
          handedOut.set(step.name, table)
          model.set(step.name, entries)
          if (step.do === 'set') for (const each of [table, entries]) each.set(step.key, step.value)
          if (step.do === 'delete') for (const each of [table, entries]) each.delete(step.key)
          if (step.do === 'get') expect(table.get(step.key)).toEqual(entries.get(step.key))
          if (step.do === 'scan') expect(table.scan(step.range)).toEqual(scan(entries, step.range))
        } else if (step.do === 'commit') {
          store.commit()
          committed = structuredClone(model)
          expect(store.uncommitted).toBe(0)
        } else if (step.do === 'clear') {
          store.clear()
          model.clear()
        } else if (step.do === 'reopen' && reopen) {
          store.close()
          store = reopen()
          handedOut.clear()
          model = structuredClone(committed)
        } else {
          expect(new Map(Object.entries(store.dump()))).toEqual(dump(model))
        }
      }
    } finally {
      store.close()
    }
  })

test('memory tables behave like sorted maps', () => {
  fc.assert(agreesWithModel(createMemoryTables), { numRuns: 50 })
})

test('SQLite tables behave like sorted maps, and reopen at the last commit', () => {
  const file = join(temporaryFolder(), 'tables.db')
  const reopen = () => openSqliteTables(file, 1)
  const openEmpty = () => {
    rmSync(file, { force: true })
    return reopen()
  }
  fc.assert(agreesWithModel(openEmpty, reopen))
})
