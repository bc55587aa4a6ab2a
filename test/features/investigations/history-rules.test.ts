import { expect, test } from 'vitest'
import { historyInWords } from '../../../infrastructure/cli/commands/history.js'
import { showInWords } from '../../../infrastructure/cli/commands/show.js'
import { MINUTE } from '../../support/scene.js'
import { EVENTS, paying, printed, startRules } from './rules.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failed'
const resetsIn = ({ changes }) => changes.filter(({ silentReset }) => silentReset).map(({ path }) => path)
const summariesOf = (entries) => entries.map(({ summary }) => summary.replace('tester ', ''))
const now = (scene) => new Date(scene.clock.nowMs()).toISOString()

test('PutRule silently resets what it leaves out, and keeps the targets and tags', async () => {
  const scene = await startRules()
  await scene.rule('paid', ['hook'], {
    State: 'DISABLED',
    Description: 'Paid orders',
    Tags: [{ Key: 'a', Value: 'b' }],
  })
  await scene.putRule('paid', { EventPattern: paying({ status: ['new'] }) })
  await scene.putRule('paid', { EventPattern: paying({ status: ['new'] }), State: 'DISABLED' })

  const entries = await scene.rows('history', { resource: 'paid' })
  expect(summariesOf(entries)).toEqual([
    'created rule shop/paid.',
    'put target hook on rule shop/paid.',
    'enabled rule shop/paid.',
    'disabled rule shop/paid.',
  ])
  expect(entries[2].changes.map(({ path }) => path).sort()).toEqual(['Description', 'EventPattern', 'State'])
  expect(entries.map(resetsIn)).toEqual([[], [], ['State', 'Description'], []])
  expect(printed(historyInWords(entries))).toContain('State DISABLED → ENABLED, not mentioned in the request')
})

test.each([
  [{ Input: '1', DeadLetterConfig: { Arn: QUEUE } }, {}, ['DeadLetterConfig.Arn', 'Input']],
  [{ InputPath: '$.detail' }, { Input: '1' }, []],
  [
    { RetryPolicy: { MaximumRetryAttempts: 1, MaximumEventAgeInSeconds: 60 } },
    { RetryPolicy: { MaximumRetryAttempts: 2 } },
    ['RetryPolicy.MaximumEventAgeInSeconds'],
  ],
  [{ HttpParameters: { HeaderParameters: { a: 'b' } } }, {}, ['HttpParameters.HeaderParameters.a']],
  [{ HttpParameters: { HeaderParameters: { a: 'b' } }, Input: '1' }, { Arn: QUEUE }, ['Input']],
])('PutTargets from %j to %j silently resets %j', async (before, after, resets) => {
  const scene = await startRules()
  await scene.putRule('paid')
  await scene.putTargets('paid', [scene.target('a.b', before), scene.target('other', before)])
  await scene.putTargets('paid', [scene.target('a.b', after)])
  for (const resource of ['paid', 'shop/paid/a.b'])
    expect(resetsIn((await scene.rows('history', { resource })).at(-1)).sort()).toEqual(
      resets.map((path) => `Targets[a.b].${path}`),
    )
})

test("a target's history has the calls that concern it, and the whole history has each call once", async () => {
  const scene = await startRules()
  await scene.rule('paid', ['b'])
  await scene.putTargets('paid', [scene.target('a')])
  await scene.putTargets('paid', [scene.target('b', { Input: '1' })])
  await scene.putTargets('paid', [scene.target('a', { Arn: QUEUE })])
  await scene.classic.disableRule({ Name: 'paid', EventBusName: 'shop' })
  await scene.removeTargets('paid', 'a', 'b')
  expect(summariesOf(await scene.rows('history', { resource: 'shop/paid/a' }))).toEqual([
    'put target a on rule shop/paid.',
    'put target a on rule shop/paid.',
    'disabled rule shop/paid.',
    'removed target a from rule shop/paid.',
  ])
  const all = (await scene.rows('history')).filter(({ kind }) => kind.startsWith('rule'))
  expect(all).toEqual(await scene.rows('history', { resource: 'paid' }))
  expect(all).toHaveLength(7)
})

test('a refused call is listed under the kind that its API means, even for a name that nothing has had', async () => {
  const scene = await startRules()
  await scene.rule('paid')
  for (const call of [
    () => scene.classic.createEventBus({ Name: 'shop' }),
    () => scene.v2.createEventBus({ Name: 'orders' }),
    () => scene.classic.createEventBus({ Name: 'orders', DeadLetterConfig: { Arn: 'no' } }),
    () => scene.classic.deleteRule({ Name: 'paid', EventBusName: 'shop' }),
    () => scene.putRule('never', { EventPattern: '{' }),
    () => scene.putRule('paid', { EventBusName: 'default', EventPattern: '{' }),
  ])
    await expect(call()).rejects.toThrow()
  const refused = async (request) =>
    (await scene.rows('history', request)).flatMap(({ refusal, operation, kind, name }) =>
      refusal ? `${operation} ${kind} ${name}` : [],
    )

  expect(await refused({ resource: 'shop' })).toEqual(['CreateEventBus classic-bus shop'])
  expect(await refused({ resource: 'orders' })).toEqual(['CreateEventBus bus orders'])
  expect(await refused({ resource: 'orders', kind: 'classic-bus' })).toEqual(['CreateEventBus classic-bus orders'])
  expect(await refused({ resource: 'shop/paid' })).toEqual(['DeleteRule rule shop/paid'])
  expect(await refused({ resource: 'default/paid' })).toEqual(['PutRule rule default/paid'])
  for (const resource of ['never', 'shop/never', `${EVENTS}:rule/shop/never`])
    expect(await refused({ resource })).toEqual(['PutRule rule shop/never'])
})

