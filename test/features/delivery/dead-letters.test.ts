import { expect, test } from 'vitest'
import { DAY, held, MINUTE, numbers, OWNERS, rawEntry } from '../../support/scene.js'
import { batching, FAILURES, QUEUE, refusing, startRouted } from './routed.js'

const failingTo = (Arn, MaxRetryAttempts = 0) => ({
  OnFailureConfiguration: { Arn },
  RetryPolicy: { MaxRetryAttempts },
})
const writesOf = async (scene) => (await scene.eventsOf('DeadLetterWritesTried')).flatMap(({ writes }) => writes)
const recordsOf = (scene) => scene.letters.map(({ body }) => JSON.parse(body))
const idsIn = ({ failedMessages }) => failedMessages.map(({ eventId }) => eventId)

test('events exhausted together share one record, of exactly this shape', async () => {
  const scene = await startRouted()
  const { SubscriberArn } = await scene.to(QUEUE, failingTo(FAILURES, 2))
  scene.reply = (call) => ({ ...refusing(1, 2)(call), requestId: `call-${scene.calls.length}` })
  const timestamp = new Date(scene.clock.nowMs()).toISOString()
  const [, one, two] = await scene.publish(0, rawEntry(1, { EventGroupId: 'van', DeduplicationId: 'd' }), 2)
  await scene.clock.advance(MINUTE)

  const errorMessage = 'The delivery failed. The target refused this entry of the batch.'
  expect(recordsOf(scene)).toStrictEqual([
    {
      version: '1.0',
      busArn: scene.EventBusArn,
      subscriberArn: SubscriberArn,
      targetArn: QUEUE,
      errorCode: 'PARTIAL_BATCH_FAILURE',
      errorMessage,
      exhaustedRetryCondition: 'MaximumRetryAttempts',
      retryAttempts: 2,
      failedMessages: [
        { eventId: one.EventId, eventGroupId: 'van', deduplicationId: 'd', timestamp, targetRequestId: 'call-3' },
        { eventId: two.EventId, eventGroupId: null, deduplicationId: null, timestamp, targetRequestId: 'call-3' },
      ],
    },
  ])
  const text = (StringValue) => ({ DataType: 'String', StringValue })
  expect(scene.letters[0].targetArn).toBe(FAILURES)
  expect(scene.letters[0].entries[0].parameters.SqsParameters).toStrictEqual({
    MessageAttributes: {
      ERROR_CODE: text('PARTIAL_BATCH_FAILURE'),
      ERROR_MESSAGE: text(errorMessage),
      SUBSCRIBER_ARN: text(SubscriberArn),
      TARGET_ARN: text(QUEUE),
      BUS_ARN: text(scene.EventBusArn),
      EXHAUSTED_RETRY_CONDITION: text('MaximumRetryAttempts'),
      RETRY_ATTEMPTS: { DataType: 'Number', StringValue: '2' },
    },
  })
  expect(await writesOf(scene)).toMatchObject([{ outcome: 'written', number: 1, sequences: [1, 2] }])
})

test('each event to an API destination has its own record, with no condition when no limit was reached', async () => {
  const scene = await startRouted()
  await scene.subscribe(failingTo(FAILURES, 5))
  scene.answer = () => ({ status: 400, body: Buffer.from('bad \u0000 byte') })
  await scene.publish(0, 1)
  expect(recordsOf(scene).map((record) => idsIn(record).length)).toEqual([1, 1])
  expect(recordsOf(scene)[0]).not.toHaveProperty('exhaustedRetryCondition')
  expect(recordsOf(scene)[0].errorMessage).toMatch(/bad \uFFFD byte$/)
  expect(scene.letters[0].entries[0].parameters.SqsParameters.MessageAttributes).not.toHaveProperty(
    'EXHAUSTED_RETRY_CONDITION',
  )
})

