import fc from 'fast-check'
import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { dataFilter, MINUTE, openScene, SECOND } from '../../support/scene.js'

const kinds = fc.subarray([0, 1, 2], { minLength: 1 })
const who = fc.nat(2)
const publish = fc.record({ do: fc.constant('publish'), kinds })
const action = fc.oneof(
  publish,
  publish,
  fc.record({
    do: fc.constant('subscribe'),
    kinds,
    replays: fc.boolean(),
    State: fc.constantFrom('RUNNING', 'STOPPED'),
  }),
  fc.record({ do: fc.constant('filter'), who, kinds }),
  fc.record({ do: fc.constantFrom('stop', 'resume', 'skip', 'delete', 'redrive'), who }),
  fc.record({ do: fc.constant('answer'), status: fc.constantFrom(200, 400, 503) }),
  fc.record({ do: fc.constant('wait'), ms: fc.constantFrom(SECOND, MINUTE) }),
)

const play = async (scene, actions) => {
  const [subscribers, events] = [[], []]
  for (const step of actions) {
    const subscriber = subscribers[step.who % subscribers.length]
    const FilterConfiguration = dataFilter({ kind: step.kinds })
    const run = {
      publish: async () =>
        events.push(...(await scene.put(...step.kinds.map((kind) => ({ kind, n: events.length + kind / 10 }))))),
      subscribe: async () => {
        const start = step.replays && {
          StartingPosition: 'POINT_IN_TIME',
          PointInTimeConfiguration: { PointType: 'HORIZON' },
        }
        const HttpParameters = {
          HeaderParameters: { to: `${subscribers.length}`, id: '{% $events.SystemMetadata."aws:EventId" %}' },
        }
        subscribers.push(await scene.subscribe({ FilterConfiguration, HttpParameters, State: step.State, ...start }))
      },
      filter: () => subscriber.update({ FilterConfiguration }),
      stop: () => subscriber.update({ State: 'STOPPED' }),
      resume: () => subscriber.update({ State: 'RUNNING' }),
      skip: () => subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' }),
      delete: () => scene.v2.deleteSubscriber(subscriber),
      redrive: () => scene.inspector.redrive({ subscriber: subscriber.SubscriberArn }),
      answer: async () => (scene.answer = () => step.status),
      wait: () => scene.clock.advance(step.ms),
    }
    // A subscriber that is deleted, or replaying, refuses some of these.
    await run[step.do]().catch((error) => expect('who' in step, error.message).toBe(true))
    await scene.settle()
  }
  return { subscribers, events }
}

test('in any history, verdicts agree with what the target received and with a search by verdict', async () => {
  const seen = new Set()
  const first = { do: 'subscribe', kinds: [0, 1], State: 'RUNNING' }
  const history = fc.array(action, { minLength: 10, maxLength: 16 })
  await fc.assert(
    fc.asyncProperty(history, fc.constantFrom(0, 30 * SECOND), async (actions, propagationDelayMs) => {
      const scene = await openScene({ settings: { propagationDelayMs } })
      try {
        const { subscribers, events } = await play(scene, [first, ...actions])
        const found = new Map()
        for (const { EventId } of events) {
          const answer = await scene.inspector.explain({ event: EventId })
          expect(answer.subscribers).toHaveLength(subscribers.length)
          for (const { arn, verdict, timeline, miss } of answer.subscribers) {
            const to = `${subscribers.findIndex(({ SubscriberArn }) => SubscriberArn === arn)}`
            const received = scene.requests.filter(({ headers }) => headers.to === to && headers.id === EventId)
            const told = timeline.filter(({ type }) => type === 'attempt')
            expect(told.map(({ status, request }) => [status, answer.bodies[request.body].text])).toEqual(
              received.map(({ status, body }) => [status, body]),
            )
            expect(verdict === 'delivered').toBe(received.at(-1)?.status === 200)
            if (verdict === 'filtered-out') expect(miss.filters).toMatchObject([{ conditions: [{ path: ['kind'] }] }])
            found.set(`${arn} ${verdict}`, [...(found.get(`${arn} ${verdict}`) ?? []), EventId])
            seen.add(verdict)
          }
        }
        for (const [key, ids] of found) {
          const [subscriber, verdict] = key.split(' ')
          const rows = await collect(scene.inspector.events({ bus: 'orders', subscriber, verdict: [verdict] }))
          expect(rows.flatMap(({ eventId }) => eventId ?? [])).toEqual(ids)
        }
      } finally {
        await scene.close()
      }
    }),
    { numRuns: 12 },
  )
  expect([...seen]).toEqual(expect.arrayContaining(['delivered', 'filtered-out', 'not-subscribed', 'waiting']))
})
