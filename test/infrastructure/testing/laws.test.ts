import { expect, test } from 'vitest'
import { checkLaws, LAWS } from '../../../infrastructure/testing/index.js'
import { DAY, HOUR } from '../../support/scene.js'
import { openShop } from './shop.js'

const FAILURES = 'arn:aws:sqs:us-east-1:000000000000:failures'

/** One event fails for good, and its letter is written while the subscriber is stopped. */
const afterADeadLetter = async () => {
  const shop = await openShop()
  const { bus, v2, hook } = shop
  const SubscriberArn = await shop.subscribe({ OnFailureConfiguration: { Arn: FAILURES } })
  bus.script(hook, 400)
  bus.script(FAILURES, 503, 200)
  await shop.publish(1)
  await v2.updateSubscriber({ SubscriberArn, State: 'STOPPED' })
  await bus.clock.advance(HOUR)
  expect(bus.attempts.map(({ isDeadLetter }) => isDeadLetter)).toEqual([undefined, true, true])
  return shop
}

test('a test bus checks every law that needs no digest, with its attempts as the observations', async () => {
  const { bus } = await afterADeadLetter()
  expect(await bus.checkLaws({ drained: true })).toEqual({ ok: true, unchecked: ['digest-still-holds'] })
  bus.attempts.shift()
  expect((await bus.checkLaws()).firstBad).toMatchObject({ law: 'explain-agrees-with-targets' })
  expect(await bus.checkLaws({ laws: ['fifo-order-holds'] })).toEqual({ ok: true, unchecked: [] })
})

test('a delivery that is still open breaks a law only for a bus that is said to have drained', async () => {
  const { bus, subscribe, publish } = await openShop()
  await subscribe()
  bus.script('*', 'hang')
  await publish(1)
  expect(await bus.checkLaws()).toMatchObject({ ok: true })
  expect((await bus.checkLaws({ drained: true })).firstBad).toMatchObject({ law: 'everything-ends' })
})

test('records are checked with no bus, also after retention has cut them', async () => {
  const { bus, publish } = await afterADeadLetter()
  await bus.clock.advance(3 * DAY)
  await publish(2)
  const records = await bus.records()
  expect(records.map(({ type }) => type)).toContain('StreamCut')
  const needy = LAWS.filter(({ needs }) => needs && needs !== 'received').map(({ name }) => name)
  expect(await checkLaws(records, { received: bus.attempts })).toEqual({ ok: true, unchecked: needy })

  const { stream, revision, position } = records.at(-1)
  const { firstBad } = await checkLaws(records.with(-1, { ...records.at(-1), hash: 'f'.repeat(64) }))
  expect(firstBad).toMatchObject({ law: 'hashes-chain', stream, revision, position: String(position) })
  await expect(checkLaws(bus)).rejects.toThrow('such as await bus.records()')
})
