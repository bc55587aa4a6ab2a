import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { sourcesWithin } from '../../../infrastructure/queries/caller-sources.js'
import { QUERIES, QUERY_NAMES } from '../../../infrastructure/queries/registry.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { queryContextOf } from '../../../infrastructure/queries/sources.js'
import { comparedSetUp } from '../declarations/stack.js'
import { allow, BILLING, KEYS, MARKETING, ORDERS, outcomeOf, startAccounts } from '../api/accounts-fixtures.js'
import { dataFilter, jsonata, MINUTE, rawEntry } from '../../support/scene.js'
import { scrape } from '../observability/scrape.js'

const INVOICES = { FilterConfiguration: dataFilter({ kind: ['invoice'] }) }
const invoice = (number) => rawEntry({ kind: 'invoice', number })

/** Every account has the same names, and one name of its own. Returns the ARNs and ids of what it made. */
const plantClassic = async (bus, { classic }, marker, published) => {
  const EventBusName = 'classic'
  const { EventBusArn } = await classic.createEventBus({ Name: EventBusName, Description: marker })
  const { ArchiveArn } = await classic.createArchive({
    ArchiveName: 'kept',
    EventSourceArn: EventBusArn,
    Description: marker,
  })
  const { RuleArn } = await classic.putRule({ Name: 'route', EventBusName, EventPattern: `{"source":["${marker}"]}` })
  const Targets = [{ Id: marker, Arn: EventBusArn.replace(/events:(.*):event-bus.*/, `sqs:$1:${marker}`) }]
  await classic.putTargets({ Rule: 'route', EventBusName, Targets })
  await outcomeOf(classic.putRule({ Name: marker, EventBusName }))
  const entry = { Source: marker, DetailType: marker, Detail: '{}' }
  const { Entries } = await classic.putEvents({
    Entries: [EventBusName, marker].map((EventBusName) => ({ ...entry, EventBusName })),
  })
  published.push(...Entries)
  const window = { EventStartTime: new Date(0), EventEndTime: new Date(bus.clock.nowMs() + MINUTE) }
  const { ReplayArn } = await classic.startReplay({
    ReplayName: marker,
    EventSourceArn: ArchiveArn,
    Destination: { Arn: EventBusArn },
    ...window,
  })
  const [target] = bus.runtime.context.projections.rules.byArn(RuleArn).targets
  return [{ buses: [EventBusArn, ArchiveArn], subscribers: [RuleArn, target.subscriptionId], ReplayArn }]
}

/** The pipe is called `twin-pipe` in every account. Its one message fails, so it has every kind of answer. */
const plantPipe = async (bus, account, marker, published) => {
  const arnOf = (name) => `arn:aws:sqs:us-east-1:${account}:${name}`
  const messageId = bus.sources.queue(arnOf(marker)).send({ marker })
  const request = {
    Name: 'twin-pipe',
    RoleArn: `arn:aws:iam::${account}:role/pipe`,
    Source: arnOf(marker),
    Target: arnOf(`${marker}-out`),
  }
  const caller = { ...bus.owner, account, keyLabel: `${marker.slice('only'.length)}-label` }
  const {
    right: { Arn },
  } = await bus.runtime.service('pipes', 'CreatePipe', request, caller)
  published.push({ EventId: messageId })
  return { buses: [Arn, 'twin-pipe'], subscribers: [Arn, 'twin-pipe'] }
}