test('a delivery that a new policy exhausts still tells of its last failure', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(QUEUE, failingTo(FAILURES, 5))
  scene.reply = () => ({ status: 503, requestId: 'r1' })
  await scene.publish(0)
  await subscriber.update({ RetryPolicy: { MaxRetryAttempts: 0 } })
  await scene.clock.advance(MINUTE)
  expect(recordsOf(scene)).toMatchObject([
    { errorMessage: expect.stringContaining('503'), retryAttempts: 0, failedMessages: [{ targetRequestId: 'r1' }] },
  ])
})

test('a FIFO queue gets a record for each group, and only the one that failed is sent again, with the same id', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, failingTo(`${FAILURES}.fifo`))
  scene.reply = () => ({ status: 503 })
  scene.file = () => ({ status: scene.letters.length === 1 ? 500 : 200 })
  const ids = (
    await scene.publish(...['a', 'b é', 'a', undefined].map((EventGroupId) => rawEntry(0, { EventGroupId })))
  ).map(({ EventId }) => EventId)
  await scene.restart()
  await scene.clock.advance(MINUTE)
  expect(recordsOf(scene).map(idsIn)).toEqual([[ids[0], ids[2]], [ids[1]], [ids[3]], [ids[0], ids[2]]])
  const sent = scene.letters.map(({ entries }) => entries[0].parameters.SqsParameters)
  expect(sent.map((each) => each.MessageGroupId)).toEqual(['a', expect.stringMatching(/^\w{64}$/), ids[3], 'a'])
  expect(new Set(sent.map((each) => each.MessageDeduplicationId)).size).toBe(3)
})

test.each(OWNERS)('%s: after three tries a letter is lost, the log says so, and redrive still works', async (owner) => {
  const scene = await startRouted({ owner })
  const subscriber = await scene.to(QUEUE, failingTo(FAILURES))
  scene.reply = scene.file = () => ({ status: 404 })
  await scene.publish(0)
  await scene.clock.advance(MINUTE)
  expect((await writesOf(scene)).map(({ outcome }) => outcome)).toEqual(['retrying', 'retrying', 'lost'])
  expect(scene.logged.at(-1)).toMatchObject({ level: 'warn', queueArn: FAILURES, code: 'RESOURCE_NOT_FOUND' })
  scene.reply = () => undefined
  await scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
  await scene.settle()
  expect(subscriber.progress().ends).toEqual({ 'dead-lettered': 1, delivered: 1 })
})

test.each(OWNERS)('%s: a queue that refuses a letter has its reason recorded', async (owner) => {
  const scene = await startRouted({ owner })
  await scene.to(QUEUE, failingTo(FAILURES))
  scene.reply = () => ({ status: 500 })
  scene.file = ({ eventIds: [eventId] }) => ({ failed: [{ eventId, reason: 'KmsDisabled: the key is off' }] })
  await scene.publish(0)
  expect(await writesOf(scene)).toMatchObject([{ message: expect.stringContaining('the key is off') }])
})

test('a queue that hangs holds up no group, and has only a few letters under way', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, { Type: 'FIFO', ...batching(1), ...failingTo(FAILURES) })
  const [queue, last] = [held(), held()]
  scene.file = () => queue.answer
  scene.reply = ({ body }) => (body === '59' && last.release(), { status: 500 })
  await scene.put(...numbers(60).map((n) => rawEntry(n, { EventGroupId: 'g' })))
  await last.answer
  expect(scene.letters).toHaveLength(32)
  queue.release()
  await scene.settle()
  expect(scene.letters).toHaveLength(60)
})

test.each(OWNERS)('%s: a letter outlasts its subscriber and a long outage', async (owner) => {
  const scene = await startRouted({ owner })
  const subscriber = await scene.to(QUEUE, failingTo(FAILURES))
  scene.reply = scene.file = () => ({ status: 500 })
  await scene.publish(0)
  await subscriber.remove()
  await scene.settle()
  scene.file = () => undefined
  await scene.restart({ downMs: 3 * DAY })
  await scene.clock.advance(MINUTE)
  expect((await writesOf(scene)).map(({ outcome }) => outcome)).toEqual(['retrying', 'written'])
  expect(scene.runtime.context.projections.deliveries.appliedSubscription(subscriber.id)).toBeUndefined()
})
