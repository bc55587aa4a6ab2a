import { IncomparableNumber } from '../../support/json/numbers.js'
import type { Leaf, Scalar } from '../reading/event-value.js'
import { addressBits } from './cidr.js'
import { endsWithSpelling, spelledPrefixLength, type Spellings } from './ignore-case.js'
import { matchesWildcard } from './wildcard.js'

export interface NumericRange {
  readonly low: number
  readonly includesLow: boolean
  readonly high: number
  readonly includesHigh: boolean
}

/** One entry of a pattern's list. */
export type Matcher =
  | { readonly type: 'equals'; readonly value: Scalar }
  | { readonly type: 'incomparable-number' | 'prefix' | 'suffix'; readonly text: string }
  | {
      readonly type: 'equals-ignore-case' | 'prefix-ignore-case' | 'suffix-ignore-case'
      readonly text: string
      readonly spellings: Spellings
    }
  | { readonly type: 'wildcard'; readonly text: string; readonly pieces: readonly string[] }
  | { readonly type: 'cidr'; readonly text: string; readonly blockBits: string }
  | ({ readonly type: 'numeric' } & NumericRange)
  | { readonly type: 'anything-but'; readonly excluded: readonly Matcher[] }
  | { readonly type: 'exists' | 'absent' }

export function anyAccepts(matchers: readonly Matcher[], leaf: Leaf): boolean {
  for (const matcher of matchers) if (accepts(matcher, leaf)) return true
  return false
}

function accepts(matcher: Matcher, leaf: Leaf): boolean {
  switch (matcher.type) {
    case 'equals':
      return leaf === matcher.value
    case 'incomparable-number':
      return leaf instanceof IncomparableNumber && leaf.text === matcher.text
    case 'prefix':
      return typeof leaf === 'string' && leaf.startsWith(matcher.text)
    case 'suffix':
      return typeof leaf === 'string' && leaf.endsWith(matcher.text)
    case 'equals-ignore-case':
      return typeof leaf === 'string' && spelledPrefixLength(matcher.spellings, leaf) === leaf.length
    case 'prefix-ignore-case':
      return typeof leaf === 'string' && spelledPrefixLength(matcher.spellings, leaf) >= 0
    case 'suffix-ignore-case':
      return typeof leaf === 'string' && endsWithSpelling(matcher.spellings, leaf)
    case 'wildcard':
      return typeof leaf === 'string' && matchesWildcard(matcher.pieces, leaf)
    case 'cidr':
      return typeof leaf === 'string' && (addressBits(leaf)?.startsWith(matcher.blockBits) ?? false)
    case 'numeric':
      return (
        typeof leaf === 'number' &&
        (matcher.includesLow ? leaf >= matcher.low : leaf > matcher.low) &&
        (matcher.includesHigh ? leaf <= matcher.high : leaf < matcher.high)
      )
    case 'anything-but':
      return !anyAccepts(matcher.excluded, leaf)
    case 'exists':
      return true
    case 'absent':
      return false
  }
}
