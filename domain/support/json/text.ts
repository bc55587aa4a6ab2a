import { isNumberCharacter } from './numbers.js'

const BACKSLASH = 0x5c

/** What a caller makes of the two things that `JSON.parse` does not report faithfully. */
interface JsonBuilder {
  number(text: string): unknown
  /** The members come in text order, repeated keys included. */
  object(members: [key: string, value: unknown][]): unknown
}

/** Parses text already known to be JSON. It keeps its own stack, so depth is no danger. */
export function parseJsonText(text: string, build: JsonBuilder): unknown {
  const enclosing: unknown[][] = []
  let items: unknown[] = []
  for (let at = 0, next = 1; at < text.length; at = next++) {
    switch (text[at]) {
      case '{':
      case '[':
        enclosing.push(items)
        items = []
        break
      case '}':
      case ']': {
        const closed = text[at] === '}' ? build.object(inPairs(items)) : items
        items = enclosing.pop()!
        items.push(closed)
        break
      }
      case '"': {
        next = text.indexOf('"', next)
        while (isEscaped(text, next)) next = text.indexOf('"', next + 1)
        const content = text.slice(at + 1, next++)
        items.push(content.includes('\\') ? JSON.parse(`"${content}"`) : content)
        break
      }
      case 't':
        items.push(true)
        next = at + 'true'.length
        break
      case 'f':
        items.push(false)
        next = at + 'false'.length
        break
      case 'n':
        items.push(null)
        next = at + 'null'.length
        break
      default:
        if (!isNumberCharacter(text.charCodeAt(at))) break
        while (isNumberCharacter(text.charCodeAt(next))) next++
        items.push(build.number(text.slice(at, next)))
    }
  }
  return items[0]
}

export function isEscaped(text: string, at: number): boolean {
  let start = at
  while (text.charCodeAt(start - 1) === BACKSLASH) start--
  return (at - start) % 2 === 1
}

function inPairs(items: readonly unknown[]): [string, unknown][] {
  const members: [string, unknown][] = []
  for (let i = 0; i < items.length; i += 2) members.push([items[i] as string, items[i + 1]])
  return members
}
