import { foldCase } from '../matchers/ignore-case.js'
import type { Matcher } from '../matchers/matcher.js'
import type { Scalar } from '../reading/event-value.js'

/** The part of a string that a clue is about, and the form in which the string is compared. */
export type TextPart = 'whole' | 'start' | 'end' | 'inside'
export type TextForm = 'plain' | 'folded' | 'address'

/** Something that can be looked up, and is true of every leaf a matcher accepts. It may be true of others too. */
export type IndexKey =
  | { readonly type: 'value'; readonly value: Scalar }
  | { readonly type: 'text'; readonly form: TextForm; readonly part: TextPart; readonly text: string }
  | { readonly type: 'range'; readonly low: number; readonly high: number }
  | { readonly type: 'incomparable'; readonly text: string }
  | { readonly type: 'any' }
  /** The exception: it is about a path that has no leaf. */
  | { readonly type: 'none' }

export function indexKeyOf(matcher: Matcher): IndexKey {
  switch (matcher.type) {
    case 'equals':
      return { type: 'value', value: matcher.value }
    case 'incomparable-number':
      return { type: 'incomparable', text: matcher.text }
    case 'prefix':
      return { type: 'text', form: 'plain', part: 'start', text: matcher.text }
    case 'suffix':
      return { type: 'text', form: 'plain', part: 'end', text: matcher.text }
    case 'equals-ignore-case':
      return foldedIndexKey('whole', matcher.text)
    case 'prefix-ignore-case':
      return foldedIndexKey('start', matcher.text)
    case 'suffix-ignore-case':
      return foldedIndexKey('end', matcher.text)
    case 'cidr':
      return { type: 'text', form: 'address', part: 'start', text: matcher.blockBits }
    case 'numeric':
      return { type: 'range', low: matcher.low, high: matcher.high }
    case 'wildcard':
      return wildcardIndexKeys(matcher.pieces).reduce((best, indexKey) =>
        indexKey.text.length > best.text.length ? indexKey : best,
      )
    case 'anything-but':
    case 'exists':
      return { type: 'any' }
    case 'absent':
      return { type: 'none' }
  }
}

/** Whether its clue is true of nothing but what it accepts. */
export const isProvedByIndexKey = ({ type }: Matcher): boolean =>
  type === 'equals' || type === 'incomparable-number' || type === 'exists' || type === 'absent'

/** Looking for a piece costs its length at every character of a leaf. */
const INSIDE_LENGTH_MAX = 24

/** One for each literal piece. All of them are true of a leaf that the wildcard accepts. */
export const wildcardIndexKeys = (pieces: readonly string[]): (IndexKey & { type: 'text' })[] =>
  pieces.map((piece, at) => {
    const isLast = at === pieces.length - 1
    const part = at === 0 ? (isLast ? 'whole' : 'start') : isLast ? 'end' : 'inside'
    return { type: 'text', form: 'plain', part, text: part === 'inside' ? piece.slice(-INSIDE_LENGTH_MAX) : piece }
  })

// Half a surrogate pair folds differently alone than with its other half.
const foldedIndexKey = (part: TextPart, text: string): IndexKey =>
  /\p{Surrogate}/u.test(text) ? { type: 'any' } : { type: 'text', form: 'folded', part, text: foldCase(text) }

/** A guess at how many leaves a clue lets through. Only the order matters. */
export function breadthOf(indexKey: IndexKey): number {
  switch (indexKey.type) {
    case 'value':
    case 'incomparable':
      return 1
    case 'text':
      return indexKey.part === 'inside' ? 1e4 : 1e3
    case 'range':
      return Number.isFinite(indexKey.high - indexKey.low) ? 1e3 : 1e6
    case 'any':
    case 'none':
      return 1e9
  }
}
