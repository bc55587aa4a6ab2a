import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { arnOf, batching, FAILURES, FUNCTION, QUEUE, refusing, startRouted } from '../delivery/routed.js'
import { MINUTE, rawEntry, SECOND } from '../../support/scene.js'

const explain = (scene, { EventId }) => scene.inspector.explain({ event: EventId })
const fate = async (scene, result) => (await explain(scene, result)).subscribers[0]
const stepsOf = ({ timeline }, type) => timeline.filter((step) => step.type === type)

test('an attempt shows its batch, its resolved parameters and why its entry was refused', async () => {
  const scene = await startRouted()
  const SqsParameters = { MessageGroupId: '{% $string($events.Data) %}', MessageDeduplicationId: 'constant' }
  await scene.to(QUEUE, {}, { SqsParameters })
  scene.reply = refusing(1)
  const [taken, refused] = await scene.publish(0, 1, 2)
  const answer = await explain(scene, refused)
  expect(stepsOf(answer.subscribers[0], 'attempt')).toMatchObject([
    {
      request: { method: 'SendMessageBatch', url: QUEUE, via: 'a function', body: 0 },
      parameters: { SqsParameters: { MessageGroupId: '1', MessageDeduplicationId: 'constant' } },
      batch: { size: 3, firstSequenceNumber: taken.SequenceNumber },
    },
  ])
  expect(answer.bodies).toEqual([{ text: '1' }])
  expect(answer.subscribers[0].reason).toMatch(/refused it .* No room\. It shared the call with 2 other events/)
  expect(JSON.stringify(explanationInWords(answer))).toContain('constant')
  expect((await fate(scene, taken)).reason).toContain('the target took it')
})

test('an attempt at API Gateway shows the HTTP request, and a GET has no body', async () => {
  const scene = await startRouted()
  const HttpParameters = {
    PathParameterValues: ['{% $events.Data %}'],
    HeaderParameters: { 'x-tier': 'gold', Referer: 'never sent' },
    QueryStringParameters: { q: '1 2' },
  }
  await scene.to(arnOf('execute-api', 'a1/prod/GET/orders/*'), {}, { HttpParameters })
  const [result] = await scene.publish('"a/b"')
  const [{ request }] = stepsOf(await fate(scene, result), 'attempt')
  expect(request).toEqual({
    method: 'GET',
    url: '/prod/orders/a%2Fb?q=1%202',
    headers: [
      ['Content-Type', 'application/json'],
      ['x-tier', 'gold'],
    ],
    via: 'a function',
  })
})

test('an attempt says when a function got its payload in a list, by the batch size of the time', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(FUNCTION)
  const [listed] = await scene.publish({ n: 1 })
  await subscriber.update(batching(1))
  const [bare] = await scene.publish({ n: 2 })
  expect(stepsOf(await fate(scene, listed), 'attempt')).toMatchObject([
    { inList: true, text: expect.stringContaining('as an item of a JSON array') },
  ])
  expect(stepsOf(await fate(scene, bare), 'attempt')[0]).not.toHaveProperty('inList')
})

test('events in an open window wait for the batch, also behind their group', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, { Type: 'FIFO', ...batching(10, 60) })
  const until = new Date(scene.clock.nowMs() + MINUTE).toISOString()
  const [first] = await scene.publish(rawEntry(0, { EventGroupId: 'g' }))
  await scene.clock.advance(SECOND)
  for (const result of [first, ...(await scene.publish(rawEntry(1, { EventGroupId: 'g' }), 2))])
    expect((await fate(scene, result)).waits).toMatchObject([{ for: 'batch', until }])
})

test('the tries at a dead letter follow the end, which stays the verdict', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, { OnFailureConfiguration: { Arn: FAILURES }, RetryPolicy: { MaxRetryAttempts: 0 } })
  scene.reply = scene.file = () => ({ status: 503 })
  const [result] = await scene.publish(0, 1)
  expect((await fate(scene, result)).reason).toContain('The next try is due')
  scene.file = () => undefined
  await scene.clock.advance(MINUTE)
  const found = await fate(scene, result)
  expect(found.verdict).toBe('dead-lettered')
  expect(found.reason).toContain(`which also tells of 1 other event, was written to ${FAILURES}`)
  expect(stepsOf(found, 'dead-letter').map(({ outcome }) => outcome)).toEqual(['retrying', 'written'])
})

test('a hop to another bus can be followed from either side', async () => {
  const scene = await startRouted()
  await scene.to((await scene.v2.createEventBus({ Name: 'archive' })).EventBusArn)
  const [result] = await scene.publish(0)
  const upstream = await explain(scene, result)
  const [{ forward }] = stepsOf(upstream.subscribers[0], 'attempt')
  expect(upstream.subscribers[0].reason).toContain(`it became event ${forward.eventId} on bus archive`)
  const downstream = await explain(scene, { EventId: forward.eventId })
  expect(downstream.notes).toEqual([`It was forwarded from bus orders, where it is event ${result.EventId}.`])
  expect(explanationInWords(upstream).at(-1)).toContain(`explain ${forward.eventId}`)
  expect(explanationInWords(downstream).at(-1)).toContain(`explain ${result.EventId}`)
})

test('a takeover shows for a delivery that was open across it, and only a lapse may hide a request', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE)
  const takeOver = (members) =>
    scene.runtime.context.transact(`deliveries-${scene.busId}`, { cause: 'node' }, () =>
      E.right([{ type: 'DeliveryTakenOver', node: 'n', name: 'second', ...members }]),
    )
  scene.reply = refusing(1)
  const [ended, open] = await scene.publish(0, 1)
  await takeOver({})
  expect(await fate(scene, open)).not.toHaveProperty('maybeSentUnrecorded')
  await takeOver({ afterLapse: true })
  const found = await fate(scene, open)
  expect(stepsOf(found, 'taken-over')).toMatchObject([
    { maybeSent: false },
    { maybeSent: true, text: expect.stringContaining('may already have been sent') },
  ])
  expect(found.maybeSentUnrecorded).toBe(true)
  expect(stepsOf(await fate(scene, ended), 'taken-over')).toEqual([])
})

test('what-if sees that a batch size of one changes what a function receives', async () => {
  const scene = await startRouted()
  const { SubscriberArn: subscriber } = await scene.to(FUNCTION)
  await scene.publish({ n: 1 })
  expect(await scene.inspector.whatIf({ subscriber, update: batching(5) })).toMatchObject({ payloadChanged: 0 })
  const answer = await scene.inspector.whatIf({ subscriber, update: batching(1) })
  expect(answer).toMatchObject({ payloadChanged: 1, harmless: false })
  expect(answer.notes).toContain('The target would receive one bare payload in place of a JSON array of payloads.')
})
