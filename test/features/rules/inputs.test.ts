import { existsSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { RuleTarget } from '../../../domain/aggregates/rule/target-requests.js'
import { transformOf, validateTargets } from '../../../domain/aggregates/rule/targets.js'
import { Renderer } from '../../../domain/targets/renderer.js'
import { checkLaws } from '../../../infrastructure/queries/laws.js'
import { fromRecord } from '../../../infrastructure/storage/event-store/record-format.js'
import { forger, sourcesOf } from '../../properties/laws/forgery.js'
import { createDestination, DeadLetterConfig, QUEUE, roleOf, RULE_ARN, startRules } from './rule-scene.js'

const DETAIL = '{"id":9007199254740993,"price":1.50,"who":{"b":"x/y","2":"z"},"say":"a \\"b\\""}'

test('each input setting gives its payload, with numbers and key order as they were published', async () => {
  const { bus, rule, publish } = await startRules()
  const InputTemplate = '{"n": <id>, "by": "<aws.events.rule-name>", "at": <aws.events.event.ingestion-time>}'
  await rule([
    { Id: 'event', Arn: QUEUE },
    { Id: 'constant', Arn: QUEUE, Input: '[ 1.0 ]' },
    { Id: 'part', Arn: QUEUE, InputPath: '$.detail' },
    { Id: 'absent', Arn: QUEUE, InputPath: '$.detail.nothing' },
    { Id: 'template', Arn: QUEUE, InputTransformer: { InputPathsMap: { id: '$.detail.id' }, InputTemplate } },
  ])
  const event = await publish(DETAIL)
  const bodies = [
    `{"version":"0","id":"${event}","detail-type":"Placed","source":"shop","account":"000000000000",` +
      `"time":"2027-02-01T00:00:00Z","region":"us-east-1","resources":[],"detail":${DETAIL}}`,
    '[ 1.0 ]',
    DETAIL,
    '{}',
    '{"n": 9007199254740993, "by": "all", "at": "2027-02-01T00:00:00.000Z"}',
  ]
  expect(bus.attempts.map(({ body }) => body).sort()).toEqual(bodies.sort())
})

test('a malformed result is not sent, and is the body of the dead letter', async () => {
  const { rule, publish, sentTo, letters } = await startRules()
  const InputTransformer = { InputPathsMap: { say: '$.detail.say' }, InputTemplate: '"said <say>"' }
  await rule([{ Id: 't', Arn: QUEUE, InputTransformer, DeadLetterConfig }])
  await publish(DETAIL)
  expect(sentTo(QUEUE)).toEqual([])
  expect(letters()).toEqual([{ code: 'INVALID_JSON', message: 'Invalid input for target.', body: '"said a "b""' }])
})

test('a retry keeps the input setting that was in force at the match', async () => {
  const { bus, client, rule, target, publish } = await startRules()
  const destination = { Id: 't', Arn: await createDestination(client, 'https://partner.test/'), RoleArn: roleOf() }
  await rule([{ ...destination, InputPath: '$.detail.price' }])
  bus.script('*', 503, 200)
  await publish(DETAIL)
  await target([{ ...destination, Input: '"new"' }])
  await bus.restart()
  await bus.clock.advance(60_000)
  await publish(DETAIL)
  expect(bus.attempts.map(({ body }) => body)).toEqual(['1.50', '1.50', '"new"'])
})

describe("an API destination's dynamic parameters", () => {
  const start = async () => {
    const scene = await startRules()
    const Arn = await createDestination(scene.client, 'https://partner.test/orders/*')
    const HttpParameters = {
      PathParameterValues: ['$.detail.who.b'],
      HeaderParameters: { 'X-Id': '$.detail.id', 'X-Absent': '$.detail.nothing', 'X-Literal': '{% 1 %}' },
      QueryStringParameters: { '$.detail.who.2': '$.source', price: 'is $.detail.price' },
    }
    await scene.rule([{ Id: 't', Arn, RoleArn: roleOf(), HttpParameters, Input: '{}', DeadLetterConfig }])
    return scene
  }

  test('are read from the envelope, and recorded only among the payloads', async () => {
    const { bus, publish } = await start()
    const event = await publish(DETAIL)
    const [{ url, headers, body }] = bus.attempts
    expect([url, body]).toEqual(['https://partner.test/orders/x%2Fy?z=shop&price=is%20%24.detail.price', '{}'])
    expect(headers).toMatchObject({ 'x-id': '9007199254740993', 'x-literal': '{% 1 %}' })
    expect(headers).not.toHaveProperty('x-absent')

    const { body: recorded, payloads } = (await bus.records()).find(({ type }) => type === 'DeliveryAttemptsSucceeded')
    expect(String(recorded)).not.toMatch(/9007199254740993|x%2Fy/)
    for (const text of ['$.detail.id', '9007199254740993']) expect(Buffer.concat(payloads).toString()).toContain(text)
    const [{ timeline }] = (await bus.explain({ event })).subscribers
    expect(timeline.find(({ type }) => type === 'attempt').request.url).toBe(url)
  })

  test('that the event does not give break a law, as does a body that the input does not give', async () => {
    const { bus, publish } = await start()
    await publish(DETAIL)
    const records = (await bus.records()).map(fromRecord)
    const causeOf = async (observations) =>
      (await checkLaws(await sourcesOf(records), observations, ['version-pins-payload'])).firstBad?.cause
    expect(await causeOf({ received: bus.attempts })).toBeUndefined()
    expect(await causeOf({ received: [{ ...bus.attempts[0], body: '[]' }] })).toContain('without the transformer')
    const succeeded = forger(records).event('DeliveryAttemptsSucceeded')
    succeeded.payloads = succeeded.payloads.map((each) => Buffer.from(String(Buffer.from(each)).replace('993', '992')))
    expect(await causeOf({})).toContain('without the parameters')
  })

  test.each([
    ['a path value is missing', '{}'],
    ['a path value would leave the path', '{"who":{"b":".."}}'],
    ['a header would get a line break', '{"who":{"b":"x"},"id":"1\\r\\nX-Other: 2"}'],
  ])('send nothing if %s', async (_, detail) => {
    const { bus, publish, letters } = await start()
    await publish(detail)
    expect(bus.attempts.filter(({ isDeadLetter }) => !isDeadLetter)).toEqual([])
    expect(letters()).toMatchObject([{ code: 'INVALID_PARAMETER' }])
  })
})

// The recordings are under another licence, so they are kept outside the repository.
const file = new URL('../../../../shared/conformance/input-transformers.jsonl', import.meta.url)
const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []

describe.skipIf(lines.length === 0)('inputs recorded from AWS', () => {
  const without = (value, paths = []) => {
    for (const steps of paths.map((path) => path.split('.')))
      delete steps.slice(0, -1).reduce((inner, step) => inner[step], value)[steps.at(-1)]
    return value
  }

  test.each(lines.map((line) => JSON.parse(line)))('$name', ({ event, target, context = {}, expected }) => {
    const { ruleArn = RULE_ARN, ingestionTime = 0 } = context
    const decoded = RuleTarget.decode({ ...target, Arn: QUEUE }).right
    const refusal = validateTargets([decoded], { arn: ruleArn, busArn: '' }).left
    expect(refusal && { code: `${refusal.code}Exception`, message: refusal.message }).toEqual(expected.error)
    if (refusal) return

    const renderer = new Renderer(QUEUE, transformOf(decoded, ruleArn), false)
    const busEvent = { entry: {}, payload: Buffer.from(event), ingestedMs: new Date(ingestionTime).getTime() }
    const { left: failure, right: rendered } = renderer.renderEvent(busEvent, 'LIVE', [])
    if (expected.undeliverable) {
      const letter = { ...failure, body: renderer.payloadOf(busEvent).toString() }
      return expect(letter).toMatchObject({ code: 'INVALID_JSON', ...expected.undeliverable })
    }
    const body = rendered.payload.toString()
    if (expected.body !== undefined) expect(body).toBe(expected.body)
    else expect(without(JSON.parse(body), expected.ignore)).toEqual(without(expected.json, expected.ignore))
  })
})
