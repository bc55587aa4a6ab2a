// Works on the text, because parsing JSON and writing it again would round big integers and reorder keys.

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],]/g

export interface WrittenMember {
  readonly key: string
  /** The key, the colon and the value. */
  readonly text: string
}

/** Each of a valid JSON object's own members, as it was written. */
export const writtenMembersOf = (text: string): WrittenMember[] => {
  const members: WrittenMember[] = []
  let start = text.indexOf('{') + 1
  let key: string | undefined
  let depth = 0
  for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
    if (token === '{' || token === '[') depth++
    else if (token === '}' || token === ']') depth--
    else if (token !== ',') key ??= JSON.parse(token) as string
    if (key !== undefined && depth === (token === ',' ? 1 : 0)) {
      members.push({ key, text: text.slice(start, index) })
      start = index + 1
      key = undefined
    }
  }
  return members
}