/** Whatever only one account may see has that account's marker in it. Its key's label is a marker too. */
const plant = async () => {
  const bus = await startAccounts()
  const { EventBusArn, orders, billing, marketing } = bus
  await bus.share(BILLING, 'FullAccess')
  await orders.v2.updateEventBus({ EventBusArn, Description: 'onlyorders' })
  await orders.v2.tagResource({ ResourceArn: EventBusArn, Tags: { note: 'onlyorders' } })
  const buses = [EventBusArn]
  const subscribers = [await orders.subscribe(EventBusArn, 'onlyorders', {}, '/fail/onlyorders')]
  const guest = { ...INVOICES, Transformer: jsonata('{"made": "onlybilling"}') }
  subscribers.push(await billing.subscribe(EventBusArn, 'onlybilling', guest, '/fail/onlybilling'))

  const [published, ofRules] = [[], []]
  const publish = async ({ v2 }, EventBusArn, ...Entries) =>
    published.push(...(await v2.putRawEvents({ EventBusArn, Entries })).Entries)
  for (const [who, marker, account] of [
    [orders, 'onlyorders', ORDERS],
    [billing, 'onlybilling', BILLING],
    [marketing, 'onlymarketing', MARKETING],
  ]) {
    for (const Name of ['twin', `${marker}-bus`]) {
      const own = (await who.v2.createEventBus({ Name, Description: marker })).EventBusArn
      buses.push(own)
      subscribers.push(await who.subscribe(own, `${Name}-hook`, { Description: marker }, `/fail/${marker}`))
      await publish(who, own, rawEntry({ marker }))
    }
    ofRules.push(...(await plantClassic(bus, who, marker, published)), await plantPipe(bus, account, marker, published))
    await outcomeOf(who.v2.createEventBus({ Name: `${marker}!` }))
    await outcomeOf(who.v2.updateEventBus({ EventBusArn, Description: `${marker}\n` }))
  }
  const secret = () => rawEntry({ marker: 'onlyorders' }, { DeduplicationId: 'onlyorders' }, { note: 'onlyorders' })
  await publish(orders, EventBusArn, secret(), invoice(1), rawEntry('"onlyorders"'), invoice(2))
  await publish(orders, EventBusArn, secret())
  await bus.settle()
  return Object.assign(bus, { buses, subscribers, ofRules, published })
}

/** Rows and refusals alike. */
const answerOf = async (inspector, name, request) => {
  const asked = inspector[name](request)
  return (QUERIES[name].form === 'rows' ? collect(asked) : asked).catch(({ code, message }) => ({ code, message }))
}

/** For every question there is, a request about each thing in the ledger that the question has a member for. */
const everyRequest = async ({ buses, subscribers, ofRules = [], published, recorded }) => {
  const records = await recorded()
  const busNames = [...buses, 'shop', 'twin', 'only', 'classic', 'kept', ...ofRules.flatMap((each) => each.buses)]
  const subscriberNames = [...subscribers, 'twin-hook', 'only', 'route', ...ofRules.flatMap((each) => each.subscribers)]
  const eventIds = published.map(({ EventId }) => EventId)
  const values = {
    bus: busNames,
    subscriber: subscriberNames,
    resource: [...busNames, ...subscriberNames, ...ofRules.flatMap(({ ReplayArn = [] }) => ReplayArn)],
    named: ['twin', ...buses],
    event: [...eventIds, ...new Set(published.map(({ SequenceNumber = [] }) => SequenceNumber).flat())],
    contains: ['only', ...eventIds],
    after: eventIds,
    ids: eventIds.map((id) => [id]),
    stream: [...new Set(records.map(({ stream }) => stream))],
    verdict: [['filtered-out']],
  }
  const usual = {
    bus: 'shop',
    subscriber: subscribers[1],
    resource: 'shop',
    event: eventIds.at(-2),
    from: '1h',
    reason: 'A test',
    stream: 'refusals',
    revision: 0,
    requestId: records.find(({ event }) => event.arn === subscribers[1]).caller.requestId,
    update: { FilterConfiguration: {} },
    // Each stack makes the query read that account's rules and subscribers.
    setUp: comparedSetUp([ORDERS, BILLING, MARKETING]),
  }
  const requests = []
  for (const name of QUERY_NAMES) {
    const { request } = await QUERIES[name].load()
    const missing = (request.decode({}).left ?? []).map(({ context }) => context.at(-1).key)
    const least = Object.fromEntries(missing.map((member) => [member, usual[member]]))
    expect(request.decode(least).left, `Give ${name} what it requires`).toBeUndefined()
    const memberNames = Object.keys(request.parts.members)
    if (memberNames.includes('dryRun')) least.dryRun = true
    if (memberNames.includes('level')) least.level = 'INFO'
    requests.push([name, least])
    if ('revision' in least) requests.push(...records.map(({ stream, revision }) => [name, { stream, revision }]))
    for (const member of memberNames)
      for (const value of values[member] ?? []) requests.push([name, { ...least, [member]: value }])
  }
  const update = { EventPattern: '{"source":[{"prefix":""}]}' }
  const ofPipe = { RoleArn: `arn:aws:iam::${ORDERS}:role/pipe`, TargetParameters: { InputTemplate: '<$.body>' } }
  const tried = [update, ofPipe].flatMap((update) =>
    subscriberNames.map((subscriber) => ['whatIf', { subscriber, update }]),
  )
  return [...requests, ...tried]
}

