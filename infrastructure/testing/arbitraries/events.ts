// Generates events that match or nearly match a pattern. An event is a pure function of the pattern and some random
// choices (`Dice`), so the two shrink independently, which chained arbitraries would not. All-zero dice give the
// simplest event.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { conditionsOf } from '../../../domain/pattern/field.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'
import { eventText, leavesAround, modelOf, type Filler, type Leaves, type MatcherModel } from './leaves.js'
import { validPattern } from './patterns.js'

/** Whether any event misses a pattern is a satisfiability problem, so the search for one is bounded. */
const SEARCH_STEPS_MAX = 2000

interface Dice extends Filler {
  readonly rolls: readonly number[]
}

const dice: fc.Arbitrary<Dice> = fc.record({
  rolls: fc.array(fc.nat(59), { minLength: 16, maxLength: 16 }),
  text: fc.string(),
  whole: fc.integer({ min: -1000, max: 1000 }),
})
const ZEROS: Dice = { rolls: [], text: '', whole: 0 }

interface Requirement {
  readonly path: string
  readonly models: readonly MatcherModel[]
  readonly isMetBy: (leaf: Leaf | undefined) => boolean
}

/** Returns the requirements of each combination of the pattern's `$or` branches. */
const requirementsOf = (pattern: string | object): Requirement[][] => {
  const compiled = compilePattern(typeof pattern === 'string' ? pattern : JSON.stringify(pattern))
  if (E.isLeft(compiled)) throw new Error(`The pattern is not valid: ${compiled.left}`)
  return compiled.right.alternatives.map((tree) =>
    conditionsOf(tree).map(({ path, matchers, allowsAbsence }) => {
      const models = matchers.map(modelOf)
      const isMetBy = (leaf?: Leaf) => (leaf === undefined ? allowsAbsence : models.some((each) => each.accepts(leaf)))
      return { path: path.join('.'), models, isMetBy }
    }),
  )
}

const builderOf = (alternatives: readonly Requirement[][], { rolls, ...filler }: Dice) => {
  let rolled = 0
  const roll = () => rolls[rolled++ % rolls.length] ?? 0
  // Two rolls, because a pattern may have 1,000 alternatives.
  const shuffled = <A>(items: readonly A[]): A[] => {
    const first = (roll() + (items.length > 60 ? 60 * roll() : 0)) % items.length
    return [...items.slice(first), ...items.slice(0, first)]
  }
  const choices = (models: readonly MatcherModel[]) => [...leavesAround(models, filler), undefined]

  const makeMatch = (): Leaves | undefined => {
    for (const requirements of shuffled(alternatives)) {
      const options = requirements.map(({ path, models, isMetBy }) => [path, choices(models).filter(isMetBy)] as const)
      if (options.every(([, leaves]) => leaves.length > 0))
        return new Map(options.map(([path, leaves]) => [path, shuffled(leaves)[0]]))
    }
    return undefined
  }

  /** Changes one leaf so that a matching alternative fails, and repeats while another alternative still matches. */
  const makeMiss = (
    event: Leaves,
    changedPaths: readonly string[] = [],
    budget = { steps: SEARCH_STEPS_MAX },
  ): Leaves | undefined => {
    const holding = alternatives.find((requirements) =>
      requirements.every(({ path, isMetBy }) => isMetBy(event.get(path))),
    )
    if (holding === undefined) return event
    for (const { path, isMetBy } of shuffled(holding.filter(({ path }) => !changedPaths.includes(path)))) {
      const models = alternatives.flat().flatMap((requirement) => (requirement.path === path ? requirement.models : []))
      for (const leaf of shuffled(choices(models).filter((each) => !isMetBy(each)))) {
        if (budget.steps-- <= 0) return undefined
        const miss = makeMiss(new Map(event).set(path, leaf), [...changedPaths, path], budget)
        if (miss) return miss
      }
    }
    return undefined
  }

  const written = (event: Leaves | undefined): string | undefined => {
    if (event === undefined) return undefined
    const isExtra = roll() % 3 === 2 && !alternatives.flat().some(({ path }) => path === 'unrelated')
    return eventText(isExtra ? new Map(event).set('unrelated', filler.text) : event, () => roll() % 6 === 5)
  }

  return { match: () => written(makeMatch()), miss: () => written(makeMiss(makeMatch() ?? new Map())) }
}

const eventsOf = (pattern: string | object, kind: 'match' | 'miss', otherwise: string): fc.Arbitrary<string> => {
  const alternatives = requirementsOf(pattern)
  const plainest = builderOf(alternatives, ZEROS)[kind]()
  if (plainest === undefined) throw new Error(otherwise)
  return dice.map((each) => builderOf(alternatives, each)[kind]() ?? plainest)
}

/** The JSON text of an event that the pattern matches. */
export const eventMatching = (pattern: string | object): fc.Arbitrary<string> =>
  eventsOf(pattern, 'match', 'No event matches this pattern')

/** The JSON text of an event that would match but for one value, or for one in each `$or` branch that would hold. */
export const nearMissOf = (pattern: string | object): fc.Arbitrary<string> =>
  eventsOf(pattern, 'miss', 'No near miss was found: this pattern seems to match every event')

export interface PatternWithEvents {
  readonly pattern: string
  readonly match: string
  /** Made from the same values as `match`. */
  readonly nearMiss: string
}

/** A pattern, an event that it matches, and a near miss. Patterns that match everything are left out. */
export const patternWithEvents = (patterns: fc.Arbitrary<string> = validPattern()): fc.Arbitrary<PatternWithEvents> =>
  fc
    .tuple(patterns, dice)
    .map(([pattern, each]) => {
      const alternatives = requirementsOf(pattern)
      return { pattern, match: builderOf(alternatives, each).match(), nearMiss: builderOf(alternatives, each).miss() }
    })
    .filter((each): each is PatternWithEvents => each.match !== undefined && each.nearMiss !== undefined)
