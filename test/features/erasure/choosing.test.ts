// An erasure takes the events that were meant, and all of their copies.
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, test } from 'vitest'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { dataFilter, HOUR, MINUTE, SECOND, startScene } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { EVENTS, startRules } from '../investigations/rules.js'
import { ENRICHER, startPipeScene } from '../pipes/pipe-scene.js'
import { echo, expectGone, MARK, marked, OTHER, REASON } from './marked.js'

const SHOP = `${EVENTS}:event-bus/shop`
const CALLER = { account: '000000000000', region: 'us-east-1', keyLabel: 'k', verified: false, requestId: 'r' }

const listed = (scene, bus) => collect(scene.inspector.events({ bus }))

test("a sequence number that is given with an archive is the archive's, and not its bus's", async () => {
  const scene = await startRules()
  await scene.send({ who: OTHER })
  await scene.classic.createArchive({ ArchiveName: 'past', EventSourceArn: SHOP })
  const id = await scene.send({ who: MARK })
  const [{ sequenceNumber }] = await listed(scene, 'past')
  const answer = await scene.inspector.erase({ bus: 'past', ids: [sequenceNumber], reason: REASON })
  expect(answer).toMatchObject({ examples: [id], isComplete: true })
  expect(JSON.stringify(await listed(scene, 'shop'))).toContain(OTHER)
  await expectGone(scene, [id])
})

test('a replayed event takes its original with it, though the archive has been deleted', async () => {
  const scene = await startRules()
  const { ArchiveArn } = await scene.classic.createArchive({ ArchiveName: 'past', EventSourceArn: SHOP })
  const id = await scene.send({ who: MARK })
  const [EventStartTime, EventEndTime] = [-HOUR, HOUR].map((offsetMs) => new Date(scene.clock.nowMs() + offsetMs))
  const period = { EventStartTime, EventEndTime }
  await scene.classic.startReplay({
    ReplayName: 'r',
    EventSourceArn: ArchiveArn,
    Destination: { Arn: SHOP },
    ...period,
  })
  await scene.clock.advance(MINUTE)
  await scene.classic.deleteArchive({ ArchiveName: 'past' })
  await scene.clock.advance(3 * HOUR)
  const [, { eventId }] = await listed(scene, 'shop')
  expect(await scene.inspector.erase({ bus: 'shop', ids: [eventId], reason: REASON })).toMatchObject({ erased: 1 })
  await expectGone(scene, [id])
})

test("a bus's name covers the earlier buses of its own region, and no other region's", async () => {
  const scene = await startScene()
  const v2 = new EventBridgeV2(clientConfig(scene.endpoint, 'eu-west-1'))
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  await v2.putRawEvents({ EventBusArn, Entries: [marked(MARK)] })
  await v2.deleteEventBus({ EventBusArn })
  await scene.publish(marked(MARK))
  const request = { contains: MARK, reason: REASON }
  expect(await scene.inspector.erase({ bus: 'orders', ...request })).toMatchObject({ erased: 1 })
  expect(await scene.inspector.erase({ bus: EventBusArn, ...request })).toMatchObject({ erased: 1 })
})

test('an erased event is not sent as missed, even if its filter tests nothing that was erased', async () => {
  const scene = await startScene()
  const ship = await scene.subscribe({ Name: 'ship', FilterConfiguration: dataFilter({ who: ['nobody'] }) })
  const [before, during] = await scene.publish(marked(MARK, { n: 1 }), marked(MARK, { n: 2 }), marked(OTHER))
  const erase = ({ EventId }) => scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })
  await erase(before)
  await ship.update({ FilterConfiguration: {}, State: 'STOPPED' })
  expect(await scene.inspector.redrive({ subscriber: 'ship', missed: true })).toMatchObject({ redriven: 2 })
  await erase(during)
  await ship.update({ State: 'RUNNING' })
  await scene.clock.advance(SECOND)
  expect(await scene.inspector.redrive({ subscriber: 'ship', missed: true })).toMatchObject({ redriven: 0 })
  expect(scene.bodies()).toEqual([expect.stringContaining(OTHER)])
  await expectGone(scene, [before.EventId, during.EventId])
})

test('an event that is erased during the scan for missed events is not sent', async () => {
  const scene = await startScene()
  const ship = await scene.subscribe({
    Name: 'ship',
    Type: 'FIFO',
    FilterConfiguration: dataFilter({ who: ['nobody'] }),
  })
  const [{ EventId }] = await scene.publish(marked(MARK), marked(OTHER))
  await ship.update({ FilterConfiguration: {} })
  const sources = scene.runtime.sourcesFor(CALLER)
  const record = async (...all) => {
    await scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })
    return sources.record(...all)
  }
  await createInspector({ ...sources, record }).redrive({ subscriber: 'ship', missed: true })
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual([expect.stringContaining(OTHER)])
  await expectGone(scene, [EventId])
})

test.each([401, 407])(
  'the answer %i, which deauthorizes the connection, leaves nothing of the event',
  async (status) => {
    const scene = await startScene()
    await scene.subscribe()
    scene.answer = (request) => echo(status, request)
    const [{ EventId }] = await scene.publish(marked(MARK))
    await scene.clock.advance(MINUTE)
    await scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })
    await expectGone(scene, [EventId])
  },
)

test.each([0, 1])(
  "record %i of an enriched batch takes no other's event, and says that its own is left",
  async (place) => {
    const { bus, create, classic } = await startPipeScene()
    const queue = bus.queue('orders')
    bus.script(ENRICHER, ({ body }) => ({
      body: JSON.stringify(JSON.parse(body).map((each) => JSON.parse(each.body))),
    }))
    const { EventBusArn } = await classic.createEventBus({ Name: 'next' })
    const ids = [0, 1].map((each) => queue.send(JSON.stringify({ who: each === place ? MARK : OTHER })))
    await create(queue, EventBusArn, { Enrichment: ENRICHER })
    await bus.clock.advance(MINUTE)
    expect(await bus.erase({ bus: 'p', ids: [ids[place]], reason: REASON })).toMatchObject({
      copies: 0,
      remains: [expect.stringContaining('Search its target bus')],
    })
    expect(await bus.erase({ bus: 'next', contains: MARK, reason: REASON })).toMatchObject({
      erased: 1,
      isComplete: true,
      notes: expect.arrayContaining([expect.stringContaining('The pipe p made')]),
    })
    expect(JSON.stringify(await collect(bus.events({ bus: 'next' })))).toContain(OTHER)
  },
)
