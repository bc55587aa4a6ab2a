import { EventBridge } from '@aws-sdk/client-eventbridge'
import { describe, expect, it } from 'vitest'
import { DAY_MS } from '../../../domain/support/time.js'
import { clientConfig, startTestBus } from '../../support/test-bus.js'
import { bodyOf, EVENTS, QUEUE, refusalOf, SHOP, useBus } from './classic.js'

const ORDERS = `${EVENTS}:event-bus/orders`
const entry = (more?) => ({ Source: 'shop', DetailType: 'Placed', Detail: '{}', ...more })

const publishedIn = async (bus) =>
  (await bus.recorded())
    .filter(({ event }) => event.type === 'BusEventsPublished')
    .flatMap(({ event }) => event.entries.map((entry, at) => ({ entry, text: `${Buffer.from(event.payloads[at])}` })))

describe('classic buses', () => {
  const the = useBus()

  it('has a default bus that is described alike before and after its first write', async () => {
    const { classic } = the.bus
    const before = await bodyOf(classic.describeEventBus({}))
    expect(before).toMatchObject({ Name: 'default', Arn: `${EVENTS}:event-bus/default` })
    await classic.putEvents({ Entries: [entry()] })
    expect(await bodyOf(classic.describeEventBus({ Name: before.Arn }))).toEqual(before)
    expect((await classic.listEventBuses({})).EventBuses).toEqual([before])
    expect(await refusalOf(classic.deleteEventBus({ Name: 'default' }))).toBe(
      'ValidationException: Cannot delete event bus default.',
    )
    expect(await refusalOf(classic.createEventBus({ Name: 'default' }))).toBe(
      'ResourceAlreadyExistsException: Event bus default already exists.',
    )
  })

  it('keeps what an update omits, and gives a bus that is created again nothing of the old one', async () => {
    const { classic } = the.bus
    const settings = { Description: 'first', DeadLetterConfig: { Arn: QUEUE } }
    const Tags = [{ Key: 'team', Value: 'a' }]
    expect(await bodyOf(classic.createEventBus({ Name: 'orders', ...settings, Tags }))).toEqual({
      EventBusArn: ORDERS,
      ...settings,
    })
    expect(await bodyOf(classic.updateEventBus({ Name: 'orders', Description: 'second' }))).toEqual({
      ...settings,
      Arn: ORDERS,
      Name: 'orders',
      Description: 'second',
    })
    await classic.deleteEventBus({ Name: 'orders' })
    await classic.deleteEventBus({ Name: 'orders' })
    await classic.createEventBus({ Name: 'orders' })
    expect(Object.keys(await bodyOf(classic.describeEventBus({ Name: 'orders' }))).sort()).toEqual([
      'Arn',
      'CreationTime',
      'LastModifiedTime',
      'Name',
    ])
    expect((await classic.listTagsForResource({ ResourceARN: ORDERS })).Tags).toEqual([])
  })

  it('keeps its names apart from those of Custom Event Buses', async () => {
    await the.bus.v2.createEventBus({ Name: 'orders' })
    expect(await refusalOf(the.bus.classic.describeEventBus({ Name: 'orders' }))).toBe(
      'ResourceNotFoundException: Event bus orders does not exist.',
    )
    await the.bus.classic.createEventBus({ Name: 'orders' })
    expect((await the.bus.v2.listEventBuses({})).EventBuses).toHaveLength(1)
  })

  it('lists by name in pages of any size, with the default bus in its place', async () => {
    const { classic } = the.bus
    for (const Name of ['zebra', 'apple', 'dog']) await classic.createEventBus({ Name })
    const first = await classic.listEventBuses({ Limit: 1 })
    const rest = await classic.listEventBuses({ Limit: 3, NextToken: first.NextToken })
    expect([...first.EventBuses, ...rest.EventBuses].map(({ Name }) => Name).join()).toBe('apple,default,dog,zebra')
    expect(rest.NextToken).toBeUndefined()
    expect((await classic.listEventBuses({ NamePrefix: 'do' })).EventBuses).toHaveLength(1)
  })

  it('refuses bad requests in the words of AWS, and records nothing of them but the refusal', async () => {
    const { classic } = the.bus
    const topic = { Arn: 'arn:aws:sns:us-east-1:000000000000:t' }
    const cases = [
      [{ Name: 'aws.mine' }, "EventBus name starting with 'aws.' is not valid."],
      [{ Name: 'a/b' }, "Event bus name must not contain '/'."],
      [{ Name: 'a', DeadLetterConfig: topic }, 'sns is not supported as a dead letter resource.'],
      [{ Name: 'a', LogConfig: { Level: 'INFO' } }, 'IncludeDetail is required'],
      [{ Name: 'a', EventSourceName: 'aws.partner/x/y' }, 'Parameter EventSourceName is not valid.'],
      [{ Name: 'a', Tags: [{ Key: 'aws:x', Value: '' }] }, 'Add/Remove system tags is not allowed.'],
    ]
    for (const [request, message] of cases) expect(await refusalOf(classic.createEventBus(request))).toContain(message)
    expect((await the.bus.recorded()).filter(({ stream }) => stream.startsWith('classicbus'))).toEqual([])
  })

  it('adds, replaces and removes statements of its policy', async () => {
    const { classic } = the.bus
    const allow = (StatementId, Principal, Condition?) =>
      classic.putPermission({ StatementId, Principal, Action: 'events:PutEvents', Condition })
    const statements = async () => JSON.parse((await classic.describeEventBus({})).Policy).Statement
    await allow('one', '111111111111')
    await allow('two', '*', { Type: 'StringEquals', Key: 'aws:PrincipalOrgID', Value: 'o-1' })
    await allow('one', '222222222222')
    const shared = { Effect: 'Allow', Action: 'events:PutEvents', Resource: `${EVENTS}:event-bus/default` }
    expect(await statements()).toEqual([
      { Sid: 'one', Principal: { AWS: 'arn:aws:iam::222222222222:root' }, ...shared },
      { Sid: 'two', Principal: '*', Condition: { StringEquals: { 'aws:PrincipalOrgID': 'o-1' } }, ...shared },
    ])
    await classic.removePermission({ StatementId: 'one' })
    expect(await refusalOf(classic.removePermission({ StatementId: 'one' }))).toBe(
      'ResourceNotFoundException: Statement with the provided id does not exist.',
    )
    await classic.removePermission({ StatementId: 'two' })
    expect((await classic.describeEventBus({})).Policy).toBeUndefined()

    const Statement = { ...shared, Principal: { Service: 's3.amazonaws.com' } }
    await classic.putPermission({ Policy: JSON.stringify({ Version: '2012-10-17', Statement }) })
    await allow('one', '111111111111')
    expect(await statements()).toHaveLength(2)
    expect(await refusalOf(classic.putPermission({ Policy: '{}', StatementId: 'x' }))).toContain('Parameter Policy')
  })

  it('tags buses and rules, up to fifty each', async () => {
    const { classic } = the.bus
    const { RuleArn } = await classic.putRule({ Name: 'r', EventPattern: SHOP, Tags: [{ Key: 'a', Value: '1' }] })
    await classic.putRule({ Name: 'r', EventPattern: SHOP, Tags: [{ Key: 'ignored', Value: '' }] })
    await classic.tagResource({ ResourceARN: RuleArn, Tags: [{ Key: 'b', Value: '2' }] })
    await classic.untagResource({ ResourceARN: RuleArn, TagKeys: ['a', 'absent'] })
    expect((await classic.listTagsForResource({ ResourceARN: RuleArn })).Tags).toEqual([{ Key: 'b', Value: '2' }])
    const Tags = Array.from({ length: 51 }, (_, at) => ({ Key: `k${at}`, Value: '' }))
    expect(await refusalOf(classic.tagResource({ ResourceARN: `${EVENTS}:event-bus/default`, Tags }))).toBe(
      'ValidationException: The request exceeds the maximum number of tags allowed per resource.',
    )
    expect(await refusalOf(classic.listTagsForResource({ ResourceARN: 'r' }))).toBe(
      'ValidationException: Parameter r is not valid. Reason: Provided Arn is not in correct format.',
    )
  })
})

