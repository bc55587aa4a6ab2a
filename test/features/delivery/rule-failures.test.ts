// What a rule does differently from a subscriber when a delivery fails. The other files here test what the two share.
import { expect, test } from 'vitest'
import { startCluster } from '../cluster/cluster.js'
import { DAY, HOUR, MINUTE, ROLE, SECOND } from '../../support/scene.js'
import { arnOf, FAILURES, QUEUE, startRouted } from './routed.js'

const EventBusName = 'orders'
const Rule = 'ship'
const entry = (detail) => ({ EventBusName, Source: 'shop', DetailType: 'Order', Detail: JSON.stringify(detail) })
const RULE = { Name: Rule, EventBusName, EventPattern: '{"source":["shop"]}' }

/** A rule with one target, which is the scene's API destination unless `members` name another. */
const startRule = async (members = {}, options = {}) => {
  const scene = await startRouted({ owner: 'rule', ...options })
  const { RuleArn } = await scene.classic.putRule(RULE)
  const putTarget = (changes) => {
    const target = { Id: 'a', Arn: scene.TargetArn, RoleArn: ROLE, DeadLetterConfig: { Arn: FAILURES } }
    return scene.classic.putTargets({ Rule, EventBusName, Targets: [{ ...target, ...members, ...changes }] })
  }
  await putTarget()
  return Object.assign(scene, {
    RuleArn,
    putTarget,
    async send(detail = {}) {
      const { Entries } = await scene.classic.putEvents({ Entries: [entry(detail)] })
      await scene.settle()
      return Entries[0].EventId
    },
    attributes: (index = 0) => attributesOf(scene.letters[index]),
    expectSound: async () => expect(await scene.inspector.verify({})).toMatchObject({ ok: true }),
  })
}

const attributesOf = ({ entries: [{ parameters }] }) =>
  Object.fromEntries(
    Object.entries(parameters.SqsParameters.MessageAttributes).map(([name, { DataType, StringValue }]) => {
      expect(DataType).toBe('String')
      return [name, StringValue]
    }),
  )

test("by default 185 retries in a day end in a dead letter with the event and AWS's attributes", async () => {
  const scene = await startRule()
  scene.answer = () => ({ status: 500, body: Buffer.from('down') })
  const id = await scene.send({ n: 1 })
  await scene.clock.advance(10 * HOUR)
  await scene.restart()
  await scene.clock.advance(10 * HOUR)
  expect(scene.letters).toEqual([])
  await scene.clock.advance(4 * HOUR)

  expect(scene.requests).toHaveLength(186)
  expect(scene.letters).toMatchObject([{ targetArn: FAILURES, body: scene.bodies()[0] }])
  expect(JSON.parse(scene.letters[0].body)).toMatchObject({ id, detail: { n: 1 } })
  expect(scene.attributes()).toStrictEqual({
    RULE_ARN: scene.RuleArn,
    TARGET_ARN: scene.TargetArn,
    ERROR_CODE: 'UNKNOWN',
    ERROR_MESSAGE: 'ApiDestination returned HTTP status 500 with payload: down',
    EXHAUSTED_RETRY_CONDITION: 'MaximumRetryAttempts',
    RETRY_ATTEMPTS: '185',
  })
  expect(scene.logged).toContainEqual(expect.objectContaining({ level: 'warn', subscriberArn: scene.RuleArn }))
  await scene.expectSound()
})

const ONE_RETRY = { RetryPolicy: { MaximumRetryAttempts: 1 } }

/** Gives each answer to one event, and returns what became of each. */
const outcomesOf = async (scene, answers, setAnswer) => {
  const outcomes = []
  for (const answer of answers) {
    setAnswer(answer)
    await scene.send()
    await scene.clock.advance(MINUTE)
    const { ERROR_CODE, RETRY_ATTEMPTS, EXHAUSTED_RETRY_CONDITION } = scene.attributes(outcomes.length)
    expect(EXHAUSTED_RETRY_CONDITION).toBe(RETRY_ATTEMPTS && 'MaximumRetryAttempts')
    outcomes.push([answer, ERROR_CODE, RETRY_ATTEMPTS === '1'])
  }
  await scene.expectSound()
  return outcomes
}

