import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, onTestFinished, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { historyInWords } from '../../../infrastructure/cli/commands/history.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { unexplainedIn } from '../../../infrastructure/testing/simulator/checks/explain.js'
import { createProjections } from '../../../projections/projections.js'
import { DAY, HOUR, MINUTE, numbers, rawEntry, ROLE, SECOND, startScene } from '../../support/scene.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:jobs'

const explain = (scene, { EventId }) => scene.inspector.explain({ event: EventId })
const fate = async (scene, result) => (await explain(scene, result)).subscribers[0]
const stepsOf = ({ timeline }, type) => timeline.filter((step) => step.type === type)
const waits = async (scene, result) =>
  stepsOf(await fate(scene, result), 'wait').map((step) => [step.for, step.durationMs])
const textOf = (lines) =>
  lines
    .map((line) =>
      [line]
        .flat()
        .map((part) => part.text ?? part)
        .join(''),
    )
    .join('\n')
/** Unlike a scene's, a test bus's targets can take virtual time to answer. */
const startSlowScene = async (settings = {}) => {
  const bus = await createTestBus(settings)
  onTestFinished(() => bus.close())
  const [events, classic] = [new EventBridgeV2(bus.clientConfig), new EventBridge(bus.clientConfig)]
  const { EventBusArn } = await events.createEventBus({ Name: 'orders' })
  return {
    bus,
    classic,
    inspector: bus,
    subscribe: (Name, TargetArn, members = {}) =>
      events.createSubscriber({ Name, EventBusArn, InvokeConfiguration: { TargetArn, RoleArn: ROLE }, ...members }),
    put: async (...data) =>
      (await events.putRawEvents({ EventBusArn, Entries: data.map((each) => rawEntry(each)) })).Entries,
  }
}
const withLock =
  (...answers) =>
  () =>
    answers.shift() ?? 200

test('a delivered event says how long the rate limit held it back', async () => {
  const scene = await startScene({ rate: 1 })
  await scene.subscribe()
  const results = await scene.publish(...numbers(10))
  await scene.clock.advance(MINUTE)
  expect(await waits(scene, results[0])).toEqual([])
  expect(await waits(scene, results[9])).toEqual([['rate-limit', 9 * SECOND]])
  expect(textOf(explanationInWords(await explain(scene, results[9])))).toContain(
    'Waited 9 s for its turn at the rate limit of hook.',
  )
})

test('a pause, its propagation and the rate limit each get their part of one gap', async () => {
  const scene = await startScene({ rate: 1, settings: { propagationDelayMs: MINUTE } })
  const subscriber = await scene.subscribe({ State: 'STOPPED' })
  const results = await scene.publish(...numbers(3))
  await scene.clock.advance(HOUR)
  expect(await waits(scene, results[2])).toEqual([['resume', HOUR]])
  await subscriber.update({ State: 'RUNNING' })
  await scene.clock.advance(HOUR)
  expect(await waits(scene, results[2])).toEqual([
    ['resume', HOUR],
    ['propagation', MINUTE],
    ['rate-limit', 2 * SECOND],
  ])
})

test('a back-off is told from Retry-After, and the event behind them waits for its group', async () => {
  const scene = await startScene()
  await scene.subscribe({ Type: 'FIFO' })
  scene.answer = withLock(503, { status: 429, headers: { 'retry-after': '30' } })
  const [head, second] = await scene.publish(...numbers(2).map((n) => rawEntry(n, { EventGroupId: 'g' })))
  await scene.clock.advance(10 * SECOND)
  expect(await waits(scene, second)).toEqual([['group', 10 * SECOND]])
  await scene.clock.advance(MINUTE)
  const backoffMs = scene.requests[1].atMs - scene.requests[0].atMs
  expect(await waits(scene, head)).toEqual([
    ['retry', backoffMs],
    ['retry-after', 30 * SECOND],
  ])
  expect(await waits(scene, second)).toEqual([['group', backoffMs + 30 * SECOND]])
})

test('it tells of a batch window, and of a turn among calls', async () => {
  const scene = await startSlowScene({ callsInFlightMax: 1 })
  await scene.subscribe('batched', QUEUE, { BatchConfiguration: { MaxBatchSize: 5, MaxBatchWindowInSeconds: 20 } })
  await scene.subscribe('slow', `${QUEUE}-slow`, { BatchConfiguration: { MaxBatchSize: 1 } })
  scene.bus.script(`${QUEUE}-slow`, { afterMs: 3 * SECOND })
  const [, second] = await scene.put(1, 2)
  await scene.bus.clock.advance(MINUTE)
  const { subscribers } = await explain(scene, second)
  expect(subscribers.map((each) => stepsOf(each, 'wait'))).toMatchObject([
    [{ for: 'batch', durationMs: 20 * SECOND }],
    [{ for: 'turn', durationMs: 3 * SECOND }],
  ])
})

