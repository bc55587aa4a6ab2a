import { expect, test } from 'vitest'
import { checkLaws } from '../../../infrastructure/queries/laws.js'
import { HOUR, numbers, rawEntry, SECOND } from '../../support/scene.js'
import { arnOf, batching, FUNCTION, QUEUE, startRouted } from './routed.js'

const STREAM = arnOf('kinesis', 'stream/orders')
const KEYED = { KinesisParameters: { PartitionKey: 'key' } }
const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }
const BAD = 7

/** The target gives that answer to every call that holds the bad event. `scene.taken` lists what it took. */
const startRefusing = async (answer) => {
  const scene = Object.assign(await startRouted(), { taken: [] })
  scene.reply = ({ payloads }) => {
    const events = payloads.map((payload) => JSON.parse(payload))
    return events.includes(BAD) ? answer : void scene.taken.push(...events)
  }
  return scene
}

const violationIn = async (scene) => (await checkLaws(scene.runtime.sourcesFor({}), { drained: true })).firstBad

test.each([
  ['a stream', STREAM, KEYED, { status: 400 }],
  ['a delivery stream', arnOf('firehose', 'deliverystream/orders'), {}, { status: 413 }],
  ['a queue', QUEUE, {}, { status: 400 }],
  ['a topic', arnOf('sns', 'orders'), {}, { status: 422 }],
  ['a function', FUNCTION, {}, { error: { code: 'COMPUTE_EXECUTION_ERROR', message: 'It threw.' } }],
])(
  'when %s fails a whole call for one event, only that one is dropped, even with no retries',
  async (_, arn, parameters, answer) => {
    const scene = await startRefusing(answer)
    const subscriber = await scene.to(arn, NO_RETRIES, parameters)
    await scene.publish(...numbers(100))
    expect(subscriber.progress().ends).toEqual({ delivered: 99, dropped: 1 })
    expect(scene.taken.toSorted((a, b) => a - b)).toEqual(numbers(100).filter((n) => n !== BAD))
    expect(scene.calls.length).toBeLessThan(25)
    expect(await violationIn(scene)).toBeUndefined()
  },
)

test('the others go at once as first attempts, and the bad one has all of its retries alone', async () => {
  const scene = await startRefusing({ status: 400 })
  await scene.to(QUEUE, batching(10, 300))
  const [{ EventId }] = await scene.publish(...numbers(10))
  expect(await scene.attemptsOf('DeliveryAttemptsSucceeded')).toMatchObject(Array(9).fill({ number: 1 }))
  const { subscribers } = await scene.inspector.explain({ event: EventId })
  expect(subscribers[0].timeline.filter(({ type }) => type === 'attempt')).toMatchObject([
    { number: 1, splitInto: 5, text: expect.stringContaining('uses no retry') },
    { number: 1, batch: { size: 5 } },
  ])
  await scene.publish(...numbers(9, 10))
  await scene.clock.advance(HOUR)
  expect(scene.batches().filter(([first, second]) => first === BAD && second === undefined)).toHaveLength(6)
  expect(scene.batches()).toContainEqual(numbers(9, 10))
})

test('a FIFO group keeps its order across a restart, and does not age while it waits behind the bad event', async () => {
  const scene = await startRefusing({ status: 400 })
  const subscriber = await scene.to(
    STREAM,
    { Type: 'FIFO', RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 60 } },
    KEYED,
  )
  await scene.publish(...numbers(40).map((n) => rawEntry(n, { EventGroupId: `group-${n % 2}` })))
  expect(scene.taken.filter((n) => n % 2 === 1)).toEqual([1, 3, 5])
  await scene.restart()
  await scene.clock.advance(HOUR)
  for (const group of [0, 1])
    expect(scene.taken.filter((n) => n % 2 === group)).toEqual(numbers(40).filter((n) => n % 2 === group && n !== BAD))
  expect(subscriber.progress().ends).toEqual({ delivered: 39, dropped: 1 })
  expect(await violationIn(scene)).toBeUndefined()
})

