import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { describe, expect, test } from 'vitest'
import { Redactor } from '../../../infrastructure/pipes/redactor.js'
import { API_KEY, arnOf, filters, FUNCTION, numbers, startPipeScene, template } from './pipe-scene.js'

const text = (bytes) => Buffer.from(bytes).toString()

test('a message is filtered, enriched, sent, and only then deleted', async () => {
  const { bus, create, destination, bodiesTo, recorded } = await startPipeScene()
  const [enrichment, target] = [await destination('lookup'), await destination('crm')]
  const queue = bus.queue('orders')
  bus.script(enrichment, ({ body }) => ({ body: { customer: 'Ada', order: JSON.parse(body).id } }))
  bus.script(target, { afterMs: 1000 })
  await create(queue, target, {
    SourceParameters: filters({ body: { kind: ['a'] } }, { body: { kind: [{ wildcard: 'b*' }] } }),
    Enrichment: enrichment,
    EnrichmentParameters: { InputTemplate: '{"id": <$.body.id>}' },
    ...template('{"text": "<$.customer> ordered <$.order>"}'),
  })
  const ids = ['a', 'big', 'c'].map((kind, id) => queue.send({ kind, id }))
  await bus.settle()

  expect(bodiesTo(enrichment)).toEqual(['{"id": 0}', '{"id": 1}'])
  expect(bodiesTo(target)).toEqual(['{"text": "Ada ordered 0"}', '{"text": "Ada ordered 1"}'])
  expect(queue.messages.map(({ messageId }) => messageId)).toEqual(ids.slice(0, 2))
  await bus.clock.advance(1000)
  expect(queue.messages).toEqual([])

  const reads = (await recorded('BusEventsPublished')).flatMap(({ entries }) => entries)
  expect(reads.map(({ sourceRecord }) => sourceRecord.id)).toEqual(ids)
  const [{ attempts, payloads, requests }] = await recorded('DeliveryAttemptsSucceeded')
  const [{ enrichment: asked, body, request }] = attempts
  expect([asked.body, asked.answer, body].map((index) => text(payloads[index]))).toEqual([
    '{"id": 0}',
    '{"customer":"Ada","order":0}',
    '{"text": "Ada ordered 0"}',
  ])
  expect([asked.request, request].map((index) => requests[index].url)).toEqual([
    'https://lookup.example.com/',
    'https://crm.example.com/',
  ])
})

test("with no template the target gets the record, and the ledger neither its handle nor the enrichment's key", async () => {
  const { bus, create, destination, bodiesTo } = await startPipeScene()
  const [enrichment, target] = [await destination('echo'), await destination('crm')]
  const queue = bus.queue('orders')
  bus.script(enrichment, ({ body, headers }) => ({
    body: { pad: 'x '.repeat(2000), ...JSON.parse(body), key: headers['x-key'] },
  }))
  bus.script(target, ({ body }) => ({ status: 500, body: body.slice(4000) }))
  await create(queue, target, { Enrichment: enrichment })
  const body = ' {"big": 12345678901234567890, "body": "$&"}\n'
  const messageId = queue.send(body, { attributes: { body: 'b' } })
  await bus.settle()

  const record = JSON.parse(bodiesTo(enrichment)[0])
  expect(record).toEqual({
    messageId,
    receiptHandle: expect.stringMatching(/^\w{40}/),
    body,
    attributes: expect.objectContaining({ ApproximateReceiveCount: '1' }),
    messageAttributes: { body: expect.objectContaining({ stringValue: 'b', dataType: 'String' }) },
    md5OfBody: expect.any(String),
    eventSource: 'aws:sqs',
    eventSourceARN: queue.arn,
    awsRegion: 'us-east-1',
  })
  expect(JSON.parse(bodiesTo(target)[0])).toMatchObject({ ...record, key: API_KEY })
  const stored = JSON.stringify(await bus.records(), (_, value) =>
    value?.type === 'Buffer'
      ? text(value.data)
      : typeof value === 'bigint'
        ? ''
        : value instanceof Uint8Array
          ? text(value)
          : value,
  )
  expect(stored).toContain('x x x x')
  for (const secret of [record.receiptHandle, API_KEY]) expect(stored).not.toContain(secret)
})

