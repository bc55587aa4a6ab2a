// node test/tools/faults/large-events.js [SECONDS] [RAW | WITH_METADATA | JSONATA]: what a node holds in memory while 70 events
// of 1 MB go to 300 subscribers whose receivers take 4 seconds, and how long a small event beside them takes.
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startServer } from './server.js'
import { createDestination, filterOf, subscribe } from './shop.js'

const [seconds = 30, Type = 'RAW'] = process.argv.slice(2)
const JsonataConfiguration = Type === 'JSONATA' ? { Expression: '{% $events.Data %}' } : undefined
const [SUBSCRIBERS, EVENTS, ANSWER_MS] = [300, 70, 4000]

const arrived = new Map()
const sink = createServer((request, response) =>
  request.resume().on('end', () => {
    if (request.url === '/small') return void (response.end(), sink.emit('small'))
    arrived.set(request.url, (arrived.get(request.url) ?? 0) + 1)
    setTimeout(() => response.end(), ANSWER_MS)
  }),
).listen(0, '127.0.0.1')
await once(sink, 'listening')

const ledger = mkdtempSync(join(tmpdir(), 'ledgerbus-faults-'))
const server = startServer(ledger, 0)
const clients = await server.ready
const { EventBusArn } = await clients.v2.createEventBus({ Name: 'orders' })
const add = async (name, kind, members) => {
  const target = await createDestination(clients, name, `http://127.0.0.1:${sink.address().port}/${name}`)
  await subscribe(clients, EventBusArn, name, target, { FilterConfiguration: filterOf({ kind: [kind] }), ...members })
}
const publish = (data) => {
  const entry = { Data: Buffer.from(JSON.stringify(data)), SystemMetadata: { ContentType: 'application/json' } }
  return clients.v2.putRawEvents({ EventBusArn, Entries: [entry] })
}

await add('small', 'small')
for (let made = 0; made < SUBSCRIBERS; made++)
  await add(`large-${made}`, 'large', { Transformer: { Type, JsonataConfiguration } })
for (let sent = 0; sent < EVENTS; sent++) await publish({ kind: 'large', text: 'x'.repeat(1_000_000) })

const waitsMs = []
for (const endMs = performance.now() + 1000 * seconds; performance.now() < endMs;) {
  const startedMs = performance.now()
  await Promise.all([once(sink, 'small'), publish({ kind: 'small' })])
  waitsMs.push(performance.now() - startedMs)
  await new Promise((resolve) => setTimeout(resolve, 200))
}
const { peakResident } = await server.measure()
await server.end('SIGKILL')
rmSync(ledger, { recursive: true })
sink.close().closeAllConnections()

const counts = [...arrived.values()]
console.log(
  `At most ${Math.round(peakResident / 1e6)} MB were resident. ${counts.length} subscribers had from ` +
    `${Math.min(...counts)} to ${Math.max(...counts)} large events each. ` +
    `A small event took a median of ${Math.round(waitsMs.sort((a, b) => a - b)[waitsMs.length >> 1])} ms.`,
)
