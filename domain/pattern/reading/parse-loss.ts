import type { JsonDocument } from '../../support/json/document.js'
import { isNumberCharacter, readNumber } from '../../support/json/numbers.js'
import { isEscaped } from '../../support/json/text.js'
import { firstStep, isList, type EventObject } from './event-value.js'

// Cheap tests of whether a parsed value could mislead. Each may raise a false alarm, but none misses a loss.

const SPACE = 0x20
const QUOTE = 0x22
const DOT = 0x2e
const COLON = 0x3a

/** A census recurses, so it gives up on anything deeper. */
const CENSUS_DEPTH_MAX = 200

/** Only `\u` can spell one of these another way, and none is special in a regular expression. */
const PLAIN_KEY = /^[\w-]+$/
const SEARCHES_MAX = 1000
/** A regular expression strides through text, where `indexOf` stops at each occurrence of a key's first letter. */
const searches = new Map<string, RegExp>()

function searchFor(key: string): RegExp | undefined {
  const known = searches.get(key)
  if (known || searches.size === SEARCHES_MAX || !PLAIN_KEY.test(key)) return known
  return searches.set(key, new RegExp(`"${key}[".]`, 'g')).get(key)
}

/** Whether the text certainly neither repeats this key nor has a dotted key that begins with it. */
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

/** A key was repeated only if the text has more keys than the value. */
export function takeKeyCensus({ text, value }: JsonDocument): KeyCount {
  const hasEscapes = text.includes('\\')
  const dottedSteps = mayHaveDottedKeys(text, hasEscapes) ? new Set<string>() : undefined
  return { mayRepeatKeys: countKeysKept(value, 0, dottedSteps) !== countKeysWritten(text, hasEscapes), dottedSteps }
}

function countKeysKept(value: unknown, depth: number, dottedSteps: Set<string> | undefined): number {
  if (depth > CENSUS_DEPTH_MAX) return NaN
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

/** The unsigned values that incomparable numbers were rounded to. Finding the extreme ones takes a closer look. */
export function roundedSizes(text: string, extremesToo: boolean): ReadonlySet<number> {
  const digits = extremesToo && LONG_EXPONENT.test(text) ? 3 : 16
  let sizes: Set<number> | undefined
  // No run of that many digits, with or without a decimal point, fits between two strides.
  for (let at = digits - 1; at < text.length; at += digits) {
    const code = text.charCodeAt(at)
    if (code > 0x39 || code < DOT) continue
    let start = at
    while (start > 0 && isNumberCharacter(text.charCodeAt(start - 1))) start--
    while (at < text.length && isNumberCharacter(text.charCodeAt(at))) at++
    if (at - start < digits) continue
    const written = text.slice(start, at)
    if (typeof readNumber(written) !== 'number') (sizes ??= new Set()).add(Math.abs(Number(written)))
  }
  return sizes ?? NONE
}
