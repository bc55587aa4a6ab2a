// Routes, endpoints and credentials are the server's, so accounts must not get at each other through them.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { MINUTE } from '../../support/scene.js'
import { startTestBus } from '../../support/test-bus.js'

const [SHOP, GUEST] = ['111111111111', '222222222222']
const keysOf = (...accounts) => accounts.map((account) => ({ id: account, account, secret: 'not-a-secret' }))
const arnIn = (account, service, resource) => `arn:aws:${service}:us-east-1:${account}:${resource}`

/** `send` has that account subscribe and publish, and gives the codes of its failed attempts and letters. */
const startShared = async (patterns, more = {}) => {
  const reached = []
  const routes = Object.fromEntries(patterns.map((each) => [each, ({ targetArn }) => void reached.push(targetArn)]))
  const scene = await startTestBus({ settings: { routes, accessKeys: keysOf(SHOP, GUEST), ...more } })
  onTestFinished(() => scene.close())
  let buses = 0
  const send = async (account, TargetArn, members = {}) => {
    const caller = { account, region: 'us-east-1', keyLabel: account, verified: true, requestId: 'r' }
    const call = async (operation, input) => {
      const result = await scene.runtime.service('v2', operation, input, caller)
      expect(result.left).toBeUndefined()
      await scene.settle()
      return result.right
    }
    const { EventBusArn } = await call('CreateEventBus', { Name: `bus-${++buses}` })
    const { SubscriberArn } = await call('CreateSubscriber', {
      Name: 'it',
      EventBusArn,
      InvokeConfiguration: { TargetArn, RoleArn: `arn:aws:iam::${account}:role/deliver` },
      RetryPolicy: { MaxRetryAttempts: 0 },
      ...members,
    })
    await call('PutEvents', { EventBusArn, Entries: [{ Source: 'shop', DetailType: 'Paid', Detail: '{}' }] })
    await scene.clock.advance(MINUTE)
    return (await scene.recorded())
      .filter(({ event }) => SubscriberArn.endsWith(`/${event.subscriberId}`))
      .flatMap(({ event }) => event.attempts ?? event.writes ?? [])
      .flatMap(({ code }) => code ?? [])
  }
  return { reached, send }
}

test("an account reaches the routes that name it, and no other account's queue, bus or function", async () => {
  const { reached, send } = await startShared([`arn:aws:*:${SHOP}:*`])
  const [queue, denied] = [arnIn(SHOP, 'sqs', 'depot'), 'ACCESS_DENIED']
  expect(await send(SHOP, queue)).toEqual([])
  expect(await send(GUEST, arnIn(SHOP, 'events', 'event-bus/default'))).toEqual([denied])
  expect(await send(GUEST, arnIn(GUEST, 'lambda', `function:${SHOP}:live`))).toEqual([denied])
  const toTheirQueue = { OnFailureConfiguration: { Arn: queue } }
  expect(await send(GUEST, arnIn(GUEST, 'sqs', 'depot'), toTheirQueue)).toEqual(Array(4).fill(denied))
  expect(reached).toEqual([queue])
})

test('endpoints, and routes that name no account, are for trusted accounts', async () => {
  const server = createServer((_, response) => response.end('{}'))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const endpoints = { firehose: `http://127.0.0.1:${server.address().port}` }
  const { reached, send } = await startShared(['*:function:pack'], { endpoints, trustedAccounts: [SHOP] })
  expect(await send(GUEST, arnIn(GUEST, 'lambda', 'function:pack'))).toEqual(['ACCESS_DENIED'])
  expect(await send(GUEST, arnIn(GUEST, 'firehose', 'deliverystream/lake'))).toEqual(['ACCESS_DENIED'])
  expect(await send(SHOP, arnIn(SHOP, 'lambda', 'function:pack'))).toEqual([])
  expect(reached).toEqual([arnIn(SHOP, 'lambda', 'function:pack')])
})

test('the only account is trusted, and one whose keys are gone is not', async () => {
  const { send } = await startShared(['*'], { accessKeys: keysOf(SHOP) })
  expect(await send(SHOP, arnIn(GUEST, 'events', 'event-bus/default'))).toEqual([])
  expect(await send(GUEST, arnIn(GUEST, 'sqs', 'depot'))).toEqual(['ACCESS_DENIED'])
})
