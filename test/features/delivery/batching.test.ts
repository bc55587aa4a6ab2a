import fc from 'fast-check'
import { expect, test } from 'vitest'
import { dataFilter, held, HOUR, jsonata, MINUTE, numbers, rawEntry, SECOND } from '../../support/scene.js'
import { arnOf, batching, FUNCTION, QUEUE, refusing, startRouted } from './routed.js'

const grouped = (...names) => names.map((name) => rawEntry(`"${name}"`, { EventGroupId: name[0] }))
const sizes = (scene) => scene.calls.map(({ entries }) => entries.length)

test('with no window, what is ready goes at once, in publish order and at most a batch at a time', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE)
  await scene.publish(...numbers(25))
  expect(scene.batches()).toEqual([numbers(10), numbers(10, 10), numbers(5, 20)])
  const attempts = await scene.attemptsOf('DeliveryAttemptsSucceeded')
  expect(attempts[12]).toMatchObject({ batch: { first: 10, size: 10 }, bytes: 2 })
})

test('a large batch fills from many publishes', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(arnOf('firehose', 'deliverystream/lake'), { State: 'STOPPED' })
  for (const page of numbers(6)) await scene.put(...numbers(100, 100 * page))
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(scene.batches()).toEqual([numbers(500), numbers(100, 500)])
})

test('a window opens with its first event, and a full batch does not wait for it', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, batching(3, 10))
  const startMs = scene.clock.nowMs()
  await scene.publish(0)
  await scene.clock.advance(4 * SECOND)
  await scene.publish(1)
  await scene.clock.advance(20 * SECOND)
  await scene.publish(2, 3, 4, 5)
  await scene.restart()
  await scene.clock.advance(MINUTE)
  expect(scene.batches()).toEqual([[0, 1], [2, 3, 4], [5]])
  expect(scene.calls.map(({ atMs }) => (atMs - startMs) / SECOND)).toEqual([10, 24, 34])
})

test('the byte limit closes a batch before its window, and an event over the limit goes alone', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, batching(10, 300))
  const kib = (count) => rawEntry(JSON.stringify('x'.repeat(count * 1024 - 2)))
  await scene.publish(kib(100), kib(100), kib(100), kib(300), kib(128), kib(128), kib(1))
  expect(sizes(scene)).toEqual([2, 1, 1, 2])
  await scene.clock.advance(HOUR)
  expect(sizes(scene)).toEqual([2, 1, 1, 2, 1])
})

test('a stop holds back a batch in its window, and a change of size applies to it', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(QUEUE, batching(10, 60))
  await scene.publish(0, 1, 2)
  await subscriber.update({ State: 'STOPPED' })
  await scene.clock.advance(HOUR)
  expect(scene.calls).toEqual([])
  await subscriber.update({ State: 'RUNNING', ...batching(2, 60) })
  await scene.settle()
  expect(scene.batches()).toEqual([[0, 1], [2]])
})

test('events of two filter versions do not share a call', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(QUEUE, { State: 'STOPPED', Type: 'FIFO' })
  const entry = (n) => rawEntry({ n }, { EventGroupId: 'g' })
  await scene.publish(entry(0), entry(1))
  await subscriber.update({ FilterConfiguration: dataFilter({ n: [2] }) })
  await scene.publish(entry(2))
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(sizes(scene)).toEqual([2, 1])
})

test('only the refused entries are retried, together and without another window', async () => {
  const scene = await startRouted()
  const subscriber = await scene.to(QUEUE, batching(4, 300))
  scene.reply = refusing(1, 3)
  await scene.publish(0, 1, 2, 3)
  scene.reply = () => undefined
  await scene.clock.advance(SECOND)
  expect(scene.batches()).toEqual([
    [0, 1, 2, 3],
    [1, 3],
  ])
  expect(subscriber.progress().ends).toEqual({ delivered: 4 })
  expect(await scene.attemptsOf('DeliveryAttemptsFailed')).toMatchObject(
    [1, 3].map((sequence) => ({ sequence, code: 'PARTIAL_BATCH_FAILURE', response: 'No room' })),
  )
})

