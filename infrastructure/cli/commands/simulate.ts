import { plural } from '../../../projections/queries/context/wording.js'
import * as simulator from '../../testing/simulator/simulate.js'
import { EXIT } from '../failures.js'
import { withProgressBar } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export type SimulateCommandOptions = Omit<simulator.SimulateOptions, 'injectBug'> & OutputOptions

const SEEDS_SHOWN_MAX = 10

const exampleInWords = (example: simulator.Example, { failed }: simulator.Simulation): Line[] => {
  const { seed, check, message, told, ledger, eventId } = example
  const others = failed.filter((each) => each.check === check && each.seed !== seed).map((each) => each.seed)
  const shown = `${others.slice(0, SEEDS_SHOWN_MAX).join(', ')}${others.length > SEEDS_SHOWN_MAX ? ', …' : ''}`
  return [
    [styled('red', `Seed ${seed} fails ${check}.`)],
    ...[...told, '', ...message.split('\n')].map((line) => `  ${line}`.trimEnd()),
    `  Look into it with "${suggestion({ ledger }, ...(eventId ? ['explain', eventId] : ['log']))}".`,
    `  Repeat it with "ledgerbus simulate --seed ${seed} --runs 1".`,
    ...(others.length > 0 ? [`  ${plural(others.length, 'other seed')} failed the same check: ${shown}`] : []),
    '',
  ]
}

export const simulationInWords = (simulation: simulator.Simulation): Line[] => {
  const { ok, seed, runs, failures, examples, situations, neverReached } = simulation
  const width = Math.max(String(runs).length, 'Runs'.length)
  return [
    [styled('bold', `${'Runs'.padStart(width)}  Situation reached`)],
    ...Object.entries(situations).map(([situation, count]) => `${String(count).padStart(width)}  ${situation}`),
    '',
    ...examples.flatMap((example) => exampleInWords(example, simulation)),
    ...(neverReached.length > 0
      ? [[styled('red', `Never reached, so never checked: ${neverReached.join(', ')}.`)]]
      : []),
    [styled(ok ? 'green' : 'red', `${plural(runs, 'run')} from seed ${seed}, ${plural(failures, 'failure')}.`)],
  ]
}

export const simulate = async (options: SimulateCommandOptions): Promise<void> => {
  const simulation = await withProgressBar((watch) => simulator.simulate(options, watch))
  report(options, simulation, ...simulationInWords(simulation))
  if (!simulation.ok) process.exitCode = EXIT.failure
}
