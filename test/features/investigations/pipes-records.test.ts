import { expect, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { redriveInWords } from '../../../infrastructure/cli/commands/redrive.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { API_KEY, ENRICHER, filters, FUNCTION, ROLE, startPipeScene, template } from '../pipes/pipe-scene.js'

const DAY = 86_400_000
const fromStart = (more?) => ({
  SourceParameters: { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON', ...more } },
})
const recordsOf = async (bus, more?) => (await collect(bus.events({ bus: 'p', ...more }))).filter((row) => row.eventId)
const textOf = (lines) =>
  lines
    .map((line) =>
      [line]
        .flat()
        .map((part) => part.text ?? part)
        .join(''),
    )
    .join('\n')

test('a message that comes back is one story, by either id, with what the enrichment and the target got', async () => {
  const { bus, create, update, destination, bodiesTo } = await startPipeScene()
  const [lookup, ship, queue] = [await destination('lookup'), await destination('ship'), bus.queue('orders')]
  bus.script(lookup, { status: 503, body: 'busy' }, { status: 200, body: '{"name":"Ada"}' })
  const id = queue.send({ customer: 7 })
  await create(queue, ship, {
    Enrichment: lookup,
    EnrichmentParameters: {
      InputTemplate: '{"id": <$.body.customer>}',
      HttpParameters: { QueryStringParameters: { c: '$.body.customer' } },
    },
  })
  expect((await bus.explain({ event: id })).record.acknowledgement.state).toBe('unacknowledged')
  expect((await bus.show({ resource: 'p' })).troubles).toMatchObject([{ health: 'retrying' }])
  expect(await bus.failures({})).toMatchObject({
    returned: 1,
    groups: [{ verdict: 'returned', example: { reason: expect.stringContaining('the enrichment failed with 503') } }],
  })

  await update(template('{"to": <$.name>}'))
  await bus.clock.advance(31_000)
  expect([(await bus.show({ resource: 'p' })).health, (await bus.failures({})).groups]).toEqual(['healthy', []])
  const answer = await bus.explain({ event: id })
  const { summary, record, bodies, subscribers } = answer
  expect(summary).toBe(`Message ${id} was read by the pipe p 2 times. The last time, it was delivered.`)
  expect(record).toMatchObject({ acknowledgement: { state: 'due-for-deletion' }, readsLeftOut: 0 })
  const steps = subscribers[0].timeline.filter(({ type }) => type !== 'wait')
  expect(steps.map(({ type }) => type).join(' ')).toBe(
    'published matched attempt ended changed published matched attempt',
  )
  const [failed, { enrichment, request }] = steps.filter(({ type }) => type === 'attempt')
  expect([failed.request, failed.enrichment.status]).toEqual([undefined, 503])
  expect(enrichment.request.url).toBe('https://lookup.example.com/?c=7')
  expect([enrichment.request.body, enrichment.answer, request.body].map((index) => bodies[index].text)).toEqual([
    bodiesTo(lookup)[1],
    '{"name":"Ada"}',
    bodiesTo(ship)[0],
  ])
  expect(JSON.stringify(answer)).not.toContain(API_KEY)
  expect(textOf(explanationInWords(answer))).toMatch(/< 200 after \d+ ms: {"name":"Ada"}\n +Target, with the template/)

  const rows = await recordsOf(bus, { contains: id })
  expect(rows.map(({ eventId, verdict }) => ({ eventId, verdict }))).toMatchObject(
    record.reads.map(({ eventId, verdict }) => ({ eventId, verdict })),
  )
  const first = await bus.explain({ event: rows[0].eventId })
  expect(first.subscribers[0]).toMatchObject({
    verdict: 'returned',
    reason: expect.stringContaining(`as ${rows[1].eventId}, and was delivered`),
  })
  expect(first.subscribers[0].timeline.map(({ text }) => text)).toEqual(subscribers[0].timeline.map(({ text }) => text))
})

test('it names the condition of each filter that dropped a record, and the likely mistake', async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  const [json, plain] = [queue.send({ kind: 'refund' }), queue.send('hello')]
  const patterns = [{ body: { kind: ['order'] } }, { kind: ['refund'] }, { eventSource: ['aws:sqs'] }]
  await create(queue, FUNCTION, { SourceParameters: filters(...patterns) })
  const missOf = async (event) => (await bus.explain({ event })).subscribers[0].miss
  expect((await missOf(json)).findings).toEqual([
    'Filter 1: In the record, body.kind is "refund", and the pattern wants ["order"].',
    expect.stringMatching(/^Filter 2: .* write body\.kind\.$/),
    expect.stringMatching(/^Filter 3: .* cannot filter on eventSource/),
  ])
  expect((await missOf(plain)).filters[0].conditions[0].hint.cause).toBe('contents-not-json')
  const listed = (await collect(bus.newestEvents({ bus: 'p', verdict: ['filtered-out'] }))).slice(0, -1)
  expect(listed.map(({ preview }) => preview)).toEqual(['"hello"', '{"kind":"refund"}'])
})

test('a record that the enrichment dropped is not said to be delivered', async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  const id = queue.send({ n: 1 })
  bus.script(ENRICHER, { status: 200, body: '[]' })
  await create(queue, FUNCTION, { Enrichment: ENRICHER })
  const { summary, subscribers } = await bus.explain({ event: id })
  expect(summary).toContain('was dropped by the enrichment')
  expect([subscribers[0].verdict, (await recordsOf(bus))[0].verdict]).toEqual(['filtered-out', 'filtered-out'])
})

