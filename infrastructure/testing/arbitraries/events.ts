// An event is a pure function of a pattern and some dice. So the two shrink apart from each other, which they would not
// if the event's arbitrary were chained to the pattern's. Dice that are all zero make the plainest event.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { conditionsOf } from '../../../domain/pattern/field.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'
import { eventText, type Leaves } from './event-text.js'
import { leavesAround, readingOf, type Filler, type Reading } from './leaves.js'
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

interface Demand {
  readonly path: string
  readonly readings: readonly Reading[]
  readonly isMetBy: (leaf: Leaf | undefined) => boolean
}

/** The demands of each way of choosing the pattern's `$or` branches. */
const demandsOf = (pattern: string | object): Demand[][] => {
  const compiled = compilePattern(typeof pattern === 'string' ? pattern : JSON.stringify(pattern))
  if (E.isLeft(compiled)) throw new Error(`The pattern is not valid: ${compiled.left}`)
  return compiled.right.alternatives.map((tree) =>
    conditionsOf(tree).map(({ path, matchers, allowsAbsence }) => {
      const readings = matchers.map(readingOf)
      const isMetBy = (leaf?: Leaf) =>
        leaf === undefined ? allowsAbsence : readings.some((each) => each.accepts(leaf))
      return { path: path.join('.'), readings, isMetBy }
    }),
  )
}

const builderOf = (alternatives: readonly Demand[][], { rolls, ...filler }: Dice) => {
  let rolled = 0
  const roll = () => rolls[rolled++ % rolls.length] ?? 0
  // Two rolls, because a pattern may have 1,000 alternatives.
  const shuffled = <A>(items: readonly A[]): A[] => {
    const first = (roll() + (items.length > 60 ? 60 * roll() : 0)) % items.length
    return [...items.slice(first), ...items.slice(0, first)]
  }
  const choices = (readings: readonly Reading[]) => [...leavesAround(readings, filler), undefined]

  const meet = (): Leaves | undefined => {
    for (const demands of shuffled(alternatives)) {
      const options = demands.map(({ path, readings, isMetBy }) => [path, choices(readings).filter(isMetBy)] as const)
      if (options.every(([, leaves]) => leaves.length > 0))
        return new Map(options.map(([path, leaves]) => [path, shuffled(leaves)[0]]))
    }
    return undefined
  }

  /** Changes one leaf of an alternative that holds, and goes on only while another alternative holds too. */
  const spoil = (
    event: Leaves,
    spoiled: readonly string[] = [],
    budget = { steps: SEARCH_STEPS_MAX },
  ): Leaves | undefined => {
    const holding = alternatives.find((demands) => demands.every(({ path, isMetBy }) => isMetBy(event.get(path))))
    if (holding === undefined) return event
    for (const { path, isMetBy } of shuffled(holding.filter(({ path }) => !spoiled.includes(path)))) {
      const readings = alternatives.flat().flatMap((demand) => (demand.path === path ? demand.readings : []))
      for (const leaf of shuffled(choices(readings).filter((each) => !isMetBy(each)))) {
        if (budget.steps-- <= 0) return undefined
        const miss = spoil(new Map(event).set(path, leaf), [...spoiled, path], budget)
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

  return { match: () => written(meet()), miss: () => written(spoil(meet() ?? new Map())) }
}

const eventsOf = (pattern: string | object, kind: 'match' | 'miss', otherwise: string): fc.Arbitrary<string> => {
  const alternatives = demandsOf(pattern)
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
      const alternatives = demandsOf(pattern)
      return { pattern, match: builderOf(alternatives, each).match(), nearMiss: builderOf(alternatives, each).miss() }
    })
    .filter((each): each is PatternWithEvents => each.match !== undefined && each.nearMiss !== undefined)
