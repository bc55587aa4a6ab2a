import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compileFilter, matchesFilters } from '../../../domain/pattern/filter.js'
import { whatIfInWords } from '../../../infrastructure/cli/commands/what-if.js'
import { partialParserFor } from '../../../projections/queries/what-if/partial-parse.js'
import { eventStyle, eventTree, patternTree, printEvent, printPattern } from '../../domain/pattern/arbitraries.js'
import { subjectOf } from '../../domain/pattern/fixtures.js'
import { dataFilter, HOUR, jsonata, numbers, ROLE, startScene } from '../../support/scene.js'
import { importFromAws } from './seen-on-aws.js'

const trying = async (members = {}, ...events) => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'billing', ...members })
  if (events.length > 0) await scene.publish(...events)
  const whatIf = (update, more = {}) => scene.inspector.whatIf({ subscriber: 'billing', update, ...more })
  return { scene, subscriber, whatIf }
}

const withHeaders = (HeaderParameters) => ({
  InvokeConfiguration: { RoleArn: ROLE, HttpParameters: { HeaderParameters } },
})

test('it foretells what the update then does, and itself writes and sends nothing', async () => {
  const events = numbers(6).map((n) => ({ n, note: n === 3 ? undefined : `#${n}` }))
  const { scene, subscriber, whatIf } = await trying({ FilterConfiguration: dataFilter({ n: [0, 1] }) }, ...events)
  const update = { FilterConfiguration: dataFilter({ n: [1, 2, 3] }), Transformer: jsonata('$events.Data.note') }
  const [recorded, sent] = [await scene.recorded(), scene.bodies()]
  const answer = await whatIf(update, { examples: 1 })
  await scene.settle()
  expect([await scene.recorded(), scene.bodies()]).toEqual([recorded, sent])
  expect(answer).toMatchObject({
    newlyMatched: 2,
    noLongerMatched: 1,
    payloadChanged: 1,
    transformFailures: 1,
    harmless: false,
    makesFilterVersion: true,
    filterVersion: 2,
    window: { events: 6 },
    examples: {
      newlyMatched: [{ data: { text: '{"n":2,"note":"#2"}' } }],
      payloadChanged: [{ differences: [{ path: 'body', from: '{"n":1,"note":"#1"}', to: '#1' }] }],
      transformFailures: [{ failure: 'The transformer gave no value' }],
    },
  })
  await subscriber.update(update)
  await scene.publish(...events)
  expect(scene.bodies().slice(sent.length).sort()).toEqual(['#1', '#2'])
})

test('a diff keeps large integers exact, and other bytes for the same JSON are no change', async () => {
  const { whatIf } = await trying({}, '{"a b":[1,{"id":9007199254740993}]}', '{ "n": 1.0 }')
  expect(await whatIf({ Transformer: jsonata('$events.Data') })).toMatchObject({ payloadChanged: 0, reformatted: 1 })
  const answer = await whatIf({ Transformer: jsonata('$events.Data ~> |`a b`[1]|{"id": id - 1}|') })
  expect(answer).toMatchObject({ payloadChanged: 1, reformatted: 1 })
  expect(answer.examples.payloadChanged[0].differences).toEqual([
    { path: 'body["a b"][1].id', from: '9007199254740993', to: '9007199254740992' },
  ])
})

test('time and randomness alone are no change, in whatever order they are called', async () => {
  const members = {
    Transformer: jsonata('{ "a": $uuid(), "b": "x" & $uuid(), "r": $random(), "t": $now(), "s": $random(7) }'),
    HttpParameters: { HeaderParameters: { 'x-id': '{% $uuid() %}' } },
  }
  const { whatIf } = await trying(members, 1, 2)
  const reordered = (prefix, seed) =>
    jsonata(
      `($random(); { "t": $now(), "s": $random(${seed}), "r": $random(), "b": "${prefix}" & $uuid(), "a": $uuid() })`,
    )
  const headers = withHeaders({ 'x-id': '{% ($uuid(); $uuid()) %}' })
  expect(await whatIf({ Transformer: reordered('x', 7), ...headers })).toMatchObject({
    payloadChanged: 0,
    harmless: true,
  })
  const { examples } = await whatIf({ Transformer: reordered('y', 8) })
  expect(examples.payloadChanged[0].differences.map(({ path }) => path)).toEqual(['body.b', 'body.s'])
})

