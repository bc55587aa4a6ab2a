// Smithy's shapes, in which AWS describes its APIs, as io-ts codecs. A failure's message is the rule that was broken.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { startOf } from '../support/excerpt.js'

export interface Shape<A> extends t.Type<A, A, unknown> {
  readonly parts?: Parts
}

// io-ts codecs are invariant in their type, so only `any` admits them all.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyShape = Shape<any>

export type Members = Readonly<Record<string, AnyShape>>

/** What a structure, a list or a map is made of. The search for unknown members follows these. */
type Parts = { readonly members: Members } | { readonly listOf: AnyShape } | { readonly mapOf: AnyShape }

/** Stands in a violation for a value that no message may quote, because it is or may hold a secret. */
export const WITHHELD = Symbol('withheld')

const shape = <A>(name: string, validate: t.Validate<unknown, A>): Shape<A> =>
  new t.Type<A>(name, (value): value is A => E.isRight(validate(value, [])), validate, t.identity)

const madeOf = <A>(parts: Parts | undefined, name: string, validate: t.Validate<unknown, A>): Shape<A> =>
  Object.assign(shape(name, validate), { parts })

/** Makes a shape that has its own validation and the same parts as `inner`. */
export const wrapping = <A>(inner: AnyShape, validate: t.Validate<unknown, A>): Shape<A> =>
  madeOf(inner.parts, inner.name, validate)

const broken = (value: unknown, context: t.Context, rules: readonly string[]): t.Errors =>
  rules.map((message) => ({ value, context, message }))

const checked = <A>(value: A, context: t.Context, rules: readonly string[]): t.Validation<A> =>
  rules.length === 0 ? t.success(value) : t.failures(broken(value, context, rules))

interface Bounds {
  readonly min?: number
  readonly max?: number
}

const outside = ({ min = -Infinity, max = Infinity }: Bounds, measure: 'length' | 'value', size: number): string[] => {
  if (size < min) return [`have ${measure} greater than or equal to ${min}`]
  return size > max ? [`have ${measure} less than or equal to ${max}`] : []
}

const SURROGATE_PAIR = /[\uD800-\uDBFF][\uDC00-\uDFFF]/g

interface TextRules extends Bounds {
  /** Matched against the whole text, and quoted as written when broken. */
  readonly pattern?: string
  /** Stands in for a pattern that would backtrack, or that JavaScript cannot run. */
  readonly test?: (value: string) => boolean
}

/**
 * Text, with its length counted in code points as AWS counts it. A lone surrogate becomes U+FFFD, as it does when an
 * SDK or a store writes the text as UTF-8. Otherwise one value would be matched and another stored.
 */
export const text = (rules: TextRules = {}): Shape<string> => {
  const { pattern, max = Infinity } = rules
  const whole = pattern === undefined || rules.test ? undefined : new RegExp(`^(?:${pattern})$`)
  const fits = rules.test ?? ((value: string) => whole?.test(value) ?? true)
  return shape('text', (value, context) => {
    if (typeof value !== 'string') return t.failure(value, context, 'be a string')
    const mayFit = value.length > max && value.length <= 2 * max
    const length = mayFit ? value.replace(SURROGATE_PAIR, '.').length : value.length
    const failed = outside(rules, 'length', length)
    // The pattern is not run on text that is far too long, to save time.
    if (length <= 4 * max && !fits(value)) failed.push(`satisfy regular expression pattern: ${pattern}`)
    return checked(value.toWellFormed(), context, failed)
  })
}

export const integer = (bounds: Bounds = {}): Shape<number> =>
  shape('integer', (value, context) =>
    typeof value === 'number' && Number.isSafeInteger(value)
      ? checked(value, context, outside(bounds, 'value', value))
      : t.failure(value, context, 'be an integer'),
  )

const instance = <A>(rule: string, is: (value: unknown) => value is A): Shape<A> =>
  shape(rule, (value, context) => (is(value) ? t.success(value) : t.failure(value, context, `be ${rule}`)))

export const flag = instance('a boolean', (value) => typeof value === 'boolean')

export const blob = instance('a byte string', (value): value is Uint8Array => value instanceof Uint8Array)

const YEAR_10000_MS = 253_402_300_800_000

export const timestamp = instance(
  'a timestamp before the year 10000',
  (value): value is Date => value instanceof Date && Math.abs(value.getTime()) < YEAR_10000_MS,
)

export const oneOf = <const Values extends readonly string[]>(...values: Values): Shape<Values[number]> =>
  shape('enum', (value, context) =>
    typeof value === 'string' && values.includes(value)
      ? t.success(value)
      : t.failure(value, context, `satisfy enum value set: [${values.join(', ')}]`),
  )

