import type { JsonDocument } from './document.js'
import { type EventObject, firstStep, isList } from './event-value.js'
import { isEscaped } from './json-text.js'
import { isNumberCharacter, readNumber } from './numbers.js'

/** Searching the text for more keys than this costs more than one census of all its keys. */
const KEY_SEARCHES_MAX = 2

/** A binary64 keeps any 15 digits, except at the ends of its range, where `1e400` is already lost. */
const LOST_NUMBER_LENGTH_MIN = 16
const LOST_EXTREME_LENGTH_MIN = 5
const NORMAL_NUMBER_MIN = 2 ** -1022

const QUOTE = 0x22
const SPACE = 0x20
const DOT = 0x2e

interface Census {
  readonly repeatsKeys: boolean
  /** The first steps of the dotted keys. */
  readonly dottedSteps: readonly string[]
}

/** Cheap tests of whether a document's parsed value could mislead. They may raise a false alarm, but miss nothing. */
export class ParseLoss {
  private census: Census | undefined
  private rounded: ReadonlySet<number> | undefined
  private roundedExtremes: ReadonlySet<number> | undefined

  constructor(private readonly document: JsonDocument) {}

  /** Whether one of these keys may be repeated in an object, or begin a dotted key. */
  affectsKeys(keys: ReadonlySet<string>): boolean {
    if (this.census === undefined && areWrittenOnce(keys, this.document.text)) return false
    this.census ??= takeCensus(this.document)
    return this.census.repeatsKeys || this.census.dottedSteps.some((step) => keys.has(step))
  }

  /** Whether this number may be what an incomparable one was rounded to. */
  affectsNumber(value: number): boolean {
    const size = Math.abs(value)
    const rounded =
      size > NORMAL_NUMBER_MIN && size < Infinity
        ? (this.rounded ??= roundedSizes(this.document.text, LOST_NUMBER_LENGTH_MIN))
        : (this.roundedExtremes ??= roundedSizes(this.document.text, LOST_EXTREME_LENGTH_MIN))
    return rounded.has(size)
  }
}

function areWrittenOnce(keys: ReadonlySet<string>, text: string): boolean {
  // An escape could spell a key in a way that no search would find.
  if (keys.size > KEY_SEARCHES_MAX || keys.has('') || text.includes('\\')) return false
  for (const key of keys) {
    let seen = false
    for (let at = text.indexOf(key); at >= 0; at = text.indexOf(key, at + key.length)) {
      if (text.charCodeAt(at - 1) !== QUOTE) continue
      const after = text.charCodeAt(at + key.length)
      if (after === DOT || (after === QUOTE && seen)) return false
      seen ||= after === QUOTE
    }
  }
  return true
}

/** A key was repeated only if the text has more keys than the value. */
function takeCensus({ text, value }: JsonDocument): Census {
  const dottedSteps: string[] = []
  let keysKept = 0
  const pending = [value]
  while (pending.length > 0) {
    const next = pending.pop()
    if (isList(next)) {
      for (const element of next) if (typeof element === 'object') pending.push(element)
    } else if (typeof next === 'object') {
      for (const key in next) {
        keysKept++
        if (key.includes('.')) dottedSteps.push(firstStep(key))
        const member = (next as EventObject)[key]
        if (typeof member === 'object') pending.push(member)
      }
    }
  }
  return { repeatsKeys: countKeys(text) !== keysKept, dottedSteps }
}

/** Counts the colons that follow a quote. Only a string that begins with a colon is counted wrongly, as one more. */
function countKeys(text: string): number {
  let count = 0
  for (let colon = text.indexOf(':'); colon >= 0; colon = text.indexOf(':', colon + 1)) {
    let before = colon - 1
    while (text.charCodeAt(before) <= SPACE) before--
    if (text.charCodeAt(before) === QUOTE && !isEscaped(text, before)) count++
  }
  return count
}

/** What the incomparable numbers round to, unsigned. One of `lengthMin` characters cannot lie between two strides. */
function roundedSizes(text: string, lengthMin: number): ReadonlySet<number> {
  const sizes = new Set<number>()
  for (let at = lengthMin - 1; at < text.length; at += lengthMin) {
    if (!isNumberCharacter(text.charCodeAt(at))) continue
    let start = at
    while (start > 0 && isNumberCharacter(text.charCodeAt(start - 1))) start--
    while (at < text.length && isNumberCharacter(text.charCodeAt(at))) at++
    if (at - start < lengthMin) continue
    const written = text.slice(start, at)
    if (typeof readNumber(written) !== 'number') sizes.add(Math.abs(Number(written)))
  }
  return sizes
}
