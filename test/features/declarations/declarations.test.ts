import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import * as E from 'fp-ts/lib/Either.js'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { readDeclarations } from '../../../infrastructure/settings/resources.js'
import { parseObject } from '../../../infrastructure/support/input/json.js'
import { checkSettings } from '../../../infrastructure/settings/settings.js'
import { startServer } from '../../support/server.js'
import { clientConfig } from '../../support/test-bus.js'

const RoleArn = 'arn:aws:iam::000000000000:role/deliver'
const filter = (kind) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify({ kind: [kind] }) }] })

const shop = () => ({
  buses: [{ Name: 'orders', StorageConfiguration: { RetentionPeriodInDays: 7 }, Tags: { env: 'prod', team: 'shop' } }],
  connections: [
    {
      Name: 'partner',
      AuthorizationType: 'API_KEY',
      AuthParameters: {
        ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: { fromEnv: 'PARTNER_KEY' } },
        InvocationHttpParameters: { HeaderParameters: [{ Key: 'x-shop', Value: 'north' }] },
      },
    },
  ],
  apiDestinations: [
    { Name: 'hook', ConnectionArn: 'partner', InvocationEndpoint: 'https://partner.test/hook', HttpMethod: 'POST' },
  ],
  subscribers: [
    {
      Name: 'ship',
      EventBusArn: 'orders',
      State: 'RUNNING',
      InvokeConfiguration: { TargetArn: 'hook', RoleArn },
      FilterConfiguration: filter('paid'),
      RetryPolicy: { MaxRetryAttempts: 9 },
    },
  ],
})

/** One ledger, on which each `start` is a restart. */
const site = () => {
  const ledger = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  const logged = []
  const note = (_, message) => logged.push(message)
  let server
  vi.stubEnv('PARTNER_KEY', 'open-sesame')
  onTestFinished(async () => {
    await server?.close()
    vi.unstubAllEnvs()
    rmSync(ledger, { recursive: true })
  })
  const start = async (change = () => {}, options = {}) => {
    await server?.close()
    const resources = shop()
    change(resources)
    server = await startServer({ ledger, port: 0, resources, log: { info() {}, warn: note, error: note }, ...options })
    const config = clientConfig(server.endpoint, resources.region)
    const [v2, classic] = [new EventBridgeV2(config), new EventBridge(config)]
    const { SubscriberArn } = (await v2.listSubscribers({})).Subscribers[0] ?? {}
    const recorded = []
    for await (const row of server.inspector.log({})) if (!/^(server|deliveries)/.test(row.stream)) recorded.push(row)
    return { v2, classic, SubscriberArn, recorded, describe: () => v2.describeSubscriber({ SubscriberArn }) }
  }
  return { start, logged, ledger, stop: () => server.close() }
}

test('declared resources are made, referring to each other by name, even where buses are slow to become active', async () => {
  const { start } = site()
  const { classic, describe, recorded } = await start((all) => (all.region = 'eu-west-1'), { busTransitionMs: 60_000 })
  const { ApiDestinationArn } = await classic.describeApiDestination({ Name: 'hook' })
  expect(await describe()).toMatchObject({
    EventBusArn: expect.stringContaining('eu-west-1:000000000000:event-busv2/orders/'),
    InvokeConfiguration: { TargetArn: ApiDestinationArn },
    FilterConfiguration: filter('paid'),
  })
  expect(recorded.find(({ type }) => type === 'SubscriberCreated').caller.keyLabel).toBe('configuration')
})

test('a restart records nothing, and keeps a pause and a fix made by hand', async () => {
  const { start } = site()
  const first = await start()
  expect((await start()).recorded).toEqual(first.recorded)

  const { v2, SubscriberArn } = await start()
  await v2.updateSubscriber({ SubscriberArn, State: 'STOPPED', FilterConfiguration: filter('fixed') })
  const { describe } = await start(({ subscribers }) => (subscribers[0].Description = 'Ships orders'))
  expect(await describe()).toMatchObject({
    Description: 'Ships orders',
    State: 'STOPPED',
    FilterConfiguration: filter('fixed'),
    RetryPolicy: { MaxRetryAttempts: 9 },
  })
})

