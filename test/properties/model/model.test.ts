// Generated histories, run through the SDK against the real runtime and against the model. After every step the two must
// agree on the response or the error, on Describe, and on what the target has received and when. The laws then judge the
// ledger, since these requests use members that the simulator's do not.
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createPlayer, subscriberHistory } from '../../../infrastructure/testing/arbitraries/index.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { Model } from './model.js'
import { modelled } from './settings.js'

const HOOK = 'https://partner.test/hook'

const openStage = async () => {
  const bus = await createTestBus()
  const [client, classic] = [new EventBridgeV2(bus.clientConfig), new EventBridge(bus.clientConfig)]
  const { EventBusArn } = await client.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await classic.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const { ApiDestinationArn: TargetArn } = await classic.createApiDestination({
    Name: 'hook',
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: HOOK,
    InvocationRateLimitPerSecond: 1_000_000,
  })
  await bus.settle()
  return { bus, client, EventBusArn, TargetArn }
}

/** Without the ARNs and ids, which the model does not make. */
const observed = ({ response, error }) => {
  if (error) return { error }
  const { $metadata, SubscriberArn, Arn, Entries, ...rest } = response
  return { response: Entries?.map(({ SuccessCode }) => SuccessCode) ?? rest }
}

const receivedOf =
  (arns) =>
  ({ subscriberArn, at, eventIds, body, headers }) => {
    const { SystemMetadata, ...parts } = JSON.parse(body)
    const type = SystemMetadata?.['aws:DeliveryType']
    return {
      to: arns.indexOf(subscriberArn),
      atMs: at,
      id: eventIds[0],
      body: { ...parts, type },
      header: headers['x-via'],
    }
  }

const compare = async (steps, reached) => {
  const stage = await openStage()
  const { bus, client } = stage
  const { play, subscriberArns: arns } = createPlayer(stage)
  const model = new Model(bus.clock.nowMs())
  const groups = new Map()

  const mirror = ({ operation, request, response }, step) => {
    const index = arns.indexOf(request.SubscriberArn ?? request.Arn)
    if (operation === 'createSubscriber') return model.create(request)
    if (operation === 'updateSubscriber') return model.update(index, request)
    if (operation === 'revokeResource') return model.revoke(index)
    if (operation === 'deleteSubscriber') return model.delete(index)
    const events = step.events.map((event, place) => ({ ...event, id: response.Entries[place].EventId }))
    for (const { id, groupId } of events) groups.set(id, groupId)
    return model.publish(events)
  }

  const describe = async (SubscriberArn) => {
    const actual = await client.describeSubscriber({ SubscriberArn }).then(
      (response) => ({ response }),
      ({ name }) => ({ error: name }),
    )
    expect(observed(actual)).toEqual(modelled(() => model.describe(arns.indexOf(SubscriberArn))))
  }

  // Order is promised only within a FIFO group. The sort is stable, so it keeps that order and no other.
  const lineOf = ({ to, id }) => `${to} ${(model.subscribers[to].settings.Type === 'FIFO' && groups.get(id)) || id}`
  const inLines = (requests) => requests.toSorted((a, b) => lineOf(a).localeCompare(lineOf(b)))

  try {
    for (const each of steps) {
      // The model does not know the product's jitter, so every failure names its own wait.
      const step = each.type === 'answer' ? { retryAfterSeconds: 20, ...each } : each
      const seen = bus.attempts.length
      const calls = await play(step)
      await bus.settle()

      if (step.type === 'retain') model.retain(step.days)
      else for (const call of calls) expect(observed(call)).toEqual(modelled(() => mirror(call, step)))
      if (step.type === 'answer') model.answer = step
      if (step.type === 'restart') model.restart(step.downMs)
      model.wait(step.spanMs ?? 0)

      // The attempts also hold the messages to dead-letter queues, which the model does not write.
      const sent = bus.attempts.slice(seen).filter(({ url }) => url === HOOK)
      expect(inLines(sent.map(receivedOf(arns)))).toEqual(inLines(model.received.splice(0)))
      if ('subscriber' in step) await describe(arns[step.subscriber % arns.length])
    }
    for (const arn of arns) await describe(arn)
    expect((await bus.checkLaws()).firstBad).toBeUndefined()
    expect(bus.logged.filter(({ level }) => level === 'error')).toEqual([])
    for (const situation of model.reached) reached.add(situation)
  } finally {
    await bus.close()
  }
}

/** Brings out whatever is still waiting, so that a fault in what was kept for later shows. */
const ENDING = [
  ...[0, 1, 2].map((subscriber) => ({ type: 'update', subscriber, request: { State: 'RUNNING' } })),
  { type: 'wait', spanMs: 600_000 },
]

test('the runtime does what a naive model does', { timeout: 3_600_000 }, async () => {
  const reached = new Set()
  const histories = subscriberHistory({ maxSteps: 60, without: ['redrive'] })
  const property = fc.asyncProperty(histories, (steps) => compare([...steps, ...ENDING], reached))
  await fc.assert(property, { numRuns: Number(process.env.HISTORIES ?? 60) })
  expect([...reached].sort()).toEqual([
    'a 25th filter change',
    'a delivery under an old version',
    'a freed filter change',
    'a replayed event',
    'a retry under FIFO',
    'a skipped backlog',
    'expiry while stopped',
    'the age limit',
    'the last retry',
  ])
})
