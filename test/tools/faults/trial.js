// One ledger under load: publishers, an operator who keeps changing things, and time that skips so that retention cuts.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createDice } from '../../../dist/infrastructure/testing/simulator/dice.js'
import { startReceiver } from './receiver.js'
import { startServer, verify } from './server.js'
import { openShop, passThrough, publish, subscribersOf } from './shop.js'

const HOUR_MS = 3_600_000
const SKIP_MS = 4 * HOUR_MS
/** Time stands still for a delivery this old, so that none may rightly expire and every missing one is a fault. */
const OWED_AGE_MAX_MS = 16 * HOUR_MS
const OWED_MAX = 2000
const GROUPS = ['north', 'east', 'south', 'west']
const STALL_MS = 60_000
/** More than the retention period, since a skip just before a kill is not witnessed. */
const DAYS_TO_CUT = 4

/** The pauses are those between each publisher's requests, between changes, between passing resources, and between skips. */
export const openTrial = async (seed, { publishMs, changeMs, passMs, skipMs }) => {
  const ledger = mkdtempSync(join(tmpdir(), 'ledgerbus-faults-'))
  console.log(`Seed ${seed}. A failure leaves the ledger in ${ledger}.`)
  const receiver = await startReceiver(createDice(seed, 'receiver'))
  const dice = createDice(seed, 'operator')
  const state = { skippedMs: 0, nextId: 1, passed: 0, changes: 0, acknowledgedChange: 0 }
  const start = () => startServer(ledger, state.skippedMs)

  const first = start()
  const arns = await openShop(await first.ready, receiver.url)
  await first.end('SIGTERM')

  const publishTen = async (clients, group) => {
    if (receiver.owed().length > OWED_MAX) return
    const orders = Array.from({ length: 10 }, (_, line) => ({ id: state.nextId++, group, line }))
    const keys = orders.flatMap((order) => subscribersOf(order).map((name) => `${name}/${order.id}`))
    const acknowledge = receiver.expect(keys, state.skippedMs)
    await publish(clients, arns.bus, orders)
    acknowledge(orders.length)
  }

  const change = async ({ v2 }, State) => {
    const { Description = 0 } = await v2.describeSubscriber({ SubscriberArn: arns.plain })
    assert(Number(Description) >= state.acknowledgedChange, `Update ${state.acknowledgedChange} was lost`)
    await v2.updateSubscriber({ SubscriberArn: arns.plain, Description: String(++state.changes), State })
    state.acknowledgedChange = state.changes
  }

  const skip = (server) => {
    if (receiver.owed().every(({ publish }) => state.skippedMs - publish.skippedMs < OWED_AGE_MAX_MS))
      server.skipTo((state.skippedMs += SKIP_MS))
  }

  let verified
  const check = async () => {
    assert.deepEqual(receiver.faults, [])
    verified = await verify(ledger, verified)
  }

  return {
    ledger,
    start,
    check,
    acknowledged: () => receiver.counts.acknowledged,

    /** Resolves when the server has gone, or once `isWanted` says no. Until then no call may fail. */
    async load(server, isWanted = () => true) {
      const clients = await server.ready
      const repeat = async (pauseMs, work) => {
        try {
          while (server.isUp() && isWanted()) await Promise.all([work(), sleep(pauseMs)])
        } catch (error) {
          if (server.isUp() || error instanceof assert.AssertionError) throw error
        }
      }
      await Promise.all([
        ...GROUPS.map((group) => repeat(publishMs, () => publishTen(clients, group))),
        repeat(changeMs, () => change(clients, dice.oneIn(4) ? 'STOPPED' : 'RUNNING')),
        repeat(passMs, () => passThrough(clients, receiver.url, arns, `passing-${state.passed++}`)),
        repeat(skipMs, () => skip(server)),
      ])
    },

    /** Waits for all that is owed, stops the server, and checks the ledger for the last time. */
    async finish(server) {
      await change(await server.ready, 'RUNNING')
      for (let owed = receiver.owed(), stalledMs = 0; owed.length > 0; await sleep(100)) {
        const before = owed.length
        owed = receiver.owed()
        stalledMs = owed.length < before ? 0 : stalledMs + 100
        assert(stalledMs < STALL_MS, `${owed.length} deliveries never came, such as ${owed[0]?.key}`)
      }
      await server.end('SIGTERM')
      await check()
      const days = +(state.skippedMs / HOUR_MS / 24).toFixed(1)
      const cut = verified.agedOut.find(({ stream }) => stream === `events-${arns.bus.split('/').at(-1)}`)
      assert(cut || days < DAYS_TO_CUT, 'Retention cut none of the events')
      const { acknowledged, delivered, failed, repeated } = receiver.counts
      console.log(`${acknowledged} events were acknowledged over ${days} days, and none was lost. verify passes.`)
      console.log(`${delivered} deliveries, ${failed} failed attempts, ${repeated} repeats, ${state.changes} updates.`)
      console.log(`${verified.checked.cuts} truncations, and ${state.passed} sets of passing resources.`)
    },

    discard: () => rmSync(ledger, { recursive: true }),
  }
}