const markersSeenBy = async (id, bus, requests) => {
  // With no socket, because there are thousands of requests. The tests below go through the server.
  const { account, operator } = KEYS.find((key) => key.id === id)
  const caller = { ...bus.owner, account, operator }
  const inspector = createInspector(sourcesWithin(bus.runtime.sourcesFor(caller), caller))
  const seen = new Set()
  for (const [name, request] of requests) {
    let answer = JSON.stringify(await answerOf(inspector, name, request))
    // A refusal may repeat what it was asked.
    for (const given of Object.values(request)) if (String(given).includes(':')) answer = answer.replaceAll(given, '')
    if (!['log', 'verify'].includes(name)) expect(answer, name).not.toContain('of every account')
    for (const [, only, label] of answer.matchAll(/only(orders|billing|marketing|nodes)|(\w+)-label/g))
      seen.add(only ?? label)
  }
  return [...seen].sort()
}

test('no answer to any query, nor any refusal, tells one account what was planted in another', async () => {
  const bus = await plant()
  const requests = await everyRequest(bus)
  for (const id of ['orders', 'billing', 'marketing']) expect(await markersSeenBy(id, bus, requests)).toEqual([id])
  expect(await markersSeenBy('operator', bus, requests)).toEqual(['billing', 'marketing', 'orders'])
}, 30_000)

test("an account's own pipe has its records and its metrics, and no other's", async () => {
  const bus = await startAccounts()
  const published = []
  await plantPipe(bus, ORDERS, 'onlyorders', published)
  await plantPipe(bus, BILLING, 'onlybilling', published)
  await bus.settle()
  const [own, other] = published.map(({ EventId }) => EventId)
  expect((await bus.orders.inspector.explain({ event: own })).record.id).toBe(own)
  await expect(bus.orders.inspector.explain({ event: other })).rejects.toThrow('No retained event')
  const { of } = await scrape(bus, { authorization: `Basic ${btoa('orders:secret-of-orders')}` })
  expect([ORDERS, BILLING].map((Account) => of({ PipeName: 'twin-pipe', Account }).EventCount)).toEqual([1, undefined])
})

test('an event that a rule sends to another account shows neither account the rules of the other', async () => {
  const bus = await startAccounts()
  const { orders, billing } = bus
  const EventPattern = '{"source":["shop"]}'
  const { EventBusArn: Arn } = await billing.classic.createEventBus({ Name: 'inbox' })
  await billing.classic.putPermission({
    EventBusName: 'inbox',
    StatementId: 'a',
    Action: 'events:PutEvents',
    Principal: ORDERS,
  })
  await billing.classic.putRule({ Name: 'onlybilling', EventBusName: 'inbox', EventPattern })
  const { ArchiveArn } = await billing.classic.createArchive({ ArchiveName: 'kept', EventSourceArn: Arn })
  await orders.classic.putRule({ Name: 'onlyorders', EventPattern })
  await orders.classic.putTargets({
    Rule: 'onlyorders',
    Targets: [{ Id: 'a', Arn, RoleArn: `arn:aws:iam::${ORDERS}:role/deliver` }],
  })
  const { Entries } = await orders.classic.putEvents({
    Entries: [{ Source: 'shop', DetailType: 'Paid', Detail: '{}' }],
  })
  await bus.settle()

  const streams = new Set((await bus.recorded()).map(({ stream }) => stream))
  const { forward } = (await bus.recorded()).flatMap(({ event }) => event.attempts ?? []).find((each) => each.forward)
  const requests = [
    ...[Entries[0].EventId, forward.eventId].flatMap((event) => [
      ['explain', { event }],
      ['explain', { event, bus: Arn }],
    ]),
    ...[Arn, ArchiveArn].map((bus) => ['events', { bus }]),
    ...[...streams].map((stream) => ['log', { stream }]),
  ]
  for (const id of ['orders', 'billing']) expect(await markersSeenBy(id, bus, requests)).toEqual([id])

  // The envelope's id is the only one that the receiving account's targets are shown.
  const caller = { ...bus.owner, account: BILLING, operator: undefined }
  const inspector = createInspector(sourcesWithin(bus.runtime.sourcesFor(caller), caller))
  const { event } = await inspector.explain({ event: Entries[0].EventId })
  expect(event).toMatchObject({ id: forward.eventId, bus: 'inbox', forwarded: undefined })
})