test("an API destination's status gives the code, and says whether it is retried", async () => {
  const scene = await startRule(ONE_RETRY)
  const expected = [
    [302, 'INVALID_PARAMETER', false],
    [400, 'INVALID_PARAMETER', false],
    [403, 'NO_PERMISSIONS', false],
    [404, 'INVALID_PARAMETER', false],
    [409, 'INVALID_PARAMETER', true],
    [429, 'THROTTLING', true],
    [503, 'UNKNOWN', true],
    [{ kind: 'timeout' }, 'TIMEOUT', true],
    [{ kind: 'network-error', cause: 'ECONNRESET' }, 'UNKNOWN', true],
    [401, 'NO_PERMISSIONS', true],
  ]
  const answers = expected.map(([answer]) => answer)
  expect(await outcomesOf(scene, answers, (answer) => (scene.answer = () => answer))).toEqual(expected)
})

test("a service's hopeless failures end at once, and the message quotes its error code", async () => {
  const scene = await startRule({ Arn: QUEUE, ...ONE_RETRY })
  const error = (code, name) => ({ status: 400, error: { code, message: 'No.' }, response: `${name}: No.` })
  const expected = [
    [error('RESOURCE_NOT_FOUND', 'QueueDoesNotExist'), 'NO_RESOURCE', false],
    ['InvalidParameterValue: The queue needs a deduplication id', 'INVALID_PARAMETER', false],
    ['ProvisionedThroughputExceededException: Slow down', 'THROTTLING', true],
    ['InternalError', 'UNKNOWN', true],
    [error('ACCESS_DENIED', 'AccessDenied'), 'NO_PERMISSIONS', false],
    [error('RESOURCE_CONFLICT', 'ExecutionAlreadyExists'), 'RESOURCE_ALREADY_EXISTS', false],
    [{ status: 429 }, 'THROTTLING', true],
    [{ status: 500 }, 'UNKNOWN', true],
  ]
  const reply = (answer) =>
    (scene.reply = ({ eventIds: [eventId] }) =>
      typeof answer === 'string' ? { failed: [{ eventId, reason: answer }] } : answer)
  const answers = expected.map(([answer]) => answer)
  expect(await outcomesOf(scene, answers, reply)).toEqual(expected)
  expect(scene.attributes(0).ERROR_MESSAGE).toContain('QueueDoesNotExist')
  expect(scene.attributes(1).ERROR_MESSAGE).toContain('InvalidParameterValue')
})

test('an API destination that was deleted is not retried', async () => {
  const scene = await startRule()
  await scene.classic.deleteApiDestination({ Name: 'hook' })
  await scene.send()
  expect(scene.attributes()).toMatchObject({ ERROR_CODE: 'NO_RESOURCE' })
})

test("the dead letter's body is a template's output, even a malformed one, in characters that SQS takes", async () => {
  const InputTransformer = { InputPathsMap: { v: '$.detail.v' }, InputTemplate: '{"v": "is <v>"}' }
  const scene = await startRule({ InputTransformer })
  scene.answer = () => 400
  await scene.send({ v: '\uFFFF' })
  expect(scene.letters[0].body).toMatch(/^[ -~]+$/)
  expect(JSON.parse(scene.letters[0].body)).toEqual({ v: 'is \uFFFF' })

  await scene.send({ v: { n: 1 } })
  expect(scene.requests).toHaveLength(1)
  expect(scene.letters[1].body).toBe('{"v": "is {"n":1}"}')
  expect(scene.attributes(1)).toMatchObject({ ERROR_CODE: 'INVALID_JSON', ERROR_MESSAGE: 'Invalid input for target.' })
})

const removeTarget = ({ classic }) => classic.removeTargets({ Rule, EventBusName, Ids: ['a'] })
const deleteRule = async (scene) => (await removeTarget(scene), scene.classic.deleteRule({ Name: Rule, EventBusName }))

