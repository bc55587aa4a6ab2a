// Works on the text, because parsing JSON and writing it again would round big integers and reorder keys. Every text
// that is given must be valid JSON.
import { isEscaped } from './text.js'

interface WrittenMember {
  readonly key: string
  /** The key, the colon and the value. */
  readonly text: string
  readonly value: string
}

/** Finds the quote that closes a string. A regular expression would overflow on a long one. */
export const closingQuoteOf = (json: string, opening: number): number => {
  let at = opening
  do at = json.indexOf('"', at + 1)
  while (isEscaped(json, at))
  return at < 0 ? json.length : at
}

/** Returns the characters that a JSON string stands for. */
export const unquoted = (json: string): string =>
  json.includes('\\') ? (JSON.parse(json) as string) : json.slice(1, -1)

/** Returns each of an array's items or an object's members, as written. */
export const writtenItemsOf = (json: string): string[] => {
  const items: string[] = []
  for (let at = 0, start = 0, depth = 0; at < json.length; at++) {
    const character = json[at]
    if (character === '"') at = closingQuoteOf(json, at)
    else if (character === '{' || character === '[') {
      if (depth++ === 0) start = at + 1
    } else if (character === ',' ? depth === 1 : (character === '}' || character === ']') && --depth === 0) {
      items.push(json.slice(start, at))
      start = at + 1
    }
  }
  return items[0]?.trim() ? items : []
}

/** Returns each of an object's own members, as written. */
export const writtenMembersOf = (json: string): WrittenMember[] =>
  writtenItemsOf(json).map((text) => {
    const opening = text.indexOf('"')
    const end = closingQuoteOf(text, opening) + 1
    return { key: unquoted(text.slice(opening, end)), text, value: text.slice(text.indexOf(':', end) + 1).trim() }
  })

/** Returns a member's value as it is written. If the key is repeated, the last one wins, as when parsing. */
export const writtenValueOf = (json: string, key: string): string | undefined =>
  writtenMembersOf(json).findLast((member) => member.key === key)?.value

/** Removes the white space between tokens, and changes nothing else. */
export const compactJson = (json: string): string => {
  let compact = ''
  let start = 0
  for (let at = 0; at < json.length; at++) {
    const character = json[at]!
    if (character === '"') at = closingQuoteOf(json, at)
    else if (character <= ' ') {
      compact += json.slice(start, at)
      start = at + 1
    }
  }
  return compact + json.slice(start)
}
