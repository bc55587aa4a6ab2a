import type { SimulateCommandOptions } from '../commands/simulate.js'
import { asWholeNumber, type Grammar } from './common.js'

export const addSimulate = ({ command }: Grammar): void => {
  command('simulate', 'put the bus through generated stories of faults, and check what comes of each')
    .option('--seed <n>', "the first run's seed, which the others count on from", asWholeNumber(0, 1e15), 1)
    .option('--runs <n>', 'how many', asWholeNumber(1, 1e9), 100)
    .option('--jobs <n>', 'how many threads share the runs', asWholeNumber(1, 256), 1)
    .option('--out <folder>', "where to save the ledgers of failures (default: the system's temporary folder)")
    .action(async (options: SimulateCommandOptions) => (await import('../commands/simulate.js')).simulate(options))
}
