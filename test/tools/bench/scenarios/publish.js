import assert from 'node:assert/strict'
import { createBus, putRaw } from '../rig/bus.js'
import { jsonEntry, order } from '../rig/events.js'
import { flatOut } from '../rig/load.js'
import { atLeast, rateRow } from '../rig/rows.js'
import { serve } from '../rig/server.js'
import { perSecond } from '../rig/timing.js'
import { cpuUsOf } from '../rig/usage.js'

/** Made beforehand, or the publisher would be the limit. */
const ENTRIES = Array.from({ length: 100 }, (_, seq) => jsonEntry(order(seq)))

const publishTrial = (sitting, count, load) => async () => {
  const server = await serve(sitting)
  const bus = await createBus(server)
  const ids = new Set()
  const send = async (size) => (await putRaw(server, bus, ENTRIES.slice(0, size))).forEach((id) => ids.add(id))
  await load(Math.ceil(count / 10), send)
  ids.clear()
  const cpuBeforeUs = cpuUsOf([server.pid])
  const rate = await perSecond(count, () => load(count, send))
  assert.equal(ids.size, count, 'Not every event was given an id of its own')
  return { rate, cpuUs: (cpuUsOf([server.pid]) - cpuBeforeUs) / count }
}

export async function* publish(sitting) {
  const [batched, single] = await sitting.alternate([
    publishTrial(sitting, sitting.sized(90_000), flatOut()),
    publishTrial(sitting, sitting.sized(2000), flatOut({ batch: 1, inFlight: 16 })),
  ])
  yield rateRow('Durable publish alone, 100 a request', batched, atLeast(60_000))
  yield rateRow('Durable publish alone, 1 a request, 16 at once', single)
}
