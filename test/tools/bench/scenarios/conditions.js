// The plain work where the disk, the endpoint or the store is another.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { scoped, scratchFolder } from '../rig/cleanup.js'
import { paced } from '../rig/load.js'
import { NO_POSTGRES, startPostgres } from '../rig/postgres.js'
import { beside, rateRow, row, skipped } from '../rig/rows.js'
import { serve } from '../rig/server.js'
import { openShop, trialOf } from '../rig/shop.js'
import { cpuUsOf } from '../rig/usage.js'
import { FIFO } from './features.js'
import { EVENTS, plainRate, shopTrial } from './plain.js'

async function* rateAndLatency(sitting, condition, options) {
  const plain = await plainRate(sitting)
  const { run, warmed } = await openShop(sitting, options)
  yield rateRow(`Publish to delivery, ${condition}`, await warmed(sitting.sized(EVENTS)), beside(plain))
  const { p50, p99 } = await run(sitting.sized(400), { load: paced({ batch: 1, perSecond: 200 }) })
  yield row('200 events/s singly, p50', p50, 'ms')
  yield row('200 events/s singly, p99', p99, 'ms')
  return p50
}

export async function* slowSync(sitting) {
  const server = { preload: new URL('../rig/slow-sync.js', import.meta.url) }
  const p50 = yield* rateAndLatency(sitting, '5 ms added to each sync', { server })
  assert(p50 >= 5, 'The syncs were not slowed')
}

export async function* slowTarget(sitting) {
  for (const [type, options] of Object.entries({ unordered: {}, 'FIFO over 1,000 groups': FIFO })) {
    const figures = await scoped(shopTrial(sitting, { ...options, sink: { delayMs: 100 } }, 7500))
    yield rateRow(`A target that takes 100 ms, ${type}`, figures)
  }
}

const sharedLedger = async () => {
  const { url, pid } = await startPostgres()
  const env = { LEDGERBUS_SECRETS_KEY: randomBytes(32).toString('base64'), LEDGERBUS_PROJECTIONS: scratchFolder() }
  return { pid, server: { ledger: url, env } }
}

export async function* postgres(sitting) {
  if (NO_POSTGRES) return yield skipped('PostgreSQL', NO_POSTGRES)
  yield* rateAndLatency(sitting, 'PostgreSQL', { server: (await sharedLedger()).server })
}

export async function* nodes(sitting) {
  if (NO_POSTGRES) return yield skipped('Three nodes', NO_POSTGRES)
  const { server, pid } = await sharedLedger()
  // A lone bus stays with the first node.
  const shop = await openShop(sitting, { server })
  const [taker, follower] = [await serve(sitting, server), await serve(sitting, server)]
  const pids = {
    'the node that delivers': shop.server.pid,
    'the node that takes the publishes': taker.pid,
    'the node that only follows': follower.pid,
    PostgreSQL: pid,
  }
  const { run } = trialOf({ ...shop, server: taker })
  const count = sitting.sized(EVENTS)
  await run(Math.ceil(count / 3))
  const usedUs = () => Object.values(pids).map((each) => cpuUsOf([each]))
  const [beforeUs, { rate }, afterUs] = [usedUs(), await run(count), usedUs()]
  yield row('Publish to delivery, three nodes on PostgreSQL', rate, 'events/s')
  yield* Object.keys(pids).map((who, at) => row(`CPU of ${who}`, (afterUs[at] - beforeUs[at]) / count, 'µs/event'))
}