test("a stream's record is acknowledged by the checkpoint, and is told apart from another pipe's read of it", async () => {
  const { bus, pipes, create } = await startPipeScene()
  const stream = bus.stream('clicks')
  stream.put({ n: 1 })
  bus.script(FUNCTION, 500)
  await create(stream, FUNCTION, fromStart())
  const event = (await recordsOf(bus))[0].sourceRecord.id
  const retrying = await bus.explain({ event })
  expect(retrying.record.acknowledgement.state).toBe('unacknowledged')
  expect(retrying.subscribers[0].reason).toMatch(/Attempt 2 is due/)

  await pipes.stopPipe({ Name: 'p' })
  await bus.clock.advance(5000)
  expect((await bus.explain({ event })).subscribers[0].reason).toMatch(/^Left in the stream\. The pipe was stopped by/)
  bus.script(FUNCTION, 200)
  await pipes.startPipe({ Name: 'p' })
  await pipes.createPipe({ Name: 'q', RoleArn: ROLE, Source: stream.arn, Target: FUNCTION, ...fromStart() })
  await bus.clock.advance(5000)
  await expect(bus.explain({ event })).rejects.toThrow('More than one pipe has read')
  const { record } = await bus.explain({ event, subscriber: 'p' })
  expect([...record.reads.map(({ verdict }) => verdict), record.acknowledgement.state]).toEqual([
    'returned',
    'delivered',
    'checkpointed',
  ])
})

test('a message that keeps coming back is shown by its first and last reads', async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  const id = queue.send({ n: 1 })
  bus.script(FUNCTION, 500)
  await create(queue, FUNCTION)
  await bus.clock.advance(25 * 30_000)
  const { record } = await bus.explain({ event: id })
  const { length } = await recordsOf(bus)
  expect([record.reads.length, record.readsLeftOut, record.reads.at(-1).receiveCount]).toEqual([
    20,
    length - 20,
    length,
  ])
  expect((await bus.show({ resource: 'p' })).summary).toBe('The pipe p is RUNNING, and keeps failing.')
  expect((await bus.failures({})).returned).toBe(1)
})

test('past retention, only an undelivered record is still found by its own id', async () => {
  const { bus, create } = await startPipeScene({ classicRetentionDays: 2 })
  const stream = bus.stream('clicks')
  for (const n of [1, 2]) stream.put({ n })
  bus.script(FUNCTION, 200, 500)
  await create(stream, FUNCTION, fromStart({ BatchSize: 1, MaximumRetryAttempts: 0 }))
  await bus.clock.advance(5000)
  const [delivered, dropped] = (await recordsOf(bus)).map(({ sourceRecord }) => sourceRecord.id)
  await bus.clock.advance(2.25 * DAY)
  await expect(bus.explain({ event: delivered })).rejects.toThrow('nor the id of a retained record')
  expect((await bus.explain({ event: dropped })).summary).toContain('and was dropped')
})

