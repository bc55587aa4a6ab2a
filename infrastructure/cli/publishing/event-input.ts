// Reads the events in the input of `publish`. Each keeps its original text, which is what gets published.
import type { Readable } from 'node:stream'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import {
  isInputError,
  linesOf,
  Splitter,
  unending,
  valueOf,
  WHOLE_BYTES_MAX,
  type InputError,
  type InputText,
} from '../../support/input/values.js'

const isBlank = (text: string): boolean => text.trim() === ''

/** The items of text that is known to be a JSON array. */
const itemsOf = (array: InputText): Iterable<InputText | InputError> => new Splitter().split(array)

const isArray = ({ text }: InputText): boolean => text.trimStart().startsWith('[')

/** Parses the whole input as one value. An array gives one event for each item. */
const eventsOfWhole = (whole: InputText): Iterable<InputText | InputError> => {
  const value = valueOf(whole)
  return isInputError(value) || !isArray(value) ? [value] : itemsOf(value)
}

/** Collects the rest of a value that starts on line `first`. Unless it is an array, one event's size limit applies. */
const gather = async (
  first: InputText,
  rest: AsyncIterable<InputText | InputError>,
): Promise<InputText | InputError> => {
  const lengthMax = isArray(first) ? WHOLE_BYTES_MAX : REQUEST_BYTES_MAX
  let { text } = first
  for await (const next of rest) {
    if (isInputError(next)) return next
    text += `\n${next.text}`
    if (text.length > lengthMax) return unending(first.line, lengthMax)
  }
  return { line: first.line, text }
}

/**
 * Reads JSON Lines, a JSON array or one value over several lines, as the first line shows it to be.
 * When `signal` aborts, the input ends at the last whole line.
 */
export async function* readEvents(input: Readable, signal?: AbortSignal): AsyncGenerator<InputText | InputError> {
  const lines = linesOf(input, signal)
  let isFirst = true
  /** An array on the first line holds the events, unless another line shows that it is itself one. */
  let heldArray: InputText | undefined
  for await (const line of lines) {
    if (!isInputError(line) && isBlank(line.text)) continue
    if (heldArray) yield heldArray
    heldArray = undefined
    // A line that is too large for an event is refused for its size, without being parsed.
    const isTooLarge = !isInputError(line) && !(isFirst && isArray(line)) && line.text.trim().length > REQUEST_BYTES_MAX
    const value = isInputError(line) || isTooLarge ? line : valueOf(line)
    if (isFirst && !isInputError(line) && isInputError(value) && /^\s*[[{]/.test(line.text)) {
      const whole = await gather(line, lines)
      yield* isInputError(whole) ? [whole] : eventsOfWhole(whole)
      return
    }
    if (isFirst && !isInputError(value) && isArray(value)) heldArray = value
    else yield value
    isFirst = false
  }
  if (heldArray) yield* itemsOf(heldArray)
}
