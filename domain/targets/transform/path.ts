// The JSON paths of rules and pipes, such as `$.detail.items[0].sku`. A path selects from the text of a document, so
// numbers keep their spelling and members their order.
import { closingQuoteOf, compactJson, unquoted } from '../../support/json/members.js'

const EVERY = Symbol('every')

/** A step is a member's name, an item's index, or every member or item. */
export type Path = readonly (string | number | typeof EVERY)[]

const PATH = /^\$(\.([\w/-]+|\*)(\[(\d+|\*)\])*)*$/

/** Returns `undefined` if the text is not a path. */
export const parsePath = (text: string): Path | undefined =>
  PATH.test(text)
    ? Array.from(text.matchAll(/([.[])([^.[\]]+)/g), ([, opening, step]) =>
        step === '*' ? EVERY : opening === '[' ? Number(step) : step!,
      )
    : undefined

/** Where one value is in the text. */
interface Place {
  /** The opening quote of its key, or -1 if it is not a member of an object. */
  readonly key: number
  readonly start: number
  end: number
  firstChild: Place | undefined
  next: Place | undefined
}

const QUOTE = 0x22
const COMMA = 0x2c
const COLON = 0x3a
const SPACE = 0x20
const isOpening = (code: number) => code === 0x7b || code === 0x5b
const isClosing = (code: number) => code === 0x7d || code === 0x5d
const endsScalar = (code: number) => code === COMMA || code <= SPACE || isClosing(code)

/** Finds every value in one pass, and copies no text, because this runs for every delivery. */
const placesIn = (json: string): Place | undefined => {
  const outside: Place = { key: -1, start: -1, end: -1, firstChild: undefined, next: undefined }
  const enclosing: Place[] = []
  let parent = outside
  let previous: Place | undefined
  let key = -1
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at)
    if (code === COMMA || code === COLON || code <= SPACE) continue
    if (isClosing(code)) {
      parent.end = at + 1
      previous = parent
      parent = enclosing.pop() ?? outside
      continue
    }
    const start = at
    if (code === QUOTE) at = closingQuoteOf(json, at)
    else if (!isOpening(code)) while (at + 1 < json.length && !endsScalar(json.charCodeAt(at + 1))) at++
    if (key < 0 && parent !== outside && json[parent.start] === '{') {
      key = start
      continue
    }
    const place: Place = { key, start, end: at + 1, firstChild: undefined, next: undefined }
    if (previous) previous.next = place
    else parent.firstChild = place
    previous = place
    key = -1
    if (isOpening(code)) {
      enclosing.push(parent)
      parent = place
      previous = undefined
    }
  }
  return outside.firstChild
}

/** Valid JSON text that paths select from. It is read once, however many paths there are. */
export class PathSubject {
  #root: Place | undefined
  /** A path may visit the whole document, and a template may repeat it thousands of times. */
  readonly #selected = new Map<Path, string | undefined>()
  readonly #hasEscapes: boolean

  constructor(private readonly json: string) {
    this.#hasEscapes = json.includes('\\')
  }

  /**
   * Returns the value at the path as compact JSON, or `undefined` if a step finds nothing. A path with a wildcard gives
   * the array of all that it finds, even if that is one value or none.
   */
  select(path: Path): string | undefined {
    if (this.#selected.has(path)) return this.#selected.get(path)
    const found: string[] = []
    this.#collect((this.#root ??= placesIn(this.json)), path, 0, found)
    const value = path.includes(EVERY) ? `[${found.join(',')}]` : found[0]
    this.#selected.set(path, value)
    return value
  }

  #collect(from: Place | undefined, path: Path, firstStep: number, found: string[]): void {
    let place = from
    for (let index = firstStep; place && index < path.length; index++) {
      const step = path[index]!
      if (step === EVERY) {
        for (let child = place.firstChild; child; child = child.next) this.#collect(child, path, index + 1, found)
        return
      }
      place = this.#childOf(place, step)
    }
    if (place) found.push(compactJson(this.json.slice(place.start, place.end)))
  }

  /** If a key is repeated, the last one wins, as when parsing. */
  #childOf(parent: Place, step: string | number): Place | undefined {
    let found: Place | undefined
    for (let child = parent.firstChild, index = 0; child; child = child.next, index++)
      if (child.key < 0 ? index === step : typeof step === 'string' && this.#isKey(child.key, step)) found = child
    return found
  }

  #isKey(at: number, name: string): boolean {
    const { json } = this
    if (this.#hasEscapes) return unquoted(json.slice(at, closingQuoteOf(json, at) + 1)) === name
    return json.charCodeAt(at + 1 + name.length) === QUOTE && json.startsWith(name, at + 1)
  }
}
