import type { SimulateCommandOptions } from '../commands/simulate.js'
import { checked, type Grammar } from './common.js'

const between = (min: number, max: number) => (text: string) =>
  Number(
    checked(
      (each) => /^\d+$/.test(each) && Number(each) >= min && Number(each) <= max,
      `a whole number from ${min} to ${max}`,
    )(text),
  )

export const addSimulate = ({ command }: Grammar): void => {
  command('simulate', 'put the bus through generated stories of faults, and check what comes of each')
    .option('--seed <n>', "the first run's seed, which the others count on from", between(0, 1e15), 1)
    .option('--runs <n>', 'how many', between(1, 1e9), 100)
    .option('--jobs <n>', 'how many threads share the runs', between(1, 256), 1)
    .option('--out <folder>', "where to save the ledgers of failures (default: the system's temporary folder)")
    .action(async (options: SimulateCommandOptions) => (await import('../commands/simulate.js')).simulate(options))
}
