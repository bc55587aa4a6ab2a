// Times a system from its first publish to its last delivery. ledgerbus and each peer are such a system:
//   sink             where it delivers
//   copies           how many deliveries it makes of each event
//   pids             its processes, whose CPU time is counted
//   publish(events)  resolves once they are durable
//   isSettled(n)     whether it has recorded all of the n deliveries so far
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { order } from './events.js'
import { flatOut } from './load.js'
import { nowMs } from './timing.js'
import { cpuUsOf } from './usage.js'

const PATIENCE_MS = 60_000

export const until = async (isDone, complaint) => {
  const deadlineMs = nowMs() + PATIENCE_MS
  while (!(await isDone())) {
    assert(nowMs() < deadlineMs, complaint)
    await sleep(20)
  }
}

export const createTrial = ({ sink, copies = 1, pids, publish, isSettled }) => {
  let seq = 0

  const run = async (count, { load = flatOut(), eventOf = order } = {}) => {
    const send = (size, t = nowMs()) => publish(Array.from({ length: size }, () => eventOf(seq++, t)))
    const deliveries = count * copies
    const cpuBeforeUs = cpuUsOf(pids)
    const startMs = nowMs()
    const { lastMs, ...arrivals } = await sink.receive({ count: deliveries, from: seq }, () => load(count, send))
    const cpuUs = (cpuUsOf(pids) - cpuBeforeUs) / deliveries
    await until(() => isSettled(seq * copies), 'Not every delivery was recorded')
    return { rate: (1000 * deliveries) / (lastMs - startMs), cpuUs, ...arrivals }
  }

  /** A tenth as many go first, untimed, to warm the compiler and the connections. */
  const warmed = (count, options) => run(Math.ceil(count / 10), options).then(() => run(count, options))

  return { run, warmed }
}