test('forwards, dead letters and takeovers tell no account of the buses, subscribers or queues of another', async () => {
  const bus = await startAccounts({ trustedAccounts: [ORDERS, BILLING], routes: { 'arn:aws:sqs:*': () => undefined } })
  const { orders, billing, marketing, EventBusArn: shop } = bus
  const make = async ({ v2 }, Name) => (await v2.createEventBus({ Name })).EventBusArn
  const forward = async ({ v2 }, account, Name, EventBusArn, TargetArn) => {
    const InvokeConfiguration = { TargetArn, RoleArn: `arn:aws:iam::${account}:role/deliver` }
    return (await v2.createSubscriber({ Name, EventBusArn, InvokeConfiguration })).SubscriberArn
  }
  const lettersTo = (account, name) => ({ OnFailureConfiguration: { Arn: `arn:aws:sqs:us-east-1:${account}:${name}` } })
  // Marketing forwards to the shop of orders. Billing subscribes there, and forwards to a bus of its own.
  const [first, last] = [await make(marketing, 'onlymarketing-bus'), await make(billing, 'onlybilling-bus')]
  await bus.setPolicy(allow(MARKETING, 'events:PutRawEvents'), allow(BILLING, 'events:CreateSubscriber'))
  const subscribers = [
    await forward(marketing, MARKETING, 'onlymarketing', first, shop),
    await forward(billing, BILLING, 'onlybilling-hop', shop, last),
    await billing.subscribe(shop, 'onlybilling', lettersTo(BILLING, 'onlybilling'), '/fail/onlybilling'),
    await orders.subscribe(shop, 'onlyorders', lettersTo(ORDERS, 'onlyorders'), '/fail/onlyorders'),
  ]
  await orders.subscribe(shop, 'onlyorders-stopped', { State: 'STOPPED' })
  await marketing.v2.putRawEvents({ EventBusArn: first, Entries: [invoice(1)] })
  await bus.clock.advance(10 * MINUTE)
  await bus.runtime.context.transact(`deliveries-${shop.slice(-25)}`, { cause: 'node' }, () =>
    E.right([{ type: 'DeliveryTakenOver', node: 'onlynodes', name: 'onlynodes', afterLapse: true }]),
  )
  const [buses, published] = [[first, shop, last], []]
  for (const arn of buses) {
    const [{ eventId, sequenceNumber }] = await collect(bus.as('operator').inspector.events({ bus: arn }))
    published.push({ EventId: eventId, SequenceNumber: sequenceNumber })
  }
  const requests = await everyRequest({ buses, subscribers, published, recorded: bus.recorded })
  for (const id of ['orders', 'billing', 'marketing']) expect(await markersSeenBy(id, bus, requests)).toEqual([id])

  const onShop = JSON.stringify(await orders.inspector.explain({ event: published[1].EventId }))
  for (const told of [`Published to shop by account ${MARKETING}`, 'was written to', 'Another node took the bus over'])
    expect(onShop).toContain(told)
  const { notes } = await billing.inspector.explain({ event: published[2].EventId })
  expect(notes).toEqual([`It was forwarded from bus shop, where it is event ${published[1].EventId}.`])
}, 30_000)

test("explain does not deny that a bus has subscribers when they are all another account's", async () => {
  const bus = await startAccounts()
  await bus.share(BILLING, 'SubscribeOnly')
  await bus.billing.subscribe(bus.EventBusArn, 'theirs')
  const { Entries } = await bus.orders.v2.putRawEvents({ EventBusArn: bus.EventBusArn, Entries: [invoice(1)] })
  const { summary } = await bus.orders.inspector.explain({ event: Entries[0].EventId })
  expect(summary).toContain('where you have never had a subscriber')
})

test('a query that reads all it can, or reads what is not divided by account, gets nothing more', async () => {
  const bus = await plant()
  const caller = { ...bus.owner, account: BILLING }
  const sources = sourcesWithin(bus.runtime.sourcesFor(caller), caller)
  const evidence = await queryContextOf(sources, {})
  const records = await evidence.readAll(0n)
  for (const stream of new Set((await bus.recorded()).map(({ stream }) => stream)))
    records.push(...(await evidence.read(stream, 0, 1000)))
  const text = JSON.stringify(records, (key, value) =>
    key === 'payloads' ? value.map((bytes) => Buffer.from(bytes).toString()) : key === 'position' ? 0 : value,
  )
  expect(text).toContain('invoice')
  expect(text).not.toMatch(new RegExp(`onlyorders|onlymarketing|orders-label|${bus.subscribers[0].slice(-25)}`))
  for (const reach of [
    () => evidence.projections.secretRefs(),
    () => evidence.projections.cluster.clusterMembers(),
    () => sources.ledger,
  ])
    expect(reach).toThrow(/of every account/)
})

