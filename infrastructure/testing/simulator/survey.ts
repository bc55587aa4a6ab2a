import { invent } from './invent.js'
import { play } from './run.js'
import type { Situation } from './situations.js'
import type { Plant } from './world.js'

export interface Seeds {
  readonly seed: number
  readonly runs: number
}

/** What a range of seeds came to. It can be sent between threads. */
export interface Survey {
  readonly failed: { readonly seed: number; readonly check: string }[]
  /** In how many runs. */
  readonly reached: Partial<Record<Situation, number>>
}

export const survey = async ({ seed: first, runs }: Seeds, plant?: Plant): Promise<Survey> => {
  const found: Survey = { failed: [], reached: {} }
  for (let seed = first; seed < first + runs; seed++) {
    const { violation, reached } = await play(invent(seed), plant)
    if (violation) found.failed.push({ seed, check: violation.check })
    for (const situation of reached) found.reached[situation] = (found.reached[situation] ?? 0) + 1
  }
  return found
}