test('a failed transformation leaves the rest of the batch to go, except later events of its group', async () => {
  const scene = await startRouted()
  const Transformer = jsonata('$events.Data = "a2" ? $error("no") : $events.Data')
  await scene.to(FUNCTION, { Type: 'FIFO', Transformer, RetryPolicy: { MaxRetryAttempts: 1 } })
  await scene.publish(...grouped('a1', 'b1', 'a2', 'a3', 'b2'))
  expect(scene.batches()).toEqual([['a1', 'b1', 'b2']])
  await scene.clock.advance(MINUTE)
  expect(scene.batches().slice(1)).toEqual([['a3']])
  const failures = await scene.attemptsOf('DeliveryAttemptsFailed')
  expect(failures.map(({ code, request, batch }) => [code, request, batch])).toEqual(
    numbers(2).map(() => ['INPUT_TRANSFORMATION_FAILURE', undefined, undefined]),
  )
})

test('a group grows inside an open window, and never has two calls in flight', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, { Type: 'FIFO', ...batching(3, 10) })
  await scene.publish(...grouped('a1'))
  await scene.publish(...grouped('a2'))
  const [first, other] = [held(), held()]
  scene.reply = ({ payloads }) => (payloads[0] === '"a1"' ? first.answer : other.release())
  await scene.put(...grouped('a3', 'a4', 'a5', 'a6', 'b1', 'b2', 'b3'))
  await other.answer
  expect(scene.batches()).toEqual([
    ['a1', 'a2', 'a3'],
    ['b1', 'b2', 'b3'],
  ])
  first.release()
  await scene.settle()
  expect(scene.batches().slice(2)).toEqual([['a4', 'a5', 'a6']])
})

test('what a partly failed batch leaves of a group keeps its order across a restart', async () => {
  const scene = await startRouted()
  await scene.to(QUEUE, { Type: 'FIFO', ...batching(4) })
  scene.reply = refusing('a2', 'a4')
  await scene.publish(...grouped('a1', 'a2', 'a3', 'a4', 'a5'))
  await scene.restart()
  scene.reply = refusing('a4')
  await scene.clock.advance(SECOND)
  scene.reply = refusing()
  await scene.clock.advance(MINUTE)
  expect(scene.batches()).toEqual([['a1', 'a2', 'a3', 'a4'], ['a2', 'a4', 'a5'], ['a4']])
})

test('whatever the batching and the failures, each event is taken once and no call overtakes its group', async () => {
  const story = fc.record({
    size: fc.integer({ min: 1, max: 5 }),
    window: fc.constantFrom(0, 2),
    groups: fc.array(fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 6 }), {
      minLength: 1,
      maxLength: 4,
    }),
    fails: fc.array(fc.boolean(), { maxLength: 20 }),
  })
  const scene = await startRouted()
  let count = 0
  await fc.assert(
    fc.asyncProperty(story, async ({ size, window, groups, fails }) => {
      const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 }
      const subscriber = await scene.to(QUEUE, { Type: 'FIFO', RetryPolicy, ...batching(size, window) })
      const [open, faults, refusals] = [[], [], [...fails]]
      scene.reply = (call) => {
        const names = call.payloads.map((payload) => JSON.parse(payload))
        for (const [group] of names) {
          const [sent, waiting] = [names, open].map((all) => all.filter((name) => name[0] === group))
          if (!sent.every((name, index) => name === waiting[index]) || names.length > size) faults.push(names)
        }
        const refused = names.filter(() => refusals.shift())
        for (const name of names) if (!refused.includes(name)) open.splice(open.indexOf(name), 1)
        return refusing(...refused)(call)
      }
      for (const each of groups) {
        const names = each.map((group) => `${group}${count++}`)
        open.push(...names)
        await scene.publish(...grouped(...names))
        await scene.clock.advance(SECOND)
      }
      await scene.clock.advance(3 * HOUR)
      const { ends } = subscriber.progress()
      await scene.v2.deleteSubscriber(subscriber)
      expect({ faults, open, ends }).toEqual({ faults: [], open: [], ends: { delivered: groups.flat().length } })
    }),
    { numRuns: 40 },
  )
}, 60_000)
