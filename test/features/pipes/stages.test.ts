import { describe, expect, test } from 'vitest'
import { createFunctionAdapter } from '../../../infrastructure/delivery/targets/services/function-route.js'
import { arnOf, ENRICHER, FUNCTION, numbers, startPipeScene, template } from './pipe-scene.js'

const TOPIC = arnOf('sns', 'topic')

/** Runs a pipe over messages that are already in its queue. `left` gives the bodies of those that it did not delete. */
const run = async (bodies, target, more = {}, scripts = {}) => {
  const scene = await startPipeScene()
  const queue = scene.bus.queue('orders')
  const ids = bodies.map((body) => queue.send(body))
  for (const [address, answer] of Object.entries(scripts))
    scene.bus.script(address, typeof answer === 'function' ? (request) => answer(request, ids) : answer)
  await scene.create(queue, target, more)
  const entries = scene.attemptsTo(target).flatMap((attempt) => attempt.entries)
  return { ...scene, ids, entries, got: entries.map(({ body }) => body), left: queue.messages.map(({ body }) => body) }
}

describe('templates', () => {
  test.each([
    ['<$.body>', '{"a": "b"}', '{a:b}'],
    ['{"order": <$.body>}', '{"a": 12345678901234567890}', '{"order": {"a":12345678901234567890}}'],
    ['{"order": <$.body>}', 'say "hi"', '{"order": "say \\"hi\\""}'],
    ['Hello <b><$.body.name></b>', '{"name": "Ada"}', 'Hello <b>Ada</b>'],
    ['{"a": "<$.body.missing>"}', '{}', '{"a": ""}'],
    ['<aws.pipes.pipe-name> <aws.pipes.target-arn> <$.eventSource>', 'x', `p ${TOPIC} aws:sqs`],
    ['[<aws.pipes.event.ingestion-time>]', 'x', '["2027-02-01T00:00:00.000Z"]'],
  ])('%s makes of %s %s', async (text, body, expected) => {
    expect((await run([body], TOPIC, template(text))).got).toEqual([expected])
  })

  test('aws.pipes.event is the record as it was received, and event.json has its body parsed', async () => {
    const { got } = await run(['{"a": 1}'], TOPIC, template('[<aws.pipes.event>, <aws.pipes.event.json>]'))
    expect(JSON.parse(got[0]).map(({ body }) => body)).toEqual(['{"a": 1}', { a: 1 }])
  })

  test('a result that is not JSON fails only its own record for a function', async () => {
    const { bodiesTo, left } = await run(['1', 'plain', '2'], FUNCTION, template('<$.body>'))
    expect([bodiesTo(FUNCTION), left]).toEqual([['[1,2]'], ['plain']])
  })

  test('dynamic parameters are read from the record, and not from what the template made', async () => {
    const TargetParameters = { InputTemplate: '{"id": 0}', SqsQueueParameters: { MessageGroupId: '$.body.id' } }
    const { entries } = await run([{ id: 7 }], arnOf('sqs', 'out.fifo'), { TargetParameters })
    expect(entries).toMatchObject([{ body: '{"id": 0}', parameters: { SqsParameters: { MessageGroupId: '7' } } }])
  })

  test("an API destination's request is recorded with its paths, and what they found among the payloads", async () => {
    const { bus, create, destination, recorded } = await startPipeScene()
    bus.queue('orders').send({ who: 'Ada' })
    await create(bus.queue('orders'), await destination('crm'), {
      TargetParameters: { HttpParameters: { QueryStringParameters: { who: '$.body.who' } } },
    })
    expect(bus.attempts[0].url).toBe('https://crm.example.com/?who=Ada')
    const [{ payloads, ...event }] = await recorded('DeliveryAttemptsSucceeded')
    expect(JSON.stringify(event)).not.toContain('Ada')
    expect(Buffer.from(payloads[event.attempts[0].parameters]).toString()).toContain('"who":"Ada"')
  })
})

describe('enrichment', () => {
  test.each([
    ['', [], 0],
    ['""', [], 0],
    [' { } ', [], 0],
    ['[]', [], 0],
    ['null', [], 0],
    ['[{}]', ['{}'], 0],
    ['[1, "a", {"n": 12345678901234567890}]', ['1', '"a"', '{"n": 12345678901234567890}'], 0],
    ['not JSON', ['not JSON'], 0],
    [' \r\n', [], 0],
    ['\x08\x01', ['\x08\x01'], 0],
    [JSON.stringify(numbers(11)), [], 2],
  ])('the answer %j gives the target %j, and leaves %i messages', async (body, expected, leftCount) => {
    const { got, left, bodiesTo } = await run(['a', 'b'], TOPIC, { Enrichment: ENRICHER }, { [ENRICHER]: { body } })
    expect(JSON.parse(bodiesTo(ENRICHER)[0])).toMatchObject([{ body: 'a' }, { body: 'b' }])
    expect([got, left.length]).toEqual([expected, leftCount])
  })

  test.each([[500], [{ failEntries: [1] }], [{ body: `"${'x'.repeat(6 * 2 ** 20)}"` }]])(
    'an error fails the whole batch (%#)',
    async (answer) => {
      const { got, left, recorded } = await run(['a', 'b'], TOPIC, { Enrichment: ENRICHER }, { [ENRICHER]: answer })
      expect([got, left]).toEqual([[], ['a', 'b']])
      const [{ attempts }] = await recorded('DeliveryAttemptsFailed')
      expect(attempts[0].message).toMatch(/^The enrichment failed\./)
    },
  )

  test("a record that the enrichment passes on is still parsed for the target's template", async () => {
    const { got } = await run(
      [{ n: 1 }],
      TOPIC,
      { Enrichment: ENRICHER, ...template('<$.body.n>') },
      { [ENRICHER]: ({ body }) => ({ body }) },
    )
    expect(got).toEqual(['1'])
  })

  test.each([
    ['keeps', (records) => records.reverse(), ['b']],
    ['drops', (records) => records.map(({ body }) => ({ body })), ['a', 'b']],
  ])("if it %s the ids, a refused entry's failure is traced accordingly", async (_, answer, expected) => {
    const scripts = { [ENRICHER]: ({ body }) => ({ body: answer(JSON.parse(body)) }), [TOPIC]: { failEntries: [0] } }
    expect((await run(['a', 'b'], TOPIC, { Enrichment: ENRICHER }, scripts)).left).toEqual(expected)
  })

  test('a batch may take five minutes in all', async () => {
    const { bus, recorded } = await run(
      ['a'],
      FUNCTION,
      { Enrichment: ENRICHER },
      { [ENRICHER]: { afterMs: 200_000, body: '[1]' }, [FUNCTION]: 'hang' },
    )
    await bus.clock.advance(300_000)
    const [{ attempts }] = await recorded('DeliveryAttemptsFailed')
    expect(attempts).toMatchObject([{ code: 'EXECUTION_TIMEOUT', durationMs: 300_000 }])
  })
})