test("a function's error is retried with the whole batch, which is split only when the retries run out", async () => {
  const scene = await startRefusing({ error: { code: 'COMPUTE_EXECUTION_ERROR', message: 'It threw.' } })
  const subscriber = await scene.to(FUNCTION, { RetryPolicy: { MaxRetryAttempts: 2 } })
  await scene.publish(...numbers(8))
  await scene.clock.advance(HOUR)
  expect(scene.batches().map(({ length }) => length)).toEqual([8, 8, 8, 4, 4, 2, 2, 1, 1])
  expect(subscriber.progress().ends).toEqual({ delivered: 7, dropped: 1 })
  expect(await violationIn(scene)).toBeUndefined()
})

test('an expression over the whole batch that one event breaks fails only that event', async () => {
  const scene = await startRouted()
  const Qualifier = `{% ${BAD} in $events.Data ? $error("bad") : "live" %}`
  const subscriber = await scene.to(FUNCTION, NO_RETRIES, { LambdaParameters: { Qualifier } })
  await scene.publish(...numbers(10))
  expect(subscriber.progress().ends).toEqual({ delivered: 9, dropped: 1 })
  expect(await violationIn(scene)).toBeUndefined()
})

test.each([403, 404, 429, 503])('a batch that gets %i stays whole, since no event is the reason', async (status) => {
  const scene = await startRefusing({ status })
  await scene.to(QUEUE)
  await scene.publish(...numbers(10))
  await scene.clock.advance(HOUR)
  expect(scene.batches()).toEqual(Array(6).fill(numbers(10)))
})

test.each(['UNORDERED', 'FIFO'])(
  'the halves of a slow %s batch are sent although it has reached the age limit',
  async (Type) => {
    const scene = await startRefusing({ error: { code: 'COMPUTE_EXECUTION_ERROR', message: 'It threw.' } })
    const { reply } = scene
    scene.reply = (call) => {
      scene.clock.notBefore(call.atMs + 7 * SECOND)
      return reply(call)
    }
    const subscriber = await scene.to(FUNCTION, {
      Type,
      RetryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 60 },
    })
    await scene.publish(...numbers(10).map((n) => rawEntry(n, { EventGroupId: 'group' })))
    await scene.clock.advance(HOUR)
    expect(subscriber.progress().ends).toEqual({ delivered: 9, dropped: 1 })
    expect(await violationIn(scene)).toBeUndefined()
  },
)

test.each([
  { status: 500 },
  { status: 502 },
  { status: 409 },
  { error: { code: 'EXECUTION_TIMEOUT', message: 'It hung.' } },
])('a batch that gets %j for one event is split before it is given up', async (answer) => {
  const scene = await startRefusing(answer)
  const subscriber = await scene.to(FUNCTION)
  await scene.publish(...numbers(10))
  await scene.clock.advance(HOUR)
  expect(subscriber.progress().ends).toEqual({ delivered: 9, dropped: 1 })
  expect(await violationIn(scene)).toBeUndefined()
})

test('a batch whose retry has become too late is still tried, and split', async () => {
  const scene = await startRefusing({ status: 500 })
  const subscriber = await scene.to(FUNCTION, { RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 3600 } })
  await scene.publish(...numbers(10))
  await scene.clock.advance(200 * SECOND)
  await subscriber.update({ RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 60 } })
  await scene.clock.advance(HOUR)
  expect(subscriber.progress().ends).toEqual({ delivered: 9, dropped: 1 })
  expect(await violationIn(scene)).toBeUndefined()
})

test('a target that fails every call gets about two more calls for each event', async () => {
  const scene = await startRouted()
  scene.reply = () => ({ status: 500 })
  const subscriber = await scene.to(FUNCTION, batching(10))
  await scene.publish(...numbers(100))
  await scene.clock.advance(HOUR)
  expect(subscriber.progress().ends).toEqual({ dropped: 100 })
  expect(scene.calls.length).toBeLessThanOrEqual(6 * 10 + 2 * 100)
  expect(await violationIn(scene)).toBeUndefined()
})
