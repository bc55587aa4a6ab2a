import { EventBridge } from '@aws-sdk/client-eventbridge'
import { expect, onTestFinished, test, vi } from 'vitest'
import { dryRunSetUp } from '../../../domain/declarations/dry-run.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { readSetUp } from '../../../infrastructure/templates/read-set-up.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { startCluster } from '../cluster/cluster.js'
import { arnOf, order, resource, rule, SECRET, subscriber, templates, toFunction, toHook } from './stack.js'

const open = async (options) => {
  const bus = await createTestBus(options)
  onTestFinished(() => bus.close())
  const classic = new EventBridge(bus.clientConfig)
  const publish = (status) => classic.putEvents(order(status, bus.arn('Orders'))).then(() => bus.settle())
  return { ...bus, classic, publish }
}

test('a function stands in for a Lambda target, and is given what Lambda would give it', async () => {
  const Ship = vi.fn(() => ({ statusCode: 500 }))
  const bus = await open({ templates: [templates()()], functions: { Ship } })
  await bus.publish('paid')
  await bus.publish('lost')
  expect(Ship.mock.calls).toEqual([[{ status: 'paid' }, expect.objectContaining({ functionName: 'shop-Ship' })]])
  expect(bus.attempts).toMatchObject([{ targetArn: bus.arn('Ship'), outcome: 'succeeded' }])
  expect((await bus.checkLaws({ drained: true })).firstBad).toBeUndefined()
})

test('a function that is called only through its alias counts as used', async () => {
  const Ship = vi.fn()
  const file = templates()((all) => {
    const Properties = { EventBusName: { Ref: 'Orders' }, Pattern: { source: ['shop'] } }
    const Events = { Any: { Type: 'EventBridgeRule', Properties } }
    all.Ship = resource('Serverless::Function', { AutoPublishAlias: 'live', Events })
    delete all.Paid
  })
  const bus = await createTestBus({ templates: [file], functions: { Ship } })
  await new EventBridge(bus.clientConfig).putEvents(order('paid')).then(bus.settle)
  await bus.close()
  expect(Ship.mock.calls).toMatchObject([[{ source: 'shop' }, { invokedFunctionArn: expect.stringMatching(/:live$/) }]])
})

test('what a handler throws fails the test, and a misspelt logical id is refused', async () => {
  const file = templates()()
  const bus = await open({ templates: [file], functions: { Ship: () => Promise.reject(new Error('no address')) } })
  await expect(bus.publish('paid')).rejects.toThrow('no address')
  await expect(createTestBus({ templates: [file], functions: { Shpi() {} } })).rejects.toThrow('Did you mean Ship?')
  await expect(createTestBus({ templates: [file], functions: { Hook() {} } })).rejects.toThrow('not a Lambda function')
})

test("a script takes the logical id of a target or a rule, and a test bus captures a template's destinations", async () => {
  const bus = await open({ templates: [templates()()], parameters: { Secret: 'other-sesame' } })
  bus.script('Hook', 503)
  bus.script('shop:Paid', 500)
  await bus.publish('refunded')
  await bus.publish('paid')
  expect(bus.attempts.map(({ url, status }) => [url, status])).toEqual([
    ['https://partner.test/hook', 503],
    ['', 500],
  ])
  expect(bus.tokenRequests[0].body).toContain('other-sesame')
})

test("a pipe's source is made with the test bus, and its logical id feeds it", async () => {
  const Ship = vi.fn()
  const file = templates()((all) => {
    all.Queue = resource('SQS::Queue')
    all.Feed = resource('Pipes::Pipe', { Source: arnOf('Queue'), Target: arnOf('Ship'), RoleArn: arnOf('Role') })
  })
  const bus = await open({ templates: [file], functions: { Ship } })
  bus.queue('Queue').send('hello')
  await bus.clock.advance(1000)
  expect(Ship.mock.calls.map(([batch]) => batch)).toMatchObject([[{ body: 'hello' }]])
})

