// Finds text in JSON through its escapes. People search for what they read on a screen, not for how it was encoded.

const ESCAPES = /(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+/g

/** JSON inside a JSON string is escaped twice, and a queue's wrapper round that makes three. */
const ESCAPINGS_MAX = 3

const unescaped = (json: string): string => json.replace(ESCAPES, (escapes) => JSON.parse(`"${escapes}"`) as string)

/** Matches the text as it is, in any letter case. */
export const literalPattern = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu')

/** Matches JSON, undoing escapes as needed. The match's `input` is the text in which the pattern was found. */
export const matchInJson = (pattern: RegExp, json: string, escapings = ESCAPINGS_MAX): RegExpExecArray | null =>
  pattern.exec(json) ??
  (escapings > 0 && json.includes('\\') ? matchInJson(pattern, unescaped(json), escapings - 1) : null)
