import { expect, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { DAY, MINUTE, SECOND } from '../../support/scene.js'
import { EVENTS, paying, printed, startRules } from './rules.js'

const briefly = ({ subscribers }) =>
  subscribers.map(({ name, targetId, verdict, absence }) =>
    [name, targetId, absence ?? verdict].filter(Boolean).join(' '),
  )
const textsOf = ({ timeline }, type) => timeline.filter((step) => step.type === type).map(({ text }) => text)

test('it says for every rule and target what became of an event, and which condition a rule missed', async () => {
  const scene = await startRules()
  const arn = await scene.rule('paid', ['a', 'b'])
  await scene.rule('refunded', ['a', 'b'], { EventPattern: paying({ status: ['PAID'] }) })
  await scene.rule('off', ['a'])
  await scene.classic.disableRule({ Name: 'off', EventBusName: 'shop' })
  await scene.rule('bare', [])
  const id = await scene.send()
  await scene.putTargets('paid', [scene.target('late')])
  await scene.putRule('refunded')
  await scene.settle()

  const answer = await scene.explain(id)
  expect(briefly(answer)).toEqual([
    'paid a delivered',
    'paid b delivered',
    'refunded a filtered-out',
    'refunded b filtered-out',
    'off a disabled',
    'paid late created-later',
    'bare no-targets',
  ])
  expect(answer.summary).toContain(
    'was delivered to paid/a, paid/b; was filtered out by refunded; was never offered to',
  )
  const [delivered, , missed, , off, , bare] = answer.subscribers
  expect(delivered).toMatchObject({ kind: 'rule', arn, reference: 'shop/paid/a', targetArn: scene.TargetArn })
  expect(missed.miss.filters[0].conditions).toMatchObject([
    { path: ['detail', 'status'], hint: { cause: 'value-case' } },
  ])
  expect(missed.miss.findings.at(-1)).toMatch(/^The rule as it was put at .* would match it/)
  expect(off.reason).toMatch(/^The rule was disabled by tester at .* It would otherwise have matched/)
  expect(bare.reason).toBe('The rule had no targets, so it sent nothing. Its pattern matches the event.')
  const text = printed(explanationInWords(answer, { all: true }))
  expect(text).toContain('rule refunded, target a  filtered-out')
  expect(text).not.toMatch(/subscriber|filter version|DATA/i)
})

test('a rule is named with or without its bus, by ARN, or by one target', async () => {
  const scene = await startRules()
  const arn = await scene.rule('paid', ['a', 'b'])
  const id = await scene.send()
  const targetsOf = async (subscriber) =>
    (await scene.explain(id, { subscriber })).subscribers.map((each) => each.targetId)
  for (const name of ['paid', 'shop/paid', arn]) expect(await targetsOf(name)).toEqual(['a', 'b'])
  for (const name of ['shop/paid/b', 'paid/b']) expect(await targetsOf(name)).toEqual(['b'])
  await expect(targetsOf('shop/payd')).rejects.toThrow(
    /never been a subscriber, rule or pipe 'shop\/payd'. Did you mean shop\/paid/,
  )

  // This rule's target has the short name shop/paid, which is the other rule's full name.
  await scene.rule('shop', ['paid'], { EventBusName: 'default' })
  expect(await targetsOf('shop/paid')).toEqual(['a', 'b'])
  expect(await scene.outcome(id, 'default/shop')).toMatchObject({ absence: 'another-bus' })
})

test('a classic and a custom bus that share a name are told apart by ARN', async () => {
  const scene = await startRules()
  await expect(scene.rows('events', { bus: 'default' })).rejects.toThrow('The default bus has had no rule')
  const { EventBusArn } = await scene.classic.createEventBus({ Name: 'orders' })
  await scene.send({}, 'orders')
  await expect(scene.rows('events', { bus: 'orders' })).rejects.toThrow(/more than one bus.*\n.* bus .*\n.*classic-bus/)
  expect((await scene.rows('events', { bus: EventBusArn })).at(-1).searched.found).toBe(1)
  const names = (await scene.rows('names')).filter(({ name }) => name === 'orders')
  expect(names.map(({ reference }) => reference)).toEqual([scene.EventBusArn, EventBusArn])
})

test('an event is explained by the rule that had the name then', async () => {
  const scene = await startRules()
  const arn = await scene.rule('paid')
  const first = await scene.send()
  await scene.removeTargets('paid', 'hook')
  const between = await scene.send()
  await scene.classic.deleteRule({ Name: 'paid', EventBusName: 'shop' })
  await scene.rule('paid', ['hook'], { EventPattern: paying({ status: ['new'] }) })
  const last = await scene.send()

  expect(briefly(await scene.explain(first, { subscriber: arn }))).toEqual(['paid hook delivered'])
  expect((await scene.explain(first)).summary).toBe(`Event ${first} was delivered to paid.`)
  expect((await scene.explain(last)).summary).toBe(`Event ${last} was filtered out by paid.`)
  expect(briefly(await scene.explain(between))).toEqual(['paid hook removed', 'paid hook created-later'])
  expect(briefly(await scene.explain(last, { subscriber: 'paid' }))).toEqual(['paid hook filtered-out'])
  const { reference } = await scene.outcome(first, 'paid')
  expect(await scene.outcome(last, reference)).toMatchObject({ absence: 'removed' })
})

test('a delivery is explained by the settings of its match, even after its target is changed and removed', async () => {
  const scene = await startRules()
  scene.answer = () => 503
  await scene.putRule('paid')
  const InputTransformer = { InputPathsMap: { s: '$.detail.status' }, InputTemplate: '{"s":<s>}' }
  await scene.putTargets('paid', [scene.target('hook', { InputTransformer, RetryPolicy: { MaximumRetryAttempts: 2 } })])
  const id = await scene.send()
  await scene.putTargets('paid', [scene.target('hook')])
  await scene.removeTargets('paid', 'hook')
  await scene.settle()
  expect((await scene.outcome(id)).reason).toContain('Attempt 2 of at most 3 is due')
  await scene.clock.advance(MINUTE)

  const {
    subscribers: [outcome],
    bodies,
  } = await scene.explain(id)
  expect(outcome.reason).toMatch(/^Dropped after 3 attempts.*\(MaximumRetryAttempts 2\).* no dead-letter queue/)
  expect(bodies).toEqual([{ text: '{"s":"paid"}' }])
  expect(textsOf(outcome, 'changed')).toEqual([
    expect.stringMatching(/^The target was updated by tester: .*MaximumRetryAttempts 2 → \(none\), not mentioned/),
    'The target was removed by tester.',
  ])
})

test('a rule that has only a schedule is not said to have filtered an event out', async () => {
  const scene = await startRules()
  const nightly = { EventBusName: 'default', EventPattern: undefined, ScheduleExpression: 'rate(1 day)' }
  await scene.rule('nightly', ['hook'], nightly)
  expect(await scene.outcome(await scene.send({}, 'default'))).toMatchObject({
    absence: 'schedule-only',
    reason: expect.stringContaining('rate(1 day), and no pattern'),
  })
})

test('an event for a bus that does not exist is explained as that, however it is asked for', async () => {
  const scene = await startRules()
  await scene.rule('paid')
  await scene.rule('all', ['hook'], { EventBusName: 'default' })
  const id = await scene.send(undefined, 'shopp')
  const answer = await scene.explain(id)
  expect(answer).toMatchObject({ event: { missingBus: 'shopp' }, subscribers: [] })
  expect(answer.summary).toMatch(/sent to the bus shopp, which did not exist in us-east-1\..* Did you mean shop\?$/)
  expect((await scene.explain(id, { bus: 'shopp' })).summary).toBe(answer.summary)
  for (const rule of ['paid', 'all']) expect((await scene.outcome(id, rule)).absence).toBe('missing-bus')
  expect((await scene.rows('events', { bus: 'default' }))[0]).toMatchObject({ eventId: id, missingBus: 'shopp' })
  expect((await scene.explain(await scene.send({}, 'orders'))).summary).toContain(
    `There is a bus ${scene.EventBusArn}.`,
  )
})

test('it follows an event to the bus that a rule sent it to', async () => {
  const scene = await startRules()
  await scene.putRule('onward')
  await scene.putTargets('onward', [scene.target('bus', { Arn: `${EVENTS}:event-bus/default` })])
  await scene.rule('audit', ['hook'], { EventBusName: 'default' })
  const id = await scene.send()

  const first = await scene.explain(id)
  const { forward } = first.subscribers[0].timeline.find(({ type }) => type === 'attempt')
  expect(printed(explanationInWords(first))).toContain(`explain ${forward.eventId}`)
  for (const request of [{ subscriber: 'audit' }, { bus: 'default' }]) {
    const second = await scene.explain(id, request)
    expect(second.event).toMatchObject({ id: forward.eventId, bus: 'default' })
    expect(briefly(second)).toEqual(['audit hook delivered'])
    expect(textsOf(second.subscribers[0], 'published')).toEqual(['Forwarded to default by rule onward.'])
  }
})

test("a search by a rule's verdict covers all of its targets", async () => {
  const scene = await startRules()
  await scene.rule('bare', [])
  await scene.rule('paid', ['good'])
  const ids = [await scene.send(), await scene.send({ status: 'new' })]
  await scene.putTargets('paid', [scene.target('bad', { Arn: await scene.destination('bad', '/bad') })])
  scene.answer = ({ path }) => (path === '/bad' ? 400 : 200)
  ids.push(await scene.send())
  await scene.clock.advance(SECOND)

  const search = async (subscriber, verdict) =>
    (await scene.rows('events', { bus: 'shop', subscriber, verdict }))
      .slice(0, -1)
      .map((row) => [ids.indexOf(row.eventId), row.verdict])
  expect(await search('paid')).toEqual([
    [0, 'delivered'],
    [1, 'filtered-out'],
    [2, 'dropped'],
  ])
  expect(await search('shop/paid/good', ['delivered'])).toEqual([
    [0, 'delivered'],
    [2, 'delivered'],
  ])
  expect(await search('bare', ['not-subscribed'])).toHaveLength(3)
})

test("an undelivered event is found by its envelope's id after the bus that sent it has let it go", async () => {
  const scene = await startRules({ settings: { classicRetentionDays: 2 } })
  scene.answer = () => 400
  await scene.putRule('on')
  await scene.putTargets('on', [scene.target('bus', { Arn: `${EVENTS}:event-bus/default` })])
  await scene.rule('audit', ['hook'], { EventBusName: 'default' })
  const id = await scene.send()
  await scene.clock.advance(5 * DAY)
  await scene.restart()
  expect(briefly(await scene.explain(id))).toEqual(['audit hook dropped'])
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
})
