import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { changeInWords } from '../../../projections/queries/history/changes.js'
import { DAY, dataFilter, held, HOUR, jsonata, MINUTE, numbers, ROLE, startScene } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'

const start = async (members = {}, options = {}) => {
  const scene = await startScene(options)
  const subscriber = await scene.subscribe({ Name: 'billing', ...members })
  await scene.settle()
  const history = (request = { resource: 'billing' }) => collect(scene.inspector.history(request))
  return {
    scene,
    subscriber,
    history,
    summaries: async (request) => (await history(request)).map(({ summary }) => summary),
    lastChanges: async (resource = 'billing') => (await history({ resource })).at(-1).changes.map(changeInWords),
    show: (request = {}) => scene.inspector.show({ resource: 'billing', ...request }),
    diff: (request) => scene.inspector.diff({ resource: 'billing', ...request }),
    /** The time now, which is then left a minute behind. */
    async mark() {
      await scene.settle()
      const time = new Date(scene.clock.nowMs()).toISOString()
      await scene.clock.advance(MINUTE)
      return time
    },
  }
}

const asJson = ({ $metadata, ...described }) => JSON.parse(JSON.stringify(described))
const codesOf = ({ obstacles }) => obstacles.map(({ code }) => code)
const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failed'
const apiKey = (ApiKeyValue) => ({ ApiKeyAuthParameters: { ApiKeyValue } })

describe('silent resets', () => {
  test.each([
    [
      'a member left out of its block',
      { RetryPolicy: { MaxEventAgeInSeconds: 86400 } },
      { RetryPolicy: { MaxRetryAttempts: 9 } },
      [
        'RetryPolicy.MaxRetryAttempts 5 → 9',
        'RetryPolicy.MaxEventAgeInSeconds 86400 → 300, not mentioned in the request',
      ],
    ],
    [
      'not a default that was asked for',
      { RetryPolicy: { MaxEventAgeInSeconds: 86400 } },
      { RetryPolicy: { MaxEventAgeInSeconds: 300 } },
      ['RetryPolicy.MaxEventAgeInSeconds 86400 → 300'],
    ],
    [
      'an empty block',
      { RetryPolicy: { MaxRetryAttempts: 1 } },
      { RetryPolicy: {} },
      ['RetryPolicy.MaxRetryAttempts 1 → 5, not mentioned in the request'],
    ],
    [
      'a header left out of its map',
      { HttpParameters: { HeaderParameters: { a: '1', b: '2' } } },
      { InvokeConfiguration: { RoleArn: ROLE, HttpParameters: { HeaderParameters: { a: '3' } } } },
      [
        'InvokeConfiguration.HttpParameters.HeaderParameters.a 1 → 3',
        'InvokeConfiguration.HttpParameters.HeaderParameters.b 2 → (none), not mentioned in the request',
      ],
    ],
    [
      'a filter of another scope',
      { FilterConfiguration: { Filters: [{ Scope: 'METADATA', Pattern: '{"a":["b"]}' }] } },
      { FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"n":[9007199254740993]}' }] } },
      [
        'FilterConfiguration.Filters[DATA].Pattern (none) → {"n":[9007199254740993]}',
        'FilterConfiguration.Filters[METADATA].Pattern {"a":["b"]} → (none), not mentioned in the request',
      ],
    ],
    [
      'not the ways to remove a setting',
      {
        FilterConfiguration: dataFilter({ n: [1] }),
        Transformer: jsonata('1'),
        OnFailureConfiguration: { Arn: QUEUE },
      },
      { FilterConfiguration: {}, Transformer: { Type: 'RAW' }, OnFailureConfiguration: {} },
      [
        'Transformer.Type JSONATA → RAW',
        'FilterConfiguration.Filters[DATA].Pattern {"n":[1]} → (none)',
        'Transformer.JsonataConfiguration.Expression {% 1 %} → (none)',
        `OnFailureConfiguration.Arn ${QUEUE} → (none)`,
      ],
    ],
  ])('%s', async (_, created, update, expected) => {
    const { subscriber, lastChanges } = await start(created)
    await subscriber.update(update)
    expect(await lastChanges()).toEqual(expected)
  })

  test("a bus's retention", async () => {
    const { scene, lastChanges } = await start({}, { retentionDays: 7 })
    await scene.v2.updateEventBus({ EventBusArn: scene.EventBusArn, StorageConfiguration: {} })
    expect(await lastChanges('orders')).toEqual([
      'StorageConfiguration.RetentionPeriodInDays 7 → 1, not mentioned in the request',
      'StorageConfiguration.KeepUndelivered false → true, not mentioned in the request',
    ])
  })

  test("a connection's parameters, with secrets masked, but not the credentials of an old type", async () => {
    const { scene, lastChanges } = await start()
    const update = (AuthParameters, AuthorizationType = 'API_KEY') =>
      scene.classic.updateConnection({ Name: 'partner', AuthorizationType, AuthParameters })
    const HeaderParameters = [{ Key: 'x-token', Value: 'hush', IsValueSecret: true }]
    await update({ ...apiKey('one'), InvocationHttpParameters: { HeaderParameters } })
    await update({ ...apiKey('two'), InvocationHttpParameters: { BodyParameters: [{ Key: 'v', Value: '2' }] } })
    expect(await lastChanges('partner')).toEqual([
      'AuthParameters.ApiKeyAuthParameters.ApiKeyValue was given anew',
      'AuthParameters.InvocationHttpParameters.BodyParameters[v].Value (none) → 2',
      'AuthParameters.InvocationHttpParameters.HeaderParameters[x-token].Value *** → (none), not mentioned in the request',
    ])
    await update({ BasicAuthParameters: { Username: 'u', Password: 'p' } }, 'BASIC')
    expect((await lastChanges('partner')).join()).toMatch(/^(?!.*not mentioned).*ApiKeyName x-key → \(none\)/)
  })
})

