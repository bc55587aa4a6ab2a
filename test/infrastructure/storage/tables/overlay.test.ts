import { join } from 'node:path'
import Database from 'better-sqlite3'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { createMemoryTables } from '../../../../infrastructure/storage/tables/memory-tables.js'
import { createOverlay } from '../../../../infrastructure/storage/tables/overlay.js'
import { openScratchTables, openSqliteTables } from '../../../../infrastructure/storage/tables/sqlite-tables.js'
import { temporaryFolder } from '../../../support/sqlite-fixtures.js'

const key = fc.nat(12)
const step = fc.oneof(
  fc.tuple(fc.constant('set'), key, fc.option(fc.nat())),
  { weight: 3, arbitrary: fc.tuple(fc.constant('delete'), key) },
  fc.tuple(fc.constant('get'), key),
  fc.tuple(fc.constant('scan'), fc.record({ from: key, below: key, limit: fc.nat(5) }, { requiredKeys: [] })),
)

test('an overlay reads as its base would with the changes made, also once detached', () =>
  fc.assert(
    fc.asyncProperty(fc.array(key, { size: 'medium' }), fc.array(step, { size: 'medium' }), async (keys, steps) => {
      const [base, model] = [createMemoryTables(), createMemoryTables()]
      for (const tables of [base, model]) for (const each of keys) tables.paged('t').set(each, 'saved')
      const saved = base.dump()
      const overlay = createOverlay(base.snapshot, createMemoryTables())
      for (const [method, ...given] of steps) {
        const [actual, expected] = [overlay, model].map((tables) => tables.paged('t')[method](...given))
        if (method === 'get' || method === 'scan') expect(actual).toEqual(expected)
      }
      expect(overlay.dump()).toEqual(model.dump())
      await overlay.detach(async () => {})
      expect(overlay.dump()).toEqual(model.dump())
      expect(base.dump()).toEqual(saved)
    }),
    { numRuns: 300 },
  ))

test("an overlay sees one commit of a file, and lets go of the writer's log when it detaches", async () => {
  const file = join(temporaryFolder(), 'tables.db')
  const writer = openSqliteTables(file, 1)
  for (let n = 0; n < 5000; n++) writer.paged('t').set(n, 'old')
  writer.commit()
  const overlay = createOverlay(writer.snapshot, openScratchTables())
  const other = new Database(file, { timeout: 0 })
  onTestFinished(() => [overlay, other, writer].forEach((each) => each.close()))
  const isLogHeld = () => other.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) === 1

  writer.paged('t').set(4999, 'new')
  writer.commit()
  expect(isLogHeld()).toBe(true)
  await overlay.detach(async () => overlay.paged('t').delete(3000))
  expect(isLogHeld()).toBe(false)
  expect(overlay.paged('t').scan()).toHaveLength(4999)
  expect(overlay.paged('t').get(4999)).toBe('old')
})
