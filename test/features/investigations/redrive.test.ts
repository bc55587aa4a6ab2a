import { expect, test } from 'vitest'
import { DAY, dataFilter, held, HOUR, jsonata, MINUTE, numbers, rawEntry, startScene } from '../../support/scene.js'

const withDrops = async (members = {}, ...events) => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 0 }, ...members })
  scene.answer = () => 503
  const results = await scene.publish(...events)
  scene.answer = () => 200
  scene.requests.length = 0
  const redrive = (choices = {}) => scene.inspector.redrive({ subscriber: subscriber.SubscriberArn, ...choices })
  return { scene, subscriber, results, redrive }
}

test('it delivers again under the current configuration, and records who asked', async () => {
  const { scene, subscriber, redrive } = await withDrops({}, { n: 1 })
  const Transformer = jsonata('$events.SystemMetadata."aws:DeliveryType"')
  await subscriber.update({ FilterConfiguration: dataFilter({ n: [1, 2] }), Transformer })
  await scene.clock.advance(5 * HOUR)
  expect(await redrive()).toMatchObject({
    redriven: 1,
    causes: [{ end: 'dropped', code: 'INVOCATION_DEPENDENCY_INTERNAL', count: 1 }],
  })
  await scene.settle()
  expect(scene.bodies()).toEqual(['REPLAY'])
  expect((await scene.recorded()).find(({ event }) => event.type === 'DeliveriesRedriven')).toMatchObject({
    cause: 'Redrive',
    caller: { account: '000000000000', keyLabel: expect.any(String) },
  })
})

test('it leaves what was skipped, and lists and leaves what the filter now rejects, unless asked', async () => {
  const { scene, subscriber, results, redrive } = await withDrops({}, { n: 1 }, { n: 2 }, { n: 3 })
  await subscriber.update({ State: 'STOPPED' })
  await scene.publish({ n: 1, skipped: true }, { n: 4, skipped: true })
  await subscriber.update({ FilterConfiguration: dataFilter({ n: [1] }) })
  await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.settle()
  const sent = async (choices) => (
    await redrive(choices),
    await scene.settle(),
    scene.requests.splice(0).map(({ body }) => body)
  )

  expect(await redrive({ dryRun: true })).toMatchObject({
    selected: 1,
    skippedLeft: 2,
    rejected: { count: 2, examples: [{ eventId: results[1].EventId }, { eventId: results[2].EventId }] },
  })
  expect(await sent({})).toEqual(['{"n":1}'])
  expect(await sent({ ends: ['skipped'] })).toEqual(['{"n":1,"skipped":true}'])
  expect(await sent({ ids: [results[1].EventId] })).toEqual(['{"n":2}'])
  expect(await sent({ ignoreFilter: true })).toEqual(['{"n":3}'])
})

test('running it twice, even at once, sends once', async () => {
  const { scene, redrive } = await withDrops({}, 1, 2)
  const runs = [...(await Promise.all([redrive(), redrive()])), await scene.settle().then(redrive)]
  expect(runs.map(({ redriven }) => redriven).sort()).toEqual([0, 0, 2])
  expect(scene.bodies()).toEqual(['1', '2'])
})

test('a dry run, and any GET, writes nothing', async () => {
  const { scene, subscriber, results, redrive } = await withDrops({}, 1)
  const before = await scene.recorded()
  expect(await redrive({ dryRun: true })).toMatchObject({
    redriven: 0,
    selected: 1,
    examples: [{ eventId: results[0].EventId }],
  })
  const got = await fetch(`${scene.endpoint}/api/redrive?subscriber=${subscriber.SubscriberArn}`)
  expect([got.status, await got.text()]).toEqual([409, expect.stringContaining('POST')])
  await scene.settle()
  expect(await scene.recorded()).toEqual(before)
})

test('it chooses by time, end, error code or id', async () => {
  const { scene, subscriber, results, redrive } = await withDrops({}, 1, 2)
  await scene.clock.advance(2 * HOUR)
  const [delivered] = await scene.publish(3)
  scene.answer = () => 404
  await scene.publish(4)
  await subscriber.update({ State: 'STOPPED' })
  await scene.publish(5, 6, 7)
  await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.settle()
  const selected = async (choices) => (await redrive({ ...choices, dryRun: true })).selected
  expect(await selected({})).toBe(3)
  expect(await selected({ since: '1h' })).toBe(1)
  expect(await selected({ until: '1h' })).toBe(2)
  expect(await selected({ ends: ['skipped'] })).toBe(3)
  expect(await selected({ codes: ['RESOURCE_NOT_FOUND'] })).toBe(1)
  const ids = [results[1].EventId, results[0].SequenceNumber, delivered.EventId]
  expect(await redrive({ ids })).toMatchObject({ redriven: 2, passedOver: [delivered.EventId] })
})

test('what was skipped is not skipped again, but a later resume at LATEST skips a redrive too', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ State: 'STOPPED' })
  const redrive = () => scene.inspector.redrive({ subscriber: subscriber.SubscriberArn, ends: ['skipped'] })
  const skip = () => subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' }).then(scene.settle)
  for (const batch of numbers(25)) await scene.put(...numbers(100, 100 * batch))
  await skip()
  await subscriber.update({ State: 'STOPPED' })
  expect(await redrive()).toMatchObject({ redriven: 2500, stopped: true })
  await skip()
  expect(scene.requests).toEqual([])
  await redrive()
  await scene.settle()
  expect(subscriber.progress()).toMatchObject({ open: 0, redriven: 5000, ends: { skipped: 5000, delivered: 2500 } })
})

test('under FIFO it joins the back of its group, in publish order', async () => {
  const inGroup = (n) => rawEntry(n, { EventGroupId: 'g' })
  const { scene, redrive } = await withDrops({ Type: 'FIFO' }, inGroup(1), inGroup(2))
  const { answer, release } = held()
  scene.answer = () => answer
  await scene.put(inGroup(3), inGroup(4))
  await scene.requested(1)
  await redrive()
  await scene.put(inGroup(5))
  release(200)
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['3', '4', '1', '2', '5'])
})

test('it refuses what cannot be sent, and says why', async () => {
  const { scene, subscriber, results, redrive } = await withDrops({ Name: 'billing' }, 1)
  await expect(scene.inspector.redrive({ subscriber: 'biling' })).rejects.toThrow('Did you mean orders/billing?')
  await expect(redrive({ since: '2027-02-30' })).rejects.toThrow(/'since'.*ISO 8601/)
  await expect(redrive({ since: '1h', until: '2h' })).rejects.toThrow('is later than')
  await scene.clock.advance(DAY + 1)
  expect(await redrive()).toMatchObject({ redriven: 0 })
  await scene.clock.advance(2 * HOUR)
  await expect(redrive({ ids: [results[0].EventId] })).rejects.toThrow('aged out')
  await scene.v2.deleteSubscriber(subscriber)
  await expect(redrive()).rejects.toThrow('orders/billing was deleted')
})
