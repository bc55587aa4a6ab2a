export const countCombinations = (choices: readonly (readonly unknown[])[]): number =>
  choices.reduce((count, options) => count * options.length, 1)

/** Lists every way of taking one option from each choice. */
export function combinations<A>(choices: readonly (readonly A[])[]): A[][] {
  return Array.from({ length: countCombinations(choices) }, (_, serial) => {
    let rest = serial
    return choices.map((options) => {
      const option = options[rest % options.length]!
      rest = Math.floor(rest / options.length)
      return option
    })
  })
}
