import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { scoped } from './cleanup.js'
import { median } from './timing.js'

const mediansOf = (runs) =>
  Object.fromEntries(Object.keys(runs[0]).map((figure) => [figure, median(runs.map((run) => run[figure]))]))

/** What every scenario is given: the checkout under test, the size of the work, and the peers. */
export const createSitting = ({ checkout, scale, rounds, peers, profile }) => ({
  scale,
  peers,
  profile,
  main: join(checkout, 'dist/infrastructure/cli/main.js'),
  load: (module) => import(pathToFileURL(join(checkout, 'dist', module))),
  sized: (usual) => Math.ceil(usual * scale),
  /** For a size that a target names, which a large run does not exceed. */
  upTo: (most) => Math.ceil(most * Math.min(scale, 1)),

  /** Runs the trials in turn, so that the machine's moods fall on all alike. Gives the medians of each. */
  async alternate(trials) {
    const runs = trials.map(() => [])
    for (let round = 0; round < rounds; round++)
      for (const [index, trial] of trials.entries()) runs[index].push(await scoped(trial))
    return runs.map(mediansOf)
  },
})