describe('history', () => {
  test('tells calls, refusals, redrives and what the server did, in order and without claims', async () => {
    const { scene, subscriber, summaries } = await start({ RetryPolicy: { MaxRetryAttempts: 0 } })
    await subscriber.update({ FilterConfiguration: dataFilter({ n: [1] }), Description: 'invoices' })
    await expect(subscriber.update({ ResumePosition: 'LATEST' })).rejects.toThrow()
    scene.answer = () => 401
    await scene.publish({ n: 1 })
    await subscriber.update({ State: 'STOPPED' })
    await scene.inspector.redrive({ subscriber: 'billing' })
    await subscriber.update({ State: 'STOPPED' })
    await scene.v2.deleteSubscriber(subscriber)
    await expect(subscriber.update({})).rejects.toThrow()
    expect(await summaries({})).toEqual([
      'tester created bus orders.',
      'The server activated bus orders.',
      'tester created connection partner.',
      'tester created api-destination hook.',
      'tester created subscriber orders/billing.',
      'tester updated subscriber orders/billing, starting filter version 2.',
      'tester called UpdateSubscriber for subscriber orders/billing and was refused: InvalidInput.',
      'The server deauthorized connection partner, which kept its credentials for further attempts.',
      'tester stopped subscriber orders/billing.',
      'ledgerbus-cli redrove 1 event to subscriber orders/billing.',
      'tester updated subscriber orders/billing, which changed no field.',
      'tester deleted subscriber orders/billing.',
      'tester called UpdateSubscriber for subscriber orders/billing and was refused: ResourceNotFound.',
    ])
    expect(await summaries({ resource: 'billing' })).toEqual((await summaries({})).filter((s) => s.includes('billing')))
    expect(await summaries({ by: 'server', kind: 'connection' })).toEqual([
      'The server deauthorized connection partner, which kept its credentials for further attempts.',
    ])
  })

  test('a redrive of several records is one call', async () => {
    const { scene, subscriber, history } = await start({ State: 'STOPPED' })
    for (const batch of numbers(21)) await scene.put(...numbers(100, 100 * batch))
    await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' }).then(scene.settle)
    await subscriber.update({ State: 'STOPPED' })
    await scene.inspector.redrive({ subscriber: 'billing', ends: ['skipped'] })
    expect((await history()).flatMap(({ redriven }) => redriven ?? [])).toEqual([2100])
  })

  test('chooses by time and caller', async () => {
    const { scene, subscriber, history, mark } = await start()
    await mark()
    const credentials = { accessKeyId: 'deployer', secretAccessKey: 'not-a-secret' }
    const deployer = new EventBridgeV2({ ...clientConfig(scene.endpoint), credentials })
    await deployer.tagResource({ ResourceArn: subscriber.SubscriberArn, Tags: { team: 'a' } })
    deployer.destroy()
    const time = await mark()
    await expect(subscriber.update({ ResumePosition: 'LATEST' })).rejects.toThrow()
    const tagged = [{ type: 'SubscriberTagged', time, by: 'deployer', changes: [{ path: 'Tags.team', to: 'a' }] }]
    expect(await history({ by: 'deployer' })).toMatchObject(tagged)
    expect(await history({ since: time, until: time })).toMatchObject(tagged)
    expect(await history({ since: '30s' })).toMatchObject([{ type: 'CallRefused' }])
    await expect(history({ since: '1m', until: '1h' })).rejects.toThrow('is later than')
  })

  test('a name that only a refused create has had shows that refusal', async () => {
    const { scene, history, summaries } = await start()
    await scene.v2.createEventBus({ Name: 'other' })
    await expect(scene.subscribe({ Name: 'audit', FilterConfiguration: dataFilter({ n: 1 }) })).rejects.toThrow()
    await scene.clock.advance(HOUR)
    for (const resource of ['audit', 'orders/audit'])
      expect(await summaries({ resource })).toEqual([expect.stringMatching(/CreateSubscriber .*audit and was refused/)])
    expect(await history({ resource: 'audit', since: '1m' })).toEqual([])
    for (const request of [{ resource: 'other/audit' }, { resource: 'audit', kind: 'bus' }])
      await expect(history(request)).rejects.toThrow('There has never been')
  })

  test('a name covers every resource that has had it and its own kind of refusals, and an ARN only one', async () => {
    const { scene, history, mark } = await start({ Name: 'hook' })
    await expect(history({ resource: 'hook' })).rejects.toThrow('--kind api-destination, --kind subscriber')
    await scene.classic.deleteApiDestination({ Name: 'hook' })
    await expect(scene.classic.deleteApiDestination({ Name: 'hook' })).rejects.toThrow()
    await expect(scene.classic.deleteConnection({ Name: 'hook' })).rejects.toThrow()
    await mark()
    const arn = await scene.destination('hook', '/again')
    const types = async (request) => (await history(request)).map(({ type }) => type)
    expect(await types({ resource: 'hook', kind: 'api-destination' })).toEqual([
      'ApiDestinationCreated',
      'ApiDestinationDeleted',
      'CallRefused',
      'ApiDestinationCreated',
    ])
    expect(await types({ resource: arn })).toEqual(['ApiDestinationCreated'])
  })
})

