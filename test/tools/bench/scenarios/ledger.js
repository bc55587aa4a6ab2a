// Fills a ledger with events that are each delivered once, and times all that reads it.
import assert from 'node:assert/strict'
import { readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { filterOf } from '../rig/bus.js'
import { scratchFolder } from '../rig/cleanup.js'
import { order } from '../rig/events.js'
import { atLeast, atMost, counted, onlyIf, row } from '../rig/rows.js'
import { command, rowsOf } from '../rig/server.js'
import { openShop, putJson } from '../rig/shop.js'
import { medianMs, perSecond } from '../rig/timing.js'
import { sum } from '../rig/usage.js'
import { consoleRows } from './console.js'

const STAGES = 5
const resource = 'warehouse-0'

/** The subscriber is updated after each stage. Gives the rate, an event and the time of each. */
const fill = async (sitting, perStage) => {
  let event
  const put = async (...batch) => ([event] = await putJson(...batch))
  const { server, run, SubscriberArn } = await openShop(sitting, { put })
  const moments = []
  for (let stage = 0; stage < STAGES; stage++) {
    const { rate } = await run(perStage)
    moments.push({ rate, event, at: new Date().toISOString() })
    await server.v2.updateSubscriber({ SubscriberArn, RetryPolicy: { MaxRetryAttempts: stage } })
  }
  return { server, moments }
}

async function* questions({ inspector, ledger }, moments, run) {
  const explain = async ({ event }) =>
    assert.equal((await inspector.explain({ event })).subscribers[0].verdict, 'delivered')
  for (const [name, ask, argumentsOf] of [
    ['explain', explain, ({ event }) => ['explain', event]],
    ['history', () => rowsOf(inspector.history({ resource })), () => ['history', resource]],
    ['show --at', ({ at }) => inspector.show({ resource, at }), ({ at }) => ['show', resource, '--at', at]],
  ]) {
    yield row(`${name}, through the server`, await medianMs(STAGES, (stage) => ask(moments[stage])), 'ms')
    const asCommand = (stage) => run(...argumentsOf(moments[stage]), '--ledger', ledger)
    yield row(`${name}, as a command`, await medianMs(STAGES, asCommand), 'ms')
  }
}

const bytesIn = (folder) =>
  sum(readdirSync(folder, { recursive: true }).map((file) => statSync(join(folder, file)).size))

export async function* ledger(sitting) {
  const count = STAGES * sitting.sized(100_000 / STAGES)
  const run = (...args) => command(sitting, ...args, '--json')
  const { server, moments } = await fill(sitting, count / STAGES)
  yield row('Publish to delivery, in the last fifth', moments.at(-1).rate, 'events/s')
  yield* questions(server, moments, run)
  yield* consoleRows(server, { bus: 'orders', subscriber: resource })
  const erase = async (stage) => {
    const request = { bus: 'orders', ids: [moments[stage].event], reason: 'A benchmark' }
    const { erased, remains } = await server.inspector.erase(request)
    // Writing a large file anew is a separate step, which takes as long as copying it.
    assert.deepEqual([erased, remains.filter((sentence) => !sentence.includes('--vacuum'))], [1, []])
  }
  // The last stage's event is left, since a search looks for it below.
  const ERASED = STAGES - 1
  yield row(
    `erase --id, on ${counted(count)} events`,
    await medianMs(ERASED, erase),
    'ms',
    onlyIf(count >= 1e6, atMost(1000)),
  )
  await server.stop()
  const kilobytes = bytesIn(server.ledger) / count / 1000
  yield row('Disk for an event of 1 KB, delivered once', kilobytes, 'KB', onlyIf(sitting.scale >= 1, atMost(1.6)))

  const [update, bundle, copy] = ['update.json', 'bundle.jsonl', 'copy'].map((name) => join(scratchFolder(), name))
  writeFileSync(update, JSON.stringify({ FilterConfiguration: filterOf({ detail: { status: ['paid'] } }) }))
  const lastOrder = order(count - 1).detail.orderId
  const isWhole = (answer) => assert.equal(JSON.parse(answer).checked.busEvents, count)
  for (const { name, args, folder = server.ledger, least, check } of [
    {
      args: ['what-if', resource, update],
      check: (answer) => assert.equal(JSON.parse(answer).matchedBefore, count - ERASED),
    },
    {
      // Every event matches and was given, so each must be looked up among the recorded matches.
      name: 'redrive --missed',
      args: ['redrive', resource, '--missed', '--dry-run'],
      check: (answer) =>
        assert.deepEqual([JSON.parse(answer).missed.scanned, JSON.parse(answer).selected], [count - ERASED, 0]),
    },
    {
      name: 'events --contains',
      args: ['events', 'orders', '--contains', lastOrder],
      check: (answer) => assert(answer.includes(lastOrder)),
    },
    { args: ['rebuild'], least: 300_000 },
    // It also compares the projections that have just been rebuilt.
    { args: ['verify'], least: 100_000, check: isWhole },
    { args: ['export', bundle] },
    { args: ['import', bundle], folder: copy },
  ]) {
    const rate = await perSecond(count, () => run(...args, '--ledger', folder).then(check))
    // Below a million events, starting Node is much of the time.
    yield row(
      `${name ?? args[0]}, on ${counted(count)} events`,
      rate,
      'events/s',
      least && onlyIf(count >= 1e6, atLeast(least)),
    )
  }
  isWhole(await run('verify', '--ledger', copy))
}
