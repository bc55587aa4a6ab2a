// Generated histories of updates, publishes, outages, restarts and waiting, run against the whole runtime.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Projector } from '../../infrastructure/runtime/projector.js'
import { createMemoryTables } from '../../infrastructure/tables/memory-tables.js'
import { dataFilter, DAY, HOUR, jsonata, MINUTE, openScene, rawEntry, SECOND } from '../support/scene.js'

const kind = fc.constantFrom('a', 'b')
const which = fc.nat(2)
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      publish: fc.array(
        fc.record({
          kind,
          group: fc.constantFrom('g', 'h', undefined),
          key: fc.option(fc.constantFrom('k', 'l'), { freq: 2, nil: undefined }),
        }),
        { minLength: 1, maxLength: 4 },
      ),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({ create: fc.record({ fifo: fc.boolean(), replay: fc.boolean(), stopped: fc.boolean() }) }),
  },
  { weight: 2, arbitrary: fc.record({ which, filter: fc.option(kind) }) },
  { weight: 4, arbitrary: fc.record({ which, state: fc.constantFrom('STOPPED', 'RUNNING', 'LATEST') }) },
  { weight: 3, arbitrary: fc.record({ waitMs: fc.constantFrom(0, SECOND, MINUTE, 13 * HOUR, 2 * DAY) }) },
  { weight: 2, arbitrary: fc.record({ status: fc.constantFrom(200, 503, 400) }) },
  fc.record({ which, withdraw: fc.constantFrom('delete', 'revoke') }),
  { weight: 2, arbitrary: fc.record({ which, redrive: fc.constant(true) }) },
  fc.record({ days: fc.constantFrom(1, 3) }),
  fc.record({ downMs: fc.constantFrom(0, DAY) }),
)
const history = fc.record({
  steps: fc.array(step, { minLength: 10, maxLength: 40 }),
  propagationDelayMs: fc.constantFrom(0, 0, 5 * SECOND),
  rate: fc.constantFrom(1, 1000),
})

const refusalsAreFine = (call) => call.catch((error) => expect(error.$metadata.httpStatusCode).toBeLessThan(500))

const play = async ({ steps, propagationDelayMs, rate }) => {
  const scene = await openScene({ rate, settings: { propagationDelayMs } })
  const subscribers = []
  let count = 0
  for (const each of [{ create: { fifo: true } }, ...steps]) {
    const subscriber = subscribers[each.which % subscribers.length]
    if (each.create) {
      const { fifo, replay, stopped } = each.create
      const created = await scene.subscribe({
        Type: fifo ? 'FIFO' : 'UNORDERED',
        State: stopped ? 'STOPPED' : 'RUNNING',
        Transformer: jsonata(
          `$merge([$events.Data, {"to": ${subscribers.length}, "again": ${!replay} and $events.SystemMetadata."aws:DeliveryType" = "REPLAY"}])`,
        ),
        ...(replay && { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }),
      })
      subscribers.push({ ...created, fifo, replay })
    } else if (each.publish) {
      const entryOf = ({ kind, group, key }) =>
        rawEntry({ n: count++, kind, group }, { EventGroupId: group, DeduplicationId: key })
      await scene.put(...each.publish.map(entryOf))
    } else if ('filter' in each) {
      await refusalsAreFine(
        subscriber.update({ FilterConfiguration: each.filter ? dataFilter({ kind: [each.filter] }) : {} }),
      )
    } else if (each.state) {
      const change = each.state === 'LATEST' ? { State: 'RUNNING', ResumePosition: 'LATEST' } : { State: each.state }
      await refusalsAreFine(subscriber.update(change))
    } else if (each.withdraw) {
      const Arn = subscriber.SubscriberArn
      await refusalsAreFine(
        each.withdraw === 'delete' ? scene.v2.deleteSubscriber(subscriber) : scene.v2.revokeResource({ Arn }),
      )
    } else if (each.status) scene.answer = () => each.status
    else if (each.redrive) {
      const redrive = scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
      await redrive.catch(({ code }) => expect(code).toBe('InvalidState'))
    } else if (each.days)
      await scene.v2.updateEventBus({
        EventBusArn: scene.EventBusArn,
        StorageConfiguration: { RetentionPeriodInDays: each.days },
      })
    else if ('waitMs' in each) await scene.clock.advance(each.waitMs)
    else await scene.restart(each)
  }
  await scene.settle()
  return { scene, subscribers }
}

const rebuilt = async (ledger) => {
  const tables = createMemoryTables()
  await new Projector(ledger, tables).catchUp()
  return tables
}

const contentsOf = (tables) => JSON.parse(JSON.stringify({ ...tables.dump(), checkpoint: undefined }))

const RUNS = { numRuns: Number(process.env.HISTORIES ?? 100) }

test(
  'a rebuild equals live state, and once faults stop every match ends once, each group in order',
  () =>
    fc.assert(
      fc.asyncProperty(history, async (generated) => {
        const { scene, subscribers } = await play(generated)
        try {
          expect(contentsOf(await rebuilt(scene.ledger))).toEqual(contentsOf(scene.ports.tables))

          scene.answer = () => 200
          for (const subscriber of subscribers) await refusalsAreFine(subscriber.update({ State: 'RUNNING' }))
          await scene.clock.advance(HOUR)
          for (const [to, { progress, fifo, replay }] of subscribers.entries()) {
            const requests = scene.requests
              .map(({ body, status }) => ({ ...JSON.parse(body), status }))
              .filter((each) => each.to === to)
            const delivered = requests.filter(({ status }) => status === 200).map(({ n }) => n)
            expect(progress().open).toBe(0)
            expect(new Set(delivered).size).toBe(delivered.length)
            expect(progress().ends.delivered ?? 0).toBe(delivered.length)
            for (const group of fifo && !(replay && progress().redriven > 0) ? ['g', 'h'] : []) {
              // A redrive goes to the back of its group, so it is first arrivals that keep publish order.
              const order = requests.filter((each) => each.group === group && !each.again).map(({ n }) => n)
              expect(order).toEqual(order.toSorted((a, b) => a - b))
            }
          }
          expect(
            Object.keys(scene.ports.tables.dump()).filter((name) => /^(ready|retrying|behind|due|lines)\//.test(name)),
          ).toEqual([])
          expect(scene.logged.filter(({ level }) => level === 'error')).toEqual([])
        } finally {
          await scene.close()
        }
      }),
      RUNS,
    ),
  600 * SECOND,
)