test('it tells of the wait for an OAuth token, and of a server that was down', async () => {
  const scene = await startSlowScene()
  const [AuthorizationEndpoint, HttpMethod] = ['https://partner.test/token', 'POST']
  scene.bus.script(AuthorizationEndpoint, { afterMs: 2 * SECOND, body: { access_token: 'abcdefgh', expires_in: 3600 } })
  const ClientParameters = { ClientID: 'id', ClientSecret: 'secret' }
  const { ConnectionArn } = await scene.classic.createConnection({
    Name: 'partner',
    AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
    AuthParameters: { OAuthParameters: { AuthorizationEndpoint, HttpMethod, ClientParameters } },
  })
  const destination = { Name: 'hook', ConnectionArn, HttpMethod, InvocationEndpoint: 'https://partner.test/hook' }
  const { ApiDestinationArn } = await scene.classic.createApiDestination(destination)
  await scene.subscribe('billing', ApiDestinationArn)
  scene.bus.script(ApiDestinationArn, { status: 429, retryAfter: 10 }, 200)
  await scene.bus.clock.advance(2 * HOUR)
  const [result] = await scene.put(1)
  await scene.bus.clock.advance(5 * SECOND)
  await scene.bus.restart({ downMs: HOUR })
  await scene.bus.clock.advance(MINUTE)
  expect(await waits(scene, result)).toEqual([
    ['token', 2 * SECOND],
    ['retry-after', 3 * SECOND],
    ['server', HOUR],
    ['token', 2 * SECOND],
  ])
})

test('a wait that 0.1.0 recorded nothing about is said to be so, and fails the check of the simulator', async () => {
  const scene = await startScene({ rate: 1 })
  await scene.subscribe()
  const [, second] = await scene.publish(1, 2)
  await scene.clock.advance(MINUTE)
  const recorded = await scene.recorded()
  const projections = createProjections(createMemoryTables())
  recorded.forEach(projections.apply)
  const withoutDelays = (record) => {
    const body = JSON.parse(record.body)
    return { ...record, body: JSON.stringify({ ...body, data: { ...body.data, delays: undefined } }) }
  }
  const ledger = { read: async (...range) => (await scene.ledger.read(...range)).map(withoutDelays) }
  const inspector = createInspector({ ledger, projections: () => projections, nowMs: () => scene.clock.nowMs() })
  const old = await fate({ inspector }, second)
  expect(stepsOf(old, 'wait')).toMatchObject([
    { for: 'unrecorded', text: 'Waited 1 s for a cause that is not recorded.' },
  ])
  expect(unexplainedIn(old)).toMatch(/no cause for the 1000 ms/)
  expect(unexplainedIn(await fate(scene, second))).toBeUndefined()
})

test('of an event that is kept past retention, it claims no more than the copies tell', async () => {
  const scene = await startScene({ retentionDays: null })
  await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 20, MaxEventAgeInSeconds: 86400 } })
  scene.answer = () => 503
  const [result] = await scene.publish(1)
  await scene.clock.advance(3 * HOUR)
  expect((await explain(scene, result)).notes).toEqual([])
  await scene.clock.advance(4 * DAY)
  expect((await explain(scene, result)).notes.at(-1)).toContain('may have had a request that is not shown')
  expect(new Set((await waits(scene, result)).map(([cause]) => cause))).toEqual(new Set(['retry', 'aged-out']))
})

test('the text totals the waits among the attempts that it leaves out', async () => {
  const scene = await startScene()
  await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 9, MaxEventAgeInSeconds: 86400 } })
  scene.answer = () => ({ status: 429, headers: { 'retry-after': '600' } })
  const [result] = await scene.publish(1)
  await scene.clock.advance(2 * HOUR)
  expect(textOf(explanationInWords(await explain(scene, result)))).toContain(
    '4 more attempts, and waits of 40 min (retry-after)',
  )
})

test.each([
  [{ kind: 'timeout' }, true],
  [{ kind: 'network-error', cause: 'other side closed', requestLeft: true }, true],
  [{ kind: 'network-error', cause: 'ECONNREFUSED' }, undefined],
  [{ status: 503 }, undefined],
])('after %j, that the target may have acted is %s', async (outcome, mayHaveActed) => {
  const scene = await startScene()
  await scene.subscribe()
  scene.answer = withLock(outcome)
  const [result] = await scene.publish(1)
  await scene.clock.advance(MINUTE)
  const delivered = await fate(scene, result)
  const [first] = stepsOf(delivered, 'attempt')
  expect(first.mayHaveActed).toBe(mayHaveActed)
  for (const text of [first.text, delivered.reason]) expect(text.includes('may have acted')).toBe(mayHaveActed ?? false)
})

