// A target may quote our credentials back in its answer, and the answer is recorded.
import { startOf } from '../../support/excerpt.js'

export const MASK = '***'

/** The most of a target's text that is kept. */
export const EXCERPT_LENGTH_MAX = 1024

/** This much of either end of a secret gives it away, so it is masked even where the rest is missing. */
const TELLTALE_LENGTH = 8

/**
 * How far past the excerpt secrets are sought: enough for a telltale that is all escapes. Masking whatever the excerpt
 * ends with, if a secret begins so, would let whoever can have text echoed guess it one character at a time.
 */
const LOOKAHEAD_LENGTH = 32 * TELLTALE_LENGTH

/** A shorter secret, such as the value in a route's `?v=1`, turns up by chance inside ids and numbers. */
const DISTINCT_LENGTH_MIN = 4

/** It is no part of the telltale, or `Bearer token missing` would be masked for a key that begins with t. */
const SCHEME = /^(?:bearer|basic|token)[ +]/i

/** As in a URL quoted in JSON that is itself quoted in JSON. */
const ESCAPE_DEPTH_MAX = 3

const JSON_CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }

const HTML_NAMES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true })

/** Encoders differ in what they escape, so escapes are undone, not guessed. One that is cut off reads as nothing. */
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

/** One way to read a text. `sourceOf` turns a place in the reading into the place in the original. */
interface Reading {
  readonly text: string
  readonly sourceOf: (index: number) => number
}

const unescaped = (from: Reading, { pattern, decode }: (typeof ESCAPES)[number]): Reading => {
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
    sourceOf: (index) => from.sourceOf(index + (growth.findLast(([after]) => after <= index)?.[1] ?? 0)),
  }
}

/** Each different text once. Most orders of undoing escapes come to the same. */
const readingsOf = (text: string): Reading[] => {
  const readings: Reading[] = [{ text, sourceOf: (index) => index }]
  for (let depth = 0, next = 0; depth < ESCAPE_DEPTH_MAX; depth++)
    for (const end = readings.length; next < end; next++)
      for (const escapes of ESCAPES) {
        if (!readings[next]!.text.includes(escapes.mark)) continue
        const deeper = unescaped(readings[next]!, escapes)
        if (!readings.some((known) => known.text === deeper.text)) readings.push(deeper)
      }
  return readings
}

type Span = readonly [start: number, end: number]

/** One spelling of a secret, with the two ends by which it is recognised. */
interface Sought {
  readonly whole: string
  readonly head: string
  readonly tail: string
}

const IN_WORD = /[\w+-]/

/**
 * A secret that stops short is masked to the end of its word. Otherwise the length of the mask would tell whoever can
 * have text echoed whether they had guessed its next character.
 */
const spansOf = ({ whole, head, tail }: Sought, text: string, isCut: boolean): Span[] => {
  const spans: Span[] = []
  for (let start = text.indexOf(head); start !== -1; start = text.indexOf(head, start + 1)) {
    let end = start + head.length
    while (end - start < whole.length && text[end] === whole[end - start]) end++
    if (end - start < whole.length) while (IN_WORD.test(text.charAt(end))) end++
    spans.push([start, end])
  }
  for (let at = text.indexOf(tail); at !== -1; at = text.indexOf(tail, at + 1)) {
    const end = at + tail.length
    let start = at
    while (end - start < whole.length && text[start - 1] === whole.at(start - end - 1)) start--
    if (end - start < whole.length) while (IN_WORD.test(text.charAt(start - 1))) start--
    spans.push([start, end])
  }
  for (let length = 1; isCut && length < head.length; length++)
    if (text.endsWith(head.slice(0, length))) spans.push([text.length - length, text.length])
  if (whole.length >= DISTINCT_LENGTH_MIN) return spans
  return spans.filter(([start, end]) => !/\w/.test(text.charAt(start - 1) + text.charAt(end)))
}

/** Inside longer Base64 it may begin at any of three places in a group. The letters that it shares are left out. */
const inBase64 = (secret: string): string[] => {
  const bytes = Buffer.from(`  ${secret}`)
  const spellings: string[] = []
  for (const shift of [0, 1, 2]) {
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor(((bytes.length - 2 + shift) * 4) / 3)]
    if (end - start < TELLTALE_LENGTH) continue
    for (const alphabet of ['base64', 'base64url'] as const)
      spellings.push(bytes.toString(alphabet, 2 - shift).slice(start, end))
  }
  return spellings
}

const soughtFor = (secrets: readonly string[]): Sought[] => {
  const sought: Sought[] = []
  for (const secret of secrets) {
    // A form spells a space `+`, a header loses its outer spaces, and `Bearer x` may come back as `x`.
    const bare = secret.trim().replace(/^\w+ (?=\S+$)/, '')
    const spellings = [secret, secret.replaceAll(' ', '+'), bare, ...inBase64(secret)]
    spellings.forEach((whole, index) => {
      if (whole === '' || spellings.indexOf(whole) < index) return
      const head = whole.slice(0, TELLTALE_LENGTH + (SCHEME.exec(whole)?.[0].length ?? 0))
      sought.push({ whole, head, tail: whole.slice(-TELLTALE_LENGTH) })
    })
  }
  return sought
}

const cover = (text: string, spans: Span[]): string => {
  let covered = ''
  let done = -1
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= text.length) break
    if (start > done) covered += text.slice(Math.max(done, 0), start) + MASK
    done = Math.max(done, end)
  }
  return covered + text.slice(Math.max(done, 0))
}

export const shortened = (text: string): string => startOf(text, EXCERPT_LENGTH_MAX)

/** Gives the start of a text with every secret masked. `isCut` says that the text already stops short. */
export type Mask = (text: string, isCut?: boolean) => string

/** Does no work until there is text to mask. */
export const createMask = (secrets: readonly string[]): Mask => {
  let sought: Sought[] | undefined
  return (whole, isCut = false) => {
    sought ??= soughtFor(secrets)
    const searched = whole.slice(0, EXCERPT_LENGTH_MAX + LOOKAHEAD_LENGTH)
    const spans: Span[] = []
    for (const { text, sourceOf } of readingsOf(searched))
      for (const secret of sought)
        for (const [start, end] of spansOf(secret, text, isCut && searched.length === whole.length))
          spans.push([sourceOf(start), sourceOf(end)])
    return spans.length === 0 ? shortened(whole) : shortened(cover(shortened(whole), spans))
  }
}

/** Also masks secrets that belong to one request. */
export const alsoMasking = (mask: Mask, secrets: readonly string[]): Mask => {
  const second = createMask(secrets)
  return (text, isCut = false) => second(mask(text, isCut), isCut || text.length > EXCERPT_LENGTH_MAX)
}
