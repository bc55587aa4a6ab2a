// Events wait for three subscribers at once, so one ledger serves every case.
import assert from 'node:assert/strict'
import { putRaw, UNLIMITED } from '../rig/bus.js'
import { jsonEntry, order } from '../rig/events.js'
import { flatOut } from '../rig/load.js'
import { atLeast, atMost, counted, onlyIf, rateRow, row } from '../rig/rows.js'
import { serve } from '../rig/server.js'
import { deliveredBy, openShop, putEach, subscribersOf, trialOf } from '../rig/shop.js'
import { perSecond } from '../rig/timing.js'
import { until } from '../rig/trial.js'
import { peakMbOf } from '../rig/usage.js'
import { EVENTS, plainRate } from './plain.js'

const FULL_SIZE = 5_000_000

/** No delivery may end while it is being counted as waiting. */
const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 }

const CASES = [
  { name: 'stopped', words: 'a stopped subscriber', path: '/failing', State: 'STOPPED' },
  { name: 'dead', words: 'a dead target', path: '/dead', State: 'RUNNING' },
  { name: 'blocked', words: 'a blocked FIFO group', path: '/failing', State: 'RUNNING', Type: 'FIFO' },
]

// An event's type says whom it is for: `all` three, or one of them and the healthy subscriber.
const ofTypes = (...types) => ({ 'detail-type': types })
const typed = (type) => (seq, t) => ({ ...order(seq, t), 'detail-type': type })
const entryOf = (event) => jsonEntry(event, { EventGroupId: 'the-only-group' })

const fill = async ({ server, bus }, count) => {
  const entries = Array.from({ length: 100 }, (_, seq) => entryOf(typed('all')(seq)))
  // At full speed, failing would take most of the machine. So the dead target has the default rate until its own turn.
  const limit = (rate) => server.classic.updateApiDestination({ Name: 'dead', InvocationRateLimitPerSecond: rate })
  await limit(300)
  await flatOut()(count, (size) => putRaw(server, bus, entries.slice(0, size)))
  const allWait = async () =>
    (await subscribersOf(server)).filter(({ waiting }) => waiting === count).length === CASES.length
  await until(allWait, 'Not every event is waiting')
  await limit(UNLIMITED)
}

export async function* backlog(sitting) {
  const plain = await plainRate(sitting)
  // The full size takes minutes, so the usual one is a hundredth of it.
  const count = sitting.scale >= 10 ? FULL_SIZE : sitting.sized(FULL_SIZE / 100)
  const atFullSize = (target) => onlyIf(count === FULL_SIZE, target)
  const shop = await openShop(sitting, { subscriber: { pattern: ofTypes(...CASES.map(({ name }) => name)) } })
  const { bus, sink } = shop
  let { server } = shop
  const arns = []
  for (const { name, path, State, Type } of CASES) {
    const members = { pattern: ofTypes('all', name), State, Type, RetryPolicy }
    arns.push(await bus.subscribe(name, await bus.destination(sink.origin + path, name), members))
  }

  const rate = await perSecond(count, () => fill(shop, count))
  yield row(`Publishing ${counted(count)} events that wait in all three cases`, rate, 'events/s')
  yield row('Peak memory meanwhile', peakMbOf(server.pid), 'MB', atFullSize(atMost(300)))

  for (const [index, { name, words, State }] of CASES.entries()) {
    for (const [other, SubscriberArn] of arns.entries())
      await server.v2.updateSubscriber({ SubscriberArn, State: other === index ? State : 'STOPPED' })
    await server.stop()
    server = await serve(sitting, { ledger: server.ledger })
    yield row(`With ${words}: serve ready`, server.readyMs, 'ms', atFullSize(atMost(1000)))

    const trial = trialOf({ server, bus, sink, put: putEach(entryOf), deliveredBefore: await deliveredBy(server) })
    const figures = await trial.warmed(sitting.sized(EVENTS), { eventOf: typed(name) })
    yield rateRow(`With ${words}: a healthy subscriber`, figures, atFullSize(atLeast(0.8, plain)))
    yield row(`With ${words}: peak memory`, peakMbOf(server.pid), 'MB', atFullSize(atMost(300)))
    assert((await subscribersOf(server)).find((each) => each.name === name).waiting > count, 'Events stopped waiting')
  }
  await server.stop('SIGKILL')
  yield row('serve ready after kill -9', (await serve(sitting, { ledger: server.ledger })).readyMs, 'ms')
}
