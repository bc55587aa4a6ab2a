// node test/tools/faults/runaways.js [NAME...]: what costly expressions on one bus take from sound transformers on another.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'
import { startServer, verify } from './server.js'
import { createDestination, publish, subscribe } from './shop.js'

const ENDLESS = '($f := function() { $f() }; $f())'
const RUNAWAYS = {
  endless: [ENDLESS],
  deep: ['($f := function($n) { 1 + $f($n) }; $f(1))'],
  regex: ['$match($pad("", 3000000, "a") & "b", /(a+)+b(.*a){20}$/)'],
  distinct: ['$distinct([1..1000000])'],
  doubling: ['($f := function($s) { $f($s & $s) }; $f("x"))'],
  allocation: [`$split(("x")${'.($ & $)'.repeat(26)}, "")`],
  several: Array.from({ length: 8 }, (_, n) => `/* ${n} */ ${n < 2 ? '$distinct([1..1000000])' : ENDLESS}`),
  // This one succeeds, with a body of 9 MB.
  large: [`$join([1..9].(("x")${'.($ & $)'.repeat(20)}))`],
}
const WAITING_EVENTS = 50
const STEADY = { perSecond: 30, seconds: 15 }
const FLAT_OUT = { roundEvents: 1000, periodMs: 8000 }

const arrived = { '/quick': 0, '/slow': 0, '/runaway': 0 }
const sink = createServer((request, response) =>
  request.resume().on('end', () => {
    response.end()
    if (++arrived[request.url] % FLAT_OUT.roundEvents === 0) sink.emit(request.url)
  }),
).listen(0, '127.0.0.1')
await once(sink, 'listening')

const ordersOf = (length) => Array.from({ length }, (_, line) => ({ group: 'all', line }))

/** The share of a steady flow of orders with 150 items each that has arrived when the flow ends. */
const measureSteady = async (clients, bus) => {
  const items = Array.from({ length: 150 }, (_, n) => ({ sku: `sku-${n}`, price: 19.99, count: n }))
  const orders = ordersOf(STEADY.perSecond / 10).map((order) => ({ ...order, items }))
  const [startedMs, before] = [performance.now(), arrived['/slow']]
  for (let tenth = 1; tenth <= STEADY.seconds * 10; tenth++) {
    await publish(clients, bus, orders)
    await pause(Math.max(0, startedMs + tenth * 100 - performance.now()))
  }
  return (arrived['/slow'] - before) / (STEADY.perSecond * STEADY.seconds)
}

/** Events a second, publishing a round at a time, each once the last has arrived. */
const measureFlatOut = async (clients, bus) => {
  const orders = ordersOf(100)
  const startedMs = performance.now()
  let events = 0
  for (; performance.now() < startedMs + FLAT_OUT.periodMs; events += FLAT_OUT.roundEvents) {
    const delivered = once(sink, '/quick')
    for (let sent = 0; sent < FLAT_OUT.roundEvents; sent += orders.length) await publish(clients, bus, orders)
    await delivered
  }
  return (1000 * events) / (performance.now() - startedMs)
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RUNAWAYS)
for (const name of names) {
  const ledger = mkdtempSync(join(tmpdir(), 'ledgerbus-faults-'))
  const server = startServer(ledger, 0)
  const clients = await server.ready
  const busWith = async (Name, sources) => {
    const { EventBusArn } = await clients.v2.createEventBus({ Name })
    const target = await createDestination(clients, Name, `http://127.0.0.1:${sink.address().port}/${Name}`)
    for (const [n, source] of sources.entries()) {
      const Transformer = { Type: 'JSONATA', JsonataConfiguration: { Expression: `{% ${source} %}` } }
      await subscribe(clients, EventBusArn, `${Name}-${n}`, target, { Transformer })
    }
    return EventBusArn
  }
  const quick = await busWith('quick', ['{"line": $events.Data.line}'])
  const slow = await busWith('slow', ['$events.Data.items.{"sku": $uppercase(sku), "total": $round(price * count, 2)}'])
  const costly = await busWith('runaway', RUNAWAYS[name])

  await measureFlatOut(clients, quick)
  const alone = await measureFlatOut(clients, quick)
  const runawaysBefore = arrived['/runaway']
  await publish(clients, costly, ordersOf(WAITING_EVENTS))
  const steady = await measureSteady(clients, slow)
  await publish(clients, costly, ordersOf(WAITING_EVENTS))
  const beside = await measureFlatOut(clients, quick)

  const metrics = await (await fetch(`http://127.0.0.1:${(await clients.v2.config.endpoint()).port}/metrics`)).text()
  const counts = [...metrics.matchAll(/^EventTransformationFailures\{.*runaway.*\} (\d+)/gm)]
  const failures = counts.reduce((sum, [, count]) => sum + Number(count), 0)
  const delivered = arrived['/runaway'] - runawaysBefore
  await server.end('SIGTERM')
  await verify(ledger)
  rmSync(ledger, { recursive: true })

  console.log(
    `${name}: ${failures} of its attempts failed, and ${delivered} arrived. A slow transformer kept ` +
      `${Math.round(100 * steady)}% of a steady flow, and a quick one ${Math.round((100 * beside) / alone)}% of its top rate.`,
  )
  assert(name === 'large' ? delivered > 0 : delivered === 0, `${name} did not behave as its name says`)
}
sink.close()
