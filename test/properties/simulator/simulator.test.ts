import { expect, test } from 'vitest'
import { simulationInWords } from '../../../infrastructure/cli/commands/simulate.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { inspectLedger } from '../../../infrastructure/queries/ledger-inspector.js'
import { pagesAfter } from '../../../infrastructure/storage/event-store/reading.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { leftoverIn } from '../../../infrastructure/testing/simulator/checks/drained.js'
import { generateStory } from '../../../infrastructure/testing/simulator/generate.js'
import { play } from '../../../infrastructure/testing/simulator/run.js'
import { simulate } from '../../../infrastructure/testing/simulator/simulate.js'
import { missedIn } from '../../../infrastructure/testing/simulator/situations.js'
import { scratchFolder } from '../../e2e/processes.js'
import { HOUR, numbers } from '../../support/scene.js'

const OK = { kind: 'response', status: 200, headers: {}, body: new Uint8Array() }
const inLedger = (change) => (ports) => ({ ...ports, ledger: { ...ports.ledger, ...change(ports.ledger) } })
const inTransport = (change) => (ports) => ({ ...ports, transport: { exchange: change(ports.transport.exchange) } })

/** A refused connection is reported as a success. */
const hidingRefusals = inTransport((exchange) => async (...call) => {
  const outcome = await exchange(...call)
  return call[2] && outcome.kind === 'network-error' ? OK : outcome
})

test('a seed gives the same ledger every time, whatever runs beside it', async () => {
  const ledgerOf = async (seed) => collect(pagesAfter((await play(generateStory(seed))).ledger, 0n))
  const seeds = numbers(8, 1)
  const together = await Promise.all(seeds.map(ledgerOf))
  for (const seed of seeds)
    expect(JSON.stringify(await ledgerOf(seed), hashes)).toBe(JSON.stringify(together[seed - 1], hashes))
})

const hashes = (_, value) => value.hash ?? value

const isRefusalBeforePublish = ({ target, answers }, at, steps) =>
  target === 'hook' && answers?.[0] === 'unreachable' && steps[at + 1]?.do === 'publish'

/** Which seed finds the fault changes with the generator, so the test looks for one. */
const seedThatFindsHiddenRefusals = async () => {
  for (const seed of numbers(20_000, 1)) {
    const story = generateStory(seed)
    if (story.stage.nodes > 1 || story.stage.storeMs > 0 || !story.steps.some(isRefusalBeforePublish)) continue
    if ((await play(story, hidingRefusals)).violation?.check === 'no-acknowledged-event-lost') return seed
  }
  throw new Error('No story finds the injected bug')
}

test('an injected bug is reported with its seed, a shrunk story and a ledger that explain can open', async () => {
  const simulation = await simulate({
    seed: await seedThatFindsHiddenRefusals(),
    runs: 3,
    out: scratchFolder(),
    injectBug: hidingRefusals,
  })
  expect(simulation).toMatchObject({ ok: false, runs: 3, failures: simulation.failed.length, neverReached: [] })
  const { seed, story, ledger, eventId } = simulation.examples.find(
    ({ check }) => check === 'no-acknowledged-event-lost',
  )
  expect(story.steps.map((step) => step.do).sort()).toEqual(
    ['answer', 'publish', 'subscribe', 'wait'].slice(0, story.steps.length),
  )
  expect(story.steps.length).toBeLessThan(generateStory(seed).steps.length)

  const printed = simulationInWords(simulation)
    .flat()
    .map((part) => part.text ?? part)
    .join('\n')
  expect(printed).toContain(`Seed ${seed} fails no-acknowledged-event-lost.`)
  expect(printed).toMatch(/From now on \w+ answers unreachable\./)
  expect(printed).toContain(`ledgerbus explain ${eventId} --ledger ${ledger}`)

  const inspector = await inspectLedger(ledger)
  const { subscribers } = await inspector.explain({ event: eventId }).finally(() => inspector.close())
  expect(subscribers).toMatchObject([{ verdict: 'delivered' }])
})