test.each([
  [{ body: { n: [1] } }, ['{"n":1}']],
  [{ body: ['plain'] }, ['plain']],
  [{ attributes: { ApproximateReceiveCount: ['1'] } }, ['{"n":1}', 'plain']],
  [{ eventSource: ['aws:sqs'] }, []],
])('the pattern %j takes %j, and the rest is deleted', async (pattern, taken) => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  for (const body of ['{"n":1}', 'plain']) queue.send(body)
  await create(queue, FUNCTION, { SourceParameters: filters(pattern) })
  expect(bus.attempts.flatMap(({ body }) => JSON.parse(body).map((record) => record.body))).toEqual(taken)
  expect(queue.messages).toEqual([])
})

describe('failures', () => {
  test('a failed message comes back after its visibility timeout whatever the status, until the queue gives up', async () => {
    const { bus, pipes, create, destination, recorded } = await startPipeScene()
    const queue = bus.queue('orders', { visibilityTimeoutSeconds: 10, maxReceiveCount: 3 })
    bus.script('*', 400, 503, { status: 429, retryAfter: -1 }, 200)
    const startMs = bus.clock.nowMs()
    queue.send('a')
    await create(queue, await destination('crm'))
    await bus.clock.advance(60_000)
    expect(bus.attempts.map(({ at }) => at - startMs)).toEqual([0, 10_000, 20_000])
    expect(queue.deadLetters).toHaveLength(1)
    expect((await recorded('DeliveriesEnded')).map(({ end }) => end)).toEqual(['returned', 'returned', 'returned'])
    expect(await pipes.describePipe({ Name: 'p' })).toMatchObject({
      CurrentState: 'RUNNING',
      StateReason: 'The target keeps failing with THROTTLING.',
    })

    queue.send('b')
    await bus.settle()
    expect((await pipes.describePipe({ Name: 'p' })).StateReason).toBeUndefined()
  })

  test.each([
    [5, 10_000],
    [90, 90_000],
    [100_000, 43_140_000],
  ])('Retry-After: %i brings a message back after %i ms', async (retryAfter, afterMs) => {
    const { bus, create, destination } = await startPipeScene()
    const queue = bus.queue('orders', { visibilityTimeoutSeconds: 10 })
    bus.script('*', { status: 429, retryAfter })
    queue.send('a')
    await create(queue, await destination('crm'))
    expect(queue.messages[0].visibleAtMs - bus.clock.nowMs()).toBe(afterMs)
  })

  test('in a FIFO queue the later messages of a group wait for the one that failed', async () => {
    const { bus, create, destination } = await startPipeScene()
    const queue = bus.queue('orders.fifo')
    let hasFailed = false
    bus.script('*', ({ body }) => (body === 'a2' && !hasFailed && (hasFailed = true) ? 500 : 200))
    for (const body of ['a1', 'b1', 'a2', 'b2', 'a3']) queue.send(body, { groupId: body[0] })
    await create(queue, await destination('crm'), template('<$.body>'))
    expect(queue.messages.map(({ body }) => body)).toEqual(['a2', 'a3'])
    await bus.clock.advance(30_000)
    expect(bus.attempts.map(({ body }) => body).filter(([group]) => group === 'a')).toEqual(['a1', 'a2', 'a2', 'a3'])
    expect(queue.messages).toEqual([])
  })

  test('an entry that a batch API refuses is left, with the later ones of its group', async () => {
    const { bus, create } = await startPipeScene()
    const queue = bus.queue('orders.fifo')
    bus.script('*', { failEntries: [1] })
    for (const body of ['a1', 'a2', 'b1', 'a3']) queue.send(body, { groupId: body[0] })
    await create(queue, arnOf('sns', 'topic'))
    expect(queue.messages.map(({ body }) => body)).toEqual(['a2', 'a3'])
  })

  test('a queue with no visibility timeout is not read in a tight loop, and a held message is not sent twice', async () => {
    const { bus, create, destination } = await startPipeScene()
    const queue = bus.queue('orders', { visibilityTimeoutSeconds: 0 })
    bus.script('*', { afterMs: 3500, status: 500 }, 200)
    queue.send('a')
    await create(queue, await destination('crm'))
    await bus.clock.advance(10_000)
    expect(bus.attempts).toHaveLength(2)
    expect(queue.messages).toEqual([])
  })
})

