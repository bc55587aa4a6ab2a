import type { DeliveryEvent, Match } from '../../../domain/delivery/events.js'
import { formatSequence, revisionOf } from '../../../domain/publishing/sequence.js'

const keyOf = ({ subscriberId, sequences: [first = -1] }: Match): string => `${subscriberId} ${revisionOf(first)}`

const isSame = (a: Match, b: Match): boolean =>
  a.filterVersion === b.filterVersion &&
  a.ingestedMs === b.ingestedMs &&
  a.sequences.length === b.sequences.length &&
  a.sequences.every((sequence, index) => sequence === b.sequences[index] && a.groups?.[index] === b.groups?.[index])

const between = (sequence: number, { subscriberId }: Match): string =>
  `of the event with sequence number ${formatSequence(sequence)} to the subscriber with the id ${subscriberId}`

const unfounded = (sequence: number, match: Match): string =>
  `claims a match ${between(sequence, match)}, which the filters then in force do not give`

const differenceOf = (claimed: Match | undefined, derived: Match): string | undefined => {
  if (claimed && isSame(claimed, derived)) return undefined
  const omitted = derived.sequences.find((sequence) => !claimed?.sequences.includes(sequence))
  if (omitted !== undefined) return `leaves out a match ${between(omitted, derived)}`
  const added = claimed?.sequences.find((sequence) => !derived.sequences.includes(sequence))
  if (added !== undefined) return unfounded(added, derived)
  return `misstates the filter version, time, group or order of the match ${between(derived.sequences[0] ?? 0, derived)}`
}

/** Leaves out the bus events that are erased. They cannot be matched again, and their groups are gone. */
const without = (erased: ReadonlySet<number>, matches: readonly Match[]): readonly Match[] =>
  erased.size === 0
    ? matches
    : matches.flatMap((match) => {
        const stays = (_: unknown, index: number) => !erased.has(match.sequences[index]!)
        const sequences = match.sequences.filter(stays)
        const isGone = sequences.length === 0 && match.sequences.length > 0
        return isGone ? [] : { ...match, sequences, groups: match.groups?.filter(stays) }
      })

/**
 * The matches that one record claims, which are struck off as they are derived again. A problem is returned as text
 * that continues a sentence from the record's name.
 */
export class ClaimedMatches {
  readonly #open = new Map<string, Match>()
  #repeated: Match | undefined

  constructor(
    matches: readonly Match[],
    private readonly erased: ReadonlySet<number>,
  ) {
    for (const match of without(erased, matches)) {
      if (this.#open.has(keyOf(match))) this.#repeated = match
      this.#open.set(keyOf(match), match)
    }
  }

  strike(derived: readonly DeliveryEvent[]): string | undefined {
    for (const event of derived)
      for (const match of 'matches' in event ? without(this.erased, event.matches) : []) {
        const problem = differenceOf(this.#open.get(keyOf(match)), match)
        if (problem) return problem
        this.#open.delete(keyOf(match))
      }
    return undefined
  }

  /** Reports a claim that is left over. Call it once everything has been derived. */
  remainder(): string | undefined {
    if (this.#repeated) return `repeats a match ${between(this.#repeated.sequences[0] ?? 0, this.#repeated)}`
    const [left] = this.#open.values()
    return left && unfounded(left.sequences[0] ?? 0, left)
  }
}
