// Runs one server at a steady rate, and judges whether what it holds levels off.
import assert from 'node:assert/strict'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Database from 'better-sqlite3'
import { openTrial } from './trial.js'

/** 200 events of 4 KB a second, and a day in about six. */
const PAUSES = { publishMs: 200, changeMs: 2000, passMs: 5000, skipMs: 1000 }
/** Enough to fill the server's cache of recent bus events, which until then looks like a leak. */
const WARM_UP_EVENTS = 10_000
const SAMPLES = 60
const MIB = 2 ** 20

/** How far the last third of the run may stand above the middle one: a share of it, and an amount for noise. */
const GROWTH_MAX = 0.15
const GAUGES = {
  heap: { unit: MIB, noise: 1 },
  resident: { unit: MIB, noise: 10 },
  // Each resume opens a burst of connections, so it is their floor that shows a leak.
  handles: { unit: 1, noise: 5, isBursty: true },
  disk: { unit: MIB, noise: 2 },
}

const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true }).reduce(
    (bytes, name) => bytes + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0),
    0,
  )

/** Configuration and cuts, which are kept for ever. A stream's name is also in the index. */
const HISTORY = `SELECT sum(length(body) + length(hash) + length(type) + 2 * length(stream)) FROM records
  WHERE stream NOT LIKE 'events-%' AND stream NOT LIKE 'deliveries-%' AND stream != 'refusals'`

const diskOf = (folder) => {
  const ledger = new Database(join(folder, 'ledger.db'), { readonly: true })
  const history = ledger.prepare(HISTORY).pluck().get()
  ledger.close()
  return { disk: bytesIn(folder) - history, history }
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]

const judge = (samples, name) => {
  const { unit, noise, isBursty } = GAUGES[name]
  const third = (index) => samples.slice((index * SAMPLES) / 3, ((index + 1) * SAMPLES) / 3)
  const [first, middle, last] = [0, 1, 2].map((index) => +(median(third(index).map((s) => s[name])) / unit).toFixed(1))
  const level = isBursty ? Math.min(...third(2).map((s) => s[name])) / unit : last
  return { first, middle, last, levelsOff: level <= middle * (1 + GROWTH_MAX) + noise }
}

export const runSoak = async (minutes, seed) => {
  const trial = await openTrial(seed, PAUSES)
  const server = trial.start()
  const samples = []
  const load = trial.load(server, () => samples.length < SAMPLES)
  while (trial.acknowledged() < WARM_UP_EVENTS && server.isUp()) await sleep(1000)
  while (samples.length < SAMPLES && server.isUp()) {
    await sleep((minutes * 60_000) / SAMPLES)
    if (server.isUp()) samples.push({ ...(await server.measure()), ...diskOf(trial.ledger) })
  }
  await load
  if (!server.isUp()) await server.end()
  await trial.finish(server)

  const verdicts = Object.fromEntries(Object.keys(GAUGES).map((name) => [name, judge(samples, name)]))
  console.log('The median of each third of the run, in MiB or as a count:')
  console.table(verdicts)
  console.log(`Beside that disk, history ended at ${(samples.at(-1).history / MIB).toFixed(1)} MiB.`)
  for (const [name, { levelsOff }] of Object.entries(verdicts)) assert(levelsOff, `${name} does not level off`)
  trial.discard()
}