test('a member or a tag that is no longer declared goes back to its default', async () => {
  const { start } = site()
  await start(({ apiDestinations }) => (apiDestinations[0].InvocationRateLimitPerSecond = 7))
  const { v2, classic, describe } = await start(({ buses: [bus], connections, subscribers }) => {
    delete bus.StorageConfiguration
    bus.Tags = { env: 'test' }
    delete connections[0].AuthParameters.InvocationHttpParameters
    delete subscribers[0].FilterConfiguration
    delete subscribers[0].RetryPolicy
  })
  const { EventBusArn, FilterConfiguration, RetryPolicy } = await describe()
  expect([FilterConfiguration?.Filters ?? [], RetryPolicy.MaxRetryAttempts]).toEqual([[], 5])
  expect((await v2.describeEventBus({ EventBusArn })).StorageConfiguration.RetentionPeriodInDays).toBe(1)
  expect((await v2.listTagsForResource({ ResourceArn: EventBusArn })).Tags).toEqual({ env: 'test' })
  expect((await classic.describeApiDestination({ Name: 'hook' })).InvocationRateLimitPerSecond).toBe(300)
  expect(JSON.stringify(await classic.describeConnection({ Name: 'partner' }))).not.toContain('x-shop')
})

test('a new value of a secret takes effect, and the ledger holds nothing to test a guess against', async () => {
  const [one, other] = [site(), site()]
  const applied = ({ recorded }) => recorded.find((row) => row.data.key?.endsWith('partner')).data.fingerprints
  const twins = [applied(await one.start()), applied(await other.start())]
  expect(twins[0].filter((pair, index) => pair[1] === twins[1][index][1])).toEqual([])

  vi.stubEnv('PARTNER_KEY', 'new-sesame')
  const { recorded } = await one.start()
  expect(recorded.filter(({ type }) => type === 'ConnectionCredentialsReplaced')).toHaveLength(1)
  await one.stop()
  expect(readFileSync(join(one.ledger, 'ledger.db'), 'latin1')).not.toContain('sesame')
})

test('what was deleted by hand stays deleted until it is declared anew, and nothing undeclared is deleted', async () => {
  const { start, logged } = site()
  const first = await start()
  await first.v2.deleteSubscriber({ SubscriberArn: first.SubscriberArn })
  expect((await start()).SubscriberArn).toBeUndefined()
  expect(logged).toEqual([expect.stringContaining('has been deleted')])

  await start((all) => delete all.subscribers)
  const { SubscriberArn } = await start()
  expect(SubscriberArn).toBeDefined()
  expect((await start((all) => delete all.subscribers)).SubscriberArn).toBe(SubscriberArn)
  expect((await start()).SubscriberArn).toBe(SubscriberArn)
})

test.each([
  [
    (subscriber) => (subscriber.InvokeConfiguration.TargetArn = 'hoook'),
    "resources.subscribers[0].InvokeConfiguration.TargetArn names the API destination 'hoook', which does not exist",
  ],
  [
    (subscriber) => (subscriber.InvokeConfiguration.TargetArn = 'bus/orders'),
    'resources.subscribers[0].InvokeConfiguration.TargetArn differs',
  ],
  [(subscriber) => (subscriber.Type = 'FIFO'), 'resources.subscribers[0].Type differs'],
  [
    (subscriber) => (subscriber.StartingPosition = 'POINT_IN_TIME'),
    'resources.subscribers[0].StartingPosition differs',
  ],
  [
    (subscriber) => (subscriber.FilterConfiguration.Filters[0].Pattern = '{"kind":"paid"}'),
    /^resources\.subscribers\[0\] \('ship'\) was refused: .*Filter/,
  ],
])('a revision that cannot be applied stops the start, and the old one still works: %#', async (change, message) => {
  const { start } = site()
  const { recorded } = await start()
  const changed = start(({ buses, subscribers }) => {
    buses[0].Description = 'Comes before the mistake'
    change(subscribers[0])
  })
  await expect(changed).rejects.toThrow(message)
  expect((await start()).recorded).toEqual(recorded)
})

