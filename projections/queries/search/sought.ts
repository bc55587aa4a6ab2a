// People search for what they read in a ticket or on a screen, and not for how a publisher happened to spell it.

const ESCAPES = /(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+/g

/** JSON inside a JSON string is escaped twice, and a queue's wrapper round that makes three. */
const ESCAPINGS_MAX = 3

const unescaped = (json: string): string => json.replace(ESCAPES, (escapes) => JSON.parse(`"${escapes}"`) as string)

/** Matches the text as it is, in any letter case. */
export const soughtAs = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu')

/** The match's `input` is the JSON with as many layers of escapes undone as it took. */
export const matchInJson = (sought: RegExp, json: string, escapings = ESCAPINGS_MAX): RegExpExecArray | null =>
  sought.exec(json) ??
  (escapings > 0 && json.includes('\\') ? matchInJson(sought, unescaped(json), escapings - 1) : null)
