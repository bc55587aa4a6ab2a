import { foldCase } from '../matchers/ignore-case.js'
import type { Matcher } from '../matchers/matcher.js'
import type { Scalar } from '../reading/event-value.js'

/** The part of a string that an index key tests, and the form in which the string is compared. */
export type TextPart = 'whole' | 'start' | 'end' | 'inside'
export type TextForm = 'plain' | 'folded' | 'address'

/** A property that can be looked up, and that every leaf accepted by a matcher has. Other leaves may have it too. */
export type IndexKey =
  | { readonly type: 'value'; readonly value: Scalar }
  | { readonly type: 'text'; readonly form: TextForm; readonly part: TextPart; readonly text: string }
  | { readonly type: 'range'; readonly low: number; readonly high: number }
  | { readonly type: 'incomparable'; readonly text: string }
  | { readonly type: 'any' }
  /** This key alone describes no leaf: it finds events that have none at the path. */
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

/** Returns whether a matcher's index key fits only the leaves that the matcher accepts. */
export const isProvedByIndexKey = ({ type }: Matcher): boolean =>
  type === 'equals' || type === 'incomparable-number' || type === 'exists' || type === 'absent'

/** Inner pieces are cut to this length, because a search costs a piece's length at every character of a leaf. */
const INSIDE_LENGTH_MAX = 24

/** Returns an index key for each literal piece of a wildcard. A leaf that the wildcard accepts fits all of them. */
export const wildcardIndexKeys = (pieces: readonly string[]): (IndexKey & { type: 'text' })[] =>
  pieces.map((piece, at) => {
    const isLast = at === pieces.length - 1
    const part = at === 0 ? (isLast ? 'whole' : 'start') : isLast ? 'end' : 'inside'
    return { type: 'text', form: 'plain', part, text: part === 'inside' ? piece.slice(-INSIDE_LENGTH_MAX) : piece }
  })

// Half a surrogate pair folds differently alone than with its other half.
const foldedIndexKey = (part: TextPart, text: string): IndexKey =>
  /\p{Surrogate}/u.test(text) ? { type: 'any' } : { type: 'text', form: 'folded', part, text: foldCase(text) }

/** Estimates how many leaves an index key lets through. Only the order of the estimates matters. */
export function estimatedMatches(indexKey: IndexKey): number {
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