const publish = { do: 'publish', bus: 'orders', events: [{ kind: 'order' }], node: 0 }
const policy = { retries: 1, ageSeconds: 60 }
const QUIET_DAY = {
  seed: 1,
  stage: { nodes: 1, leaseMs: 5000, storeMs: 0, propagationDelayMs: 0, oauth: false },
  steps: [
    { do: 'subscribe', who: 'alpha', bus: 'orders', target: 'hook', policy, transforms: true, node: 0 },
    ...[23, 3].flatMap((hours) => [publish, { do: 'wait', ms: hours * HOUR }]),
  ],
}

test('with no bug injected, a quiet day breaks nothing', async () => {
  expect((await play(QUIET_DAY)).violation).toBeUndefined()
})

test.each([
  [
    'a store that drops too much',
    'no-acknowledged-event-lost',
    inLedger((ledger) => ({
      dropPrefix: (stream, before) => ledger.dropPrefix(stream, stream.startsWith('events') ? 1e9 : before),
    })),
  ],
  [
    'a request that is sent twice',
    'attempts-are-as-recorded',
    inTransport(
      (exchange) =>
        (...call) => (exchange(...call), exchange(...call)),
    ),
  ],
  [
    'a request that never ends',
    'drains',
    inTransport(
      (exchange) =>
        (...call) =>
          call[2] ? new Promise(() => {}) : exchange(...call),
    ),
  ],
  [
    'a store that never answers a publish',
    'calls-end',
    inLedger((ledger) => ({
      append: (stream, ...rest) =>
        stream.startsWith('events') ? new Promise(() => {}) : ledger.append(stream, ...rest),
    })),
  ],
  [
    'an evaluator that throws',
    'no-errors-of-its-own',
    (ports) => ({ ...ports, evaluator: { evaluate: () => Promise.reject(new TypeError('planted')) } }),
  ],
  [
    'tables that lose a change',
    'rebuild-equals-live',
    (ports) => (
      ports.tables.resident('subscriberCounts').set('x', 1),
      { ...ports, tables: { ...ports.tables, clear() {} } }
    ),
  ],
])('%s fails %s', async (_, check, injectBug) => {
  expect((await play(QUIET_DAY, injectBug)).violation).toMatchObject({ check })
})

/** Alters each connection as it is projected. */
const inConnections = (change) => (ports) => {
  const table = ports.tables.resident('connections')
  const set = table.set.bind(table)
  table.set = (arn, connection) => set(arn, change(connection, table.get(arn)))
  return ports
}
const givingUp = inConnections((now) => (now.status === 'DEAUTHORIZED' ? { ...now, final: true } : now))
const later = { do: 'wait', ms: 2 * HOUR }
const refuseOnce = (target) => ({ do: 'answer', target, answers: [401, 200, 200, 200, 200] })

test.each([
  ['a key that is given up after one 401', 'refused-credentials-are-retried', givingUp, false, [refuseOnce('hook')]],
  [
    'a client secret that is given up after one refusal',
    'refused-credentials-are-retried',
    givingUp,
    true,
    [later, refuseOnce('token'), publish, later],
  ],
  [
    'a DeauthorizeConnection that is ignored',
    'stopped-connections-send-nothing',
    (ports) =>
      inConnections((now, before) => (now.credentials ? now : before))({
        ...ports,
        secrets: { ...ports.secrets, erase: async () => {} },
      }),
    false,
    [{ do: 'deauthorize', node: 0 }, later],
  ],
  [
    'a transport that loses the signature',
    'signed-stays-signed',
    inTransport(
      (exchange) =>
        (request, ...rest) =>
          exchange({ ...request, headers: {} }, ...rest),
    ),
    false,
    [{ do: 'sign', node: 0, secret: 1 }, later, { do: 'sign', node: 0 }],
  ],
])('%s fails %s', async (_, check, injectBug, oauth, steps) => {
  const subscribe = { ...QUIET_DAY.steps[0], policy: { retries: 8, ageSeconds: 300 } }
  const story = { seed: 1, stage: { ...QUIET_DAY.stage, oauth }, steps: [subscribe, ...steps, publish] }
  expect((await play(story)).violation).toBeUndefined()
  expect((await play(story, injectBug)).violation).toMatchObject({ check })
})

