// Generated histories. After every step, each count and status on the overview must equal a naive count over the ledger,
// and `show`, `list`, Failures, a redrive's preview and the metrics must equal the overview.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { createPlayer, subscriberHistory } from '../../../infrastructure/testing/arbitraries/index.js'
import { scrape } from '../../features/observability/scrape.js'
import { DAY, HOUR, MINUTE, openScene } from '../../support/scene.js'
import { naiveCounts } from './naive-counts.js'

/** Keeps the steps off the very millisecond at which something ages out. */
const NUDGE_MS = 37
/** The ledger is read more often than retention can drop a new record. */
const READ_EVERY_MS = 12 * HOUR

const publish = { type: 'publish', events: [{ data: { kind: 'a', size: 's' } }, { data: { kind: 'b', size: 's' } }] }
const update = (request) => ({ type: 'update', request })
const wait = (spanMs) => ({ type: 'wait', spanMs })
const [stop, drop] = [update({ State: 'STOPPED' }), { type: 'answer', status: 400 }]

/** Runs of steps on one subscriber that the histories lack, or would seldom line up. */
const EPISODES = [
  [{ type: 'choose', question: 'dismiss' }],
  [{ type: 'choose', question: 'dismiss', choice: { ends: ['expired', 'skipped'] } }],
  [{ type: 'choose', question: 'redrive', choice: { ends: ['skipped'] } }],
  [drop, publish, wait(MINUTE), { type: 'choose', question: 'redrive' }],
  [drop, publish, wait(DAY + HOUR)],
  [stop, publish, update({ State: 'RUNNING', ResumePosition: 'LATEST' })],
  [stop, publish, wait(DAY + 10 * MINUTE)],
  [{ type: 'retain', days: 1 }, stop, publish, wait(DAY + 10 * MINUTE)],
  [{ type: 'answer', status: 503 }, publish],
]

const histories = fc
  .tuple(
    subscriberHistory({ maxSteps: 16, without: ['churn'] }),
    fc.array(fc.tuple(fc.nat(15), fc.nat(2), fc.constantFrom(...EPISODES)), { maxLength: 6, size: 'max' }),
  )
  .map(([steps, episodes]) =>
    steps.flatMap((step, place) => [
      step,
      ...episodes.flatMap(([after, subscriber, episode]) =>
        after % steps.length === place ? episode.map((each) => ({ ...each, subscriber })) : [],
      ),
    ]),
  )

const sumOf = (rows, read) => rows.reduce((sum, row) => sum + read(row), 0)

const outstandingIn = (rows) =>
  Object.fromEntries(['backlog', 'retrying', 'undelivered'].map((name) => [name, sumOf(rows, (row) => row[name])]))

const expectAgreement = async (scene, records, arns, reached) => {
  const { inspector } = scene
  const [overview, failures, listed, metrics] = await Promise.all([
    inspector.overview({}),
    inspector.failures({}),
    collect(inspector.resources({})),
    scrape(scene),
  ])
  const rows = overview.subscribers
  expect(rows.map(({ arn }) => arn).sort()).toEqual(arns.toSorted())

  for (const { arn, health, troubles, backlog, retrying, undelivered, total } of rows) {
    const [described, shown, preview] = await Promise.all([
      scene.v2.describeSubscriber({ SubscriberArn: arn }),
      inspector.show({ resource: arn }),
      inspector.dismiss({ subscriber: arn, dryRun: true }),
    ])
    const { situations, ...naive } = naiveCounts(records, described, scene.clock.nowMs())
    const groups = failures.groups.filter(({ subscriberArn }) => subscriberArn === arn)
    const causes = Object.fromEntries(groups.map(({ verdict, code, count }) => [`${verdict} ${code}`, count]))
    expect({ status: { health, backlog, retrying, undelivered }, total, causes }).toEqual(naive)
    for (const situation of situations) reached.add(situation)

    expect(shown).toMatchObject({
      health,
      troubles,
      backlog: { size: backlog, retrying },
      undelivered: { count: undelivered },
      counts: { delivered: total.delivered, failedAttempts: total.failedAttempts },
    })
    expect(listed.find((each) => each.arn === arn)).toMatchObject({ health, waiting: backlog, retrying, undelivered })
    expect(preview.selected).toBe(undelivered)
    expect(metrics.of({ Subscriber: arn })).toMatchObject({
      EventsInBacklog: backlog,
      EventsRetrying: retrying,
      EventsUndelivered: undelivered,
      FilterMatched: total.matched,
      EventsDelivered: total.delivered,
      EventDeliveryAttempts: total.delivered + total.failedAttempts,
    })
  }

  expect(overview).toMatchObject({ ...outstandingIn(rows), buses: [outstandingIn(rows)] })
  for (const [name, count] of Object.entries(overview.total))
    expect(sumOf(rows, ({ total }) => total[name])).toBe(count)
  expect(
    Object.entries(overview.healths)
      .flatMap(([health, count]) => Array(count).fill(health))
      .sort(),
  ).toEqual(rows.map(({ health }) => health).sort())
  const { undelivered, retrying, total } = overview
  expect(failures).toMatchObject({
    undelivered,
    retrying,
    total: { lost: total.lost, failedAttempts: total.failedAttempts },
  })
}

const compare = async (steps, reached) => {
  const scene = await openScene({ retentionDays: null, settings: { keepUndeliveredDays: 2 } })
  const records = new Map()
  const read = async () => {
    for (const record of await scene.recorded()) records.set(`${record.stream} ${record.revision}`, record)
  }
  const advance = async (spanMs) => {
    for (let leftMs = spanMs; leftMs > 0; leftMs -= READ_EVERY_MS) {
      await scene.clock.advance(Math.min(leftMs, READ_EVERY_MS))
      await read()
    }
  }
  const bus = {
    clock: { nowMs: () => scene.clock.nowMs(), advance },
    restart: scene.restart,
    redrive: (request) => scene.inspector.redrive(request),
    script: (_, { status, retryAfter }) =>
      (scene.answer = () => ({ status, headers: retryAfter ? { 'retry-after': String(retryAfter) } : {} })),
  }
  // A restart replaces the scene's client.
  const client = new Proxy({}, { get: (_, operation) => (request) => scene.v2[operation](request) })
  const { play, subscriberArns } = createPlayer({ ...scene, bus, client })
  const choose = ({ question, choice, subscriber }) =>
    scene.inspector[question]({ ...choice, subscriber: subscriberArns[subscriber % subscriberArns.length] }).catch(
      (error) => expect(error.code).toBe('InvalidState'),
    )

  try {
    const deleted = new Set()
    for (const step of steps) {
      if (step.type === 'choose') await choose(step)
      else
        for (const { operation, request, error } of await play(step))
          if (operation === 'deleteSubscriber' && !error) deleted.add(request.SubscriberArn)
      await advance(NUDGE_MS)
      const arns = subscriberArns.filter((arn) => !deleted.has(arn))
      await expectAgreement(scene, [...records.values()], arns, reached)
    }
  } finally {
    await scene.close()
  }
}

test('every count and status equals a naive count over the ledger', { timeout: 3_600_000 }, async () => {
  const reached = new Set()
  const property = fc.asyncProperty(histories, (steps) => compare(steps, reached))
  await fc.assert(property, { numRuns: Number(process.env.HISTORIES ?? 15) })
  expect([...reached]).toEqual(
    expect.arrayContaining([
      ...['failing', 'blocked', 'retrying', 'paused', 'healthy'],
      ...['skipped', 'redriven', 'dismissed', 'expired', 'expired and gone', 'kept past retention', 'aged out'],
    ]),
  )
})