test('the investigations take logical ids, and history names the source', async () => {
  const bus = await open({ templates: [templates()()] })
  const [created] = await collect(bus.history({ resource: 'Paid' }))
  expect(created.summary).toMatch(/template\.json:\d+ \(Paid\).* created rule orders\/shop-Paid/)
  const { Entries } = await bus.classic.putEvents(order('paid'))
  await bus.settle()
  const { subscribers } = await bus.explain({ event: Entries[0].EventId, bus: 'Orders', subscriber: 'Paid/ship' })
  expect(subscribers).toMatchObject([{ targetId: 'ship', verdict: 'delivered' }])
})

test('a restart records nothing, and no secret is in the ledger or the log', async () => {
  const described = (all) => {
    all.Paid.Properties.Description = { 'Fn::Sub': 'Uses ${Secret}' }
    all.Refunded.Properties.Targets[0].Input = { 'Fn::Sub': '"${Secret}"' }
    all.Hook.Properties.InvocationEndpoint = { 'Fn::Sub': 'https://partner.test/${Secret}' }
    all.Ship.Properties.FunctionName = { Ref: 'Secret' }
  }
  const bus = await open({ templates: [templates()(described)] })
  const configuration = async () => (await bus.records()).filter(({ stream }) => !/^(server|deliveries)/.test(stream))
  const before = await configuration()
  await bus.restart()
  expect(await configuration()).toEqual(before)
  const recorded = await collect(bus.log({}))
  expect(JSON.stringify([recorded, bus.logged])).not.toContain(SECRET)
})

test('the configuration can refer to what a template makes, but not declare it too', async () => {
  const file = templates()()
  const Targets = [{ Id: 'hook', Arn: 'shop-Hook', RoleArn: 'arn:aws:iam::000000000000:role/r' }]
  const rules = [{ Name: 'all', EventBusName: 'orders', EventPattern: '{"source":["shop"]}', Targets }]
  const bus = await open({ templates: [file], resources: { rules } })
  await bus.publish('lost')
  expect(bus.attempts).toMatchObject([{ url: 'https://partner.test/hook' }])
  await expect(createTestBus({ templates: [file], resources: { classicBuses: [{ Name: 'orders' }] } })).rejects.toThrow(
    /\(Orders\): The classic bus 'orders' is also declared at resources\.classicBuses\[0\]/,
  )
})

test('nodes that start together apply a template once, and one without it sends nothing either', async () => {
  const cluster = await startCluster(['plain'])
  const ticking = (all) =>
    (all.Tick = resource('Events::Rule', { ScheduleExpression: 'rate(1 minute)', Targets: [toHook()] }))
  const settings = { templates: [templates()(ticking)] }
  await Promise.all(['a', 'b'].map((name) => cluster.join(name, settings)))
  await cluster.clock.advance(61_000)
  expect(
    [await cluster.recorded('RuleCreated'), await cluster.recorded('StackDeclared')].map(({ length }) => length),
  ).toEqual([3, 1])
  expect(await cluster.recorded('DeliveryAttemptsFailed')).not.toEqual([])
  expect(cluster.sent).toEqual([])
})

test('a dry run gives each subscription with its place and its own stand-ins', () => {
  const file = templates()((all) => {
    all.Paid = rule('paid', toHook(), toFunction())
    Object.assign(all, { Journal: resource('EventsV2::EventBus', { Name: 'journal' }), Audit: subscriber('Ship') })
    all.Queue = resource('SQS::Queue')
    all.Feed = resource('Pipes::Pipe', { Source: arnOf('Queue'), Target: arnOf('Ship'), RoleArn: arnOf('Role') })
  })
  const setUp = readSetUp([file], { home: { account: '000000000000', region: 'us-east-1' } }).right
  const made = dryRunSetUp(setUp, 0).right
  expect(made.map(({ resource, subscription: { owner } }) => [resource.origin.logicalId, owner])).toEqual([
    ['Paid', { kind: 'rule', targetId: 'hook' }],
    ['Paid', { kind: 'rule', targetId: 'ship' }],
    ['Refunded', { kind: 'rule', targetId: 'hook' }],
    ['Audit', { kind: 'subscriber' }],
    ['Feed', { kind: 'pipe' }],
  ])
  expect(new Set(made.map(({ subscription }) => subscription.id)).size).toBe(5)
  expect(made[1].standIns.map(({ path }) => path).sort()).toEqual(['Name', 'Targets[1].Arn'])
  expect(made[1].subscription.busId).toBe('arn:aws:events:us-east-1:000000000000:event-bus/orders')
})