test.each([
  [
    'the target is changed',
    ({ putTarget }) =>
      putTarget({
        Input: '"new"',
        RetryPolicy: { MaximumRetryAttempts: 0 },
        DeadLetterConfig: { Arn: arnOf('sqs', 'other') },
      }),
  ],
  ['the target gets another ARN', ({ putTarget }) => putTarget({ Arn: QUEUE })],
  ['the target is removed', removeTarget],
  ['the rule is disabled', ({ classic }) => classic.disableRule({ Name: Rule, EventBusName })],
  ['the rule is deleted', deleteRule],
  [
    'the bus is deleted',
    async (scene) => (await deleteRule(scene), scene.classic.deleteEventBus({ Name: EventBusName })),
  ],
])('a delivery runs to its end with the settings of its match when %s', async (_, change) => {
  const scene = await startRule({ Input: '"old"', RetryPolicy: { MaximumRetryAttempts: 3 } })
  scene.answer = () => 503
  await scene.send()
  await change(scene)
  await scene.restart()
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['"old"', '"old"', '"old"', '"old"'])
  expect(scene.letters).toMatchObject([{ targetArn: FAILURES, body: '"old"' }])
  expect(scene.attributes()).toMatchObject({ RETRY_ATTEMPTS: '3', TARGET_ARN: scene.TargetArn })
  await scene.expectSound()
})

test('a removed target goes on ageing its deliveries, matches nothing more, and is then forgotten', async () => {
  const scene = await startRule({ RetryPolicy: { MaximumEventAgeInSeconds: 60 } })
  scene.answer = () => 503
  await scene.send()
  await removeTarget(scene)
  await scene.send()
  await scene.clock.advance(HOUR)
  expect(scene.requests.at(-1).atMs - scene.requests[0].atMs).toBeLessThanOrEqual(MINUTE)
  expect(scene.letters).toHaveLength(1)
  expect(scene.attributes()).toMatchObject({ EXHAUSTED_RETRY_CONDITION: 'MaximumEventAgeInSeconds' })
  expect(scene.runtime.context.projections.deliveries.subscriberIds()).toEqual([])
  await scene.clock.advance(20 * DAY)
  await scene.restart()
  await scene.expectSound()
})

test('a disabled rule gathers no backlog', async () => {
  const scene = await startRule()
  await scene.classic.disableRule({ Name: Rule, EventBusName })
  await scene.send()
  await scene.classic.enableRule({ Name: Rule, EventBusName })
  await scene.clock.advance(MINUTE)
  expect([scene.requests, scene.letters]).toEqual([[], []])
})

test("another node finishes a removed target's retries, and writes its dead letter", async () => {
  const letters = []
  const cluster = await startCluster(['a'], { routes: { [FAILURES]: (letter) => void letters.push(letter) } })
  const { call } = cluster.nodes.a
  await call('CreateEventBus', { Name: EventBusName }, 'classic')
  await call('PutRule', RULE)
  const { TargetArn: Arn } = cluster.subscriberOn('').InvokeConfiguration
  const policy = { RetryPolicy: { MaximumRetryAttempts: 8 }, DeadLetterConfig: { Arn: FAILURES } }
  await call('PutTargets', { Rule, EventBusName, Targets: [{ Id: 'a', Arn, RoleArn: ROLE, ...policy }] })
  cluster.answer(503)
  await call('PutEvents', { Entries: [entry({})] }, 'classic')
  await cluster.clock.advance(SECOND)
  await call('RemoveTargets', { Rule, EventBusName, Ids: ['a'] })
  await cluster.clock.advance(SECOND)
  cluster.nodes.a.kill()
  const { inspector } = await cluster.join('b')
  await cluster.clock.advance(10 * MINUTE)

  expect(cluster.sent).toHaveLength(9)
  expect(new Set(cluster.sent.map(({ node }) => node))).toEqual(new Set(['a', 'b']))
  expect(letters.map(attributesOf)).toMatchObject([{ RETRY_ATTEMPTS: '8' }])
  expect(await inspector.verify({})).toMatchObject({ ok: true })
})
