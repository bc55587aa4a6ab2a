import { expect, test } from 'vitest'
import { nextStep, whatIfInWords } from '../../../infrastructure/cli/commands/what-if.js'
import { MINUTE } from '../../support/scene.js'
import { EVENTS, paying, printed, startRules } from './rules.js'
import { queryContextOf } from '../../../infrastructure/queries/sources.js'
import { runComparison } from '../../../projections/queries/what-if/comparison.js'
import { pairsOf } from '../../../projections/queries/what-if/rule-proposal.js'

const NEW = { EventPattern: paying({ status: ['new'] }) }
const template = (InputTemplate) => ({ InputTransformer: { InputPathsMap: { note: '$.detail.note' }, InputTemplate } })

/** The rule `paid` has the targets `a` and `b`, and has matched two of three events. */
const start = async () => {
  const scene = await startRules()
  await scene.rule('paid', ['a', 'b'])
  const ids = []
  for (const detail of [{ status: 'paid', note: 'plain' }, { status: 'paid', note: '"' }, { status: 'new' }])
    ids.push(await scene.send(detail))
  return Object.assign(scene, { ids, whatIf: (subscriber, update) => scene.inspector.whatIf({ subscriber, update }) })
}

test('a PutRule is tried on each event once, however many targets there are, and changes nothing', async () => {
  const scene = await start()
  const { length } = await scene.recorded()
  const answer = await scene.whatIf('paid', NEW)
  expect(answer).toMatchObject({ operation: 'PutRule', harmless: false, matchedBefore: 2, matchedAfter: 1 })
  expect(answer.summary).toBe(
    'With this PutRule of shop/paid, 2 events would no longer match and 1 event would newly match.',
  )
  expect(answer.examples.noLongerMatched.map(({ eventId }) => eventId)).toEqual(scene.ids.slice(0, 2))
  expect(printed(whatIfInWords(answer))).toContain('b: 2 no longer sent, 1 newly sent')
  expect(nextStep(answer, 'rule.json', NEW)[0]).toContain(`update shop/paid rule.json --if-match ${answer.etag}`)
  // A rule that does not exist has no etag, and only PutRule can create it.
  expect(nextStep({ ...answer, etag: undefined }, 'rule.json', NEW)[0]).toMatch(
    /add "Name": "paid" and "EventBusName": "shop" .* call PutRule/,
  )
  expect(await scene.recorded()).toHaveLength(length)
  expect(await scene.whatIf('paid', { EventPattern: paying(), Description: 'new' })).toMatchObject({ harmless: true })
})

test('it shows what disabling a rule would lose, and that leaving State out would enable it', async () => {
  const scene = await start()
  const disabled = { EventPattern: paying(), State: 'DISABLED' }
  expect(await scene.whatIf('paid', disabled)).toMatchObject({ noLongerMatched: 2, matchedAfter: 0 })
  await scene.putRule('paid', disabled)
  expect((await scene.whatIf('paid', { EventPattern: paying() })).summary).toMatch(
    /2 events would newly match.* silently reset State/,
  )
  expect((await scene.whatIf('paid', { ...disabled, ...NEW })).summary).toMatch(
    /no longer match.* only once it is enabled/,
  )
})

test('a PutTargets predicts what the target is then sent, and which events fail', async () => {
  const scene = await start()
  const Targets = [scene.target('a', template('"<note>"')), scene.target('c')]
  const answer = await scene.whatIf('shop/paid', { Targets })
  expect(answer.targets).toMatchObject([
    { targetId: 'a', payloadChanged: 1, transformFailures: 1, newlyMatched: 0 },
    { targetId: 'b', payloadChanged: 0, transformFailures: 0, newlyMatched: 0 },
    { targetId: 'c', newlyMatched: 2 },
  ])
  const {
    payloadChanged: [changed],
    transformFailures: [failed],
  } = answer.examples

  await scene.putTargets('paid', Targets)
  const sent = await scene.explain(await scene.send({ status: 'paid', note: 'plain' }), { subscriber: 'paid/a' })
  expect(changed).toMatchObject({ targetId: 'a', differences: [{ path: 'body', to: sent.bodies[0].text }] })
  const { timeline } = await scene.outcome(await scene.send({ status: 'paid', note: '"' }), 'paid/a')
  expect(failed).toMatchObject({ eventId: scene.ids[1], code: timeline.find(({ type }) => type === 'attempt').code })

  // An event that already fails for one target must not hide that it would fail for another.
  const second = await scene.whatIf('paid', {
    Targets: [scene.target('a', template(' "<note>"')), scene.target('b', template('"<note>"'))],
  })
  expect(second).toMatchObject({ transformFailures: 2, alreadyFailing: 0 })
})