describe('targets', () => {
  const listing = (itemIdentifier) => ({ batchItemFailures: [{ itemIdentifier }] })

  describe.each([FUNCTION, arnOf('states', 'stateMachine:flow')])('%s', (target) => {
    test.each([
      [() => '', []],
      [() => ({ batchItemFailures: null }), []],
      [([, second]) => listing(second), ['b']],
      [() => listing('unknown'), ['a', 'b']],
      [() => listing(null), ['a', 'b']],
      [() => ({ batchItemFailures: 'all' }), ['a', 'b']],
      [() => '{"batchItem', ['a', 'b']],
    ])('answering %s leaves %j', async (answer, expected) => {
      expect((await run(['a', 'b'], target, {}, { [target]: (_, ids) => ({ body: answer(ids) }) })).left).toEqual(
        expected,
      )
    })
  })

  test('a function that is not waited for gets a list even of one, and cannot fail a record', async () => {
    const more = {
      SourceParameters: { SqsQueueParameters: { BatchSize: 1 } },
      TargetParameters: { InputTemplate: '1', LambdaFunctionParameters: { InvocationType: 'FIRE_AND_FORGET' } },
    }
    const { bus, left } = await run(['a'], FUNCTION, more, { [FUNCTION]: (_, [id]) => ({ body: listing(id) }) })
    expect(bus.attempts).toMatchObject([
      { body: '[1]', entries: [{ parameters: { LambdaParameters: { InvocationType: 'EVENT' } } }] },
    ])
    expect(left).toEqual([])
  })

  test("a classic bus gets each record as an event's detail, and its rules see it", async () => {
    const { bus, classic, create, bodiesTo } = await startPipeScene()
    await classic.putRule({ Name: 'all', EventPattern: '{"source": [{"prefix": ""}]}' })
    await classic.putTargets({ Rule: 'all', Targets: [{ Id: 't', Arn: TOPIC }] })
    const target = arnOf('events', 'event-bus/default')
    for (const name of ['first', 'second']) bus.queue(name).send({ kind: 'Shipped' })
    await create(bus.queue('first'), target)
    await create(bus.queue('second'), target, {
      Name: 'q',
      TargetParameters: { EventBridgeEventBusParameters: { Source: 'shop', DetailType: '$.body.kind' } },
    })
    expect(bodiesTo(TOPIC).map((body) => JSON.parse(body))).toMatchObject([
      { source: 'Pipe p', 'detail-type': 'Event from aws:sqs', detail: { body: '{"kind":"Shipped"}' } },
      { source: 'shop', 'detail-type': 'Shipped' },
    ])
  })

  test('a type that only a route reaches gets its block of parameters', async () => {
    const BatchJobParameters = { JobDefinition: 'd', JobName: '$.body' }
    const { entries } = await run(['a'], arnOf('batch', 'job-queue/q'), { TargetParameters: { BatchJobParameters } })
    expect(entries).toMatchObject([{ parameters: { BatchJobParameters: { JobDefinition: 'd', JobName: 'a' } } }])
  })

  test('a batch can have thousands of records', async () => {
    const SourceParameters = { SqsQueueParameters: { BatchSize: 4200, MaximumBatchingWindowInSeconds: 60 } }
    const { bus, left } = await run(numbers(4200).map(String), FUNCTION, { SourceParameters, ...template('<$.body>') })
    expect([bus.attempts.map(({ eventIds }) => eventIds.length), left]).toEqual([[4200], []])
  })
})

test("a route's function that returns an enrichment's records bare fails the batch, and does not drop it", async () => {
  const answerTo = (answer, isEnrichment) => createFunctionAdapter(() => answer)({ entries: [], isEnrichment }, {})
  for (const bare of [[{ n: 1 }], '[1]', 0]) {
    expect((await answerTo(bare, true)).error.message).toContain('{ response: JSON.stringify(records) }')
    expect(await answerTo(bare, false)).toEqual({})
  }
  expect(await answerTo(undefined, true)).toEqual({})
})
