// A call may wait after its launch, for expressions over its batch or a queue's URL. What happens meanwhile recalls it.
import { expect, test } from 'vitest'
import { waitUntil } from '../../../infrastructure/support/clock.js'
import { startCluster } from '../cluster/cluster.js'
import { held, MINUTE, numbers, ROLE, SECOND } from '../../support/scene.js'
import { arnOf, FAILURES, FUNCTION, startRouted } from './routed.js'

/** One event is published, and its call waits for the function's qualifier. */
const waitingForQualifier = async () => {
  const [asked, allowed] = [held(), held()]
  const evaluate = () => (asked.release(), allowed.answer.then(() => [{ kind: 'string', text: 'live' }]))
  const scene = await startRouted({ evaluator: { evaluate } })
  const subscriber = await scene.to(FUNCTION, {}, { LambdaParameters: { Qualifier: '{% "live" %}' } })
  await scene.put(1)
  await asked.answer
  return { scene, subscriber, allow: () => (allowed.release(), scene.settle()) }
}

test('a call does not leave after a stop has returned, and uses no attempt', async () => {
  const { scene, subscriber, allow } = await waitingForQualifier()
  await subscriber.update({ State: 'STOPPED' })
  await allow()
  expect(scene.calls).toEqual([])
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(await scene.attemptsOf('DeliveryAttemptsSucceeded')).toMatchObject([{ number: 1 }])
})

test('a call does not leave after a delete has returned', async () => {
  const { scene, subscriber, allow } = await waitingForQualifier()
  await scene.v2.deleteSubscriber(subscriber)
  await allow()
  expect([scene.calls, subscriber.progress().ends]).toEqual([[], { abandoned: 1 }])
})

test('a call that an update overtook is made again under the update', async () => {
  const { scene, subscriber, allow } = await waitingForQualifier()
  await subscriber.update({ Transformer: { Type: 'WITH_METADATA' } })
  await allow()
  expect(scene.batches()).toMatchObject([[{ Data: 1 }]])
})

/** A letter of 40 messages is begun, and the queue takes eight seconds over each. */
const writingLongLetter = async () => {
  const written = []
  const route = async ({ isDeadLetter, eventIds }) => {
    if (!isDeadLetter) return { status: 503 }
    written.push(...eventIds)
    await waitUntil(cluster.clock, cluster.clock.nowMs() + 8 * SECOND)
  }
  const cluster = await startCluster(['a'], { routes: { '*': route } })
  const { EventBusArn } = await cluster.bus('orders', {
    InvokeConfiguration: { TargetArn: arnOf('kinesis', 'stream/clicks'), RoleArn: ROLE },
    OnFailureConfiguration: { Arn: `${FAILURES}.fifo` },
    RetryPolicy: { MaxRetryAttempts: 0 },
  })
  await cluster.nodes.a.publish(EventBusArn, ...numbers(40).map((n) => ({ n })))
  await cluster.clock.advance(0)
  return { ...cluster, written }
}

test('a letter goes a few messages at a time, and no further while the lease has run out', async () => {
  const { nodes, clock, written } = await writingLongLetter()
  nodes.a.link.isAway = true
  await clock.advance(MINUTE)
  expect(written).toHaveLength(16)
  nodes.a.link.isAway = false
  await clock.advance(MINUTE)
  expect(new Set(written).size).toBe(40)
})

test('a shutdown does not wait for the rest of a letter, which the next node writes', async () => {
  const { nodes, clock, join, written } = await writingLongLetter()
  await nodes.a.stop()
  expect(written).toHaveLength(16)
  await join('b')
  await clock.advance(MINUTE)
  expect(new Set(written).size).toBe(40)
})