test('another ARN is a difference, and a setting that is left out is a silent reset', async () => {
  const scene = await start()
  const Arn = await scene.destination('twin', '/hook')
  const moved = await scene.whatIf('paid', { Targets: [scene.target('a', { Arn })] })
  expect(moved.examples.payloadChanged[0].differences).toMatchObject([{ path: 'Arn', to: `"${Arn}"` }])
  await scene.putTargets('paid', [scene.target('a', { RetryPolicy: { MaximumRetryAttempts: 1 } })])
  const reset = await scene.whatIf('paid', { Targets: [scene.target('a')] })
  expect(reset).toMatchObject({
    harmless: false,
    summary: expect.stringContaining('silently reset Targets[a].RetryPolicy'),
  })
})

test('a rule that does not exist yet is tried on the bus that its name, its ARN or the request gives', async () => {
  const scene = await start()
  for (const [name, members] of [['shop/fresh'], [`${EVENTS}:rule/shop/fresh`], ['fresh', { EventBusName: 'shop' }]])
    expect(await scene.whatIf(name, { ...NEW, ...members })).toMatchObject({
      creates: true,
      subscriber: 'shop/fresh',
      newlyMatched: 1,
      summary: expect.stringMatching(/new rule shop\/fresh, 1 event would match\. The rule would have no targets/),
    })
  expect((await scene.whatIf('shop/payd', NEW)).notes[0]).toContain('Did you mean shop/paid?')
  const { refusal } = await scene.whatIf('shop/fresh', { Targets: [scene.target('a')] })
  expect(refusal.message).toBe('Rule fresh does not exist on EventBus shop.')
})

test('it says what the API would refuse, and refuses a request that is for something else', async () => {
  const scene = await start()
  const six = ['c', 'd', 'e', 'f'].map((id) => scene.target(id))
  for (const [update, code] of [
    [{ EventPattern: '{' }, 'InvalidEventPattern'],
    [{ State: 'DISABLED' }, 'Validation'],
    [{ Targets: six }, 'LimitExceeded'],
  ])
    expect(await scene.whatIf('paid', update)).toMatchObject({ harmless: false, refusal: { code } })
  await expect(scene.whatIf('paid', { ...NEW, Name: 'other' })).rejects.toThrow('is for another rule')
  await expect(scene.whatIf('shop/paid', { ...NEW, EventBusName: 'default' })).rejects.toThrow('is for another bus')
  await expect(scene.whatIf('paid', { EventPatern: '{}' })).rejects.toThrow('did you mean EventPattern?')
})

test('the request tells a rule from a subscriber of the same name', async () => {
  const scene = await start()
  await scene.subscribe({ Name: 'paid' })
  expect((await scene.whatIf('paid', NEW)).kind).toBe('rule')
  expect((await scene.whatIf('paid', { FilterConfiguration: {} })).kind).toBe('subscriber')
})

test('a change of schedule is never called harmless, and dropping one loses its events', async () => {
  const scene = await start()
  const both = { EventBusName: 'default', EventPattern: paying(), ScheduleExpression: 'rate(1 minute)' }
  await scene.rule('tick', ['a'], both)
  await scene.clock.advance(2 * MINUTE)
  const slower = await scene.whatIf('tick', { ...both, ScheduleExpression: 'rate(1 hour)' })
  expect(slower).toMatchObject({ harmless: false, notJudged: ['schedule'] })
  expect(await scene.whatIf('tick', { EventPattern: paying() })).toMatchObject({ noLongerMatched: 2 })
})

test('two sets of rules are compared in one pass, and an event that another rule takes over is still delivered', async () => {
  const scene = await start()
  await scene.rule('fresh', ['a'], NEW)
  const context = await queryContextOf(scene.runtime.sourcesFor(), {})
  const [fresh, paid] = context.projections.rules.all()
  const pairs = [
    ...pairsOf(context, paid, undefined),
    ...pairsOf(context, fresh, { ...fresh, pattern: paying({ note: ['plain'] }) }),
  ]
  const bus = context.projections.directory.byId(paid.busId)
  const { right } = await runComparison(context, { bus, period: {}, pairs, examplesMax: 3 })
  expect(right).toMatchObject({
    events: 3,
    all: { counts: { noLongerMatched: 3, newlyMatched: 1 } },
  })
  expect(right.byPair.map(({ counts }) => counts.noLongerMatched)).toEqual([2, 2, 1])
})