test('on a shared bus, an account sees and counts only the events that it matched, also when it asks what if', async () => {
  const bus = await plant()
  const { inspector } = bus.billing
  const [, first, , second] = bus.published.slice(-5)
  const rows = await collect(inspector.events({ bus: 'shop' }))
  expect(rows).toMatchObject([
    { eventId: first.EventId, sequenceNumber: first.SequenceNumber },
    { eventId: second.EventId, sequenceNumber: second.SequenceNumber },
    { searched: { events: 2, matchedOnly: true } },
  ])
  expect(await inspector.explain({ event: second.SequenceNumber })).toMatchObject({
    event: { id: second.EventId },
    counts: { dropped: 1 },
  })
  expect(await inspector.whatIf({ subscriber: 'onlybilling', update: { FilterConfiguration: {} } })).toMatchObject({
    newlyMatched: 0,
    harmless: false,
    summary: expect.stringContaining('may match others'),
    window: { events: 2, matchedOnly: true },
    notes: expect.arrayContaining([expect.stringContaining('only the events that matched')]),
  })
  const described = await inspector.whatIf({ subscriber: 'onlybilling', update: { Description: 'd' } })
  expect(described.harmless).toBe(true)
  expect(await outcomeOf(inspector.show({ resource: 'shop' }))).toBe('AccessDenied')
  expect(await outcomeOf(bus.marketing.inspector.show({ resource: bus.EventBusArn }))).toBe('ResourceNotFound')
})

test('what a replay matched can be seen, and a follower misses no match', async () => {
  const bus = await plant()
  const { EventBusArn, marketing, orders } = bus
  await bus.share(MARKETING, 'SubscribeOnly')
  await bus.clock.advance(10 * MINUTE)
  const rows = () => marketing.inspector.events({ bus: 'shop', since: '1h', follow: true, limit: 3 })
  const replay = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }
  await marketing.subscribe(EventBusArn, 'late', { ...INVOICES, ...replay })
  await bus.settle()
  const numbers = []
  for await (const row of rows()) {
    if (row.data) numbers.push(/\d/.exec(JSON.stringify(row.data).split('number')[1])[0])
    else
      for (const entry of [rawEntry('"onlyorders"'), invoice(3)])
        await orders.v2.putRawEvents({ EventBusArn, Entries: [entry] })
    await bus.settle()
  }
  expect(numbers).toEqual(['1', '2', '3'])
})

test("a read-only key cannot redrive, and only an operator's reads the raw ledger", async () => {
  const bus = await plant()
  const request = { subscriber: 'onlybilling' }
  const [auditor, operator] = [bus.as('auditor').inspector, bus.as('operator').inspector]
  expect(await auditor.redrive({ ...request, dryRun: true })).toMatchObject({ selected: 2 })
  expect(await outcomeOf(auditor.redrive(request))).toBe('AccessDenied')
  expect(await outcomeOf(bus.orders.inspector.redrive(request))).toBe('ResourceNotFound')
  expect(await bus.billing.inspector.redrive(request)).toMatchObject({ redriven: 2 })
  expect(await outcomeOf(bus.orders.inspector.verify({}))).toBe('AccessDenied')
  expect(await outcomeOf(collect(bus.orders.inspector.log({})))).toBe('AccessDenied')
  expect(await operator.verify({})).toMatchObject({ ok: true })
})

test("sharing a bus neither makes another account's names ambiguous nor attracts its commands", async () => {
  const bus = await plant()
  const { inspector, v2 } = bus.billing
  const arnsOf = async (named) => (await collect(inspector.resources({ named }))).map(({ arn }) => arn)
  expect([await arnsOf('shop'), await arnsOf(bus.EventBusArn)]).toEqual([[], [bus.EventBusArn]])
  const { EventBusArn } = await v2.createEventBus({ Name: 'shop' })
  expect(await inspector.show({ resource: 'shop' })).toMatchObject({ arn: EventBusArn })
})
