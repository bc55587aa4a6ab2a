// Kills the server over and over. The seed fixes the moments, though not what the server has got to by then.
import { setTimeout as sleep } from 'node:timers/promises'
import { createDice } from '../../../dist/infrastructure/testing/simulator/dice.js'
import { openTrial } from './trial.js'

const PAUSES = { publishMs: 20, changeMs: 100, passMs: 500, skipMs: 150 }
const LIFE_MAX_MS = 2500
const ROUNDS_PER_CHECK = 10

export const runKills = async (rounds, seed) => {
  const trial = await openTrial(seed, PAUSES)
  const dice = createDice(seed, 'kills')
  let startUpMs
  let earlyKills = 0

  for (let round = 1; round <= rounds; round++) {
    const startedMs = performance.now()
    const server = trial.start()
    const load = trial.load(server)
    if (dice.oneIn(4) && startUpMs) {
      // The first half of a start only loads code.
      await sleep(startUpMs * (0.5 + dice.below(500) / 1000))
    } else {
      await server.ready
      startUpMs = performance.now() - startedMs
      await sleep(dice.below(LIFE_MAX_MS))
    }
    await server.end('SIGKILL')
    await load
    if (!(await server.ready)) earlyKills++
    if (round % ROUNDS_PER_CHECK > 0) continue
    await trial.check()
    console.log(`${round} kills, ${earlyKills} of them during start-up`)
  }

  await trial.finish(trial.start())
  trial.discard()
}
