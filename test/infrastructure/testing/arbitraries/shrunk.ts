import fc from 'fast-check'

export const RUNS = Number(process.env.RUNS ?? 1)

/** What a failure shrinks to from each of several seeds, where `isWanted` plays the part of a fault. */
export const shrunk = (arbitrary, isWanted) =>
  [1, 2, 3].map((seed) => {
    const property = fc.property(arbitrary, (value) => !isWanted(value))
    return fc.check(property, { seed, numRuns: 1000 }).counterexample[0]
  })
