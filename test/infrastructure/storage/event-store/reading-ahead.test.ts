import { hash } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { PAGE_BYTES } from '../../../../infrastructure/storage/event-store/page.js'
import { pagesAfter } from '../../../../infrastructure/storage/event-store/reading.js'
import { hashOf } from '../../../../infrastructure/storage/event-store/record-format.js'
import { openSqliteStore } from '../../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { readingAhead } from '../../../../infrastructure/storage/event-store/sqlite/reading-ahead.js'
import { temporaryFolder } from '../../../support/sqlite-fixtures.js'

const summaryOf = (record) => [record.position, hashOf(record, ''), record.payloads.map((each) => hash('md5', each))]

test('a long walk gives the same records and hashes from the thread, and a read out of turn is still right', async () => {
  const folder = temporaryFolder()
  const store = openSqliteStore(folder)
  const ledger = readingAhead(store, folder)
  onTestFinished(() => ledger.close())
  const sizes = Array.from({ length: 11 }, () => [[], [3, 0], [PAGE_BYTES]]).flat()
  const records = sizes.map((each, n) => ({
    type: 'T',
    body: '{}',
    hash: '',
    payloads: each.map((size) => Buffer.alloc(size, n)),
  }))
  await store.append('s', -1, records)

  const fromThread = []
  let position = 0n
  for await (const page of pagesAfter(ledger, 0n)) {
    expect(page.map(summaryOf)).toEqual((await store.readAll(position)).map(summaryOf))
    fromThread.push(page[0].payloadHashes !== undefined)
    position = page.at(-1).position
    if (fromThread.length === 10) expect((await ledger.readAll(0n))[0].position).toBe(1n)
  }
  expect(position).toBe(33n)
  expect(fromThread.slice(7, 10)).toEqual([false, true, true])
})