test('a redirect shows where it led, without secrets', async () => {
  const scene = await startScene()
  await scene.subscribe()
  scene.answer = () => ({ status: 301, headers: { location: 'https://u:pw@new.test/open-sesame/hook?sig=abc&x#t=1' } })
  const dropped = await fate(scene, (await scene.publish(1))[0])
  const location = 'https://***@new.test/***/hook?sig=***&***#t=***'
  expect(stepsOf(dropped, 'attempt')).toMatchObject([{ location }])
  expect(dropped.reason).toContain(`Location: ${location}`)
})

test.each([
  [
    '86400',
    "because the target's Retry-After: 86400 put the next attempt past the age limit (MaxEventAgeInSeconds 300)",
  ],
  ['-1', 'because the target asked for no retry, with Retry-After: -1'],
  ['1', 'because its retries ran out'],
])('a drop after Retry-After: %s names its true cause', async (value, cause) => {
  const scene = await startScene()
  await scene.subscribe()
  scene.answer = () => ({ status: 429, headers: { 'retry-after': value } })
  const [result] = await scene.publish(1)
  await scene.clock.advance(HOUR)
  expect((await fate(scene, result)).reason).toContain(cause)
})

test('explain, show, the overview and the warnings give one diagnosis', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'billing' })
  await scene.classic.deauthorizeConnection({ Name: 'partner' })
  await subscriber.update({ State: 'STOPPED' })
  const [result] = await scene.publish(1)
  const messages = (await scene.inspector.show({ resource: 'billing' })).obstacles.map(({ message }) => message)
  expect(messages).toEqual([
    expect.stringContaining('was stopped by tester (unverified)'),
    expect.stringContaining('partner was deauthorized by tester (unverified)'),
  ])
  expect((await fate(scene, result)).waits.map(({ text }) => text)).toEqual(messages)
  for (const answer of [await scene.inspector.overview({}), await scene.inspector.forecast({})])
    for (const message of messages) expect(JSON.stringify(answer)).toContain(message)
})

test('they also agree that a route takes the place of a connection, and that a target without one is out of reach', async () => {
  const scene = await startScene({ settings: { routes: { 'arn:aws:events:*:api-destination/*': () => undefined } } })
  await scene.subscribe({ Name: 'routed' })
  await scene.subscribe({ Name: 'queued', target: QUEUE })
  await scene.classic.deauthorizeConnection({ Name: 'partner' })
  expect((await scene.inspector.show({ resource: 'routed' })).obstacles).toEqual([])
  const { obstacles } = await scene.inspector.show({ resource: 'queued' })
  expect(obstacles).toMatchObject([{ code: 'unreachable' }])
  expect((await scene.inspector.forecast({})).warnings).toMatchObject(obstacles)
})

test('an unverified name is said to be so once, and the two kinds of resume read differently', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'billing', State: 'STOPPED' })
  const [result] = await scene.publish(1)
  await subscriber.update({ State: 'RUNNING' })
  await subscriber.update({ State: 'STOPPED' })
  await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  const entries = await collect(scene.inspector.history({ resource: 'billing' }))
  expect(entries.map(({ resumePosition }) => resumePosition)).toEqual([
    undefined,
    'LAST_PROCESSED',
    undefined,
    'LATEST',
  ])
  const text = textOf(historyInWords(entries))
  expect(text).toMatch(/keeping its backlog[^]*skipping its backlog/)
  for (const each of [text, textOf(explanationInWords(await explain(scene, result)))])
    expect(each.match(/.*not verified/g)).toEqual(['The name tester was not verified'])
  expect((await scene.inspector.show({ resource: 'billing' })).unverifiedCallers).toEqual(['tester'])

  const verified = entries.map((entry) => ({ ...entry, caller: { ...entry.caller, verified: true } }))
  expect(textOf(historyInWords(verified))).not.toContain('verified')
  expect(textOf(historyInWords([verified[0], entries[1]])).match(/.*verified.*/g)).toEqual([
    expect.stringMatching(/keeping its backlog. This caller was not verified.$/),
  ])
})

test('a service that refused the connection cannot have acted, unlike one that never answered', async () => {
  const scene = await startSlowScene()
  await scene.subscribe('jobs', QUEUE)
  scene.bus.script(QUEUE, 'unreachable', 'hang', 200)
  const [result] = await scene.put({})
  await scene.bus.clock.advance(5 * MINUTE)
  const attempts = stepsOf(await fate(scene, result), 'attempt')
  expect(attempts.map(({ mayHaveActed }) => mayHaveActed)).toEqual([undefined, true, undefined])
})
