// npm run faults -- [--rounds N] [--minutes N] [--seed N]: rounds of kill -9, then a soak. 0 leaves either out.
import { parseArgs } from 'node:util'
import { runKills } from './kills.js'
import { runSoak } from './soak.js'

const DEFAULTS = { rounds: 10, minutes: 2, seed: 1 }

const options = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: 'string' }]))
const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
  if (!/^\d+$/.test(text)) throw new Error(`--${name} must be a whole number`)
  return [name, Number(text)]
})
const { rounds, minutes, seed } = { ...DEFAULTS, ...Object.fromEntries(given) }

if (rounds > 0) await runKills(rounds, seed)
if (minutes > 0) await runSoak(minutes, seed)
