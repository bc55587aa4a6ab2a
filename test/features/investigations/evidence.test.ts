import { expect, onTestFinished, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { historyInWords } from '../../../infrastructure/cli/commands/history.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { inspectLedger } from '../../../infrastructure/queries/ledger-inspector.js'
import {
  ADA,
  at,
  AWS,
  BIG_ORDERS,
  busLog,
  deadLetter,
  envelope,
  HIDDEN,
  LOG_GROUP,
  logLine,
  QUEUE,
  startImports,
  trailRecord,
} from './aws-evidence.js'
import { printed } from './rules.js'

const over = (total) => JSON.stringify({ detail: { total: [{ numeric: ['>', total] }] } })
const putRule = (time, more?, ofRecord?) =>
  trailRecord(time, 'PutRule', { name: 'big-orders', eventPattern: over(100), ...more }, ofRecord)
const putTargets = (time, targets, ofRecord?) =>
  trailRecord(time, 'PutTargets', { rule: 'big-orders', targets }, ofRecord)
const order = (id, total) => envelope(id, JSON.stringify({ total }))
const CREATED = [putRule('07:00:00'), putTargets('07:00:01', [{ id: 'q', arn: QUEUE }])]

/** Imports a trail's records, events from a log group, dead letters, bus logs and other files. */
const investigate = async ({ Records = [], events = [], Messages = [], logs = [], files = [] }) => {
  const { ledger, add } = startImports()
  const lines = [...events, ...logs.map((log) => logLine(JSON.stringify(log)))]
  await add([{ Records }, { events: lines }, { Messages }, ...files], events.length > 0 ? 'shop' : undefined)
  const inspector = await inspectLedger(ledger)
  onTestFinished(() => inspector.close())
  const outcome = async (event) => (await inspector.explain({ event, subscriber: 'big-orders' })).subscribers[0]
  return { ...inspector, outcome, rows: (query, request) => collect(inspector[query](request)) }
}

test("history says who changed a rule on AWS and what that reset, in the order of AWS's times", async () => {
  const { rows } = await investigate({
    Records: [
      putRule('09:00:00', {}, { userIdentity: { arn: ADA, invokedBy: 'cloudformation.amazonaws.com' } }),
      putRule('08:00:00', { state: 'DISABLED', description: 'Big' }),
      putRule('08:30:00', { eventPattern: '{' }, { errorCode: 'InvalidEventPatternException', errorMessage: 'Bad' }),
      putTargets('09:00:00', [{ id: 'q', arn: QUEUE, input: '1', deadLetterConfig: { arn: `${QUEUE}-failed` } }]),
      putTargets('09:30:00', [{ id: 'q', arn: QUEUE, input: HIDDEN }]),
      trailRecord('09:45:00', 'RemoveTargets', { rule: 'big-orders', ids: ['q'] }),
    ],
  })
  const entries = await rows('history', { resource: 'shop/big-orders' })
  expect(entries.map(({ time, by }) => [time.slice(11, 16), by])).toEqual(
    ['08:00', '08:30', '09:00', '09:00', '09:30', '09:45'].map((time) => [time, ADA]),
  )
  const [first, refused, reset, , hidden, removed] = entries
  expect(first.changes.map(({ unknown }) => unknown)).toEqual(['from', 'from', 'from'])
  expect(refused).toMatchObject({ refusal: { code: 'InvalidEventPatternException' }, changes: [] })
  expect(reset.summary).toMatch(/called PutRule through cloudformation\.amazonaws\.com .* order was assumed/)
  expect(reset.changes).toEqual([
    { path: 'State', from: 'DISABLED', to: 'ENABLED', silentReset: true },
    { path: 'Description', from: 'Big', silentReset: true },
  ])
  expect(hidden.changes).toEqual([
    { path: 'Targets[q].Input', from: '1', unknown: 'to' },
    { path: 'Targets[q].DeadLetterConfig.Arn', from: `${QUEUE}-failed`, silentReset: true },
  ])
  expect(removed.changes).toEqual([{ path: 'Targets[q].Arn', from: QUEUE }])
  expect(printed(historyInWords(entries))).toContain('State (unknown) → DISABLED')
  expect(await rows('history', { since: at('08:15:00'), until: at('08:45:00') })).toEqual([refused])
  expect(await rows('history', { by: 'request-08:00:00' })).toEqual([first])
})

test("a subscriber's calls are listed without a Describe, and its filters are said to be hidden", async () => {
  const SubscriberArn = `${AWS}:subscriber/billing/${'a'.repeat(25)}`
  const requestParameters = { subscriberArn: SubscriberArn, state: 'STOPPED', filterConfiguration: HIDDEN }
  const { rows } = await investigate({
    Records: [
      trailRecord('08:00:00', 'UpdateSubscriber', null, { eventSource: 'eventsv2.amazonaws.com', requestParameters }),
    ],
  })
  for (const resource of ['billing', SubscriberArn, undefined])
    expect(printed(historyInWords(await rows('history', { resource })))).toMatch(
      /called UpdateSubscriber for subscriber billing.*\n.*State \(unknown\) → STOPPED\n.*FilterConfiguration was sent, and CloudTrail hid it/,
    )
})

test('show and diff give only what the evidence does', async () => {
  const { show, diff } = await investigate({
    Records: [
      putTargets('07:00:00', [{ id: 'q', arn: QUEUE }]),
      putRule('08:00:00'),
      putRule('09:00:00', { eventPattern: over(5) }),
    ],
  })
  const resource = 'big-orders'
  await expect(show({ resource, at: at('06:00:00') })).rejects.toThrow('Nothing that was imported shows')
  const early = await show({ resource, at: at('07:30:00') })
  expect(early.summary).toContain('in an unknown state on AWS')
  expect(Object.keys(early.resource)).toEqual(['Name', 'Arn', 'EventBusName', 'Targets'])
  expect(early.notes.join(' ')).toContain('may have targets that were not seen')
  expect((await diff({ resource, from: at('08:30:00') })).changes).toMatchObject([
    { path: 'EventPattern', from: over(100), to: over(5), lastChange: { by: ADA, time: at('09:00:00.000') } },
  ])
})

test('explain computes with the rule as it was, and never claims a delivery or its absence', async () => {
  const { explain, outcome } = await investigate({
    Records: [
      ...CREATED,
      putRule('09:00:00', { eventPattern: over(500) }),
      trailRecord('11:00:00', 'DisableRule', { name: 'big-orders' }),
    ],
    events: Object.entries({
      early: '06:00:00',
      before: '08:00:00',
      near: '09:00:30',
      after: '10:00:00',
      off: '12:00:00',
    }).map(([id, time]) => logLine(order(id, 200), time)),
  })
  expect(await outcome('early')).toMatchObject({
    verdict: 'no-evidence',
    reason: expect.stringContaining("No evidence gives the rule's pattern"),
  })
  const before = await outcome('before')
  expect(before).toMatchObject({ verdict: 'matched', targetId: 'q', computed: { verdict: 'matched' } })
  expect(before.reason).toMatch(/^There is no evidence of what AWS did with it\. Computed: /)
  expect(before.observed).toBeUndefined()
  expect((await outcome('near')).reason).toContain('within a minute of the event')
  expect((await outcome('off')).reason).toContain(`disabled by ${ADA}`)
  const after = await explain({ event: 'after' })
  expect(after.subscribers[0]).toMatchObject({
    verdict: 'filtered-out',
    miss: { filters: [{ conditions: [{ path: ['detail', 'total'] }] }] },
  })
  expect(printed(explanationInWords(after))).toContain(`09:00:00.000Z  PutRule by ${ADA}.`)
})

test('what was observed decides, is kept apart from what was computed, and is of one target only', async () => {
  const step = (id, name, more?) => busLog(id, name, { rule_arn: BIG_ORDERS, target_arn: QUEUE, ...more })
  const { explain, outcome, rows } = await investigate({
    Records: [...CREATED, putTargets('07:00:02', [{ id: 'z', arn: LOG_GROUP }])],
    Messages: [deadLetter('1', order('lettered', 200)), deadLetter('2', order('odd', 5))],
    events: ['sent', 'unmatched'].map((id) => logLine(order(id, 200))),
    logs: [
      step('sent', 'INVOCATION_SUCCESS', { total_attempts: 2 }),
      step('sent', 'INVOCATION_START'),
      busLog('unmatched', 'NO_STANDARD_RULES_MATCHED'),
    ],
  })
  const lettered = await explain({ event: 'lettered' })
  expect(lettered.subscribers).toMatchObject([
    {
      targetId: 'q',
      verdict: 'dead-lettered',
      observed: { reason: expect.stringContaining('NO_PERMISSIONS') },
      computed: { verdict: 'matched' },
    },
    {
      targetId: 'z',
      verdict: 'matched',
      observed: { reason: expect.stringContaining('no evidence of how this delivery ended') },
    },
  ])
  expect(lettered.subscribers[0].disagrees).toBeUndefined()
  expect(await outcome('odd')).toMatchObject({
    verdict: 'dead-lettered',
    computed: { verdict: 'filtered-out' },
    disagrees: true,
  })
  expect(await outcome('unmatched')).toMatchObject({
    verdict: 'filtered-out',
    computed: { verdict: 'matched' },
    disagrees: true,
  })
  const { verdict, timeline } = await outcome('sent')
  expect([verdict, ...timeline.flatMap(({ name }) => name ?? [])]).toEqual([
    'delivered',
    'INVOCATION_START',
    'INVOCATION_SUCCESS',
  ])
  const found = await rows('events', { bus: 'shop', subscriber: 'big-orders', verdict: ['dead-lettered'] })
  expect(found.flatMap(({ eventId }) => eventId ?? []).sort()).toEqual(['lettered', 'odd'])
})

test('an event with no detail and a dead letter with no event are shown, and nothing is computed of them', async () => {
  const published = { responseElements: { entries: [{ eventId: 'bare' }] } }
  const entries = [{ source: 'shop', detailType: 'Placed', eventBusName: 'shop', detail: HIDDEN }]
  const { explain, show, whatIf } = await investigate({
    Records: [...CREATED, trailRecord('08:00:00', 'PutEvents', { entries }, published)],
    Messages: [deadLetter('1', '"transformed"')],
  })
  const answer = await explain({ event: 'bare' })
  expect(answer).toMatchObject({ event: { lacksDetail: true }, counts: { 'no-evidence': 1 } })
  expect(answer.notes[0]).toBe(`CloudTrail shows that ${ADA} published it.`)
  expect(answer.subscribers[0].reason).toContain('dead letters that name no event')
  expect((await show({ resource: 'big-orders' })).notes.at(-1)).toMatch(/body has no id: .*NO_PERMISSIONS/)
  const tried = await whatIf({ subscriber: 'big-orders', update: { EventPattern: over(5) } })
  expect(tried).toMatchObject({ harmless: false, notJudged: ['filters', 'capture'] })
  expect(tried.notes).toContain('1 event had to be left out, because no evidence gives the detail.')
})

test('a saved description stands in for the trail, and says that it may be out of date', async () => {
  const described = { Name: 'big-orders', Arn: BIG_ORDERS, EventPattern: over(100), State: 'ENABLED' }
  const files = [JSON.stringify(described) + JSON.stringify({ Targets: [{ Id: 'q', Arn: QUEUE }] })]
  const events = [logLine(order('small', 5))]
  const alone = await (await investigate({ events, files })).outcome('small')
  expect(alone).toMatchObject({
    verdict: 'filtered-out',
    targetId: 'q',
    reason: expect.stringContaining('may have been different'),
  })
  const unseen = await investigate({ events, files, Records: [putRule('07:00:00', { eventPattern: over(1) })] })
  expect(await unseen.outcome('small')).toMatchObject({
    verdict: 'matched',
    reason: expect.stringContaining('a change that was not seen'),
  })
})

test('what-if tries a rule on AWS, names the capturing pattern, and does not judge against what is unknown', async () => {
  const all = '{"source":[{"prefix":""}]}'
  const { whatIf } = await investigate({
    Records: [
      ...CREATED,
      trailRecord('07:10:00', 'PutRule', { name: 'capture', eventPattern: all }),
      trailRecord('07:11:00', 'PutTargets', { rule: 'capture', targets: [{ id: 'logs', arn: LOG_GROUP }] }),
      trailRecord('07:12:00', 'EnableRule', { name: 'unseen' }),
    ],
    events: [200, 600].map((total) => logLine(order(`order-${total}`, total))),
  })
  const narrower = await whatIf({ subscriber: 'big-orders', update: { EventPattern: over(500) } })
  expect(narrower).toMatchObject({ imported: true, noLongerMatched: 1, harmless: false, notJudged: [] })
  expect(narrower.notes.join(' ')).toContain(`${all} (rule capture)`)
  const putting = (Id) => whatIf({ subscriber: 'big-orders', update: { Targets: [{ Id, Arn: QUEUE }] } })
  expect(await putting('q')).toMatchObject({ harmless: true })
  expect(await putting('other')).toMatchObject({ harmless: false, notJudged: ['baseline'] })
  await expect(whatIf({ subscriber: 'unseen', update: { EventPattern: all } })).rejects.toThrow(
    'No evidence gives the pattern',
  )
})