test('show and diff go back to a rule as it was, through its deletion', async () => {
  const scene = await startRules()
  scene.answer = () => 503
  const arn = await scene.rule('paid', ['a'], { Description: 'first' })
  await scene.send()
  const first = now(scene)
  await scene.clock.advance(1)
  await scene.removeTargets('paid', 'a')
  await scene.settle()
  const emptied = await scene.inspector.show({ resource: 'paid' })
  expect(emptied.summary).toBe('The rule shop/paid is ENABLED, with no targets, and cannot deliver new events.')
  expect(emptied.targets).toMatchObject([{ targetId: 'a', removedAt: now(scene), backlog: { retrying: 1 } }])
  await scene.classic.deleteRule({ Name: 'paid', EventBusName: 'shop' })
  await scene.clock.advance(MINUTE)
  await scene.rule('paid', ['b'], { State: 'DISABLED' })
  await scene.settle()

  const then = await scene.inspector.show({ resource: arn, at: first })
  expect(then).toMatchObject({
    resource: { Description: 'first', Targets: [{ Id: 'a' }] },
    targets: [{ backlog: { size: 1 } }],
  })
  const text = printed(showInWords(await scene.inspector.show({ resource: 'paid' })))
  expect(text).toMatch(/is DISABLED, with 1 target.*\nIts status is paused.\n {2}The rule was disabled by tester/)
  expect(text).toContain('Target b\n')
  expect((await scene.inspector.show({ resource: 'paid/a' })).summary).toContain('was removed at')
  expect((await scene.inspector.show({ resource: 'shop', at: first })).summary).toContain('was ACTIVE, with 1 rule')
  const { summary, changes } = await scene.inspector.diff({ resource: 'paid', from: first })
  expect(summary).toContain('was deleted and created again')
  expect(changes).toContainEqual(expect.objectContaining({ path: 'Description', from: 'first' }))
})

test('the overview, the failures and the list have each target, and a removed one while it is retried', async () => {
  const scene = await startRules()
  scene.answer = ({ path }) => (path === '/bad' ? 400 : 503)
  await scene.rule('paid', ['slow'])
  await scene.putTargets('paid', [scene.target('bad', { Arn: await scene.destination('bad', '/bad') })])
  const eventId = await scene.send()
  await scene.removeTargets('paid', 'slow')
  await scene.settle()

  const overview = await scene.inspector.overview({})
  expect(overview.subscribers).toMatchObject([
    { kind: 'rule', targetId: 'bad', reference: 'shop/paid/bad', health: 'failing', undelivered: 1 },
    { targetId: 'slow', state: 'REMOVED', health: 'retrying' },
  ])
  expect(overview.buses[0]).toMatchObject({ kind: 'classic-bus', name: 'shop', health: 'failing', retrying: 1 })
  const failures = await scene.inspector.failures({ subscriber: 'paid' })
  expect(failures.groups.toSorted((a, b) => a.targetId.localeCompare(b.targetId))).toMatchObject([
    { targetId: 'bad', verdict: 'dropped', example: { eventId, reason: expect.stringContaining('answered 400') } },
    { targetId: 'slow', verdict: 'retrying', example: { eventId, reason: expect.stringContaining('answered 503') } },
  ])
  const listed = (await scene.rows('resources')).filter(({ kind }) => /classic|rule/.test(kind))
  expect(listed).toMatchObject([
    { kind: 'classic-bus', name: 'shop' },
    { kind: 'rule', name: 'paid', targets: 1 },
    { kind: 'rule-target', name: 'paid/bad', health: 'failing' },
    { kind: 'rule-target', name: 'paid/slow', waiting: 1 },
  ])
  expect(await scene.inspector.activity({ subscriber: 'paid' })).toMatchObject({
    subscriber: 'shop/paid',
    total: { matched: 2, failedAttempts: 2, lost: 1 },
  })
  expect((await scene.inspector.activity({ subscriber: 'paid/bad' })).total.matched).toBe(1)
})

test("a target that is given another ARN keeps the old one's undelivered events, and a rule with no target is blocked", async () => {
  const scene = await startRules()
  scene.answer = () => 400
  await scene.rule('paid')
  await scene.rule('idle', [])
  await scene.send()
  await scene.putTargets('paid', [scene.target('hook', { Arn: await scene.destination('right', '/right') })])
  await scene.settle()

  expect(await scene.inspector.overview({ bus: 'shop' })).toMatchObject({
    undelivered: 1,
    buses: [{ name: 'shop', rules: 2, subscribers: 1 }],
    subscribers: [
      { reference: 'shop/paid/hook', ruleReference: 'shop/paid', health: 'failing' },
      { reference: 'shop/idle', health: 'blocked', troubles: [{ message: 'The rule has no targets.' }] },
    ],
  })
  for (const subscriber of [undefined, 'paid', 'paid/hook'])
    expect(await scene.inspector.failures({ subscriber })).toMatchObject({
      undelivered: 1,
      groups: [{ count: 1, withdrawn: 'replaced' }],
    })
})
