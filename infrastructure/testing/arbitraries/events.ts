// Generates events that match or nearly match a pattern. An event is a pure function of the pattern and some random
// choices (`Dice`), so the two shrink independently, which chained arbitraries would not. All-zero dice give the
// simplest event.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { conditionsOf } from '../../../domain/pattern/field.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'
import { isPlain, optionsOf, shown } from '../arguments.js'
import { eventText, leavesAround, modelOf, type Filler, type Leaves, type MatcherModel } from './leaves.js'
import { validPattern } from './patterns.js'
import { ENVELOPE, inEnvelope, leavesAt, sampleWith, treeOf, type Tree } from './sample.js'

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

/** The event that a pattern's values are written into. An envelope takes only what PutEvents could have made. */
interface Base {
  readonly sample: Tree
  readonly isEnvelope: boolean
}

const builderOf = (alternatives: readonly Requirement[][], { rolls, ...filler }: Dice, base?: Base) => {
  let rolled = 0
  const roll = () => rolls[rolled++ % rolls.length] ?? 0
  // Two rolls, because a pattern may have 1,000 alternatives.
  const shuffled = <A>(items: readonly A[]): A[] => {
    const first = (roll() + (items.length > 60 ? 60 * roll() : 0)) % items.length
    return [...items.slice(first), ...items.slice(0, first)]
  }
  const sampled = (path: string) => (base ? leavesAt(base.sample, path).slice(0, 1) : [])
  const choices = (path: string, models: readonly MatcherModel[]) => {
    const all = [...sampled(path), ...leavesAround(models, filler), undefined]
    return base?.isEnvelope ? inEnvelope(path, all) : all
  }
  // The sample's own values count too, since another `$or` branch may match them.
  const start: Leaves = new Map(base ? alternatives.flat().map(({ path }) => [path, sampled(path)[0]]) : [])

  const makeMatch = (): Leaves | undefined => {
    for (const requirements of shuffled(alternatives)) {
      const options = requirements.map(
        ({ path, models, isMetBy }) => [path, choices(path, models).filter(isMetBy)] as const,
      )
      if (options.every(([, leaves]) => leaves.length > 0))
        return new Map([...start, ...options.map(([path, leaves]) => [path, shuffled(leaves)[0]] as const)])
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
      for (const leaf of shuffled(choices(path, models).filter((each) => !isMetBy(each)))) {
        if (budget.steps-- <= 0) return undefined
        const miss = makeMiss(new Map(event).set(path, leaf), [...changedPaths, path], budget)
        if (miss) return miss
      }
    }
    return undefined
  }

  const written = (event: Leaves | undefined): string | undefined => {
    if (event === undefined) return undefined
    if (base) return sampleWith(base.sample, event)
    const isExtra = roll() % 3 === 2 && !alternatives.flat().some(({ path }) => path === 'unrelated')
    return eventText(isExtra ? new Map(event).set('unrelated', filler.text) : event, () => roll() % 6 === 5)
  }

  return { match: () => written(makeMatch()), miss: () => written(makeMiss(makeMatch() ?? start)) }
}

export interface EventOptions {
  /** An event to start from. Only the members that the pattern tests are changed. */
  readonly sample?: object
}

/** Returns what to write events into, the first choice first. Without a base, an event has only the pattern's paths. */
const basesFor = (alternatives: readonly Requirement[][], options?: EventOptions): (Base | undefined)[] => {
  const { sample } = optionsOf(options, ['sample'])
  if (sample !== undefined && !isPlain(sample)) throw new TypeError(`A sample is an object, not ${shown(sample)}.`)
  const json = JSON.parse(JSON.stringify(sample ?? {})) as object
  const envelope = { sample: treeOf({ ...ENVELOPE, ...json }), isEnvelope: true }
  if (sample)
    return ['detail' in json || 'detail-type' in json ? envelope : { sample: treeOf(json), isEnvelope: false }]
  const paths = alternatives.flat().map(({ path }) => path)
  // A pattern with such a name may yet be for raw events. It is, if no envelope could match it.
  const isForEnvelopes =
    paths.some((path) => /^(source$|detail-type$|detail\.)/.test(path)) &&
    builderOf(alternatives, ZEROS, envelope).match()
  return isForEnvelopes ? [envelope, undefined] : [undefined]
}

const eventsOf = (
  pattern: string | object,
  options: EventOptions | undefined,
  kind: 'match' | 'miss',
  otherwise: string,
): fc.Arbitrary<string> => {
  const alternatives = requirementsOf(pattern)
  for (const base of basesFor(alternatives, options)) {
    const plainest = builderOf(alternatives, ZEROS, base)[kind]()
    if (plainest !== undefined) return dice.map((each) => builderOf(alternatives, each, base)[kind]() ?? plainest)
  }
  throw new Error(otherwise)
}

/** The JSON text of an event that the pattern matches. A pattern for envelopes gets whole ones, as PutEvents makes. */
export const eventMatching = (pattern: string | object, options?: EventOptions): fc.Arbitrary<string> =>
  eventsOf(pattern, options, 'match', 'No event matches this pattern')

/** The JSON text of an event that would match but for one value, or for one in each `$or` branch that would hold. */
export const nearMissOf = (pattern: string | object, options?: EventOptions): fc.Arbitrary<string> =>
  eventsOf(pattern, options, 'miss', 'No near miss was found: this pattern seems to match every event')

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
