// Generated histories of updates, publishes, outages, restarts and waiting, run against the whole runtime. Unlike the
// model's, these have jitter, redrives, a rate limit and a propagation delay, and no step waits for the one before.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Projector } from '../../infrastructure/runtime/projector.js'
import { createMemoryTables } from '../../infrastructure/tables/memory-tables.js'
import { createPlayer, subscriberHistory } from '../../infrastructure/testing/arbitraries/index.js'
import { HOUR, openScene, SECOND } from '../support/scene.js'

const history = fc.record({
  steps: subscriberHistory({ without: ['churn'] }),
  propagationDelayMs: fc.constantFrom(0, 0, 5 * SECOND),
  rate: fc.constantFrom(1, 1000),
})

const open = async ({ propagationDelayMs, rate }) => {
  const requests = []
  let answer = { status: 200 }
  const transport = {
    async exchange(_request, _bytes, { subscriberArn, eventIds: [id] }) {
      const { status, retryAfter } = answer
      requests.push({ subscriberArn, id, status })
      const headers = retryAfter === undefined ? {} : { 'retry-after': String(retryAfter) }
      return { kind: 'response', status, headers, body: new Uint8Array() }
    },
  }
  const scene = await openScene({ rate, transport, settings: { propagationDelayMs } })
  const player = createPlayer({
    ...scene,
    bus: { ...scene, script: (_, reply) => (answer = reply), redrive: (request) => scene.inspector.redrive(request) },
    get client() {
      return scene.v2
    },
  })
  return { scene, requests, ...player }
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
        const { scene, requests, play, subscriberArns } = await open(generated)
        try {
          const published = []
          const fifo = new Set()
          for (const step of generated.steps) {
            const [{ response } = {}] = await play(step)
            if (response?.Type === 'FIFO') fifo.add(response.SubscriberArn)
            for (const [place, { EventId: id, SuccessCode }] of response?.Entries?.entries() ?? [])
              if (SuccessCode === 'PUBLISHED') published.push({ id, groupId: step.events[place].groupId })
          }
          await scene.settle()
          expect(contentsOf(await rebuilt(scene.ledger))).toEqual(contentsOf(scene.ports.tables))

          await play({ type: 'answer', status: 200 })
          for (const subscriber of subscriberArns.keys())
            await play({ type: 'update', subscriber, request: { State: 'RUNNING' } })
          await scene.clock.advance(HOUR)
          for (const arn of subscriberArns) {
            const progress = scene.runtime.context.projections.deliveries.progressOf(arn.split('/').at(-1))
            const received = requests.filter(({ subscriberArn }) => subscriberArn === arn)
            const delivered = received.filter(({ status }) => status === 200).map(({ id }) => id)
            expect(progress.open).toBe(0)
            expect(new Set(delivered).size).toBe(delivered.length)
            expect(progress.ends.delivered ?? 0).toBe(delivered.length)
            // A redrive goes to the back of its group, out of publish order.
            for (const group of fifo.has(arn) && !progress.redriven ? ['g', 'h'] : []) {
              const ids = published.filter(({ groupId }) => groupId === group).map(({ id }) => id)
              const order = received.map(({ id }) => ids.indexOf(id)).filter((place) => place >= 0)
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