describe('pacing', () => {
  test('a slow destination is not read ahead of, and shares its rate between pipes and stages', async () => {
    const { bus, pipes, create, destination, attemptsTo } = await startPipeScene()
    const [slow, fast] = [await destination('slow', 2), await destination('fast')]
    const [first, second] = ['first', 'second'].map((name) => bus.queue(name, { visibilityTimeoutSeconds: 1 }))
    bus.script('*', { body: { a: 1 } })
    for (const n of numbers(10)) for (const queue of [first, second]) queue.send({ n })
    await create(first, slow, { Enrichment: fast })
    await create(second, fast, { Name: 'q', Enrichment: slow })
    expect(first.messages.filter(({ receiveCount }) => receiveCount > 0).length).toBeLessThanOrEqual(2)
    await bus.clock.advance(11_000)
    const times = attemptsTo(slow).map(({ at }) => at)
    expect(times).toHaveLength(20)
    for (const [index, at] of times.slice(2).entries()) expect(at - times[index]).toBeGreaterThanOrEqual(1000)
    expect([...first.messages, ...second.messages]).toEqual([])
    expect((await pipes.listPipes({})).Pipes).toHaveLength(2)
  })

  test('a pipe holds few messages until its target answers, and then more for as long as it keeps up', async () => {
    const { bus, create } = await startPipeScene()
    const queue = bus.queue('orders')
    bus.script('*', { afterMs: 1000 })
    for (const n of numbers(400)) queue.send({ n })
    await create(queue, FUNCTION, template('1'))
    const receivedCount = () => queue.messages.filter(({ receiveCount }) => receiveCount > 0).length
    expect(receivedCount()).toBe(50)
    await bus.clock.advance(3000)
    expect(bus.attempts.filter(({ outcome }) => outcome === 'pending').length).toBeGreaterThan(10)
  })

  test('messages stay hidden for as long as their batch takes', async () => {
    const { bus, create } = await startPipeScene()
    const queue = bus.queue('orders', { visibilityTimeoutSeconds: 2, maxReceiveCount: 1 })
    bus.script('*', { afterMs: 60_000 })
    await create(queue, FUNCTION, {
      SourceParameters: { SqsQueueParameters: { BatchSize: 25, MaximumBatchingWindowInSeconds: 20 } },
    })
    for (const n of numbers(30)) queue.send({ n })
    await bus.clock.advance(19_999)
    expect(bus.attempts.map(({ eventIds }) => eventIds.length)).toEqual([25])
    await bus.clock.advance(61_000)
    expect(bus.attempts.map(({ eventIds }) => eventIds.length)).toEqual([25, 5])
    expect([...queue.messages, ...queue.deadLetters]).toEqual([])
  })
})

