// Cuts input into JSON values. Each keeps its own text, which is what gets published or stored.
import type { Readable } from 'node:stream'
import { createScanner } from 'jsonc-parser'
import { readDocument, type JsonDocument } from '../../domain/pattern/document.js'
import { REQUEST_BYTES_MAX } from '../../domain/publishing/submission.js'
import { NOT_TEXT, syntaxFaultIn, textOf } from './json-input.js'
import { linesIn, TOO_LONG } from './lines.js'

/** A line, and an array of events, is held in memory whole. */
const WHOLE_BYTES_MAX = 2 ** 28

/** So that one lost bracket does not draw the rest of a large file into memory. */
const DOCUMENT_LENGTH_MAX = 2 ** 26

/** Both count from 1. An array's events have an `item`, because they may share a line. */
export interface Place {
  readonly line: number
  readonly item?: number
}

export type InputEvent = Place & { readonly text: string }
export type Fault = Place & { readonly problem: string }

export type InputDocument = InputEvent & JsonDocument

export const isFault = (each: InputEvent | Fault): each is Fault => 'problem' in each

const isBlank = (text: string): boolean => text.trim() === ''

/** Lines are decoded one by one, so that bad bytes are named by their line. */
async function* linesOf(input: Readable, signal?: AbortSignal): AsyncGenerator<InputEvent | Fault, void, void> {
  let line = 0
  for await (const bytes of linesIn(input, WHOLE_BYTES_MAX, signal)) {
    if (bytes === TOO_LONG)
      return yield {
        line: line + 1,
        problem: `longer than ${WHOLE_BYTES_MAX} bytes. Put each value on a line of its own`,
      }
    const text = textOf(bytes)
    yield text === undefined ? { line: ++line, problem: NOT_TEXT } : { line: ++line, text }
  }
}

/** The text as one value, or why it is not JSON. It may span lines. */
const valueOf = ({ line, text }: InputEvent): InputDocument | Fault => {
  const document = readDocument(text)
  if (document) return { line, text: text.trim(), value: document.value }
  const fault = syntaxFaultIn(text)
  const within = fault.line > 1 ? `, in the value that starts on line ${line}` : ''
  return { line: line + fault.line - 1, problem: fault.problem + within }
}

const unending = (line: number, bytesMax: number): Fault => ({
  line,
  problem: `not valid JSON, or the start of a value of over ${bytesMax} bytes`,
})

/** Finds where values start and end, a line at a time. An outermost array stands for its items. */
class Splitter {
  /** The outermost array that is open, and how many items it has had. */
  #array: { readonly line: number; items: number } | undefined
  /** The value that is open, with its text on earlier lines. */
  #value: { readonly line: number; text: string; depth: number } | undefined

  get isBetweenValues(): boolean {
    return !this.#value && !this.#array
  }

  *split({ line, text }: InputEvent): Generator<InputDocument | Fault> {
    const scanner = createScanner(text, true)
    let start = 0
    for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
      const token = text.charAt(scanner.getTokenOffset())
      if (!this.#value) {
        if (this.#isOuterPunctuation(token, line)) continue
        this.#value = { line: line + scanner.getTokenStartLine(), text: '', depth: 0 }
        start = scanner.getTokenOffset()
      }
      if (token === '{' || token === '[') this.#value.depth++
      if (token === '}' || token === ']') this.#value.depth--
      if (this.#value.depth <= 0) yield this.#close(this.#value, text.slice(start, scanner.getPosition()))
    }
    if (!this.#value) return
    this.#value.text += `${text.slice(start)}\n`
    if (this.#value.text.length <= DOCUMENT_LENGTH_MAX) return
    yield unending(this.#value.line, DOCUMENT_LENGTH_MAX)
    this.#value = undefined
  }

  /** What is wrong with the input ending on that line. */
  *end(line: number): Generator<InputDocument | Fault> {
    if (this.#value) yield valueOf({ ...this.#value, text: this.#value.text.trimEnd() })
    else if (this.#array)
      yield { line, problem: `cut off: the array that starts on line ${this.#array.line} never ends` }
  }

  #isOuterPunctuation(token: string, line: number): boolean {
    if (!this.#array && token === '[') this.#array = { line, items: 0 }
    else if (this.#array && token === ']') this.#array = undefined
    else return this.#array !== undefined && token === ','
    return true
  }

  #close({ line, text }: InputEvent, rest: string): InputDocument | Fault {
    this.#value = undefined
    return { ...valueOf({ line, text: text + rest }), item: this.#array && ++this.#array.items }
  }
}

/** The items of text that is known to be a JSON array. */
const itemsOf = (array: InputEvent): Iterable<InputEvent | Fault> => new Splitter().split(array)

const isArray = ({ text }: InputEvent): boolean => text.trimStart().startsWith('[')

/** The whole input as one value, which is its events if it is an array. */
const eventsOfWhole = (whole: InputEvent): Iterable<InputEvent | Fault> => {
  const value = valueOf(whole)
  return isFault(value) || !isArray(value) ? [value] : itemsOf(value)
}

/** Gathers the value that `first` leaves open. One that is no array is one event, so there is a limit to gather to. */
const gather = async (first: InputEvent, rest: AsyncIterable<InputEvent | Fault>): Promise<InputEvent | Fault> => {
  const lengthMax = isArray(first) ? WHOLE_BYTES_MAX : REQUEST_BYTES_MAX
  let { text } = first
  for await (const next of rest) {
    if (isFault(next)) return next
    text += `\n${next.text}`
    if (text.length > lengthMax) return unending(first.line, lengthMax)
  }
  return { line: first.line, text }
}

/**
 * Reads JSON Lines, a JSON array or one value over several lines, as the first line shows it to be.
 * When `signal` aborts, the input ends at the last whole line.
 */
export async function* readEvents(input: Readable, signal?: AbortSignal): AsyncGenerator<InputEvent | Fault> {
  const lines = linesOf(input, signal)
  let isFirst = true
  /** An array on the first line holds the events, unless another line shows that it is itself one. */
  let heldArray: InputEvent | undefined
  for await (const line of lines) {
    if (!isFault(line) && isBlank(line.text)) continue
    if (heldArray) yield heldArray
    heldArray = undefined
    // What is too large to be an event is refused for its size, at no cost of parsing it.
    const isTooLarge = !isFault(line) && !(isFirst && isArray(line)) && line.text.trim().length > REQUEST_BYTES_MAX
    const value = isFault(line) || isTooLarge ? line : valueOf(line)
    if (isFirst && !isFault(line) && isFault(value) && /^\s*[[{]/.test(line.text)) {
      const whole = await gather(line, lines)
      yield* isFault(whole) ? [whole] : eventsOfWhole(whole)
      return
    }
    if (isFirst && !isFault(value) && isArray(value)) heldArray = value
    else yield value
    isFirst = false
  }
  if (heldArray) yield* itemsOf(heldArray)
}

/**
 * Reads any number of JSON values, however they are laid out over lines, holding one at a time. An array stands for
 * its items. What follows a fault is not to be trusted.
 */
export async function* readDocuments(input: Readable): AsyncGenerator<InputDocument | Fault, void, void> {
  const splitter = new Splitter()
  let last = 0
  for await (const each of linesOf(input)) {
    last = each.line
    if (isFault(each)) return yield each
    // Most lines are one object, which parsing finds out much faster than scanning does.
    const whole = splitter.isBetweenValues && /^\{./.test(each.text) && readDocument(each.text)
    if (whole) yield { ...whole, line: each.line }
    else yield* splitter.split(each)
  }
  yield* splitter.end(last)
}