describe('the classic PutEvents', () => {
  const the = useBus()

  it('stores a compact envelope whose id is the one returned, with numbers and key order as sent', async () => {
    const Detail = '{ "z": 9007199254740993,\n "a": [1.50, "x y"] }'
    const Time = new Date('2025-03-01T12:00:00.900Z')
    const { Entries } = await the.bus.classic.putEvents({ Entries: [entry({ Detail, Time, Resources: ['r'] })] })
    expect((await publishedIn(the.bus)).map(({ text }) => text)).toEqual([
      `{"version":"0","id":"${Entries[0].EventId}","detail-type":"Placed","source":"shop","account":"000000000000",` +
        '"time":"2025-03-01T12:00:00Z","region":"us-east-1","resources":["r"],' +
        '"detail":{"z":9007199254740993,"a":[1.50,"x y"]}}',
    ])
  })

  it('answers each entry in its place, whichever bus it is for', async () => {
    const { classic } = the.bus
    await classic.createEventBus({ Name: 'orders' })
    const deep = `${'{"a":'.repeat(1001)}1${'}'.repeat(1001)}`
    const { FailedEntryCount, Entries } = await classic.putEvents({
      Entries: [
        entry({ EventBusName: 'orders', Detail: undefined }),
        entry({ Detail: '[]' }),
        entry({ EventBusName: ORDERS }),
        entry({ Source: 'aws.s3' }),
        entry({ EventBusName: 'odrers' }),
        entry({ Detail: deep }),
      ],
    })
    expect(FailedEntryCount).toBe(4)
    expect(Entries.map(({ ErrorCode = 'ok' }) => ErrorCode).join()).toBe(
      'InvalidArgument,MalformedDetail,ok,NotAuthorizedForSourceException,ok,MalformedDetail',
    )
    expect(Entries[0].ErrorMessage).toBe('Parameter Detail is not valid. Reason: Detail is a required argument.')
    const stored = (await publishedIn(the.bus)).map(({ entry }) => [entry.id, entry.missingBus])
    expect(Object.fromEntries(stored)).toEqual({ [Entries[2].EventId]: undefined, [Entries[4].EventId]: 'odrers' })
  })

  it('refuses a request with more than ten entries or a mebibyte', async () => {
    const { classic } = the.bus
    expect(await refusalOf(classic.putEvents({ Entries: Array(11).fill(entry()) }))).toMatch(
      /at 'entries' failed to satisfy constraint: Member must have length less than or equal to 10$/,
    )
    const half = entry({ Detail: JSON.stringify({ a: 'x'.repeat(2 ** 19) }) })
    expect(await refusalOf(classic.putEvents({ Entries: [half, half] }))).toBe(
      'ValidationException: Total size of the entries in the request is over the limit.',
    )
  })

  it("lets another account in only by the bus's policy, and binds the owner by a Deny", async () => {
    const { classic, endpoint } = the.bus
    const credentials = { accessKeyId: '111111111111', secretAccessKey: 'not-a-secret' }
    const other = new EventBridge({ ...clientConfig(endpoint), credentials })
    const put = (client, Source, EventBusName = ORDERS) =>
      refusalOf(client.putEvents({ Entries: [entry({ EventBusName }), entry({ EventBusName, Source })] }))
    const whileMissing = await put(other, 'shop')
    await classic.createEventBus({ Name: 'orders' })
    expect(await put(other, 'shop')).toBe(whileMissing)
    expect(whileMissing).toMatch(/^AccessDeniedException/)

    const shared = { Action: 'events:PutEvents', Resource: ORDERS }
    const Statement = [
      { Effect: 'Allow', Principal: { AWS: '111111111111' }, ...shared },
      { Effect: 'Deny', Principal: '*', Condition: { StringEquals: { 'events:source': 'banned' } }, ...shared },
    ]
    await classic.putPermission({ EventBusName: 'orders', Policy: JSON.stringify({ Statement }) })
    expect(await put(other, 'banned')).toMatch(/explicit deny/)
    expect(await put(classic, 'banned')).toMatch(/explicit deny/)
    expect(await publishedIn(the.bus)).toEqual([])
    expect([await put(other, 'shop'), await put(classic, 'shop')]).toEqual(['accepted', 'accepted'])
    expect(await refusalOf(other.listRules({ EventBusName: ORDERS }))).toMatch(/^AccessDeniedException/)
    other.destroy()
  })
})

