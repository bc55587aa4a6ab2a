// npm run bench -- [EVENTS]: fills a ledger through the SDK, and times the investigations on it.
import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { inspectServer } from '../../dist/infrastructure/index.js'
import { filterOf, MAIN, openShop } from './shop.js'

const EVENTS = Number(process.argv[2] ?? 1_000_000)
const ROUNDS = 10
const scratch = mkdtempSync(join(tmpdir(), 'ledgerbus-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true }))
const ledger = join(scratch, 'ledger')

const timed = async (work) => {
  const startMs = performance.now()
  await work()
  return performance.now() - startMs
}
const report = (what, figure) => console.log(`${what.padEnd(48)} ${figure}`)
const rate = async (what, work) =>
  report(what, `${Math.round((1000 * EVENTS) / (await timed(work))).toLocaleString('en')} events/s`)
const latency = async (what, work) => {
  const times = []
  for (let round = 0; round < ROUNDS; round++) times.push(await timed(() => work(round)))
  times.sort((a, b) => a - b)
  report(what, `${times[ROUNDS / 2].toFixed(0)} ms (worst ${times.at(-1).toFixed(0)})`)
}
const command = (...args) => promisify(execFile)(process.execPath, [MAIN, ...args])
const drain = async (rows) => {
  for await (const row of rows) void row
}

const shop = await openShop(ledger)
const moments = []
await rate('publish and deliver', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const ids = await shop.deliver(EVENTS / ROUNDS)
    moments.push({ event: ids[ids.length >> 1], at: new Date().toISOString() })
    await shop.update({ RetryPolicy: { MaxRetryAttempts: round } })
  }
})

const server = inspectServer(shop.endpoint)
await latency('explain, through the server', (round) => server.explain({ event: moments[round].event }))
await latency('history, through the server', () => drain(server.history({ resource: 'warehouse' })))
await latency('show --at, through the server', (round) => server.show({ resource: 'warehouse', at: moments[round].at }))
await shop.close()

const onLedger = (...args) => command(...args, '--ledger', ledger)
await latency('explain, as a command', (round) => onLedger('explain', moments[round].event))
await latency('history, as a command', () => onLedger('history', 'warehouse'))
await latency('show --at, as a command', (round) => onLedger('show', 'warehouse', '--at', moments[round].at))

const [update, bundle] = [join(scratch, 'update.json'), join(scratch, 'bundle.jsonl')]
writeFileSync(update, JSON.stringify({ FilterConfiguration: filterOf({ customer: { country: ['NL', 'JP'] } }) }))
await rate('what-if on a filter', () => onLedger('what-if', 'warehouse', update))
await rate('events --contains', () => onLedger('events', 'orders', '--contains', `A-${EVENTS - 1}"`))
await rate('verify', () => onLedger('verify'))
await rate('rebuild', () => onLedger('rebuild'))
await rate('export', () => onLedger('export', bundle))
await rate('import', () => command('import', bundle, '--ledger', join(scratch, 'copy')))
