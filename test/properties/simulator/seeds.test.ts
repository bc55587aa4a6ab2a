import { expect, test } from 'vitest'
import { generateStory } from '../../../infrastructure/testing/simulator/generate.js'
import { play } from '../../../infrastructure/testing/simulator/run.js'
import { run, scratchFolder } from '../../e2e/processes.js'

const simulate = async (runs, ...flags) => {
  const args = ['simulate', '--json', '--out', scratchFolder(), '--runs', `${runs}`, ...flags]
  const { status, stdout } = await run(args, { optimized: runs > 10 })
  return { status, ...JSON.parse(stdout) }
}

/**
 * These reach the situations that the first hundred seeds do not. When a change to the generator loses one, look for
 * another with `ledgerbus simulate --json --seed N --runs M`, which counts the situations of any range.
 */
const RARE_SEEDS = [107, 123, 131, 132, 162, 199, 247]

test('the fixed seeds break no law, and reach every situation', async () => {
  const { examples, situations, ...rest } = await simulate(100, '--seed', '1')
  expect(examples.map(({ seed, told, message }) => [`Seed ${seed}`, ...told, message].join('\n'))).toEqual([])
  expect(rest).toMatchObject({ status: 0, runs: 100, failures: 0 })
  for (const seed of RARE_SEEDS) {
    const { violation, reached } = await play(generateStory(seed))
    expect(violation, `Seed ${seed}`).toBeUndefined()
    for (const situation of reached) situations[situation]++
  }
  expect(Object.keys(situations).filter((situation) => situations[situation] === 0)).toEqual([])
}, 180_000)

test('threads change nothing in the answer', async () => {
  expect(await simulate(5, '--jobs', '2')).toEqual(await simulate(5))
})

test('one run does not fail for what it could not reach, and no runs is wrong usage', async () => {
  expect(await run(['simulate', '--runs', '1'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('1 run from seed 1, 0 failures.'),
  })
  expect(await run(['simulate', '--runs', '0'])).toMatchObject({ status: 2 })
})
