// The plain work, and the questions that list things, on a server with many resources.
import assert from 'node:assert/strict'
import { createBus } from '../rig/bus.js'
import { order } from '../rig/events.js'
import { forEachOf } from '../rig/load.js'
import { atLeast, beside, counted, onlyIf, rateRow, row } from '../rig/rows.js'
import { serve } from '../rig/server.js'
import { openShop, putJson, trialOf } from '../rig/shop.js'
import { medianMs, timeMs } from '../rig/timing.js'
import { peakMbOf } from '../rig/usage.js'
import { consoleRows } from './console.js'
import { EVENTS, plainRate } from './plain.js'
import { updateRow } from './updates.js'

const SUBSCRIBERS = 10_000

const listRow = async (member, count, pageOf) => {
  const listAll = async () => {
    let [listed, NextToken] = [0, undefined]
    do {
      const page = await pageOf({ NextToken })
      listed += page[member].length
      NextToken = page.NextToken
    } while (NextToken)
    assert.equal(listed, count)
  }
  return row(`List${member}, every page of ${counted(count)}`, await timeMs(listAll), 'ms')
}

async function* upkeepRows(sitting, server) {
  yield* consoleRows(server, { bus: 'orders', subscriber: 'warehouse-0' })
  yield row('Peak memory', peakMbOf(server.pid), 'MB')
  await server.stop()
  yield row('serve, ready again', (await serve(sitting, { ledger: server.ledger })).readyMs, 'ms')
}

const ofCustomer = (index) => ({ pattern: { detail: { customer: { id: [`c-${index}`] } } } })

export async function* subscribers(sitting) {
  const plain = await plainRate(sitting)
  const count = sitting.upTo(SUBSCRIBERS)
  const isFullSize = count === SUBSCRIBERS
  const shop = await openShop(sitting, { subscriber: ofCustomer(count - 1) })
  const { server, bus, sink } = shop
  const target = await bus.destination(`${sink.origin}/0`)
  // A bus creates one subscriber at a time.
  const create = (index) => bus.subscribe(`customer-${index}`, target, ofCustomer(index))
  yield row('CreateSubscriber, p50', await medianMs(count - 1, create), 'ms')

  for (const [which, customers] of Object.entries({ 'always the same': 1, 'each in turn': count })) {
    const eventOf = (seq, t) => {
      const event = order(seq, t)
      event.detail.customer.id = `c-${seq % customers}`
      return event
    }
    const figures = await shop.warmed(sitting.sized(EVENTS), { eventOf })
    yield rateRow(
      `${counted(count)} subscribers, one matching: ${which}`,
      figures,
      onlyIf(isFullSize, atLeast(0.8, plain)),
    )
  }
  yield await updateRow(sitting, shop, `among ${counted(count)} subscribers`, isFullSize)
  yield await listRow('Subscribers', count, (page) =>
    server.v2.listSubscribers({ EventBusArn: bus.EventBusArn, ...page }),
  )
  yield* upkeepRows(sitting, server)
}

export async function* buses(sitting) {
  const plain = await plainRate(sitting)
  const count = sitting.sized(1000)
  const { server, bus: first, sink } = await openShop(sitting)
  const all = [first]
  await forEachOf(count - 1, async (index) => {
    const bus = await createBus(server, `tenant-${index}`)
    await bus.subscribe(`tenant-${index}-all`, await bus.destination(`${sink.origin}/0`))
    all.push(bus)
  })

  let requests = 0
  const put = (_server, _bus, events) => putJson(server, all[requests++ % count], events)
  const figures = await trialOf({ server, sink, put }).warmed(sitting.sized(EVENTS))
  yield rateRow(`${counted(count)} buses with a subscriber each, in turn`, figures, beside(plain))
  yield await listRow('EventBuses', count, (page) => server.v2.listEventBuses(page))
  yield await listRow('Connections', count, (page) => server.classic.listConnections(page))
  yield await listRow('ApiDestinations', count, (page) => server.classic.listApiDestinations(page))
  yield* upkeepRows(sitting, server)
}
