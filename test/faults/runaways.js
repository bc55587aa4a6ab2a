// node test/faults/runaways.js: what each kind of runaway expression costs a healthy transformer and the API beside it.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startServer, verify } from './server.js'
import { createDestination, filterOf, publish, subscribe } from './shop.js'

const RUNAWAYS = {
  'endless recursion': '($f := function() { $f() }; $f())',
  'deep recursion': '($f := function($n) { 1 + $f($n) }; $f(1))',
  regex: '$match($pad("", 3000000, "a") & "b", /(a+)+b(.*a){20}$/)',
  $distinct: '$distinct([1..1000000])',
  'string doubling': '($f := function($s) { $f($s & $s) }; $f("x"))',
  'one huge allocation': `$split(("x")${'.($ & $)'.repeat(26)}, "")`,
}
const PERIOD_MS = 3000
const ROUND_EVENTS = 1000

const arrived = { '/healthy': 0, '/runaway': 0 }
const sink = createServer((request, response) =>
  request.resume().on('end', () => {
    response.end()
    if (++arrived[request.url] % ROUND_EVENTS === 0) sink.emit('round')
  }),
).listen(0, '127.0.0.1')
await once(sink, 'listening')

/** Publishes a round at a time, each once the healthy subscriber has had the last. */
const measure = async (clients, bus) => {
  const orders = Array.from({ length: 100 }, (_, line) => ({ group: 'all', line }))
  const startedMs = performance.now()
  let [events, roundMs, callMs] = [0, 0, 0]
  for (; performance.now() < startedMs + PERIOD_MS; events += ROUND_EVENTS) {
    const roundStartedMs = performance.now()
    const delivered = once(sink, 'round')
    for (let sent = 0; sent < ROUND_EVENTS; sent += orders.length) {
      const callStartedMs = performance.now()
      await publish(clients, bus, orders)
      callMs = Math.max(callMs, performance.now() - callStartedMs)
    }
    await delivered
    roundMs = Math.max(roundMs, performance.now() - roundStartedMs)
  }
  return { rate: events / (performance.now() - startedMs), roundMs, callMs }
}

for (const [name, runaway] of Object.entries(RUNAWAYS)) {
  const ledger = mkdtempSync(join(tmpdir(), 'ledgerbus-faults-'))
  const server = startServer(ledger, 0)
  const clients = await server.ready
  const { EventBusArn: bus } = await clients.v2.createEventBus({ Name: 'orders' })
  const transform = async (Name, source, pattern) =>
    subscribe(
      clients,
      bus,
      Name,
      await createDestination(clients, Name, `http://127.0.0.1:${sink.address().port}/${Name}`),
      {
        FilterConfiguration: filterOf(pattern),
        Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: `{% ${source} %}` } },
      },
    )

  await transform('healthy', '{"line": $events.Data.line}', { group: ['all'] })
  await measure(clients, bus)
  const alone = await measure(clients, bus)
  await transform('runaway', runaway, { line: [0, 1] })
  const [first, later] = [await measure(clients, bus), await measure(clients, bus)]
  const metrics = await (await fetch(`http://127.0.0.1:${(await clients.v2.config.endpoint()).port}/metrics`)).text()
  const failures = Number(/^EventTransformationFailures\{.*runaway.*\} (\d+)/m.exec(metrics)?.[1])
  await server.end('SIGTERM')
  await verify(ledger)
  assert(failures > 0 && arrived['/runaway'] === 0, `${name} did not fail its own attempts`)
  rmSync(ledger, { recursive: true })

  const [kept, stallMs, callMs] = [(100 * later.rate) / alone.rate, first.roundMs, Math.max(first.callMs, later.callMs)]
  console.log(
    `${name}: ${failures} attempts failed. The healthy subscriber waited at most ${Math.round(stallMs)} ms, ` +
      `then kept ${Math.round(kept)}% of its rate. The slowest publish took ${Math.round(callMs)} ms.`,
  )
}
sink.close()
