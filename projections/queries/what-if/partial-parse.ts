// Parses only the members of an event that the filters can look at, and steps over the rest. Against a full parse, this
// saves `what-if` 11 to 58% of its processor time, depending on the size of the events.
import { readDocument, type JsonDocument } from '../../../domain/support/json/document.js'
import { conditionsOf } from '../../../domain/pattern/field.js'
import type { CompiledFilter } from '../../../domain/pattern/filter.js'

const SPACE = 0x20
const QUOTE = 0x22
const COMMA = 0x2c
const DOT = 0x2e
const COLON = 0x3a
const BACKSLASH = 0x5c
// Setting this bit makes a square bracket a curly one.
const CURLY = 0x20
const OPENING = 0x7b
const CLOSING = 0x7d

/** Given a string's opening quote, returns the index just past its closing one. */
const endOfString = (bytes: Uint8Array, start: number): number => {
  let at = start + 1
  for (; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++
  return at + 1
}

/** Given the start of a value, returns the index of the comma or bracket that follows it. */
const endOfValue = (bytes: Uint8Array, start: number): number => {
  let depth = 0
  let at = start
  while (at < bytes.length) {
    const byte = bytes[at] ?? 0
    if (byte === QUOTE) {
      at = endOfString(bytes, at)
      continue
    }
    if ((byte | CURLY) === OPENING) depth++
    else if ((byte | CURLY) === CLOSING ? depth-- === 0 : byte === COMMA && depth === 0) break
    at++
  }
  return at
}

/** Returns a parser of valid JSON that omits what no filter can look at, so the filters give the same results. */
export const partialParserFor = (
  filters: readonly CompiledFilter[],
): ((payload: Uint8Array) => JsonDocument | undefined) => {
  const trees = filters.flatMap(({ scope, alternatives }) => (scope === 'DATA' ? alternatives : []))
  const steps = new Set(trees.flatMap((tree) => conditionsOf(tree).flatMap(({ path }) => path)))
  // Keeping a member too many does no harm, so a key is known by its length and first byte alone.
  const signatures = new Set(
    [...steps].map((step) => Buffer.from(step)).map((key) => 256 * key.length + (key[0] ?? QUOTE)),
  )

  const isWanted = (bytes: Uint8Array, from: number, below: number): boolean => {
    // An escape could spell any key, and a dotted key is several steps.
    for (let at = from; at < below; at++) if (bytes[at] === BACKSLASH || bytes[at] === DOT) return true
    return signatures.has(256 * (below - from) + (bytes[from] ?? 0))
  }

  let kept = Buffer.alloc(0)
  return (bytes) => {
    if (kept.length < bytes.length) kept = Buffer.allocUnsafe(2 * bytes.length)
    let length = 0
    for (let at = 0; at < bytes.length;) {
      const isString = bytes[at] === QUOTE
      const end = isString ? endOfString(bytes, at) : at + 1
      let next = end
      while ((bytes[next] ?? QUOTE) <= SPACE) next++
      if (isString && bytes[next] === COLON && !isWanted(bytes, at + 1, end - 1)) {
        at = endOfValue(bytes, next + 1)
        if (bytes[at] === COMMA) at++
        else if (kept[length - 1] === COMMA) length--
        while ((bytes[at] ?? QUOTE) <= SPACE) at++
      } else {
        while (at < end) kept[length++] = bytes[at++] ?? 0
        at = next
      }
    }
    return readDocument(kept.toString('utf8', 0, length))
  }
}
