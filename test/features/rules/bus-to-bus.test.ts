import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, test } from 'vitest'
import { startScene } from '../../support/scene.js'
import { ACCOUNT, actingAs, arnOf, DeadLetterConfig, QUEUE, roleOf, RULE_ARN, startRules } from './rule-scene.js'

const DETAIL = '{"n":9007199254740993}'
const busArn = (name, account = ACCOUNT, region = undefined) => arnOf('events', `event-bus/${name}`, account, region)
const toBus = (Arn, account = ACCOUNT) => ({ Id: 'bus', Arn, RoleArn: roleOf(account), DeadLetterConfig })
const toQueue = (Arn = QUEUE) => ({ Id: 'queue', Arn })

test("another bus's rules get the same envelope, which goes no further", async () => {
  const { client, rule, publish, sentTo, letters } = await startRules()
  const [second, third] = [arnOf('sqs', 'second'), arnOf('sqs', 'third')]
  await client.createEventBus({ Name: 'second' })
  await client.createEventBus({ Name: 'third' })
  await rule([toQueue(), toBus(busArn('second'))])
  await rule([toQueue(second), toBus(busArn('third'))], 'second')
  await rule([toQueue(third)], 'third')
  await publish(DETAIL, { TraceHeader: 'Root=1' })
  const [{ body, entries }] = sentTo(QUEUE)
  expect(sentTo(second)).toMatchObject([{ body, entries: [{ parameters: entries[0].parameters }] }])
  expect(sentTo(third)).toEqual([])
  expect(letters()).toMatchObject([{ code: 'THIRD_ACCOUNT_HOP_DETECTED', body }])
})

test('in another region only the id is new', async () => {
  const { bus, rule, publish, sentTo, letters } = await startRules()
  const [far, failures] = ['far', 'failures'].map((name) => arnOf('sqs', name, ACCOUNT, 'eu-west-1'))
  const back = { ...toBus(busArn('default')), DeadLetterConfig: { Arn: failures } }
  await actingAs(bus, { region: 'eu-west-1' }).rule([toQueue(far), back])
  await rule([toQueue(), toBus(busArn('default', ACCOUNT, 'eu-west-1'))])
  const id = await publish(DETAIL)
  const [{ body, eventIds }] = sentTo(far)
  expect(eventIds[0]).not.toBe(id)
  expect(body).toBe(sentTo(QUEUE)[0].body.replace(id, eventIds[0]))
  expect(letters()).toMatchObject([{ code: 'THIRD_REGION_HOP_DETECTED' }])
})

test("another account's bus takes what its policy allows", async () => {
  const GUEST = '222222222222'
  const secret = 'a-secret-that-is-long-enough'
  const accessKeys = [ACCOUNT, GUEST].map((account) => ({ account, id: `key${account}`, secret }))
  const { bus, rule, publish, sentTo, letters } = await startRules({ accessKeys })
  const guest = actingAs(bus, { credentials: { accessKeyId: `key${GUEST}`, secretAccessKey: secret } })
  const queue = arnOf('sqs', 'depot', GUEST)
  await guest.rule([toQueue(queue)])
  await rule([toBus(busArn('default', GUEST))])
  await publish()
  const Condition = { StringEquals: { 'events:source': 'shop' }, ArnEquals: { 'aws:SourceArn': RULE_ARN } }
  const Statement = {
    Effect: 'Allow',
    Principal: { AWS: ACCOUNT },
    Action: 'events:PutEvents',
    Resource: '*',
    Condition,
  }
  await guest.client.putPermission({ Policy: JSON.stringify({ Statement }) })
  await publish('{}', { Source: 'payroll' })
  const id = await publish()
  expect(letters().map(({ code }) => code)).toEqual(['NO_PERMISSIONS', 'NO_PERMISSIONS'])
  expect(sentTo(queue).map(({ body }) => JSON.parse(body))).toMatchObject([{ id, account: ACCOUNT }])
})