describe('show', () => {
  test('gives what Describe gave at that time, for every kind', async () => {
    const { scene, subscriber, show, mark } = await start({ FilterConfiguration: dataFilter({ n: [1] }) })
    const { EventBusArn } = scene
    const moments = []
    const note = async () =>
      moments.push({
        described: {
          orders: await scene.v2.describeEventBus({ EventBusArn }),
          billing: await scene.v2.describeSubscriber(subscriber),
          hook: await scene.classic.describeApiDestination({ Name: 'hook' }),
          partner: await scene.classic.describeConnection({ Name: 'partner' }),
        },
        at: await mark(),
      })
    await note()
    await scene.clock.advance(DAY + HOUR)
    await scene.v2.updateEventBus({ EventBusArn, StorageConfiguration: { RetentionPeriodInDays: 3 } })
    await subscriber.update({ Transformer: jsonata('1'), State: 'STOPPED' })
    await scene.classic.updateApiDestination({ Name: 'hook', HttpMethod: 'PUT' })
    await scene.classic.deauthorizeConnection({ Name: 'partner' })
    await note()
    await scene.v2.deleteSubscriber(subscriber)
    await scene.v2.deleteEventBus({ EventBusArn })
    await scene.classic.deleteConnection({ Name: 'partner' })
    await scene.restart({ downMs: DAY })
    for (const { at, described } of moments)
      for (const [resource, expected] of Object.entries(described))
        expect((await show({ resource, at })).resource).toEqual(asJson(expected))
    expect(await show()).toMatchObject({ deletedAt: expect.any(String), resource: { State: 'STOPPED' } })
    await expect(show({ at: '2001-01-01' })).rejects.toThrow(/did not exist at 2001.*It was created at/)
  })

  test('gives filter versions, quota, backlog and counts as they were', async () => {
    const { scene, subscriber, show, mark } = await start()
    await scene.publish({ n: 1 })
    const first = await mark()
    await subscriber.update({ FilterConfiguration: dataFilter({ n: [1] }), State: 'STOPPED' })
    await scene.publish({ n: 1 }, { n: 1 }, { n: 2 })
    const changed = await mark()
    const waiting = await mark()
    await subscriber.update({ State: 'RUNNING' }).then(scene.settle)
    expect(await show({ at: first })).toMatchObject({ filterVersion: 1, filterChanges: { used: 0, nextFreeAt: null } })
    expect(await show({ at: waiting })).toMatchObject({
      filterVersion: 2,
      filterVersions: [{ filters: [] }, { version: 2, since: changed, by: 'tester' }],
      filterChanges: { used: 1, nextFreeAt: new Date(Date.parse(changed) + DAY).toISOString() },
      backlog: { size: 2, ageMs: MINUTE },
      counts: { delivered: 1 },
      obstacles: [{ code: 'stopped', message: `The subscriber was stopped by tester (unverified) at ${changed}.` }],
    })
    await scene.clock.advance(3 * DAY)
    expect(await show()).toMatchObject({ filterChanges: { used: 0 }, backlog: { size: 0 }, counts: { delivered: 3 } })
    const agedOut = await show({ at: waiting })
    expect([agedOut.counts, agedOut.notes]).toEqual([undefined, [expect.stringContaining('aged out')]])
  })

  test('says what keeps a subscriber and its destination from delivering', async () => {
    const { scene, subscriber, show, mark } = await start()
    const well = await mark()
    scene.answer = () => 401
    await scene.publish(1)
    const refused = await mark()
    await scene.classic.deleteConnection({ Name: 'partner' })
    const disconnected = await mark()
    await scene.restart({ downMs: HOUR })
    await scene.classic.deleteApiDestination({ Name: 'hook' })
    for (const resource of ['billing', 'hook']) {
      expect(codesOf(await show({ resource, at: well }))).toEqual([])
      expect((await show({ resource, at: refused })).obstacles[0].message).toMatch(/by the server .* HTTP status 401/)
      expect(codesOf(await show({ resource, at: disconnected }))).toEqual(['no-connection'])
      expect(codesOf(await show({ resource, at: '30m' }))).toEqual(['no-connection', 'server-down'])
    }
    expect(codesOf(await show())).toEqual(['no-destination'])
    await scene.v2.revokeResource({ Arn: subscriber.SubscriberArn })
    expect(codesOf(await show())).toEqual(['revoked'])
    await scene.subscribe({ Name: 'queue', target: QUEUE })
    expect(codesOf(await show({ resource: 'queue' }))).toEqual(['unreachable'])
  })

  test('tells of connectivity and a token that are awaited, a replay that is over, and a held copy', async () => {
    const { scene, show } = await start({}, { settings: { busTransitionMs: MINUTE } })
    const codes = async (resource, at) => codesOf(await show({ resource, at }))
    const TargetArn = 'arn:aws:kafka:us-east-1:000000000000:cluster/orders/0f1e-s1'
    const MskParameters = { TopicName: 'orders', Connectivity: 'PRIVATE' }
    await scene.subscribe({ Name: 'kafka', InvokeConfiguration: { TargetArn, RoleArn: ROLE, MskParameters } })
    expect(await codes('kafka')).toEqual(['provisioning', 'unreachable'])
    const PointInTimeConfiguration = { PointType: 'HORIZON', EndPoint: new Date(scene.clock.nowMs()) }
    await scene.subscribe({ Name: 'replay', StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
    expect(await codes('replay')).toEqual([])
    await scene.clock.advance(HOUR)
    expect([await codes('kafka'), await codes('replay')]).toEqual([['unreachable'], ['replay-ended']])

    const { answer, release } = held()
    scene.answer = () => answer
    const OAuthParameters = {
      AuthorizationEndpoint: 'https://id.test/token',
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'app', ClientSecret: 'not-a-secret' },
    }
    const AuthorizationType = 'OAUTH_CLIENT_CREDENTIALS'
    await scene.classic.updateConnection({ Name: 'partner', AuthorizationType, AuthParameters: { OAuthParameters } })
    const authorizing = [await codes('billing'), await codes('hook')]
    release({ status: 200, body: Buffer.from('{"access_token":"token"}') })
    expect(authorizing).toEqual([['authorizing'], ['authorizing']])
    await scene.clock.advance(HOUR)

    for (const type of ['LedgerImported', 'LedgerReleased']) {
      await scene.runtime.context.transact(streams.importState, { cause: 'test' }, () => E.right([{ type }]))
      await scene.clock.advance(HOUR)
    }
    expect([await codes('hook', '150m'), await codes('hook', '90m'), await codes('hook')]).toEqual([
      [],
      ['held'],
      ['no-secrets'],
    ])
  })

  test("says when deliveries are waiting for a destination's rate", async () => {
    const { scene, show } = await start({}, { rate: 1 })
    await scene.subscribe()
    await scene.subscribe({ State: 'STOPPED' })
    await scene.publish(...numbers(5))
    expect(await show({ resource: 'hook' })).toMatchObject({
      waitingForRate: 9,
      summary: expect.stringContaining('9 deliveries waiting for its rate limit of 1 a second'),
    })
    await scene.clock.advance(MINUTE)
    expect((await show({ resource: 'hook' })).summary).toBe('The api-destination hook is ACTIVE.')
  })

  test('tells an update that delivery has yet to take up', async () => {
    const { scene, subscriber, show } = await start({}, { settings: { propagationDelayMs: MINUTE } })
    await subscriber.update({ State: 'STOPPED' })
    const notes = [expect.stringContaining('yet to take up the UpdateSubscriber')]
    expect(await show()).toMatchObject({ resource: { State: 'STOPPED' }, obstacles: [], notes })
    await scene.clock.advance(MINUTE)
    expect(await show()).toMatchObject({ obstacles: [{ code: 'stopped' }], notes: [] })
  })
})

describe('diff', () => {
  test('gives the net changes, each with its last call', async () => {
    const { subscriber, diff, mark } = await start({ RetryPolicy: { MaxEventAgeInSeconds: 600 } })
    const from = await mark()
    await subscriber.update({ State: 'STOPPED', RetryPolicy: { MaxRetryAttempts: 5 } })
    const time = await mark()
    await subscriber.update({ State: 'RUNNING' })
    const caller = expect.objectContaining({ keyLabel: 'tester', verified: false })
    const lastChange = { time, operation: 'UpdateSubscriber', caller, by: 'tester' }
    expect((await diff({ from })).changes).toEqual([
      { path: 'RetryPolicy.MaxEventAgeInSeconds', from: 600, to: 300, silentReset: true, lastChange },
    ])
    expect((await diff({ from, to: time })).changes).toHaveLength(2)
    await expect(diff({ from: time, to: from })).rejects.toThrow('is later than')
  })

  test('follows a name through deletion and creation, and a destination through its connection', async () => {
    const { scene, subscriber, diff, mark } = await start()
    const from = await mark()
    await scene.v2.deleteSubscriber(subscriber)
    await scene.classic.deauthorizeConnection({ Name: 'partner' })
    const gone = await mark()
    await scene.subscribe({ Name: 'billing', Type: 'FIFO' })
    expect((await diff({ from, to: gone })).summary).toMatch(/was deleted\.$/)
    expect((await diff({ from: gone })).summary).toMatch(/was created\.$/)
    expect(await diff({ from })).toMatchObject({
      summary: expect.stringContaining('deleted and created again'),
      changes: [{ path: 'SubscriberArn' }, { path: 'Type', from: 'UNORDERED', to: 'FIFO' }],
    })
    await expect(diff({ from: gone, to: gone })).rejects.toThrow('existed neither')
    expect((await diff({ resource: 'hook', from })).changes).toEqual([
      { path: 'ApiDestinationState', from: 'ACTIVE', to: 'INACTIVE' },
    ])
  })
})

test('of what was imported, nothing is claimed that was not seen', async () => {
  const { scene, history, show, diff } = await start()
  const [created] = await scene.eventsOf('SubscriberCreated')
  const [id, busId] = ['s', 'b'].map((letter) => letter.repeat(25))
  const home = 'arn:aws:events:eu-west-1:111122223333'
  const busArn = `${home}:event-busv2/prod/${busId}`
  const described = { ...created, id, name: 'audit', arn: `${home}:subscriber/audit/${id}`, busId, busArn }
  const append = (stream, event) => scene.runtime.context.transact(stream, { cause: 'import' }, () => E.right([event]))
  const observe = (agoMs, more) =>
    append(streams.observed(id), {
      type: 'SubscriberObserved',
      described: { ...described, ...more },
      revoked: false,
      modifiedMs: scene.clock.nowMs() - agoMs,
    })
  await append(streams.captured(busId), { type: 'BusObserved', arn: busArn })
  await observe(2 * DAY, {})
  await observe(HOUR, { state: 'STOPPED' })

  const stopped = [{ path: 'State', from: 'RUNNING', to: 'STOPPED' }]
  expect(await history({ by: 'import' })).toMatchObject([
    { type: 'BusObserved', imported: true },
    { type: 'SubscriberObserved' },
    { summary: expect.stringContaining('does not show who'), changes: stopped },
  ])
  expect((await diff({ resource: 'audit', from: '1d' })).changes).toEqual(stopped)
  const shown = await show({ resource: 'audit' })
  expect(shown).toMatchObject({ imported: true, resource: { State: 'STOPPED' }, obstacles: [{ code: 'stopped' }] })
  expect([shown.counts, shown.filterVersion, shown.filterChanges]).toEqual([undefined, undefined, undefined])
  await expect(show({ resource: 'audit', at: '3d' })).rejects.toThrow('Nothing that was imported shows')
  expect((await show({ resource: 'prod' })).resource).toEqual({ EventBusArn: busArn, Name: 'prod' })
})

test('a create that was refused on one bus is not in the history of a namesake on another', async () => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'billing' })
  const { EventBusArn } = await scene.v2.createEventBus({ Name: 'returns' })
  const refuse = (members) =>
    expect(scene.subscribe({ Name: 'billing', Type: 'SIDEWAYS', ...members })).rejects.toThrow()
  await refuse({ EventBusArn })
  await refuse({})
  const types = []
  for await (const { type } of scene.inspector.history({ resource: 'orders/billing' })) types.push(type)
  expect(types.filter((type) => type === 'CallRefused')).toHaveLength(1)
})
