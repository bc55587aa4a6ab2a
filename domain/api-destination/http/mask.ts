// A target may quote our credentials back in its answer, and the answer is recorded.

export const MASK = '***'

/** The most of a target's text that is kept. */
export const EXCERPT_LENGTH_MAX = 1024

/** This much of either end of a secret gives it away, so it is masked even where the rest is missing. */
const TELLTALE_LENGTH = 8

/** As in a URL quoted in JSON that is itself quoted in JSON. */
const ESCAPE_DEPTH_MAX = 3

const JSON_CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }

const HTML_NAMES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true })

/** Encoders differ in what they escape, so escapes are undone, not guessed. One that is cut off reads as nothing. */
const ESCAPES = [
  {
    pattern: /\\u[0-9a-fA-F]{4}|\\(?:u[0-9a-fA-F]{0,3})?$|\\[^u]/g,
    decode: (escape: string): string => {
      if (escape.length === 6) return String.fromCharCode(parseInt(escape.slice(2), 16))
      const letter = escape.charAt(1)
      return letter === 'u' ? '' : (JSON_CONTROLS[letter] ?? letter)
    },
  },
  {
    pattern: /%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){0,3}|%[0-9a-f]?$/gi,
    decode: (escape: string): string =>
      utf8.decode(Buffer.from(escape.replaceAll('%', ''), 'hex')).replace(/\uFFFD$/, ''),
  },
  {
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

const unescaped = (from: Reading, { pattern, decode }: (typeof ESCAPES)[number]): Reading | undefined => {
  const growth: [after: number, by: number][] = []
  let removed = 0
  const text = from.text.replace(pattern, (escape, at: number) => {
    const decoded = decode(escape)
    removed += escape.length - decoded.length
    growth.push([at + escape.length - removed, removed])
    return decoded
  })
  if (removed === 0) return undefined
  return { text, sourceOf: (index) => from.sourceOf(index + (growth.findLast(([after]) => after <= index)?.[1] ?? 0)) }
}

const readings = (reading: Reading, depth: number): Reading[] => {
  if (depth === 0 || !/[\\%&]/.test(reading.text)) return [reading]
  const deeper = ESCAPES.flatMap((escapes) => unescaped(reading, escapes) ?? [])
  return [reading, ...deeper.flatMap((each) => readings(each, depth - 1))]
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
  return spans
}

/** Inside longer Base64 it may begin at any of three places in a group. The letters that it shares are left out. */
const inBase64 = (secret: string): string[] =>
  [0, 1, 2].flatMap((shift) => {
    const bytes = Buffer.from(' '.repeat(shift) + secret)
    const own = bytes.toString('base64').slice(Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3))
    return own.length < TELLTALE_LENGTH ? [] : [own, own.replaceAll('+', '-').replaceAll('/', '_')]
  })

const cover = (text: string, spans: Span[]): string => {
  let covered = ''
  let done = -1
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start > done) covered += text.slice(Math.max(done, 0), start) + MASK
    done = Math.max(done, end)
  }
  return covered + text.slice(Math.max(done, 0))
}

/** Never ends in half a surrogate pair. */
export const shortened = (text: string): string =>
  text.length <= EXCERPT_LENGTH_MAX ? text : text.slice(0, EXCERPT_LENGTH_MAX).replace(/[\uD800-\uDBFF]$/, '')

/** Gives the start of a text with every secret masked. `isCut` says that the text already stops short. */
export type Mask = (text: string, isCut?: boolean) => string

export const createMask = (secrets: readonly string[]): Mask => {
  // A form spells a space `+`, a header loses its outer spaces, and `Bearer x` may come back as `x`.
  const spellings = secrets.flatMap((each) => [
    each,
    each.replaceAll(' ', '+'),
    each.trim().replace(/^\w+ (?=\S+$)/, ''),
    ...inBase64(each),
  ])
  const sought = [...new Set(spellings)]
    .filter((each) => each !== '')
    .map((whole) => ({ whole, head: whole.slice(0, TELLTALE_LENGTH), tail: whole.slice(-TELLTALE_LENGTH) }))
  return (whole, isCut = false) => {
    const text = shortened(whole)
    const spans: Span[] = []
    for (const reading of readings({ text, sourceOf: (index) => index }, ESCAPE_DEPTH_MAX))
      for (const secret of sought)
        for (const [start, end] of spansOf(secret, reading.text, isCut || text !== whole))
          spans.push([reading.sourceOf(start), reading.sourceOf(end)])
    return spans.length === 0 ? text : shortened(cover(text, spans))
  }
}

/** Also masks secrets that belong to one request. They are prepared only if there is text to mask. */
export const alsoMasking =
  (mask: Mask, secrets: readonly string[]): Mask =>
  (text, isCut = false) =>
    createMask(secrets)(mask(text, isCut), isCut || text.length > EXCERPT_LENGTH_MAX)