/** Keeps a secret or a payload out of error messages. */
export const sensitive = <A>(inner: Shape<A>): Shape<A> =>
  wrapping(inner, (value, context) => {
    const result = inner.validate(value, context)
    return E.isRight(result) ? result : t.failures(result.left.map((error) => ({ ...error, value: WITHHELD })))
  })

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' &&
  value !== null &&
  !(Array.isArray(value) || value instanceof Uint8Array || value instanceof Date)

/** A structure whose members are checked later, or never. */
export const anyStructure = instance<Readonly<Record<string, unknown>>>('a structure', isMap)

const NOWHERE: t.Context = []

/** Validates one part. Its violations do not yet say where it is, because nearly every part has none. */
const part = <A>(of: Shape<A>, value: unknown): t.Validation<A> =>
  value === undefined || value === null ? t.failure(null, NOWHERE, 'not be null') : of.validate(value, NOWHERE)

/** Adds a part's violations to `errors`, as being under that key. */
const report = (errors: t.Errors, violations: t.Errors, parent: t.Context, key: string): void => {
  const path = t.appendContext(parent, key, t.unknown)
  for (const violation of violations) errors.push({ ...violation, context: [...path, ...violation.context] })
}

const unlessBroken = <A>(errors: t.Errors, value: A): t.Validation<A> =>
  errors.length > 0 ? t.failures(errors) : t.success(value)

export const list = <A>(item: Shape<A>, bounds: Bounds & { max: number }): Shape<readonly A[]> =>
  madeOf<readonly A[]>({ listOf: item }, 'list', (value, context) => {
    if (!Array.isArray(value)) return t.failure(WITHHELD, context, 'be a list')
    const errors = broken(value, context, outside(bounds, 'length', value.length))
    if (errors.length > 0) return t.failures(errors)
    const items: A[] = []
    for (let index = 0; index < value.length; index++) {
      const result = part(item, value[index])
      if (E.isRight(result)) items.push(result.right)
      else report(errors, result.left, context, `${index + 1}.member`)
    }
    return unlessBroken(errors, items)
  })

export const map = <A>(
  key: Shape<string>,
  item: Shape<A>,
  bounds: Bounds & { max: number },
): Shape<Readonly<Record<string, A>>> =>
  madeOf({ mapOf: item }, 'map', (value, context) => {
    if (!isMap(value)) return t.failure(WITHHELD, context, 'be a map')
    const given = Object.entries(value)
    const errors = broken(value, context, outside(bounds, 'length', given.length))
    if (errors.length > 0) return t.failures(errors)
    const entries: [string, A][] = []
    for (const [name, each] of given) {
      const [named, result] = [part(key, name), part(item, each)]
      if (E.isLeft(named)) report(errors, named.left, context, 'key')
      if (E.isLeft(result)) report(errors, result.left, context, `${startOf(name, 128)}.member`)
      else if (E.isRight(named)) entries.push([named.right, result.right])
    }
    return unlessBroken(errors, Object.fromEntries(entries))
  })

type Structure<Required extends Members, Optional extends Members> = {
  readonly [Name in keyof Required]: t.TypeOf<Required[Name]>
} & { readonly [Name in keyof Optional]?: t.TypeOf<Optional[Name]> }

/** Unknown members are dropped, and a null member is an absent one. */
export const structure = <Required extends Members, Optional extends Members = Record<never, never>>(
  required: Required,
  optional?: Optional,
): Shape<Structure<Required, Optional>> => {
  const all: Members = { ...required, ...optional }
  const members = Object.entries<Shape<unknown>>(all).map(([name, of]) => ({
    name,
    of,
    path: name.charAt(0).toLowerCase() + name.slice(1),
    isRequired: name in required,
  }))
  return madeOf({ members: all }, 'structure', (value, context) => {
    if (!isMap(value)) return t.failure(WITHHELD, context, 'be a structure')
    const errors: t.Errors = []
    const decoded: Record<string, unknown> = {}
    for (const { name, of, path, isRequired } of members) {
      const member = value[name] ?? null
      if (member === null && !isRequired) continue
      const result = part(of, member)
      if (E.isRight(result)) decoded[name] = result.right
      else report(errors, result.left, context, path)
    }
    return unlessBroken(errors, decoded as Structure<Required, Optional>)
  })
}

/** Adds a rule that only the whole of a valid value can break. */
export const refined = <A>(inner: Shape<A>, brokenRule: (value: A) => string | undefined): Shape<A> =>
  wrapping(inner, (value, context) =>
    E.flatMap(inner.validate(value, context), (valid) => {
      const rule = brokenRule(valid)
      return rule === undefined ? t.success(valid) : t.failure<A>(WITHHELD, context, rule)
    }),
  )
