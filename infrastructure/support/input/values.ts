// Splits input into JSON values. Each keeps its own text, which is what gets published or stored.
import { createScanner } from 'jsonc-parser'
import type { Readable } from 'node:stream'
import { readDocument, type JsonDocument } from '../../../domain/support/json/document.js'
import { syntaxFaultIn } from './json.js'
import { linesIn, NOT_TEXT, textOf, TOO_LONG } from './text.js'

/** A line, and an array of events, is held in memory whole. */
export const WHOLE_BYTES_MAX = 2 ** 28

/** This limit keeps one missing bracket from drawing the rest of a large file into memory. */
const DOCUMENT_LENGTH_MAX = 2 ** 26

/** How much of a long list is parsed at a time. */
const PART_LENGTH = 2 ** 20

/** Where a value is in its input, counting from 1. An array's values have an `item`, because they may share a line. */
export interface InputPosition {
  readonly line: number
  readonly item?: number
}

export type InputText = InputPosition & { readonly text: string }
export type InputError = InputPosition & { readonly problem: string }

export type InputDocument = InputText & JsonDocument

export const isInputError = (each: InputText | InputError): each is InputError => 'problem' in each

/** Yields each line as text. Lines are decoded one by one, so that an error can name the line with bad bytes. */
export async function* linesOf(
  input: Readable,
  signal?: AbortSignal,
): AsyncGenerator<InputText | InputError, void, void> {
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

/** Parses text, which may span lines, as one JSON value, or says why it is not JSON. */
export const valueOf = ({ line, text }: InputText): InputDocument | InputError => {
  const document = readDocument(text)
  if (document) return { line, text: text.trim(), value: document.value }
  const fault = syntaxFaultIn(text)
  const within = fault.line > 1 ? `, in the value that starts on line ${line}` : ''
  return { line: line + fault.line - 1, problem: fault.problem + within }
}

export const unending = (line: number, bytesMax: number): InputError => ({
  line,
  problem: `not valid JSON, or the start of a value of over ${bytesMax} bytes`,
})

/**
 * Finds where values start and end, a line at a time. An outermost array stands for its items. An object that has a long
 * list under one of the names in `lists` comes as several objects, each with a part of the list.
 */
export class Splitter {
  /** The outermost array that is open, and how many items it has had. */
  #array: { readonly line: number; items: number } | undefined
  /** The value that is open, with its text on earlier lines. */
  #value: { readonly line: number; text: string; depth: number } | undefined
  /** The open value's latest key, and the opening of its list while that is one of `lists`. */
  #key = ''
  #listOpening: string | undefined

  constructor(private readonly lists: readonly string[] = []) {}

  get isBetweenValues(): boolean {
    return !this.#value && !this.#array
  }

  *split({ line, text }: InputText): Generator<InputDocument | InputError> {
    const scanner = createScanner(text, true)
    // The scanner copies white space one character at a time, which is slow for a long run of it.
    scanner.setPosition(text.search(/[^ \t]|$/))
    let start = 0
    for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
      const token = text.charAt(scanner.getTokenOffset())
      if (!this.#value) {
        if (this.#isOuterPunctuation(token, line)) continue
        this.#value = { line: line + scanner.getTokenStartLine(), text: '', depth: 0 }
        start = scanner.getTokenOffset()
      }
      if (this.#value.depth === 1) this.#noteMember(token, scanner.getTokenValue())
      else if (token === ',' && this.#value.depth === 2 && this.#listOpening) {
        const { line: first, text: earlier } = this.#value
        if (earlier.length + scanner.getTokenOffset() - start < PART_LENGTH) continue
        yield valueOf({ line: first, text: `${earlier}${text.slice(start, scanner.getTokenOffset())}]}` })
        this.#value = { line: line + scanner.getTokenStartLine(), text: this.#listOpening, depth: 2 }
        start = scanner.getPosition()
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

  /** Reports a value or an array that is still open when the input ends on that line. */
  *end(line: number): Generator<InputDocument | InputError> {
    if (this.#value) yield valueOf({ ...this.#value, text: this.#value.text.trimEnd() })
    else if (this.#array)
      yield { line, problem: `cut off: the array that starts on line ${this.#array.line} never ends` }
  }

  #noteMember(token: string, value: string): void {
    if (token === '"') this.#key = value
    this.#listOpening = token === '[' && this.lists.includes(this.#key) ? `{"${this.#key}":[` : undefined
  }

  #isOuterPunctuation(token: string, line: number): boolean {
    if (!this.#array && token === '[') this.#array = { line, items: 0 }
    else if (this.#array && token === ']') this.#array = undefined
    else return this.#array !== undefined && token === ','
    return true
  }

  #close({ line, text }: InputText, rest: string): InputDocument | InputError {
    this.#value = undefined
    return { ...valueOf({ line, text: text + rest }), item: this.#array && ++this.#array.items }
  }
}

/**
 * Reads any number of JSON values, however they are laid out over lines, holding one at a time. An array stands for its
 * items. Values that follow an error are unreliable.
 */
export async function* readDocuments(
  input: Readable,
  lists?: readonly string[],
): AsyncGenerator<InputDocument | InputError, void, void> {
  const splitter = new Splitter(lists)
  let last = 0
  for await (const each of linesOf(input)) {
    last = each.line
    if (isInputError(each)) return yield each
    // Most lines are one object, which parsing finds out much faster than scanning does.
    const mayBeWhole = splitter.isBetweenValues && (!lists || each.text.length < 8 * PART_LENGTH)
    const whole = mayBeWhole && /^\{./.test(each.text) && readDocument(each.text)
    if (whole) yield { ...whole, line: each.line }
    else yield* splitter.split(each)
  }
  yield* splitter.end(last)
}