describe('stopping', () => {
  const startBusy = async () => {
    const scene = await startPipeScene()
    const queue = scene.bus.queue('orders.fifo')
    scene.bus.script('*', { afterMs: 1000 })
    for (const n of numbers(4)) queue.send(String(n), { groupId: 'g' })
    await scene.create(queue, await scene.destination('crm'), template('<$.body>'))
    await scene.bus.clock.advance(1500)
    const visible = () =>
      queue.messages.filter(({ visibleAtMs }) => visibleAtMs <= scene.bus.clock.nowMs()).map(({ body }) => body)
    return { ...scene, queue, visible, sent: () => scene.bus.attempts.map(({ body }) => body).join('') }
  }

  test.each(['stopPipe', 'deletePipe'])(
    '%s lets the call in flight finish, and gives back the rest',
    async (operation) => {
      const { bus, pipes, queue, visible, sent } = await startBusy()
      await pipes[operation]({ Name: 'p' })
      await bus.clock.advance(5000)
      expect(sent()).toBe('01')
      expect(queue.messages).toHaveLength(2)
      expect(visible()).toEqual(['2', '3'])
    },
  )

  test('a restart sends nothing twice, and waits for no visibility timeout', async () => {
    const { bus, queue, sent } = await startBusy()
    await bus.restart()
    await bus.clock.advance(2000)
    expect(sent()).toBe('0123')
    expect(queue.messages).toEqual([])
  })

  test('after a crash the messages come back in order, and only the one in flight is sent twice', async () => {
    const { bus, queue, sent } = await startBusy()
    await bus.crash()
    await bus.clock.advance(35_000)
    expect(sent()).toBe('01123')
    expect(queue.messages).toEqual([])
  })
})

test.each(['classic', 'custom'])('a %s bus of this ledger gets no receipt handle to store', async (kind) => {
  const { bus, create, recorded } = await startPipeScene()
  const createCustom = async () => (await new EventBridgeV2(bus.clientConfig).createEventBus({ Name: 'b' })).EventBusArn
  const queue = bus.queue('orders')
  queue.send({ n: 1 })
  await create(queue, kind === 'custom' ? await createCustom() : arnOf('events', 'event-bus/default'))
  const stored = (await recorded('BusEventsPublished')).map(({ payloads }) => JSON.parse(text(payloads[0])))
  expect(stored.map((event) => (event.detail ?? event).receiptHandle)).toEqual(['***', '***'])
  expect(queue.messages).toEqual([])
})

test("a bus of this ledger is not sent an enrichment's credential, and the message stays in its queue", async () => {
  const { bus, create, update, destination, recorded } = await startPipeScene()
  const [queue, Enrichment] = [bus.queue('orders'), await destination('lookup')]
  bus.script(Enrichment, { body: { customer: 'Ada', echoed: API_KEY } })
  queue.send({ n: 1 })
  await create(queue, arnOf('events', 'event-bus/default'), { Enrichment })
  const stored = async () => (await recorded('BusEventsPublished')).map(({ payloads }) => text(payloads[0])).join()
  expect((await recorded('DeliveryAttemptsFailed'))[0].attempts[0].message).toMatch(/quotes a credential/)
  expect(queue.messages).toHaveLength(1)

  await update({ TargetParameters: { InputTemplate: '{"customer":<$.customer>}' } })
  await bus.clock.advance(60_000)
  expect(await stored()).toContain('"detail":{"customer":"Ada"}')
  expect(await stored()).not.toContain(API_KEY)
})

test.each([1, 200])('a receipt handle is masked in a URL too, in a batch of %i', (count) => {
  const handles = numbers(count).map((n) => `AQEB+handle/of+message/${n}==`)
  const recorded = Buffer.from(`{"url":"${encodeURIComponent(handles[0])}","handle":"${handles[0]}"}`)
  expect(text(new Redactor(handles).bytes(recorded))).toBe('{"url":"***","handle":"***"}')
})

test('a new target is not blamed for the failures of the old one', async () => {
  const { bus, pipes, create, update } = await startPipeScene()
  const queue = bus.queue('orders', { maxReceiveCount: 3 })
  const reason = async () => (await pipes.describePipe({ Name: 'p' })).StateReason
  bus.script(FUNCTION, 500)
  queue.send('a')
  await create(queue, FUNCTION, { SourceParameters: filters({ body: ['a'] }) })
  await bus.clock.advance(120_000)
  expect(await reason()).toMatch(/The target keeps failing/)
  await update({ Target: arnOf('sns', 'topic') })
  queue.send('filtered')
  await bus.clock.advance(1000)
  expect(await reason()).toBeUndefined()
})