test.each([
  [({ buses }) => buses.push({ Name: 'more', Tags: { 'aws:team': 'shop' } }), /buses\[1\].*reserved prefix/],
  [({ connections }) => (connections[0].AuthorizationType = 'BASIC'), /connections\[0\].*needs BasicAuthParameters/],
  [({ apiDestinations }) => (apiDestinations[0].InvocationEndpoint = 'http://partner.test'), /Plain HTTP/],
  [({ subscribers }) => (subscribers[0].InvokeConfiguration.TargetArn = 'bus/orders'), /own event bus/],
  [(all) => (all.account = '111111111111'), /RoleArn must be a role of account 111111111111/],
])('a first start with a declaration that the API would refuse makes nothing: %#', async (change, message) => {
  const { start } = site()
  await expect(start(change)).rejects.toThrow(message)
  expect((await start(undefined, { resources: undefined })).recorded).toEqual([])
})

test('a refusal that depends on what exists says what stays applied, and the next start does the rest', async () => {
  const { start } = site()
  const another = ({ buses }) => buses.push({ Name: 'more' })
  const { message } = await start(another, { quotas: { buses: 1 } }).catch((error) => error)
  expect(message.split('\n')).toEqual([
    expect.stringContaining("resources.buses[1] ('more') was refused: "),
    "Applied before it, and still in force: resources.buses[0] ('orders').",
    "Not applied: resources.connections[0] ('partner'), resources.apiDestinations[0] ('hook'), resources.subscribers[0] ('ship').",
    'The next start carries on from there.',
  ])
  const { describe, recorded } = await start(another)
  expect((await describe()).Name).toBe('ship')
  expect(recorded.filter(({ type }) => type === 'BusCreated')).toHaveLength(2)
})

test('every block of a subscriber can be dropped, and a dropped rate goes back to one that the quota allows', async () => {
  const { start } = site()
  const quotas = { invocationRatePerSecond: 10 }
  const plain = await start(undefined, { quotas })
  const { $metadata, LastModifiedTime, ...before } = await plain.describe()
  const blocks = {
    Description: 'd',
    State: 'STOPPED',
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% 1 %}' } },
    BatchConfiguration: { MaxBatchSize: 1 },
    OnFailureConfiguration: { Arn: 'arn:aws:sqs:us-east-1:000000000000:failures' },
    LogConfiguration: { Level: 'INFO' },
  }
  await start(({ apiDestinations, subscribers }) => {
    apiDestinations[0].InvocationRateLimitPerSecond = 5
    Object.assign(subscribers[0], blocks)
  })
  const { classic, describe } = await start(({ subscribers }) => delete subscribers[0].State, { quotas })
  const after = await describe()
  expect(after).toMatchObject(before)
  expect([after.Description, after.OnFailureConfiguration, after.LogConfiguration?.Level].filter(Boolean)).toEqual([])
  expect((await classic.describeApiDestination({ Name: 'hook' })).InvocationRateLimitPerSecond).toBe(10)
})

test('when a connection is made again, the destination that names it is given its new ARN', async () => {
  const { start, logged } = site()
  await (await start()).classic.deleteConnection({ Name: 'partner' })
  const { classic } = await start(({ connections }) => (connections[0].Description = 'Made again'))
  const { ConnectionArn } = await classic.describeConnection({ Name: 'partner' })
  expect(await classic.describeApiDestination({ Name: 'hook' })).toMatchObject({ ConnectionArn })
  expect(logged).toEqual([])
})

test('when a destination is made again, the subscriber that still has its old ARN is warned of', async () => {
  const { start, logged } = site()
  await (await start()).classic.deleteApiDestination({ Name: 'hook' })
  await start(({ apiDestinations }) => (apiDestinations[0].Description = 'Made again'))
  expect(logged).toEqual([expect.stringContaining('target has been deleted')])
})

test('the server says when a resource that is no longer declared stays in force', async () => {
  const { start, logged } = site()
  await start()
  await start((all) => (all.subscribers = []))
  expect(logged).toEqual([expect.stringContaining('no longer declared')])
})