test('a route takes a bus of this ledger only if its pattern names one', async () => {
  const { client, rule, publish, sentTo } = await startRules({ routes: { '*:event-bus/second': 'http://127.0.0.1:1' } })
  await client.createEventBus({ Name: 'second' })
  await rule([toQueue()], 'second')
  await rule([toBus(busArn('second'))])
  await publish()
  expect([sentTo(busArn('second')).length, sentTo(QUEUE).length]).toEqual([1, 0])
})

test('the default bus exists before its first write, and a bus that was never made does not', async () => {
  const scene = await startScene()
  await scene.classic.createEventBus({ Name: 'first' })
  const on = { EventBusName: 'first' }
  await scene.classic.putRule({ ...on, Name: 'all', EventPattern: '{"source":["shop"]}' })
  const Targets = ['default', 'absent'].map((Id) => ({ Id, Arn: busArn(Id), RoleArn: roleOf() }))
  await scene.classic.putTargets({ ...on, Rule: 'all', Targets })
  await scene.classic.putEvents({ Entries: [{ ...on, Source: 'shop', DetailType: 'Placed', Detail: '{}' }] })
  await scene.settle()
  const attemptsOf = async (type) => (await scene.eventsOf(type)).flatMap(({ attempts }) => attempts)
  expect(await attemptsOf('DeliveryAttemptsSucceeded')).toMatchObject([{ forward: { eventId: expect.any(String) } }])
  expect(await attemptsOf('DeliveryAttemptsFailed')).toMatchObject([
    { code: 'NO_RESOURCE', message: expect.stringContaining('no such event bus') },
  ])
})

const startWithCustomBus = async () => {
  const scene = await startRules()
  const v2 = new EventBridgeV2(scene.bus.clientConfig)
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const subscribe = (Name, TargetArn, members = {}) =>
    v2.createSubscriber({ Name, EventBusArn, InvokeConfiguration: { TargetArn, RoleArn: roleOf() }, ...members })
  return { ...scene, v2, EventBusArn, subscribe }
}

test('a Custom Event Bus gets an event as from PutEvents, and cannot send it back', async () => {
  const { rule, publish, sentTo, EventBusArn, subscribe } = await startWithCustomBus()
  await rule([toBus(EventBusArn)])
  await subscribe('depot', QUEUE, { Transformer: { Type: 'WITH_METADATA' } })
  await subscribe('back', busArn('default'))
  const id = await publish(DETAIL)
  const [{ body }, ...more] = sentTo(QUEUE)
  expect(body).toContain(DETAIL)
  expect(JSON.parse(body).SystemMetadata).toMatchObject({
    ContentType: 'application/eventbridge+json',
    'aws:Source': 'shop',
    'aws:DetailType': 'Placed',
    'aws:EventId': expect.not.stringContaining(id),
  })
  expect([more, sentTo(busArn('default'))]).toEqual([[], []])
})

test("a subscriber puts events on a classic bus of this ledger, but none that only claims to be a service's", async () => {
  const { bus, v2, rule, sentTo, EventBusArn, subscribe } = await startWithCustomBus()
  await rule([toQueue()])
  await subscribe('classic', busArn('default'))
  const Time = new Date('2027-01-02T03:04:05Z')
  await v2.putEvents({ EventBusArn, Entries: [{ Source: 'shop', DetailType: 'Placed', Detail: DETAIL, Time }] })
  const Entries = ['{"source":"aws.ec2","detail-type":"Stopped","detail":{}}', '{}'].map((data) => ({
    Data: Buffer.from(data),
    SystemMetadata: { ContentType: 'application/json' },
  }))
  await v2.putRawEvents({ EventBusArn, Entries })
  await bus.settle()
  const [{ body, eventIds }, ...more] = sentTo(QUEUE)
  expect(JSON.parse(body)).toMatchObject({ id: eventIds[0], source: 'shop', time: '2027-01-02T03:04:05Z' })
  expect(body).toContain(DETAIL)
  expect(more).toEqual([])
})
