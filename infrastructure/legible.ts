/** What a terminal would obey, or would let reorder the text around it. */
const CONTROL = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

/** The escapes are JSON's, so a line of JSON keeps its meaning. */
export const legible = (line: string): string =>
  line.replace(CONTROL, (found) => SHORT_ESCAPES[found] ?? `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`)
