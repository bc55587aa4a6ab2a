// Lays out JSON from its text. Numbers keep their digits, and keys their order and repeats.
import { readDocument } from '../../../../domain/support/json/document.js'
import { parseJsonText } from '../../../../domain/support/json/text.js'
import { escapeControls } from '../../../support/escape-controls.js'

const INLINE_LENGTH_MAX = 48
/** Deeper values are indented no further, and cannot be marked. */
const DEPTH_MAX = 40

export interface Token {
  readonly kind: 'key' | 'string' | 'literal' | 'punctuation'
  readonly text: string
}

export interface JsonLine {
  readonly depth: number
  readonly tokens: readonly Token[]
  readonly isMarked: boolean
}

/** A value to mark, by its keys joined with dots. Lists and `$or` are no part of a path. */
export interface Mark {
  readonly path: string
  /** Where the path has several values, this one's compact JSON tells which is meant. */
  readonly json?: string
}

class NumberText {
  constructor(readonly text: string) {}
}

class Members {
  constructor(readonly members: readonly (readonly [key: string, value: unknown])[]) {}
}

const punctuation = (text: string): Token => ({ kind: 'punctuation', text })
const quoted = (text: string): string => escapeControls(JSON.stringify(text))
const keyTokens = (key?: string): Token[] =>
  key === undefined ? [] : [{ kind: 'key', text: quoted(key) }, punctuation(': ')]

const leafToken = (value: unknown): Token =>
  typeof value === 'string'
    ? { kind: 'string', text: quoted(value) }
    : { kind: 'literal', text: value instanceof NumberText ? value.text : JSON.stringify(value) }

const partsOf = (value: unknown) => {
  if (value instanceof Members) return { open: '{', close: '}', parts: value.members }
  return Array.isArray(value)
    ? { open: '[', close: ']', parts: value.map((item: unknown) => [undefined, item] as const) }
    : undefined
}

/** Returns a value's tokens for a single line, or `undefined` if they need more than `room` characters. */
const inline = (value: unknown, room: number): Token[] | undefined => {
  const size = value instanceof Members ? value.members.length : Array.isArray(value) ? value.length : 0
  if (size > 0 && room < 3 * size) return undefined
  const container = partsOf(value)
  if (!container) return [leafToken(value)]
  const tokens = [punctuation(container.open)]
  const roomLeft = () => tokens.reduce((left, { text }) => left - text.length, room)
  for (const [key, part] of container.parts) {
    tokens.push(...(tokens.length > 1 ? [punctuation(', ')] : []), ...keyTokens(key))
    const inner = inline(part, roomLeft())
    if (!inner || (tokens.push(...inner) && roomLeft() < 0)) return undefined
  }
  return [...tokens, punctuation(container.close)]
}

const compact = (tokens: readonly Token[]): string =>
  tokens.map(({ kind, text }) => (kind === 'punctuation' ? text.trim() : text)).join('')

interface Pending {
  readonly key?: string
  readonly value: unknown
  readonly path: string
  readonly depth: number
  readonly isLast: boolean
  readonly mark?: Mark
}

type LaidOutLine = Omit<JsonLine, 'isMarked'> & { readonly mark?: Mark; readonly isExact?: boolean }

/** Lays out JSON as lines, or returns `undefined` for other text. Payloads may nest deeply, so it never recurses. */
export const jsonLines = (text: string, marks: readonly Mark[] = []): JsonLine[] | undefined => {
  if (!readDocument(text)) return undefined
  const root = parseJsonText(text, { number: (digits) => new NumberText(digits), object: (all) => new Members(all) })
  const lines: LaidOutLine[] = []
  const pending: (Pending | LaidOutLine)[] = [{ value: root, path: '', depth: 0, isLast: true }]
  for (let next = pending.pop(); next; next = pending.pop()) {
    if ('tokens' in next) {
      lines.push(next)
      continue
    }
    const { key, value, path, depth, isLast, mark = marks.find((each) => each.path === path) } = next
    const comma = isLast ? [] : [punctuation(',')]
    const container = partsOf(value)
    const holdsMark = path === '' || marks.some((each) => each.path.startsWith(`${path}.`))
    const tokens = inline(value, holdsMark && !mark && (depth === 0 || marks.length > 0) ? 0 : INLINE_LENGTH_MAX)
    if (tokens || !container) {
      const isExact = mark?.json !== undefined && compact(tokens ?? []) === mark.json
      lines.push({ depth, tokens: [...keyTokens(key), ...(tokens ?? []), ...comma], mark, isExact })
      continue
    }
    lines.push({ depth, tokens: [...keyTokens(key), punctuation(container.open)], mark })
    pending.push({ depth, tokens: [punctuation(container.close), ...comma], mark })
    for (const [index, [name, part]] of container.parts.toReversed().entries()) {
      const isStep = name !== undefined && name !== '$or' && depth < DEPTH_MAX
      const inner = isStep ? `${path && `${path}.`}${name}` : path
      pending.push({
        key: name,
        value: part,
        path: inner,
        depth: Math.min(depth + 1, DEPTH_MAX),
        isLast: index === 0,
        mark,
      })
    }
  }
  const foundExactly = new Set(lines.filter(({ isExact }) => isExact).map(({ mark }) => mark))
  return lines.map(({ depth, tokens, mark, isExact }) => ({
    depth,
    tokens,
    isMarked: mark !== undefined && (isExact === true || !foundExactly.has(mark)),
  }))
}
