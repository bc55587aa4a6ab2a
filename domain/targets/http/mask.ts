// Masks secrets in text from a target. A target may quote our credentials in its response, which is recorded.
import { startOf } from '../../support/excerpt.js'

export const MASK = '***'

/** The most of a target's text that is kept. */
export const EXCERPT_LENGTH_MAX = 1024

/** A fragment of this length from either end gives a secret away, so it is masked even if the rest is missing. */
const FRAGMENT_LENGTH = 8

/**
 * How far past the excerpt secrets are searched for, which is enough for a fragment in which every character is
 * escaped. The alternative is to mask any ending of the excerpt that begins a secret, but then whoever can have text
 * echoed could guess the secret one character at a time.
 */
const LOOKAHEAD_LENGTH = 32 * FRAGMENT_LENGTH

/** A shorter secret, such as the value in a route's `?v=1`, turns up by chance inside ids and numbers. */
const DISTINCT_LENGTH_MIN = 4

/** A fragment excludes the scheme, or `Bearer token missing` would be masked for a key that begins with t. */
const SCHEME = /^(?:bearer|basic|token)[ +]/i

/** Three levels cover a URL that is quoted in JSON that is itself quoted in JSON. */
const ESCAPE_DEPTH_MAX = 3

const JSON_CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }

const HTML_NAMES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true })

/** Encoders differ in what they escape, so the text is unescaped before searching. A truncated escape is dropped. */
const ESCAPES = [
  {
    mark: '\\',
    pattern: /\\u[0-9a-fA-F]{4}|\\(?:u[0-9a-fA-F]{0,3})?$|\\[^u]/g,
    decode: (escape: string): string => {
      if (escape.length === 6) return String.fromCharCode(parseInt(escape.slice(2), 16))
      const letter = escape.charAt(1)
      return letter === 'u' ? '' : (JSON_CONTROLS[letter] ?? letter)
    },
  },
  {
    mark: '%',
    pattern: /%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){0,3}|%[0-9a-f]?$/gi,
    decode: (escape: string): string =>
      escape.length === 3 && escape < '%8'
        ? String.fromCharCode(parseInt(escape.slice(1), 16))
        : utf8.decode(Buffer.from(escape.replaceAll('%', ''), 'hex')).replace(/\uFFFD$/, ''),
  },
  {
    mark: '&',
    pattern: /&(?:#x[0-9a-f]{1,5}|#\d{1,6}|amp|lt|gt|quot|apos);|&#?\w{0,6}$/gi,
    decode: (escape: string): string => {
      if (!escape.endsWith(';')) return ''
      const name = escape.slice(1, -1).toLowerCase()
      return HTML_NAMES[name] ?? String.fromCodePoint(Number(name.replace('#x', '0x').replace('#', '')))
    },
  },
]

/** A text with some escapes undone. `sourceOf` converts an index in it to the index in the original. */
interface DecodedText {
  readonly text: string
  readonly sourceOf: (index: number) => number
}

/** Finds the last entry at or before the index, by bisection, since a whole answer may have millions of escapes. */
const growthAt = (growth: readonly (readonly [after: number, by: number])[], index: number): number => {
  let [from, below] = [0, growth.length]
  while (from < below) {
    const middle = (from + below) >> 1
    if (growth[middle]![0] <= index) from = middle + 1
    else below = middle
  }
  return growth[from - 1]?.[1] ?? 0
}

const unescaped = (from: DecodedText, { pattern, decode }: (typeof ESCAPES)[number]): DecodedText => {
  const growth: [after: number, by: number][] = []
  let text = ''
  let done = 0
  for (let found; (found = pattern.exec(from.text));) {
    text += from.text.slice(done, found.index) + decode(found[0])
    done = pattern.lastIndex
    growth.push([text.length, done - text.length])
  }
  if (done === 0) return from
  return {
    text: text + from.text.slice(done),
    sourceOf: (index) => from.sourceOf(index + growthAt(growth, index)),
  }
}

/** Lists the distinct texts that result from undoing escapes. Most orders of undoing them give the same text. */
const decodingsOf = (text: string): DecodedText[] => {
  const decodings: DecodedText[] = [{ text, sourceOf: (index) => index }]
  for (let depth = 0, next = 0; depth < ESCAPE_DEPTH_MAX; depth++)
    for (const end = decodings.length; next < end; next++)
      for (const escapes of ESCAPES) {
        if (!decodings[next]!.text.includes(escapes.mark)) continue
        const deeper = unescaped(decodings[next]!, escapes)
        if (!decodings.some((known) => known.text === deeper.text)) decodings.push(deeper)
      }
  return decodings
}

type Span = readonly [start: number, end: number]

/** One spelling of a secret, with the two ends by which it is recognised. */
interface SecretPattern {
  readonly whole: string
  readonly head: string
  readonly tail: string
}

const IN_WORD = /[\w+-]/

