import type { Scalar } from './event-value.js'
import { foldCase } from './ignore-case.js'
import type { Matcher } from './matcher.js'

/** The part of a string that a clue is about, and the form in which the string is compared. */
export type TextPart = 'whole' | 'start' | 'end'
export type TextForm = 'plain' | 'folded' | 'address'

/** Something that can be looked up, and is true of every leaf a matcher accepts. It may be true of others too. */
export type Clue =
  | { readonly type: 'value'; readonly value: Scalar }
  | { readonly type: 'text'; readonly form: TextForm; readonly part: TextPart; readonly text: string }
  | { readonly type: 'range'; readonly low: number; readonly high: number }
  | { readonly type: 'any' }
  /** The exception: it is about a path that has no leaf. */
  | { readonly type: 'none' }

export function clueOf(matcher: Matcher): Clue {
  switch (matcher.type) {
    case 'equals':
      return { type: 'value', value: matcher.value }
    case 'incomparable-number':
      return { type: 'value', value: matcher.text }
    case 'prefix':
      return { type: 'text', form: 'plain', part: 'start', text: matcher.text }
    case 'suffix':
      return { type: 'text', form: 'plain', part: 'end', text: matcher.text }
    case 'equals-ignore-case':
      return foldedClue('whole', matcher.text)
    case 'prefix-ignore-case':
      return foldedClue('start', matcher.text)
    case 'suffix-ignore-case':
      return foldedClue('end', matcher.text)
    case 'cidr':
      return { type: 'text', form: 'address', part: 'start', text: matcher.blockBits }
    case 'numeric':
      return { type: 'range', low: matcher.low, high: matcher.high }
    case 'wildcard':
    case 'anything-but':
    case 'exists':
      return { type: 'any' }
    case 'absent':
      return { type: 'none' }
  }
}

// Half a surrogate pair folds differently alone than with its other half.
const foldedClue = (part: TextPart, text: string): Clue =>
  /\p{Surrogate}/u.test(text) ? { type: 'any' } : { type: 'text', form: 'folded', part, text: foldCase(text) }

/** A guess at how many leaves a clue lets through. Only the order matters. */
export function breadthOf(clue: Clue): number {
  switch (clue.type) {
    case 'value':
      return 1
    case 'text':
      return 1e3
    case 'range':
      return Number.isFinite(clue.high - clue.low) ? 1e3 : 1e6
    case 'any':
    case 'none':
      return 1e9
  }
}
