import { expect, onTestFinished, test } from 'vitest'
import { startTestBus } from '../../support/test-bus.js'
import { createClient } from '../../../infrastructure/cli/client.js'

const RoleArn = 'arn:aws:iam::000000000000:role/deliver'
const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:work'
const policy = (Action) =>
  JSON.stringify({
    Version: '2012-10-17',
    Statement: [{ Effect: 'Allow', Principal: { AWS: '111111111111' }, Action, Resource: '*' }],
  })
const webhook = (SecretValue, TokenHttpHeader = 'x-token') => ({
  WebhookEventsConfiguration: {
    RoleArn,
    AuthConfiguration: { StaticTokenAuthConfiguration: { TokenHttpHeader, SecretValue } },
  },
})

const everything = () => ({
  classicBuses: [{ Name: 'orders', Description: 'd', Tags: [{ Key: 'env', Value: 'prod' }] }, { Name: 'audit' }],
  buses: [{ Name: 'journal' }],
  busPolicies: [{ EventBusName: 'orders', Policy: policy('events:PutEvents') }],
  resourcePolicies: [{ ResourceArn: 'journal', PolicyDocument: policy('events:PutEvents') }],
  eventSources: [{ Name: 'github', EventBusArn: 'journal', Configuration: webhook('first-sesame') }],
  archives: [{ ArchiveName: 'all', EventSourceArn: 'orders', RetentionDays: 3, EventPattern: '{"source":["a"]}' }],
  rules: [
    {
      Name: 'copy',
      EventBusName: 'orders',
      EventPattern: '{"source":["a"]}',
      Description: 'd',
      Targets: [
        { Id: 'classic', Arn: 'classic-bus/audit', RoleArn },
        { Id: 'custom', Arn: 'bus/journal', RoleArn },
      ],
    },
  ],
  pipes: [
    {
      Name: 'feed',
      Source: QUEUE,
      Target: 'classic-bus/orders',
      RoleArn,
      SourceParameters: { FilterCriteria: { Filters: [{ Pattern: '{"body":["a"]}' }] } },
      TargetParameters: { InputTemplate: '{"a":1}' },
      Tags: { env: 'prod' },
    },
  ],
})

const start = async () => {
  const bus = await startTestBus({ settings: { resources: everything() } })
  onTestFinished(() => bus.close())
  const { settings } = bus.runtime.context
  return Object.assign(bus, {
    call: (...call) => createClient(bus.endpoint, 'us-east-1')(...call),
    restartWith(change) {
      change((settings.resources = everything()))
      return bus.restart()
    },
    configuration: async () => (await bus.recorded()).filter(({ stream }) => !/^(server|deliveries)/.test(stream)),
  })
}

test('every kind can be declared, with names for ARNs, and a restart records nothing', async () => {
  const bus = await start()
  const { Targets } = await bus.classic.listTargetsByRule({ EventBusName: 'orders', Rule: 'copy' })
  const [{ EventBusArn }] = (await bus.v2.listEventBuses({})).EventBuses
  expect(Targets.map(({ Arn }) => Arn)).toEqual(['arn:aws:events:us-east-1:000000000000:event-bus/audit', EventBusArn])
  expect((await bus.v2.getResourcePolicy({ ResourceArn: EventBusArn })).PolicyDocument).toContain('111111111111')
  expect((await bus.classic.describeEventBus({ Name: 'orders' })).Policy).toContain('111111111111')
  const before = await bus.configuration()
  await bus.restart()
  expect(await bus.configuration()).toEqual(before)
  expect(JSON.stringify(before.map(({ event }) => event))).not.toContain('sesame')
})

test('what is no longer declared of each kind goes back to its default', async () => {
  const bus = await start()
  await bus.restartWith(({ classicBuses, archives, rules: [rule], pipes: [pipe] }) => {
    classicBuses[0] = { Name: 'orders', Tags: [{ Key: 'team', Value: 'shop' }] }
    archives[0] = { ArchiveName: 'all', EventSourceArn: 'orders' }
    delete rule.Description
    rule.Targets.pop()
    for (const member of ['SourceParameters', 'TargetParameters', 'Tags']) delete pipe[member]
  })
  const { Arn: ResourceARN, Description } = await bus.classic.describeEventBus({ Name: 'orders' })
  expect((await bus.classic.listTagsForResource({ ResourceARN })).Tags).toEqual([{ Key: 'team', Value: 'shop' }])
  const archive = await bus.classic.describeArchive({ ArchiveName: 'all' })
  const rule = await bus.classic.describeRule({ EventBusName: 'orders', Name: 'copy' })
  const pipe = await bus.call('DescribePipe', { Name: 'feed' })
  const members = [Description, archive.RetentionDays, archive.EventPattern, rule.Description]
  expect([...members, pipe.SourceParameters, pipe.TargetParameters, pipe.Tags?.env].filter(Boolean)).toEqual([])
  expect((await bus.classic.listTargetsByRule({ EventBusName: 'orders', Rule: 'copy' })).Targets).toHaveLength(1)
})

test("a webhook's new secret is a rotation, and its other changes an update", async () => {
  const bus = await start()
  const causesAfter = async (Configuration) => {
    const before = (await bus.configuration()).length
    await bus.restartWith(({ eventSources }) => (eventSources[0].Configuration = Configuration))
    const recorded = (await bus.configuration()).slice(before).filter(({ stream }) => stream.startsWith('source'))
    return [...new Set(recorded.map(({ cause }) => cause))]
  }
  expect(await causesAfter(webhook('second-sesame'))).toEqual(['RotateWebhookCredentials'])
  expect(await causesAfter(webhook('second-sesame', 'x-key'))).toEqual(['UpdateEventSource'])
})

test('the problems of several declarations are reported together', async () => {
  const resources = everything()
  resources.archives[0].EventSourceArn = 'ordres'
  resources.rules[0].Targets[0].Input = '{}'
  resources.busPolicies[0].Policy = '{'
  const { message } = await startTestBus({ settings: { resources } }).catch((error) => error)
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/^resources\.busPolicies\[0\] \('orders'\) was refused: /),
    expect.stringMatching(/^resources\.archives\[0\]\.EventSourceArn names the classic bus 'ordres', which does not/),
    expect.stringMatching(/^resources\.rules\[0\] \('copy'\) was refused: Modifying the input/),
  ])
})
