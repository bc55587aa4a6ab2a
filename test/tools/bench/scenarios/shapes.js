// The plain work on other events.
import { accepted } from '../rig/bus.js'
import { scoped } from '../rig/cleanup.js'
import { order } from '../rig/events.js'
import { flatOut } from '../rig/load.js'
import { beside, rateRow } from '../rig/rows.js'
import { putEach } from '../rig/shop.js'
import { plainRate, shopTrial } from './plain.js'

const holding = (detail) => (seq, t) => ({ seq, t, 'detail-type': 'OrderPlaced', ...detail })

const tree = (depth) =>
  depth === 0 ? { sku: 'sku-1', qty: 2, price: 9.5 } : { name: `level ${depth}`, parts: Array(4).fill(tree(depth - 1)) }

const NOISE = Buffer.from(Array.from({ length: 1000 }, (_, index) => (index * 151) % 256))

const binaryEntry = ({ seq, t }) => ({
  Data: Buffer.concat([Buffer.from(JSON.stringify({ seq, t })), NOISE]),
  SystemMetadata: { ContentType: 'application/octet-stream' },
})

const putEvents = async ({ v2 }, { EventBusArn }, events) => {
  const entryOf = (event) => ({ Source: 'shop', DetailType: 'OrderPlaced', Detail: JSON.stringify(event) })
  accepted(await v2.putEvents({ EventBusArn, Entries: events.map(entryOf) }))
}

const fieldsOf = (count, valueOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`field${at}`, valueOf(at)]))

/** A request holds at most 1 MiB. */
const LARGE = { events: 1000, load: flatOut({ batch: 10 }) }

const SHAPES = {
  '200 B, flat': { eventOf: holding(fieldsOf(7, (at) => `value ${at}`)) },
  '1 KB, not ASCII': { eventOf: holding({ note: '注文を承りました。Größe 📦 '.repeat(25) }) },
  '1 KB, binary': { eventOf: holding(), put: putEach(binaryEntry), subscriber: { pattern: null } },
  '1 KB, by PutEvents': { eventOf: order, put: putEvents },
  '1 KB, sent WITH_METADATA': { subscriber: { Transformer: { Type: 'WITH_METADATA' } } },
  '45 KB, nested': { eventOf: holding(tree(5)), ...LARGE },
  '90 KB, 5,000 fields': { eventOf: holding(fieldsOf(5000, (at) => at / 4)), ...LARGE, events: 500 },
}

export async function* shapes(sitting) {
  const plain = await plainRate(sitting)
  for (const [shape, { events, ...options }] of Object.entries(SHAPES))
    yield rateRow(shape, await scoped(shopTrial(sitting, options, events)), beside(plain))
}
