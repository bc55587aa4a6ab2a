import type { JsonDocument } from '../../support/json/document.js'
import { isNumberCharacter, readNumber } from '../../support/json/numbers.js'
import { isEscaped } from '../../support/json/text.js'
import { firstStep, isList, type EventObject } from './event-value.js'

// These are cheap tests for what `JSON.parse` may have lost. Each may raise a false alarm, but none misses a loss.

const SPACE = 0x20
const QUOTE = 0x22
const DOT = 0x2e
const COLON = 0x3a

/** Counting keys is recursive, so it gives up on anything deeper than this. */
const COUNT_DEPTH_MAX = 200

/** Keys of this form can be escaped only with `\u`, and have no character that is special in a regular expression. */
const PLAIN_KEY = /^[\w-]+$/
const SEARCHES_MAX = 1000
/** Caches a regular expression for each key. It skips through text, where `indexOf` stops at every first letter. */
const searches = new Map<string, RegExp>()

function searchFor(key: string): RegExp | undefined {
  const known = searches.get(key)
  if (known || searches.size === SEARCHES_MAX || !PLAIN_KEY.test(key)) return known
  return searches.set(key, new RegExp(`"${key}[".]`, 'g')).get(key)
}

/** Returns true if the text certainly neither repeats this key nor has a dotted key that begins with it. */
export function isWrittenOnceAtMost(key: string, text: string): boolean {
  const search = searchFor(key)
  if (!search || (text.includes('\\') && text.includes('\\u'))) return false
  search.lastIndex = 0
  return !search.test(text) || (text.charCodeAt(search.lastIndex - 1) === QUOTE && !search.test(text))
}

export interface KeyCount {
  readonly mayRepeatKeys: boolean
  /** The first steps of the dotted keys. */
  readonly dottedSteps: ReadonlySet<string> | undefined
}

/** Counts the keys in the text and in the parsed value. A key can have been repeated only if the text has more. */
export function countKeys({ text, value }: JsonDocument): KeyCount {
  const hasEscapes = text.includes('\\')
  const dottedSteps = mayHaveDottedKeys(text, hasEscapes) ? new Set<string>() : undefined
  return { mayRepeatKeys: countKeysKept(value, 0, dottedSteps) !== countKeysWritten(text, hasEscapes), dottedSteps }
}

function countKeysKept(value: unknown, depth: number, dottedSteps: Set<string> | undefined): number {
  if (depth > COUNT_DEPTH_MAX) return NaN
  let count = 0
  if (isList(value)) {
    for (let i = 0; i < value.length; i++) {
      const element = value[i]
      if (typeof element === 'object') count += countKeysKept(element, depth + 1, dottedSteps)
    }
  } else if (typeof value === 'object') {
    for (const key in value) {
      if (dottedSteps && key.includes('.')) dottedSteps.add(firstStep(key))
      const member = (value as EventObject)[key]
      count += typeof member === 'object' ? 1 + countKeysKept(member, depth + 1, dottedSteps) : 1
    }
  }
  return count
}

/** Counts the colons that follow a quote. Only a string that begins with a colon is counted wrongly, as one more. */
function countKeysWritten(text: string, hasEscapes: boolean): number {
  let count = 0
  for (let colon = text.indexOf(':'); colon >= 0; colon = text.indexOf(':', colon + 1)) {
    let before = colon - 1
    let code = text.charCodeAt(before)
    while (code <= SPACE) code = text.charCodeAt(--before)
    if (code === QUOTE && !(hasEscapes && isEscaped(text, before))) count++
  }
  return count
}

/** Dots are rarer than keys, so it is quicker to ask whether any dot is in a key than whether any key has a dot. */
function mayHaveDottedKeys(text: string, hasEscapes: boolean): boolean {
  for (let at = text.indexOf('.'); at >= 0; at = text.indexOf('.', at)) {
    at = text.indexOf('"', at)
    if (at < 0) break
    const after = text.charCodeAt(at + 1)
    if (after === COLON || after <= SPACE || (hasEscapes && isEscaped(text, at))) return true
  }
  return hasEscapes && text.includes('\\u002')
}

/** A binary64 keeps any 15 digits, except near zero and infinity, which take an exponent of three digits to reach. */
export const isExtreme = (value: number): boolean => Math.abs(value) < 1e-290 || !Number.isFinite(value)

const LONG_EXPONENT = /\d[eE][+-]?\d\d\d/
const NONE: ReadonlySet<number> = new Set()

/**
 * Returns the absolute values to which `JSON.parse` rounded the text's incomparable numbers. Finding the extreme ones
 * too needs a slower scan.
 */
export function roundedMagnitudes(text: string, extremesToo: boolean): ReadonlySet<number> {
  const digits = extremesToo && LONG_EXPONENT.test(text) ? 3 : 16
  let magnitudes: Set<number> | undefined
  // The scan can take steps of `digits`: no number that long, with or without a decimal point, fits between two steps.
  for (let at = digits - 1; at < text.length; at += digits) {
    const code = text.charCodeAt(at)
    if (code > 0x39 || code < DOT) continue
    let start = at
    while (start > 0 && isNumberCharacter(text.charCodeAt(start - 1))) start--
    while (at < text.length && isNumberCharacter(text.charCodeAt(at))) at++
    if (at - start < digits) continue
    const written = text.slice(start, at)
    if (typeof readNumber(written) !== 'number') (magnitudes ??= new Set()).add(Math.abs(Number(written)))
  }
  return magnitudes ?? NONE
}
