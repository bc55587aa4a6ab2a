// The input templates of rules and pipes. A template is text with placeholders such as `<name>`. It is parsed once, and
// filled for each event. What replaces a placeholder depends on where it stands, as recordings of AWS show.
import { readDocument } from '../../support/json/document.js'
import { unquoted } from '../../support/json/members.js'

/** What differs between the templates of rules and those of pipes. */
export interface TemplateDialect {
  /** Whether the text between a `<` and a `>` is a placeholder. If it is not, it is copied. */
  isPlaceholder(name: string): boolean
  /** Whether a template is text rather than JSON, given its first character that is not blank. */
  isText(opening: string): boolean
}

/** Gives a placeholder's value, as compact JSON, or `undefined` if it is missing. */
export type Placeholder<Context> = (context: Context) => string | undefined

/** How a value, which is compact JSON, is written in each kind of place. */
const WRITERS = {
  json: (value = '""') => value,
  // An object's quotes are not escaped, so an object in a string makes the result malformed, as it does on AWS.
  string: (value = '') => (value[0] === '"' ? value.slice(1, -1) : value),
  text: (value = '') => (value[0] === '"' ? unquoted(value) : value.replaceAll('"', '')),
}

export interface Template {
  readonly isText: boolean
  /** The placeholders in order, each with the text that comes before it. */
  readonly slots: readonly { readonly before: string; readonly name: string; readonly place: keyof typeof WRITERS }[]
  /** The text after the last placeholder. */
  readonly ending: string
}

export const parseTemplate = (text: string, dialect: TemplateDialect): Template => {
  const isText = dialect.isText(text.trimStart().charAt(0))
  const slots: Template['slots'][number][] = []
  let copied = 0
  let isInString = false
  for (const { 0: token, 1: name, index } of text.matchAll(/\\[\\"]|"|<([^<>"\\]+)>/g)) {
    if (token === '"') isInString = !isInString
    if (name === undefined || !dialect.isPlaceholder(name)) continue
    slots.push({ before: text.slice(copied, index), name, place: isText ? 'text' : isInString ? 'string' : 'json' })
    copied = index + token.length
  }
  return { isText, slots, ending: text.slice(copied) }
}

/** Returns the template with `null` for every placeholder. That is the form which AWS checks, and quotes in errors. */
export const withNulls = ({ slots, ending }: Template): string =>
  slots.map(({ before }) => `${before}null`).join('') + ending

/** Returns whether the text is one JSON value, or several with white space between them. */
export const isWellFormed = (text: string): boolean => {
  let start = 0
  let hasValue = false
  for (let at = 0, depth = 0, isInString = false; at < text.length; at++) {
    const character = text[at]!
    if (character === '"') isInString = !isInString
    else if (isInString) at += character === '\\' ? 1 : 0
    else if (character === '{' || character === '[') depth++
    else if (character === '}' || character === ']') depth--
    else if (depth === 0 && ' \t\r\n'.includes(character)) {
      if (at > start && !readDocument(text.slice(start, at))) return false
      hasValue ||= at > start
      start = at + 1
    }
  }
  return start === text.length ? hasValue : readDocument(text.slice(start)) !== undefined
}

/** A short template can repeat a large value thousands of times. No target takes more than this. */
export const FILLED_LENGTH_MAX = 6 * 1024 * 1024

/**
 * Returns a function that fills the template, or gives `undefined` if the result would exceed `FILLED_LENGTH_MAX`. The
 * result may not be well formed. `placeholderOf` is called now, once for each placeholder.
 */
export const compileTemplate = <Context>(
  { slots, ending }: Template,
  placeholderOf: (name: string) => Placeholder<Context>,
): ((context: Context) => string | undefined) => {
  const parts = slots.map(({ before, name, place }) => ({ before, read: placeholderOf(name), write: WRITERS[place] }))
  return (context) => {
    let filled = ''
    for (const { before, read, write } of parts) {
      filled += before + write(read(context))
      if (filled.length > FILLED_LENGTH_MAX) return undefined
    }
    return filled + ending
  }
}
