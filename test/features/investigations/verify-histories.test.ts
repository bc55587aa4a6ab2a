// Whatever a sound server does, verification raises no alarm, and every earlier digest still holds.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { dataFilter, DAY, HOUR, MINUTE, openScene, rawEntry, SECOND } from '../../support/scene.js'

const kind = fc.constantFrom('a', 'b')
const which = fc.nat(2)
const weighted = (weight, members) => ({ weight, arbitrary: fc.record(members) })
const entry = fc.record({ kind, group: fc.constantFrom('g', undefined), key: fc.constantFrom('k', undefined) })
const step = fc.oneof(
  weighted(6, { publish: fc.array(entry, { minLength: 1, maxLength: 3 }) }),
  weighted(2, { create: fc.constantFrom('FIFO', 'UNORDERED'), replay: fc.constantFrom('', 'horizon', 'span'), kind }),
  weighted(3, { which, filter: kind }),
  weighted(3, { which, state: fc.constantFrom('STOPPED', 'RUNNING', 'LATEST') }),
  weighted(4, { waitMs: fc.constantFrom(0, SECOND, 10 * MINUTE, 13 * HOUR, 2 * DAY) }),
  weighted(2, { status: fc.constantFrom(200, 503, 400) }),
  weighted(1, { which, withdraw: fc.constantFrom('deleteSubscriber', 'revokeResource') }),
  weighted(2, { which, redrive: fc.constant(true) }),
  weighted(1, { days: fc.constantFrom(1, 3) }),
  weighted(1, { downMs: fc.constantFrom(0, DAY) }),
  weighted(1, { leapMs: fc.constant(5 * DAY) }),
  weighted(3, { verify: fc.constant(true) }),
)

const replayOf = (replay, nowMs) =>
  replay && {
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration:
      replay === 'horizon'
        ? { PointType: 'HORIZON' }
        : {
            PointType: 'TIMESTAMP',
            StartingPoint: new Date(nowMs - 14 * HOUR),
            EndPoint: new Date(nowMs - 6 * MINUTE),
          },
  }

const orRefused = (call) =>
  call.catch((error) => expect(error.code === 'InvalidState' || error.$metadata.httpStatusCode < 500).toBe(true))

const perform = async (scene, subscribers, each) => {
  const subscriber = subscribers[each.which % subscribers.length]
  const { EventBusArn, v2 } = scene
  if (each.publish)
    return scene.put(
      ...each.publish.map(({ kind, group, key }) => rawEntry({ kind }, { EventGroupId: group, DeduplicationId: key })),
    )
  if (each.create) {
    const members = { Type: each.create, FilterConfiguration: dataFilter({ kind: [each.kind] }) }
    return subscribers.push(await scene.subscribe({ ...members, ...replayOf(each.replay, scene.clock.nowMs()) }))
  }
  if (each.filter) return subscriber.update({ FilterConfiguration: dataFilter({ kind: [each.filter] }) })
  if (each.state === 'LATEST') return subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  if (each.state) return subscriber.update({ State: each.state })
  if (each.withdraw) return v2[each.withdraw]({ ...subscriber, Arn: subscriber.SubscriberArn })
  if (each.redrive) return scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
  return v2.updateEventBus({ EventBusArn, StorageConfiguration: { RetentionPeriodInDays: each.days } })
}

const play = async ({ steps, propagationDelayMs }) => {
  const scene = await openScene({ settings: { propagationDelayMs } })
  const subscribers = [await scene.subscribe({ Type: 'FIFO' })]
  const answers = []
  // A replay cannot start before its bus was made.
  await scene.publish({ kind: 'a' })
  await scene.clock.advance(14 * HOUR)
  try {
    for (const each of steps) {
      // Not awaited, so that it runs beside the steps that follow.
      if (each.verify) answers.push(scene.inspector.verify({}))
      else if (each.status) scene.answer = () => each.status
      else if ('waitMs' in each) await scene.clock.advance(each.waitMs)
      else if (each.leapMs) await scene.settle().then(() => scene.clock.leap(each.leapMs))
      else if ('downMs' in each) await Promise.all(answers).then(() => scene.restart(each))
      else await orRefused(perform(scene, subscribers, each))
    }
    for (const earlier of [{}, ...(await Promise.all(answers))]) {
      expect(earlier.firstBad).toBeUndefined()
      const { firstBad, checked } = await scene.inspector.verify({ digest: earlier.digest })
      expect(firstBad).toBeUndefined()
      expect(checked.projectionEntries).toBeGreaterThan(0)
    }
  } finally {
    await scene.close()
  }
}

test(
  'no history raises an alarm',
  () => {
    const steps = fc.array(step, { minLength: 15, maxLength: 40, size: 'max' })
    const history = fc.record({ steps, propagationDelayMs: fc.constantFrom(0, 5 * SECOND) })
    return fc.assert(fc.asyncProperty(history, play), { numRuns: Number(process.env.HISTORIES ?? 12) })
  },
  600 * SECOND,
)