it.each([
  [undefined, 7],
  [2, 2],
])('keeps the events of a classic bus, with classicRetentionDays %s, for %s days', async (chosen, days) => {
  const bus = await startTestBus({ settings: { classicRetentionDays: chosen } })
  await bus.classic.putEvents({ Entries: [entry()] })
  await bus.clock.advance((days - 0.1) * DAY_MS)
  expect(await publishedIn(bus)).toHaveLength(1)
  await bus.clock.advance(0.2 * DAY_MS)
  expect(await publishedIn(bus)).toEqual([])
  await bus.close()
})

it("refuses a bus's ARN in another partition, which is not the caller's bus", async () => {
  const { classic, close } = await startTestBus()
  const Name = `${EVENTS}:event-bus/default`.replace('arn:aws:', 'arn:aws-cn:')
  for (const call of [
    () => classic.describeEventBus({ Name }),
    () => classic.putEvents({ Entries: [entry({ EventBusName: Name })] }),
    () => classic.putRule({ Name: 'all', EventBusName: Name, EventPattern: '{"source":["shop"]}' }),
    () => classic.createArchive({ ArchiveName: 'all', EventSourceArn: Name }),
  ])
    expect(await refusalOf(call())).toMatch(/^ValidationException.*not in the partition aws-cn/)
  await close()
})

it('does not record the default bus for a call that is refused', async () => {
  const bus = await startTestBus()
  const { classic } = bus
  for (const call of [
    () => classic.deleteEventBus({ Name: 'default' }),
    () => classic.removePermission({ StatementId: 'none' }),
    () => classic.putRule({ Name: 'all', EventPattern: '{' }),
    () =>
      classic.createArchive({ ArchiveName: 'all', EventSourceArn: `${EVENTS}:event-bus/default`, EventPattern: '{' }),
  ])
    await expect(call()).rejects.toMatchObject({ $metadata: { httpStatusCode: 400 } })
  expect((await bus.recorded()).filter(({ event }) => event.type === 'ClassicBusCreated')).toEqual([])
  await bus.close()
})
