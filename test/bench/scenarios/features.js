// The plain work with one feature added.
import { jsonEntry, order } from '../rig/events.js'
import { atLeast, counted, onlyIf, rateRow, row } from '../rig/rows.js'
import { accessKeys } from '../rig/server.js'
import { openShop, putEach } from '../rig/shop.js'
import { medianMs } from '../rig/timing.js'
import { peakMbOf } from '../rig/usage.js'
import { EVENTS, plainRate, shopTrial } from './plain.js'

const feature = (work, share, options) =>
  async function* (sitting) {
    const plain = await plainRate(sitting)
    const [figures] = await sitting.alternate([shopTrial(sitting, options)])
    yield rateRow(work, figures, atLeast(share, plain))
  }

export const fifo = feature('FIFO over 1,000 groups', 0.8, {
  subscriber: { Type: 'FIFO' },
  put: putEach((event) => jsonEntry(event, { EventGroupId: `group-${event.seq % 1000}` })),
})

export const sigV4 = feature('SigV4 verified', 0.9, { server: { settings: { accessKeys } } })

const Expression = `{% {
  "seq": $events.Data.seq, "t": $events.Data.t,
  "order": $events.Data.detail.orderId, "email": $events.Data.detail.customer.email
} %}`

export const jsonata = feature('A JSONata transformer of four fields', 0.55, {
  subscriber: { Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression } } },
})

const SUBSCRIBERS = 10_000

export async function* subscribers(sitting) {
  const plain = await plainRate(sitting)
  const count = sitting.upTo(SUBSCRIBERS)
  const ofCustomer = (index) => ({ pattern: { detail: { customer: { id: [`c-${index}`] } } } })
  const { server, bus, sink, warmed } = await openShop(sitting, { subscriber: ofCustomer(count - 1) })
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
    const work = `${counted(count)} subscribers, one matching: ${which}`
    yield rateRow(
      work,
      await warmed(sitting.sized(EVENTS), { eventOf }),
      onlyIf(count === SUBSCRIBERS, atLeast(0.8, plain)),
    )
  }
  yield row('Peak memory', peakMbOf(server.pid), 'MB')
}