test('after a crash, it says that the target may have had a record that came back', async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  const id = queue.send({ n: 1 })
  bus.script(FUNCTION, { status: 200, afterMs: 1000 }, 200)
  await create(queue, FUNCTION)
  await bus.crash()
  await bus.clock.advance(31_000)
  const { record } = await bus.explain({ event: id })
  const [first] = (await bus.explain({ event: record.reads[0].eventId })).subscribers
  expect(first).toMatchObject({ verdict: 'returned', maybeSentUnrecorded: true })
  expect(first.reason).toMatch(/^Left in the queue with no recorded attempt\./)
})

test('a record that failed only for following another is not said to have been refused', async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders.fifo')
  const ids = [1, 2].map((n) => queue.send({ n }, { groupId: 'g' }))
  bus.script(FUNCTION, { body: { batchItemFailures: [{ itemIdentifier: ids[0] }] } })
  await create(queue, FUNCTION)
  const reasonOf = async (event) => (await bus.explain({ event })).subscribers[0].reason
  expect(await reasonOf(ids[0])).toContain('The target listed this record in its batchItemFailures')
  expect(await reasonOf(ids[1])).toContain('An earlier record of its message group or shard failed')
})

test("a wait for the enrichment's rate limit names the enrichment", async () => {
  const { bus, create, destination } = await startPipeScene()
  const [lookup, stream] = [await destination('lookup', 1), bus.stream('clicks', { shardCount: 4 })]
  for (const key of 'abcdefgh') stream.put({ key }, key)
  bus.script(lookup, { body: '[{}]' })
  await create(stream, await destination('ship'), { Enrichment: lookup, ...fromStart() })
  await bus.clock.advance(20_000)
  const waits = []
  for (const { eventId } of await recordsOf(bus))
    waits.push(
      ...(await bus.explain({ event: eventId })).subscribers[0].timeline.filter((step) => step.for === 'rate-limit'),
    )
  expect(waits.length).toBeGreaterThan(0)
  for (const { text } of waits) expect(text).toContain('lookup')
})

test("a table's changes are listed, explained, tried and redriven, and are called records throughout", async () => {
  const { bus, create, destination } = await startPipeScene()
  const [table, crm] = [bus.tableStream('users'), await destination('crm')]
  const [refused, removed, retried, behind] = ['INSERT', 'REMOVE', 'INSERT', 'INSERT'].map(
    (eventName, n) => table.change(eventName, { Keys: { id: { S: `${n}` } } }).eventID,
  )
  bus.script(crm, 400, 503)
  const DynamoDBStreamParameters = { StartingPosition: 'TRIM_HORIZON' }
  await create(table, crm, { SourceParameters: { DynamoDBStreamParameters, ...filters({ eventName: ['INSERT'] }) } })
  await bus.crash()
  await bus.clock.advance(5000)

  const answers = await Promise.all([refused, removed, retried, behind].map((event) => bus.explain({ event })))
  expect(answers.map(({ record }) => [record.reads.at(-1).verdict, record.acknowledgement.state])).toEqual([
    ['dropped', 'checkpointed'],
    ['filtered-out', 'checkpointed'],
    ['retrying', 'unacknowledged'],
    ['waiting', 'unacknowledged'],
  ])
  expect(answers[1].subscribers[0].reason).toContain('eventName is "REMOVE"')
  expect((await recordsOf(bus, { verdict: ['filtered-out'] })).map(({ sourceRecord }) => sourceRecord.id)).toEqual([
    removed,
  ])
  const update = { RoleArn: ROLE, SourceParameters: filters() }
  expect((await bus.whatIf({ subscriber: 'p', update })).summary).toContain('1 record would newly match')

  const redriven = await bus.redrive({ subscriber: 'p' })
  expect(redriven.selected).toBe(1)
  const said = [
    ...answers.map((answer) => textOf(explanationInWords(answer))),
    textOf(redriveInWords(redriven)),
    (await collect(bus.events({ bus: 'p', limit: 1 }))).at(-1).searched.summary,
    ...(await collect(bus.history({ resource: 'p' }))).map(({ summary }) => summary),
  ]
  expect(said.join('\n').match(/.* events?[ .,'].*/g)).toBeNull()
})
