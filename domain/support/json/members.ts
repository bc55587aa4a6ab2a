// Works on the text, because parsing JSON and writing it again would round big integers and reorder keys.
import { isEscaped } from './text.js'

interface WrittenMember {
  readonly key: string
  /** The key, the colon and the value. */
  readonly text: string
  readonly value: string
}

/** Each of a valid JSON object's own members, as written. A regular expression would overflow on a long string. */
export const writtenMembersOf = (json: string): WrittenMember[] => {
  const members: WrittenMember[] = []
  let start = json.indexOf('{') + 1
  let valueStart = start
  let key: string | undefined
  for (let at = start, depth = 0; at < json.length; at++) {
    const character = json[at]
    if (character === '"') {
      const opening = at
      do at = json.indexOf('"', at + 1)
      while (isEscaped(json, at))
      key ??= JSON.parse(json.slice(opening, at + 1)) as string
    } else if (depth === 0 && character === ':') valueStart = at + 1
    else if (depth === 0 && (character === ',' || character === '}')) {
      if (key !== undefined)
        members.push({ key, text: json.slice(start, at), value: json.slice(valueStart, at).trim() })
      start = at + 1
      key = undefined
    } else if (character === '{' || character === '[') depth++
    else if (character === '}' || character === ']') depth--
  }
  return members
}

/** Returns a member's value as it is written. If the key is repeated, the last one wins, as when parsing. */
export const writtenValueOf = (json: string, key: string): string | undefined =>
  writtenMembersOf(json).findLast((member) => member.key === key)?.value
