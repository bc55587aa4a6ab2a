import { generateStory } from './generate.js'
import { play } from './run.js'
import type { Situation } from './situations.js'
import type { InjectedBug } from './world.js'

export interface Seeds {
  readonly seed: number
  readonly runs: number
}

/** The results of a range of seeds. It is plain data, so that it can be sent between threads. */
export interface SeedRangeResult {
  readonly failed: { readonly seed: number; readonly check: string }[]
  /** The number of runs that reached each situation. */
  readonly reached: Partial<Record<Situation, number>>
}

export const runSeedRange = async ({ seed: first, runs }: Seeds, injectBug?: InjectedBug): Promise<SeedRangeResult> => {
  const found: SeedRangeResult = { failed: [], reached: {} }
  for (let seed = first; seed < first + runs; seed++) {
    const { violation, reached } = await play(generateStory(seed), injectBug)
    if (violation) found.failed.push({ seed, check: violation.check })
    for (const situation of reached) found.reached[situation] = (found.reached[situation] ?? 0) + 1
  }
  return found
}