test('fixing the random functions causes no failure, and hides none', async () => {
  const { whatIf } = await trying({}, 1)
  expect(await whatIf({ Transformer: jsonata('{ $uuid(): 1, $uuid(): 2 }') })).toMatchObject({ transformFailures: 0 })
  const { examples } = await whatIf({ Transformer: jsonata('$number($uuid())') })
  expect(examples.transformFailures[0].failure).toMatch(/at character 11\)$/)
})

test('target parameters are compared as they would be sent', async () => {
  const { whatIf } = await trying({ HttpParameters: { HeaderParameters: { 'x-tier': 'gold' } } }, '"gold"', '"tin"', 5)
  expect(await whatIf(withHeaders({ 'x-tier': '{% $events.Data %}' }))).toMatchObject({
    payloadChanged: 1,
    transformFailures: 1,
    examples: {
      payloadChanged: [
        { differences: [{ path: 'HttpParameters.HeaderParameters.x-tier', from: '"gold"', to: '"tin"' }] },
      ],
    },
  })
})

test('it tells new failures from old ones, and from those that are cured', async () => {
  const { whatIf } = await trying({ Transformer: jsonata('$events.Data.a') }, { a: 1 }, { b: 1 }, { c: 1 })
  expect(await whatIf({ Transformer: jsonata('$events.Data.b') })).toMatchObject({
    transformFailures: 2,
    alreadyFailing: 1,
    noLongerFailing: 1,
  })
  expect(await whatIf({ Transformer: jsonata('($events.Data.a)') })).toMatchObject({
    alreadyFailing: 2,
    harmless: true,
  })
})

test('a silent reset is not harmless, and an unknown member is refused', async () => {
  const { whatIf } = await trying({ RetryPolicy: { MaxEventAgeInSeconds: 86_400 } }, 1)
  const reset = await whatIf({ RetryPolicy: { MaxRetryAttempts: 9 } })
  expect(reset).toMatchObject({ harmless: false, makesFilterVersion: false })
  expect(reset.summary).toContain('silently reset RetryPolicy.MaxEventAgeInSeconds')
  await expect(whatIf({ FilterConfigration: {}, Transformer: { Type: 'RAW', Expression: '' } })).rejects.toThrow(
    'update.FilterConfigration is unknown (did you mean FilterConfiguration?). ' +
      'update.Transformer.Expression is unknown (did you mean JsonataConfiguration.Expression?).',
  )
})