test("a connection's parameter that comes from a variable is secret, unless it says otherwise", async () => {
  vi.stubEnv('REGION_NAME', 'far-north')
  const { recorded } = await site().start(({ connections: [{ AuthParameters }] }) => {
    AuthParameters.InvocationHttpParameters.HeaderParameters = [
      { Key: 'x-token', Value: { fromEnv: 'PARTNER_KEY' } },
      { Key: 'x-region', Value: { fromEnv: 'REGION_NAME' }, IsValueSecret: false },
    ]
  })
  expect(JSON.stringify(recorded)).toContain('far-north')
  expect(JSON.stringify(recorded)).not.toContain('open-sesame')
})

test('with access keys, resources and signing belong to their one account, or must say whose they are', () => {
  const keysOf = (...accounts) => accounts.map((account, at) => ({ id: `k${at}`, secret: 's', account }))
  const [account, other] = ['111111111111', '222222222222']
  const signing = [{ destination: 'hook', secrets: ['s'] }]
  expect(checkSettings({ accessKeys: keysOf(account, account), resources: {}, signing }).right).toMatchObject({
    resources: { account },
    signing: [{ account }],
  })
  const accessKeys = keysOf(other, account)
  expect(checkSettings({ accessKeys, resources: { account }, signing }).right.signing).toMatchObject([{ account }])
  expect(checkSettings({ accessKeys, resources: {} }).left.join()).toMatch(/^resources\.account is required/)
  expect(checkSettings({ accessKeys, signing }).left.join()).toMatch(/^signing\[0\]\.account is required/)
  expect(checkSettings({ accessKeys: keysOf(account, 2) }).left).toEqual(['accessKeys[1].account must be a string'])
})

test('a member given twice, deep nesting and a secret in place of its variable are refused plainly', () => {
  const twice = '{"resources": {\n"buses": [{"Name": "a"}, {"Name": "b"}],\n"buses": []}}'
  expect(() => parseObject(twice, 'bus.json')).toThrow("bus.json, line 3: 'buses' is given twice.")
  const problemOf = (Description) => readDeclarations({ buses: [{ Name: 'a', Description }] }, {}).left.join()
  expect(problemOf(JSON.parse('['.repeat(50_000) + ']'.repeat(50_000)))).toContain('nested too deeply')
  expect(problemOf({ fromEnv: 'whsec_c2VzYW1l' })).toMatch(/^\S+Description needs an .* not its value$/)
})

test('every mistake of form is reported with its path, and no secret is quoted', () => {
  const resources = { ...shop(), subscriber: [] }
  resources.buses.push({ Name: 'orders' }, 'parcels')
  resources.connections.push({
    Name: 'other',
    AuthorizationType: 'BASIC',
    AuthParameters: { BasicAuthParameters: { Username: 'shop', Password: 'open\nsesame' } },
  })
  const [subscriber] = resources.subscribers
  resources.subscribers = [
    { ...subscriber, RetryPolicy: { MaximumRetryAttempts: 3 }, ClientToken: 'once' },
    { ...subscriber, FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: {} }] } },
    { ...subscriber, PointInTimeConfiguration: { PointType: 'TIMESTAMP', StartingPoint: 'yesterday' } },
  ]
  expect(readDeclarations(resources, {})).toEqual(
    E.left([
      'resources.subscriber is unknown (did you mean subscribers?)',
      "resources.buses[1].Name is 'orders', which resources.buses[0] has declared already",
      'resources.buses[2] must be an object',
      'resources.connections[0].AuthParameters.ApiKeyAuthParameters.ApiKeyValue needs the environment variable PARTNER_KEY, which is not set',
      'resources.connections[1].AuthParameters.BasicAuthParameters.Password must satisfy regular expression pattern: [^\\x00-\\x1F\\x7F]*',
      'resources.subscribers[0].RetryPolicy.MaximumRetryAttempts is unknown (did you mean MaxRetryAttempts?)',
      'resources.subscribers[0].ClientToken belongs to one call, and cannot be declared',
      'resources.subscribers[1].FilterConfiguration.Filters[0].Pattern must be a string',
      'resources.subscribers[2].PointInTimeConfiguration.StartingPoint must be a time in ISO 8601, or epoch seconds',
    ]),
  )
})
