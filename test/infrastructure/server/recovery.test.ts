import { describe, expect, test } from 'vitest'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { hashOf } from '../../../infrastructure/storage/event-store/record-format.js'
import { Projector } from '../../../infrastructure/storage/projector/projector.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { DAY, held, MINUTE, startScene } from '../../support/scene.js'
import { startTestBus } from '../../support/test-bus.js'

const project = async (ledger, tables = createMemoryTables()) => {
  await new Projector(ledger, tables).catchUp()
  return tables
}

/** A ledger with the records that another holds now, each changed or left out as `edit` says. */
const copyOf = async (ledger, edit = (record) => record) => {
  const copy = createMemoryStore()
  const revisions = new Map()
  for (const record of (await ledger.readAll(0n)).map(edit).filter(Boolean)) {
    const revision = revisions.get(record.stream) ?? -1
    await copy.append(record.stream, revision, [record])
    revisions.set(record.stream, revision + 1)
  }
  return copy
}

const withHistory = async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  await subscriber.update({ Description: 'first', RetryPolicy: { MaxRetryAttempts: 1 } })
  await scene.publish({ total: 5 })
  await scene.publish({ total: 6 })
  return scene
}

describe('the hash chain', () => {
  const isFirstPublish = ({ type, revision }) => type === 'BusEventsPublished' && revision === 0
  const forged = (record) => ({
    ...record,
    payloads: record.payloads.map((payload) =>
      Buffer.from(`${Buffer.from(payload)}`.replace('"total":5', '"total":500')),
    ),
  })

  test.each([
    ['a changed body', (record) => ({ ...record, body: record.body.replace('tester', 'nobody') }), 0],
    ['a changed payload', forged, 0],
    ['a missing record', () => undefined, 0],
    [
      'a changed record whose own hash was made again',
      (record) => ({ ...forged(record), hash: hashOf(forged(record), '') }),
      1,
    ],
  ])('%s is refused, by stream and revision', async (_, edit, revision) => {
    const scene = await withHistory()
    const ledger = await copyOf(scene.ledger, (record) => (isFirstPublish(record) ? edit(record) : record))
    await expect(project(ledger)).rejects.toThrow(
      `Record ${revision} of the ledger's stream events-${scene.busId} does not match`,
    )
  })

  test('a domain event of a later schema is refused rather than misread', async () => {
    const ledger = createMemoryStore()
    const body = JSON.stringify({ version: 3, timeMs: 1, cause: 'server', data: {} })
    const record = { stream: 'server', revision: 0, type: 'ServerStopped', body, payloads: [] }
    await ledger.append('server', -1, [{ ...record, hash: hashOf(record, '') }])
    await expect(project(ledger)).rejects.toThrow('newer ledgerbus')
  })
})

describe('checkpoints', () => {
  test('a start reads only what follows the checkpoint', async () => {
    const scene = await withHistory()
    const tables = await project(scene.ledger)
    await scene.publish({ total: 7 })
    const read = []
    const readAll = async (after) => {
      const page = await scene.ledger.readAll(after)
      read.push(...page.map(({ type }) => type))
      return page
    }
    await project({ ...scene.ledger, readAll }, tables)
    expect(read).toEqual(['BusEventsPublished', 'BusEventsMatched', 'DeliveryAttemptsSucceeded'])
    expect(tables.dump()).toEqual((await project(scene.ledger)).dump())
  })

  test('tables of another ledger are rebuilt', async () => {
    const [one, other] = [await withHistory(), await withHistory()]
    expect((await project(one.ledger, await project(other.ledger))).dump()).toEqual((await project(one.ledger)).dump())
  })

  test('tables from before a truncation are rebuilt', async () => {
    const scene = await withHistory()
    await scene.v2.createEventBus({ Name: 'kept-for-ever' })
    const stale = await project(scene.ledger)
    await scene.publish({ total: 7 })
    await scene.clock.advance(3 * DAY)
    expect((await project(scene.ledger, stale)).dump()).toEqual((await project(scene.ledger)).dump())
  })

  test('pages that end inside an update give the same state', async () => {
    const { ledger } = await withHistory()
    const readAll = async (after) => (await ledger.readAll(after)).slice(0, 1)
    expect((await project({ ...ledger, readAll })).dump()).toEqual((await project(ledger)).dump())
  })
})

test('after a crash, what was in flight is sent again as the same attempt, and the ledger says why', async () => {
  const scene = await startScene()
  await scene.subscribe()
  const { answer, release } = held()
  scene.answer = () => answer
  await scene.put(1)
  await scene.requested(1)
  const ledger = await copyOf(scene.ledger)
  release(200)

  const revived = await startTestBus({ ledger, secrets: scene.secrets, transport: scene.ports.transport })
  await revived.settle()
  const events = (await revived.recorded()).map(({ event }) => event)
  await revived.close()
  expect(scene.bodies()).toEqual(['1', '1'])
  expect(events.slice(-2)).toMatchObject([
    { type: 'ServerStarted', after: 'crash' },
    { type: 'DeliveryAttemptsSucceeded', attempts: [{ number: 1 }] },
  ])
})

test('while the ledger cannot be written publishes fail, and afterwards outcomes are recorded, not resent', async () => {
  const inner = createMemoryStore()
  let isFull = false
  const append = (...all) => (isFull ? Promise.reject(new Error('disk full')) : inner.append(...all))
  const scene = await startScene({ ledger: { ...inner, append } })
  const subscriber = await scene.subscribe()
  scene.answer = () => ((isFull = true), 200)
  await scene.publish(1)
  await expect(scene.put(2)).rejects.toMatchObject({ name: 'InternalException' })

  isFull = false
  scene.answer = () => 200
  await scene.put(3)
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['1', '3'])
  expect(subscriber.progress()).toMatchObject({ open: 0, ends: { delivered: 2 } })
})