const red = { bus: 'default', rule: 'red', node: 0 }
const putEvents = { ...publish, do: 'put-events', bus: 'default' }
const putTarget = { do: 'put-target', ...red, id: 'a', target: 'hook', policy, input: 'template', deadLetters: true }

/** Timers that are set for later than a minute go off an hour late. */
const oversleeping = (ports) => {
  const { at, nowMs } = ports.clock
  return { ...ports, clock: { ...ports.clock, at: (ms, run) => at(ms > nowMs() + 60_000 ? ms + HOUR : ms, run) } }
}

test.each([
  [
    'timers that oversleep',
    'schedules-fire-when-due',
    oversleeping,
    [{ do: 'put-rule', ...red, everyMinutes: 20 }, later],
  ],
  [
    'a transport that sends another body than the dead letter has',
    'dead-letters-hold-the-payload',
    inTransport((exchange) => (request, _, deliveryRef) => exchange(request, Buffer.from('{}'), deliveryRef)),
    [{ do: 'answer', target: 'hook', answers: [400] }, putEvents],
  ],
  [
    'a transport that hides a refused connection',
    'no-acknowledged-event-lost',
    hidingRefusals,
    [{ do: 'answer', target: 'hook', answers: ['unreachable'] }, putEvents, later],
  ],
])('with a rule, %s fails %s', async (_, check, injectBug, steps) => {
  const story = { ...QUIET_DAY, steps: [{ do: 'put-rule', ...red }, putTarget, ...steps] }
  expect((await play(story)).violation).toBeUndefined()
  expect((await play(story, injectBug)).violation).toMatchObject({ check })
})

test('a transport that loses Retry-After fails retry-after-is-honoured', async () => {
  const answer = { do: 'answer', target: 'hook', answers: [{ status: 429, retryAfter: 20 }] }
  const story = { ...QUIET_DAY, steps: [answer, ...QUIET_DAY.steps] }
  const injectBug = inTransport((exchange) => async (...call) => ({ ...(await exchange(...call)), headers: {} }))
  expect((await play(story)).violation).toBeUndefined()
  expect((await play(story, injectBug)).violation).toMatchObject({ check: 'retry-after-is-honoured' })
})

test('a store that calls a written deletion a conflict fails refusal-changes-nothing', async () => {
  const story = { ...QUIET_DAY, steps: [QUIET_DAY.steps[0], { do: 'delete', who: 'alpha', node: 0 }] }
  const injectBug = inLedger((ledger) => ({
    async append(stream, expected, records) {
      const result = await ledger.append(stream, expected, records)
      const isDeletion = records.some(({ type }) => type === 'SubscriberDeleted')
      return isDeletion ? { kind: 'conflict', actualRevision: expected + records.length } : result
    },
  }))
  expect((await play(story)).violation).toBeUndefined()
  expect((await play(story, injectBug)).violation).toMatchObject({ check: 'refusal-changes-nothing' })
})

test('a row that outlives its delivery is a failure to drain', () => {
  const tables = createMemoryTables()
  expect(leftoverIn(tables)).toBeUndefined()
  tables.paged('lines/alpha').set('g', 1)
  expect(leftoverIn(tables)).toMatchObject({ check: 'drains' })
})

test('a situation that is never reached counts only against runs enough to expect it', () => {
  const countOf = (situation) => (situation === 'redriven' ? 0 : 1)
  expect([missedIn(1999, countOf), missedIn(2000, countOf)]).toEqual([[], ['redriven']])
})
