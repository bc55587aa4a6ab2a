// node test/bench/nodes.js URL [EVENTS]: what an event costs each of three nodes on an empty shared ledger. Needs Linux.
import { readFileSync } from 'node:fs'
import { openShop, startNode } from './shop.js'

const [ledger, count = 100_000] = process.argv.slice(2)
const EVENTS = Number(count)
const MICROSECONDS_PER_TICK = 10_000

const cpuOf = ({ pid }) => {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11)
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK
}

// A lone bus stays with the first node.
const shop = await openShop(ledger)
const nodes = {
  delivers: shop,
  'takes the publishes': await startNode(ledger),
  'only follows': await startNode(ledger),
}
const deliver = (events) => shop.deliver(events, nodes['takes the publishes'])

await deliver(EVENTS / 5)
const before = Object.values(nodes).map(cpuOf)
await deliver(EVENTS)
Object.entries(nodes).forEach(([role, node], index) =>
  console.log(`The node that ${role}: ${Math.round((cpuOf(node) - before[index]) / EVENTS)} µs of CPU an event`),
)
await Promise.all(Object.values(nodes).map((node) => node.close()))
