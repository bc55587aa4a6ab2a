// Finds where two payloads differ. Numbers are kept as written, since 9007199254740993 becoming …992 is a change.
import * as E from 'fp-ts/lib/Either.js'
import { readNumber } from '../../../domain/support/json/numbers.js'
import {
  isListSyntax,
  NumberSyntax,
  ObjectSyntax,
  readSyntax,
  type Syntax,
} from '../../../domain/pattern/grammar/syntax.js'
import { isMap } from '../../../domain/aws/shape.js'

export interface Difference {
  /** `body` or a target parameter, followed by the path within it. */
  readonly path: string
  /** JSON text, or the whole text of what is not JSON. Absent where there is no value. */
  readonly from?: string
  readonly to?: string
}

/** Printing recurses, and a payload may nest without limit. */
const PRINTED_DEPTH_MAX = 64

const printed = (value: Syntax, depth = 0): string => {
  if (value instanceof NumberSyntax) return value.text
  if (value === null || typeof value !== 'object') return JSON.stringify(value)
  if (depth > PRINTED_DEPTH_MAX) return '…'
  if (isListSyntax(value)) return `[${value.map((item) => printed(item, depth + 1)).join()}]`
  return `{${value.members.map(([key, member]) => `${JSON.stringify(key)}:${printed(member, depth + 1)}`).join()}}`
}

/** A number too long to be kept equals only the same text. */
const isSameLeaf = (a: Syntax | undefined, b: Syntax | undefined): boolean =>
  a instanceof NumberSyntax && b instanceof NumberSyntax
    ? a.text === b.text || readNumber(a.text) === readNumber(b.text)
    : a === b

const stepTo = (key: string): string => (/^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`)

type Pair = readonly [path: string, from: Syntax | undefined, to: Syntax | undefined]

/** Pairs up the members of two objects or two lists. Returns `undefined` for any other pair. */
const partsOf = ([path, from, to]: Pair): Pair[] | undefined => {
  if (isListSyntax(from) && isListSyntax(to))
    return Array.from({ length: Math.max(from.length, to.length) }, (_, at) => [`${path}[${at}]`, from[at], to[at]])
  if (!(from instanceof ObjectSyntax && to instanceof ObjectSyntax)) return undefined
  const [before, after] = [new Map(from.members), new Map(to.members)]
  return [...new Set([...before.keys(), ...after.keys()])].map((key) => [
    path + stepTo(key),
    before.get(key),
    after.get(key),
  ])
}

/** Spacing, escapes, the order of keys and the spelling of a number make no difference. */
export function* differencesIn(root: string, from: string, to: string): Generator<Difference> {
  if (from === to) return
  const [before, after] = [readSyntax(from), readSyntax(to)]
  if (E.isLeft(before) || E.isLeft(after)) {
    yield { path: root, from, to }
    return
  }
  const pending: Pair[] = [[root, before.right, after.right]]
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [path, a, b] = pair
    const parts = partsOf(pair)
    if (parts) for (const part of parts.reverse()) pending.push(part)
    else if (!isSameLeaf(a, b))
      yield { path, ...(a !== undefined && { from: printed(a) }), ...(b !== undefined && { to: printed(b) }) }
  }
}

const leavesOf = (value: unknown, path: string): [path: string, text: string][] => {
  if (typeof value === 'string') return [[path, value]]
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, `${path}[${index}]`))
  return Object.entries(isMap(value) ? value : {}).flatMap(([key, member]) =>
    leavesOf(member, path === '' ? key : path + stepTo(key)),
  )
}

/** Target parameters in one form for all targets: values by path, such as `SqsParameters.MessageGroupId`. */
export type FlatParameters = ReadonlyMap<string, string>

export const flattened = (parameters: object): FlatParameters => new Map(leavesOf(parameters, ''))
