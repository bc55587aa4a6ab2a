import assert from 'node:assert/strict'
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { createBus } from '../rig/bus.js'
import { scratchFolder } from '../rig/cleanup.js'
import { order } from '../rig/events.js'
import { atMost, counted, row } from '../rig/rows.js'
import { command, serve } from '../rig/server.js'
import { medianMs, perSecond } from '../rig/timing.js'

export async function* commands(sitting) {
  const help = async () => assert.match(await command(sitting, '--help'), /^Usage/)
  yield row('--help', await medianMs(sitting.upTo(10), help), 'ms', atMost(100))

  const server = await serve(sitting)
  yield row('serve ready, on a new ledger', server.readyMs, 'ms')
  await createBus(server)
  const run = (...args) => command(sitting, ...args, '--json', '--endpoint', server.endpoint)
  const list = async () => assert.match(await run('list'), /orders/)
  yield row('list', await medianMs(sitting.upTo(5), list), 'ms')

  const [file, count] = [join(scratchFolder(), 'orders.jsonl'), sitting.sized(50_000)]
  for (let seq = 0; seq < count; seq++) appendFileSync(file, `${JSON.stringify(order(seq))}\n`)
  const publish = async () => assert.equal(JSON.parse(await run('publish', 'orders', file)).published, count)
  yield row(`publish, a file of ${counted(count)} lines`, await perSecond(count, publish), 'events/s')
}
