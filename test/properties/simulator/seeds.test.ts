import { expect, test } from 'vitest'
import { run, scratchFolder } from '../../e2e/processes.js'

const simulate = async (runs, ...flags) => {
  const args = ['simulate', '--json', '--out', scratchFolder(), '--runs', `${runs}`, ...flags]
  const { status, stdout } = await run(args, { optimized: runs > 10 })
  return { status, ...JSON.parse(stdout) }
}

test('the fixed seeds break no law, and reach every situation', async () => {
  const { examples, situations, ...rest } = await simulate(225, '--seed', '1')
  expect(examples.map(({ seed, told, message }) => [`Seed ${seed}`, ...told, message].join('\n'))).toEqual([])
  expect(rest).toMatchObject({ status: 0, runs: 225, failures: 0 })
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
