import { IncomparableNumber, readNumber } from '../../support/json/numbers.js'
import { parseJsonText } from '../../support/json/text.js'

// Matching reads either what `JSON.parse` returned or an exact value, which has the same shape with three differences:
// a repeated key holds a `Repeated`, an incomparable number keeps its text, and `{"a.b":1}` is `{"a":{"b":1}}`.

export type Scalar = string | number | boolean | null
export type Leaf = Scalar | IncomparableNumber
export type EventObject = Readonly<Record<string, unknown>>

/** The values of a repeated key. They all hold at once, whereas the elements of an array are alternatives. */
export class Repeated {
  constructor(readonly values: unknown[]) {}
}

export const isLeaf = (value: unknown): value is Leaf =>
  typeof value === 'object' ? value === null || value instanceof IncomparableNumber : value !== undefined

export const isList = (value: unknown): value is readonly unknown[] => Array.isArray(value)

/** Lists the leaves and objects that a value holds, through any depth of arrays and repeated keys. */
export function flatten(value: unknown): readonly unknown[] {
  if (isList(value) && !value.some(isList)) return value
  const found: unknown[] = []
  const pending = [value]
  while (pending.length > 0) {
    const next = pending.pop()
    const inner = next instanceof Repeated ? next.values : next
    if (isList(inner)) for (let i = inner.length - 1; i >= 0; i--) pending.push(inner[i])
    else found.push(next)
  }
  return found
}

/** Returns the first step of a key that may be a dotted path. */
export function firstStep(key: string): string {
  const dot = key.indexOf('.')
  return dot < 0 ? key : key.slice(0, dot)
}

// With nothing to inherit, `__proto__` is a key like any other. V8 would make `Object.create(null)` a slow dictionary.
const NOTHING = Object.create(null) as object
const emptyObject = () => Object.create(NOTHING) as Record<string, unknown>

export function exactObject(members: readonly (readonly [string, unknown])[]): EventObject {
  const object = emptyObject()
  for (const [key, value] of members) {
    const step = firstStep(key)
    const member = step === key ? value : nestUnder(key.split('.').slice(1), value)
    const earlier = object[step]
    if (earlier instanceof Repeated) earlier.values.push(member)
    else object[step] = earlier === undefined ? member : new Repeated([earlier, member])
  }
  return object
}

const nestUnder = (path: readonly string[], value: unknown): unknown =>
  path.reduceRight((inner, step) => {
    const outer = emptyObject()
    outer[step] = inner
    return outer
  }, value)

export const exactValue = (text: string): unknown => parseJsonText(text, { number: readNumber, object: exactObject })
