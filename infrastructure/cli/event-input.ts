// Cuts a publisher's input into events. Each is parsed only to check it: what is published is its own text.
import type { Readable } from 'node:stream'
import { createInterface } from 'node:readline'
import { createScanner } from 'jsonc-parser'
import { readDocument } from '../../domain/pattern/document.js'
import { REQUEST_BYTES_MAX } from '../../domain/publishing/submission.js'
import { NOT_TEXT, syntaxFaultIn, textOf } from './json-input.js'

/** An array is held in memory whole. JSON Lines has no limit. */
const ARRAY_LENGTH_MAX = 2 ** 28

/** Both count from 1. An array's events have an `item`, because they may share a line. */
export interface Place {
  readonly line: number
  readonly item?: number
}

export type InputEvent = Place & { readonly text: string }
export type Fault = Place & { readonly problem: string }

export const isFault = (each: InputEvent | Fault): each is Fault => 'problem' in each

const isBlank = (text: string): boolean => text.trim() === ''

/** Lines are decoded one by one, so that bad bytes are named by their line. Latin-1 carries bytes there unchanged. */
async function* linesOf(input: Readable, signal?: AbortSignal): AsyncGenerator<InputEvent | Fault> {
  let line = 0
  for await (const bytes of createInterface({ input: input.setEncoding('latin1'), crlfDelay: Infinity, signal })) {
    const text = textOf(Buffer.from(bytes, 'latin1'))
    yield text === undefined ? { line: ++line, problem: NOT_TEXT } : { line: ++line, text }
  }
}

/** The text as one event, or why it is not JSON. It may span lines. */
const valueOf = ({ line, text }: InputEvent): InputEvent | Fault => {
  if (readDocument(text)) return { line, text: text.trim() }
  const fault = syntaxFaultIn(text)
  const within = fault.line > 1 ? `, in the value that starts on line ${line}` : ''
  return { line: line + fault.line - 1, problem: fault.problem + within }
}

/** The items of text that is known to be a JSON array. */
function* itemsOf({ line: firstLine, text }: InputEvent): Generator<InputEvent> {
  const scanner = createScanner(text, true)
  scanner.scan()
  let start = { line: 0, offset: 0 }
  for (let depth = 0, item = 0; ;) {
    scanner.scan()
    const offset = scanner.getTokenOffset()
    const token = text.charAt(offset)
    if (depth === 0 && token === ']') return
    if (depth === 0 && token === ',') continue
    if (depth === 0) start = { line: firstLine + scanner.getTokenStartLine(), offset }
    if (token === '{' || token === '[') depth++
    if (token === '}' || token === ']') depth--
    if (depth === 0) yield { line: start.line, item: ++item, text: text.slice(start.offset, scanner.getPosition()) }
  }
}

const isArray = ({ text }: InputEvent): boolean => text.trimStart().startsWith('[')

/** The whole input as one value, which is its events if it is an array. */
const eventsOfWhole = (whole: InputEvent): Iterable<InputEvent | Fault> => {
  const value = valueOf(whole)
  return isFault(value) || !isArray(value) ? [value] : itemsOf(value)
}

/** Gathers the value that `first` leaves open. One that is no array is one event, so there is a limit to gather to. */
const gather = async (first: InputEvent, rest: AsyncIterable<InputEvent | Fault>): Promise<InputEvent | Fault> => {
  const lengthMax = isArray(first) ? ARRAY_LENGTH_MAX : REQUEST_BYTES_MAX
  let { text } = first
  for await (const next of rest) {
    if (isFault(next)) return next
    text += `\n${next.text}`
    if (text.length > lengthMax)
      return { line: first.line, problem: `not valid JSON, or the start of a value of over ${lengthMax} bytes` }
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
    const value = isFault(line) ? line : valueOf(line)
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
