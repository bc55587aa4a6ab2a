import { IncomparableNumber } from '../../support/json/numbers.js'
import type { Matcher, NumericRange } from '../matchers/matcher.js'
import type { Leaf } from '../reading/event-value.js'

export const leafText = (leaf: Leaf): string => (leaf instanceof IncomparableNumber ? leaf.text : JSON.stringify(leaf))

function termsOf({ low, includesLow, high, includesHigh }: NumericRange): (string | number)[] {
  if (low === high) return ['=', low]
  return [
    ...(low === -Infinity ? [] : [includesLow ? '>=' : '>', low]),
    ...(high === Infinity ? [] : [includesHigh ? '<=' : '<', high]),
  ]
}

/** Rebuilds the operand of `anything-but`, whose excluded matchers are all of one type. */
function exclusionOf(excluded: readonly Matcher[]): unknown {
  const operands = excluded.map((each) => ('value' in each ? each.value : 'text' in each ? each.text : undefined))
  const operand = operands.length === 1 ? operands[0] : operands
  const type = excluded[0]!.type
  return type === 'equals' ? operand : { [type]: operand }
}

/** Returns JSON text that compiles to this matcher. */
export function matcherText(matcher: Matcher): string {
  switch (matcher.type) {
    case 'equals':
      return leafText(matcher.value)
    case 'incomparable-number':
      return matcher.text
    case 'prefix':
    case 'suffix':
    case 'equals-ignore-case':
    case 'wildcard':
    case 'cidr':
      return JSON.stringify({ [matcher.type]: matcher.text })
    case 'prefix-ignore-case':
      return JSON.stringify({ prefix: { 'equals-ignore-case': matcher.text } })
    case 'suffix-ignore-case':
      return JSON.stringify({ suffix: { 'equals-ignore-case': matcher.text } })
    case 'numeric':
      return JSON.stringify({ numeric: termsOf(matcher) })
    case 'anything-but':
      return JSON.stringify({ 'anything-but': exclusionOf(matcher.excluded) })
    case 'exists':
    case 'absent':
      return JSON.stringify({ exists: matcher.type === 'exists' })
  }
}