/**
 * Finds where a secret occurs. A partial secret is masked to the end of its word. Otherwise the length of the mask
 * would tell whoever can have text echoed whether they had guessed its next character.
 */
const spansOf = ({ whole, head, tail }: SecretPattern, text: string, isCut: boolean): Span[] => {
  const spans: Span[] = []
  // Neither search passes over the same word twice, so that a long text takes linear time.
  for (let start = text.indexOf(head), wordEnd = 0; start !== -1; start = text.indexOf(head, start + 1)) {
    let end = start + head.length
    while (end - start < whole.length && text[end] === whole[end - start]) end++
    if (end - start < whole.length) {
      end = Math.max(end, wordEnd)
      while (IN_WORD.test(text.charAt(end))) end++
      wordEnd = end
    }
    spans.push([start, end])
  }
  for (let at = text.indexOf(tail), maskedBelow = 0; at !== -1; at = text.indexOf(tail, at + 1)) {
    const end = at + tail.length
    let start = at
    while (end - start < whole.length && text[start - 1] === whole.at(start - end - 1)) start--
    if (end - start < whole.length) {
      while (start > maskedBelow && IN_WORD.test(text.charAt(start - 1))) start--
      maskedBelow = end
    }
    spans.push([start, end])
  }
  for (let length = 1; isCut && length < head.length; length++)
    if (text.endsWith(head.slice(0, length))) spans.push([text.length - length, text.length])
  if (whole.length >= DISTINCT_LENGTH_MIN) return spans
  return spans.filter(([start, end]) => !/\w/.test(text.charAt(start - 1) + text.charAt(end)))
}

/**
 * Lists the ways a secret can appear inside longer Base64, where it may start at any of three offsets in a group.
 * Characters that also encode its neighbours are left out.
 */
const inBase64 = (secret: string): string[] => {
  const bytes = Buffer.from(`  ${secret}`)
  const spellings: string[] = []
  for (const shift of [0, 1, 2]) {
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor(((bytes.length - 2 + shift) * 4) / 3)]
    if (end - start < FRAGMENT_LENGTH) continue
    for (const alphabet of ['base64', 'base64url'] as const)
      spellings.push(bytes.toString(alphabet, 2 - shift).slice(start, end))
  }
  return spellings
}

const patternsFor = (secrets: readonly string[]): SecretPattern[] => {
  const patterns: SecretPattern[] = []
  for (const secret of secrets) {
    // A form spells a space `+`, a header loses its outer spaces, and `Bearer x` may come back as `x`.
    const bare = secret.trim().replace(/^\w+ (?=\S+$)/, '')
    const spellings = [secret, secret.replaceAll(' ', '+'), bare, ...inBase64(secret)]
    spellings.forEach((whole, index) => {
      if (whole === '' || spellings.indexOf(whole) < index) return
      const head = whole.slice(0, FRAGMENT_LENGTH + (SCHEME.exec(whole)?.[0].length ?? 0))
      patterns.push({ whole, head, tail: whole.slice(-FRAGMENT_LENGTH) })
    })
  }
  return patterns
}

const maskSpans = (text: string, spans: Span[]): string => {
  let masked = ''
  let done = -1
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= text.length) break
    if (start > done) masked += text.slice(Math.max(done, 0), start) + MASK
    done = Math.max(done, end)
  }
  return masked + text.slice(Math.max(done, 0))
}

/** Truncates a text to the length that is recorded. */
export const shortened = (text: string): string => startOf(text, EXCERPT_LENGTH_MAX)

/** Returns the start of a text with every secret masked. `isCut` says that the text is already truncated. */
export type Mask = (text: string, isCut?: boolean, lengthMax?: number) => string

/** Creates a mask for these secrets. It does no work until there is text to mask. */
export const createMask = (secrets: readonly string[]): Mask => {
  let patterns: SecretPattern[] | undefined
  return (whole, isCut = false, lengthMax = EXCERPT_LENGTH_MAX) => {
    patterns ??= patternsFor(secrets)
    const searched = whole.slice(0, lengthMax + LOOKAHEAD_LENGTH)
    const spans: Span[] = []
    for (const { text, sourceOf } of decodingsOf(searched))
      for (const secret of patterns)
        for (const [start, end] of spansOf(secret, text, isCut && searched.length === whole.length))
          spans.push([sourceOf(start), sourceOf(end)])
    const start = startOf(whole, lengthMax)
    return spans.length === 0 ? start : startOf(maskSpans(start, spans), lengthMax)
  }
}

/** Extends a mask with secrets that belong to one request. */
export const alsoMasking = (mask: Mask, secrets: readonly string[]): Mask => {
  const second = createMask(secrets)
  return (text, isCut = false, lengthMax = EXCERPT_LENGTH_MAX) =>
    second(mask(text, isCut, lengthMax), isCut || text.length > lengthMax, lengthMax)
}
