// The plain work with one feature added. Each has a check that the feature was at work.
import assert from 'node:assert/strict'
import { jsonEntry } from '../rig/events.js'
import { atLeast, rateRow } from '../rig/rows.js'
import { accessKeys, clientsOf } from '../rig/server.js'
import { putEach } from '../rig/shop.js'
import { plainRate, shopTrial } from './plain.js'

const feature = (work, share, options) =>
  async function* (sitting) {
    const plain = await plainRate(sitting)
    const [figures] = await sitting.alternate([shopTrial(sitting, options)])
    yield rateRow(work, figures, atLeast(share, plain))
  }

export const FIFO = {
  subscriber: { Type: 'FIFO' },
  put: putEach((event) => jsonEntry(event, { EventGroupId: `group-${event.seq % 1000}` })),
  async check({ server, SubscriberArn }) {
    assert.equal((await server.v2.describeSubscriber({ SubscriberArn })).Type, 'FIFO')
    // The order within each group is one of its laws.
    assert.equal((await server.inspector.verify({})).firstBad?.cause, undefined)
  },
}

export const fifo = feature('FIFO over 1,000 groups', 0.8, FIFO)

export const sigV4 = feature('SigV4 verified', 0.9, {
  server: { settings: { accessKeys } },
  async check({ server: { endpoint } }) {
    const credentials = { accessKeyId: accessKeys[0].id, secretAccessKey: 'another-secret' }
    const { v2 } = clientsOf({ endpoint, region: 'us-east-1', credentials, maxAttempts: 1 })
    await assert.rejects(
      v2.listEventBuses({}).finally(() => v2.destroy()),
      /signature/i,
    )
  },
})

const Expression = `{% {
  "seq": $events.Data.seq, "t": $events.Data.t,
  "order": $events.Data.detail.orderId, "email": $events.Data.detail.customer.email
} %}`

export const jsonata = feature('A JSONata transformer of four fields', 0.55, {
  subscriber: { Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression } } },
  sink: { holding: '"order":"o-' },
})
