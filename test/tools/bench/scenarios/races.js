// ledgerbus and its peers, on the same work.
import { openPeer } from '../peers/peers.js'
import { scoped } from '../rig/cleanup.js'
import { paced } from '../rig/load.js'
import { atLeast, atMost, rateRow, row, skipped } from '../rig/rows.js'
import { openShop } from '../rig/shop.js'
import { EVENTS, shopTrial } from './plain.js'

const absentees = ({ peers }) => peers.absent.map(({ name, reason }) => skipped(name, reason))

const bestOf = ({ peers }, figures, best) => {
  const figure = best(...figures)
  return figures.length > 0 ? { name: peers.present[figures.indexOf(figure)].name, figure } : { name: 'peer' }
}

async function* race(sitting, { work, events, copies, factor, unit }) {
  const { present } = sitting.peers
  const [ours, ...theirs] = await sitting.alternate([
    shopTrial(sitting, { copies }, events),
    ...present.map((peer) => async () => (await openPeer(peer, copies)).warmed(sitting.sized(events))),
  ])
  const rates = theirs.map(({ rate }) => rate)
  yield rateRow(work, ours, atLeast(factor, bestOf(sitting, rates, Math.max)), unit)
  yield* theirs.map((figures, index) => rateRow(`  ${present[index].label}`, figures, undefined, unit))
  yield* absentees(sitting)
  return ours
}

export async function* delivery(sitting) {
  sitting.plain = yield* race(sitting, { work: 'Publish to delivery, 1 KB', events: EVENTS, copies: 1, factor: 2 })
}

export const fanOut = (sitting) =>
  race(sitting, { work: 'Each event to 10 subscribers', events: 3000, copies: 10, factor: 3, unit: 'deliveries/s' })

export async function* latency(sitting) {
  const { present } = sitting.peers
  const paces = { singly: 1, 'in batches of 100': 100 }
  const measure = async (trial) => {
    await trial.run(sitting.upTo(3000))
    const figures = {}
    for (const [pace, batch] of Object.entries(paces))
      figures[pace] = await trial.run(sitting.sized(800), { load: paced({ batch, perSecond: 200 }) })
    return figures
  }
  const ours = await scoped(() => openShop(sitting).then(measure))
  const theirs = []
  for (const peer of present) theirs.push(await scoped(() => openPeer(peer, 1).then(measure)))

  for (const pace of Object.keys(paces))
    for (const share of ['p50', 'p99']) {
      const times = theirs.map((figures) => figures[pace][share])
      const target = share === 'p99' ? atMost(1, bestOf(sitting, times, Math.min)) : undefined
      yield row(`200 events/s ${pace}, ${share}`, ours[pace][share], 'ms', target)
      yield* times.map((time, index) => row(`  ${present[index].label}`, time, 'ms'))
    }
  yield* absentees(sitting)
}