test('a refusal is the one that the call gets, and a spent quota does not stop the comparison', async () => {
  const { scene, subscriber, whatIf } = await trying({}, { n: 23 })
  for (const n of numbers(24)) await subscriber.update({ FilterConfiguration: dataFilter({ n: [n] }) })
  const overQuota = { FilterConfiguration: dataFilter({ n: [99] }) }
  for (const update of [overQuota, { RetryPolicy: { MaxRetryAttempts: 999 } }, { Transformer: jsonata('(') }]) {
    const { name, message } = await subscriber.update(update).catch((error) => error)
    expect(await whatIf(update)).toMatchObject({
      refusal: { code: name.replace('Exception', ''), message },
      harmless: false,
    })
  }
  expect(await whatIf(overQuota)).toMatchObject({ noLongerMatched: 1, filterChanges: { used: 24 } })
  const reworded = { FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{ "n": [23.0] }' }] } }
  expect(await whatIf(reworded)).toMatchObject({ harmless: true, makesFilterVersion: false })
  await expect(whatIf({ SubscriberArn: scene.EventBusArn })).rejects.toThrow('another subscriber')
  await scene.v2.deleteSubscriber(subscriber)
  expect(await whatIf({})).toMatchObject({ refusal: { code: 'ResourceNotFound' } })
})

test('it counts across batches, within the window that it names', async () => {
  const { scene, whatIf } = await trying({ State: 'STOPPED' }, 'true')
  await scene.clock.advance(2 * HOUR)
  for (const batch of numbers(7)) await scene.publish(...numbers(100, 100 * batch))
  const update = { Transformer: jsonata('$events.Data * 2'), State: 'RUNNING', ResumePosition: 'LATEST' }
  const answer = await whatIf(update, { since: '1h' })
  expect(answer).toMatchObject({ payloadChanged: 699, transformFailures: 0 })
  expect(answer.basis).toMatch(/^Compared with its current configuration, over 700 events published to orders from/)
  expect(answer.skipped).toBe(701)
})

test('a subscriber imported from AWS is tried whatever its target, with no claim about its quota', async () => {
  const scene = await startScene()
  const parameters = { SqsParameters: { MessageGroupId: 'all' } }
  const events = [{ user: 'ann' }, { user: 7 }, {}].map((data) => [1, data])
  const { roleArn } = await importFromAws(scene, events, { parameters })
  const update = {
    FilterConfiguration: dataFilter({ user: [{ exists: true }] }),
    InvokeConfiguration: { RoleArn: roleArn, SqsParameters: { MessageGroupId: '{% $events.Data.user %}' } },
  }
  const answer = await scene.inspector.whatIf({ subscriber: 'remote', update })
  expect(answer).toMatchObject({
    imported: true,
    noLongerMatched: 1,
    makesFilterVersion: true,
    examples: {
      payloadChanged: [{ differences: [{ path: 'SqsParameters.MessageGroupId', from: '"all"', to: '"ann"' }] }],
      transformFailures: [{ eventId: 'aws-1', failure: expect.stringContaining('must give a string') }],
    },
  })
  expect([answer.filterChanges, answer.filterVersion]).toEqual([undefined, undefined])
})

test("a universal target's input is a batch's, and is compared as JSON", async () => {
  const scene = await startScene()
  const input = (source) => ({ UniversalTargetParameters: { Input: `{% ${source} %}` } })
  const targetArn = 'arn:aws:events:::aws-sdk:sqs:sendMessage'
  const { roleArn } = await importFromAws(scene, [[1, 1]], { targetArn, parameters: input('{ "a": 1, "b": "array" }') })
  const InvokeConfiguration = { RoleArn: roleArn, ...input('{ "b": $type($events), "a": 2 }') }
  const { examples } = await scene.inspector.whatIf({ subscriber: 'remote', update: { InvokeConfiguration } })
  expect(examples.payloadChanged[0].differences).toEqual([
    { path: 'UniversalTargetParameters.Input.a', from: '1', to: '2' },
  ])
})

test('the command shows long values from where they part', async () => {
  const { whatIf } = await trying({}, { text: `${'x'.repeat(500)} old` })
  const answer = await whatIf({ Transformer: jsonata('{ "text": $replace($events.Data.text, "old", "new") }') })
  const texts = whatIfInWords(answer).flatMap((line) => [line].flat().map((part) => part.text ?? part))
  expect(texts).toContainEqual(expect.stringMatching(/^ {4}\+ body\.text: …x{39} new"$/))
})

test('a partly parsed event matches as the whole one does', () => {
  const seen = new Set()
  const agrees = fc.property(patternTree, eventTree, eventStyle, fc.json(), (pattern, event, style, noise) => {
    const filter = compileFilter({ Scope: 'DATA', Pattern: printPattern(pattern) }).right
    const data = printEvent(event, style).replace(/\{(?!\s*\})/g, () => `{ "noise" : ${noise} , `)
    const whole = subjectOf({ data })
    const skimmed = partialParserFor([filter])(Buffer.from(data))
    expect(skimmed.text).not.toContain('"noise"')
    expect(matchesFilters([filter], { ...whole, data: () => skimmed })).toBe(matchesFilters([filter], whole))
    seen.add(matchesFilters([filter], whole))
  })
  fc.assert(agrees, { numRuns: 3000 })
  expect(seen.size).toBe(2)
})

test('a partial parse gives JSON, however the event is laid out', () => {
  const parse = partialParserFor([compileFilter({ Scope: 'DATA', Pattern: '{"a":[1]}' }).right])
  const value = fc.oneof(
    fc.jsonValue(),
    fc.object({ key: fc.constantFrom('a', 'b', '', '}"', '\\'), values: [fc.string()] }),
  )
  fc.assert(
    fc.property(value, fc.constantFrom('', ' ', '\t\r'), (event, indent) => {
      expect(parse(Buffer.from(` ${JSON.stringify(event, null, indent)}\n`))).toBeDefined()
    }),
    { numRuns: 2000 },
  )
})

test('a value is matched however the data escapes it', async () => {
  const { whatIf } = await trying({}, '{"name":"Zo\\u00eb"}', '{"name":"Zoë"}', '{"name":"Zoe"}')
  expect(await whatIf({ FilterConfiguration: dataFilter({ name: ['Zoë'] }) })).toMatchObject({ matchedAfter: 2 })
})

test('a skipped backlog is a difference, whatever the window', async () => {
  const { scene, whatIf } = await trying({ State: 'STOPPED' })
  const update = { State: 'RUNNING', ResumePosition: 'LATEST' }
  expect(await whatIf(update)).toMatchObject({ skipped: 0, harmless: true, filterChanges: { nextFreeAt: null } })
  await scene.publish(1, 2)
  await scene.clock.advance(2 * HOUR)
  expect(await whatIf({ State: 'RUNNING' })).toMatchObject({ skipped: 0, harmless: true })
  expect(await whatIf(update, { since: '1h' })).toMatchObject({
    skipped: 2,
    harmless: false,
    summary: 'With this update of orders/billing, 2 events would be skipped.',
  })
  await importFromAws(scene, [[1, 1]], { state: 'STOPPED' })
  expect(await whatIf(update, { subscriber: 'remote' })).toMatchObject({ skipped: null, harmless: false })
})

test('it says when the subscriber was deleted', async () => {
  const { scene, subscriber, whatIf } = await trying()
  await scene.v2.deleteSubscriber(subscriber)
  const deletedAt = new Date(scene.clock.nowMs()).toISOString()
  await scene.clock.advance(HOUR)
  expect(await whatIf({ State: 'STOPPED' })).toMatchObject({
    deletedAt,
    summary: `This update of orders/billing would be refused: it was deleted at ${deletedAt}.`,
    refusal: { code: 'ResourceNotFound' },
  })
})

test("a payload that cannot take the connection's body parameters fails, also in a new match", async () => {
  const { scene, whatIf } = await trying({ FilterConfiguration: dataFilter({ n: [1] }) }, { n: 1 }, '[2]')
  const InvocationHttpParameters = { BodyParameters: [{ Key: 'tenant', Value: 'a' }] }
  await scene.classic.updateConnection({
    Name: 'partner',
    AuthorizationType: 'BASIC',
    AuthParameters: { BasicAuthParameters: { Username: 'ann', Password: 'secret' }, InvocationHttpParameters },
  })
  const failing = { code: 'CUSTOMER_VALIDATION', failure: expect.stringContaining('has body parameters') }
  for (const update of [{ Transformer: jsonata('[$events.Data]') }, { FilterConfiguration: {} }])
    expect(await whatIf(update)).toMatchObject({
      harmless: false,
      transformFailures: 1,
      summary: expect.stringContaining('1 event would fail before being sent'),
      examples: { transformFailures: [failing] },
    })
})

test('a change that no event could try is not harmless', async () => {
  const { scene, whatIf } = await trying({ FilterConfiguration: dataFilter({ n: [1] }) })
  const [unfiltered, transformed] = [{ FilterConfiguration: {} }, { Transformer: jsonata('$events.Data') }]
  expect(await whatIf(unfiltered)).toMatchObject({ harmless: false, notJudged: ['filters'] })
  expect(await whatIf({ Description: 'No event decides this.' })).toMatchObject({ harmless: true, notJudged: [] })
  await scene.publish({ n: 2 })
  expect(await whatIf(transformed)).toMatchObject({
    harmless: false,
    notJudged: ['rendering'],
    summary: expect.stringContaining('no event in the window matches'),
  })
  await scene.publish({ n: 1 })
  expect(await whatIf(transformed)).toMatchObject({ harmless: true, notJudged: [] })
})

test.each([
  [{ MaxRetryAttempts: 2, MaxEventAgeInSeconds: 86_400 }, 1],
  [{ MaxRetryAttempts: 185, MaxEventAgeInSeconds: 600 }, 1],
  [{ MaxRetryAttempts: 0, MaxEventAgeInSeconds: 600 }, 2],
  [{ MaxRetryAttempts: 100, MaxEventAgeInSeconds: 7200 }, 0],
])('the retry policy %j is foreseen to end %i of the events being retried', async (RetryPolicy, retriesEnded) => {
  const { scene, subscriber, whatIf } = await trying({
    RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 },
  })
  scene.answer = () => 503
  await scene.publish({ n: 1 })
  await scene.clock.advance(HOUR)
  await scene.publish({ n: 2 })
  const answer = await whatIf({ RetryPolicy })
  expect(answer).toMatchObject({ retriesEnded, harmless: retriesEnded === 0 })
  expect(answer.summary.includes('would run out of retries')).toBe(retriesEnded > 0)

  scene.answer = () => 200
  await subscriber.update({ RetryPolicy })
  await scene.clock.advance(HOUR)
  const { dropped = 0, delivered = 0 } = subscriber.progress().ends
  expect([dropped, delivered]).toEqual([retriesEnded, 2 - retriesEnded])
})

test.each([
  [60, true],
  [200, false],
])('an age limit of %i s is foreseen to end a rate-limited backlog: %s', async (MaxEventAgeInSeconds, outlastsAge) => {
  const scene = await startScene({ rate: 1 })
  const subscriber = await scene.subscribe({ Name: 'billing' })
  await scene.publish(...numbers(90))
  const update = { RetryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds } }
  const answer = await scene.inspector.whatIf({ subscriber: 'billing', update })
  expect(answer).toMatchObject({ outlastsAge, harmless: !outlastsAge })
  await subscriber.update(update)
  await scene.clock.advance(HOUR)
  expect(subscriber.progress().ends.dropped > 0).toBe(outlastsAge)
})

test('a transformer is not harmless while events from before the window wait for it', async () => {
  const { scene, whatIf } = await trying({ State: 'STOPPED' }, { old: 1 })
  await scene.clock.advance(2 * HOUR)
  await scene.publish({ n: 1 })
  const Transformer = jsonata('$events.Data.n ? $events.Data')
  expect(await whatIf({ Transformer }, { since: '1h' })).toMatchObject({
    harmless: false,
    notJudged: ['backlog'],
    summary: expect.stringContaining('were not tried'),
  })
  expect(await whatIf({ Transformer })).toMatchObject({ notJudged: [], transformFailures: 1 })
  const together = { Transformer, FilterConfiguration: dataFilter({ n: [1] }) }
  expect(await whatIf(together, { since: '1h' })).toMatchObject({ harmless: true })
})
