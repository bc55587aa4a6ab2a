import { createSeededRandom } from '../fakes/seeded-random.js'

export const createDice = (seed: number, purpose: string) => {
  const random = createSeededRandom(seed, purpose)
  const below = (limit: number): number => Math.floor(random.fraction() * limit)
  return {
    below,
    /** True one time in that many, and otherwise absent, which keeps a story's JSON short. */
    oneIn: (times: number): true | undefined => below(times) === 0 || undefined,
    pick: <const A>(...choices: readonly A[]): A => choices[below(choices.length)] as A,
    several: <A>(most: number, make: () => A): A[] => Array.from({ length: 1 + below(most) }, make),
  }
}

export type Dice = ReturnType<typeof createDice>
