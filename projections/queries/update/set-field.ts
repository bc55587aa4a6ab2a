// Changes one field of a request, by the path that `history` and `diff` show for it. The request's shape says which
// fields there are, and whether a value is text.
import * as E from 'fp-ts/lib/Either.js'
import { isMap, type AnyShape, type Members } from '../../../domain/aws/shape.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { startOf } from '../../../domain/support/excerpt.js'
import { readDocument } from '../../../domain/support/json/document.js'

export type Document = Readonly<Record<string, unknown>>

/** A path, and its new value. `null` removes the field. */
export type Assignment = readonly [path: string, value: unknown]

const STEP = /^(\w+)(?:\[([^\]]+)\])?(?:\.(.+))?$/s

/** Splits `Filters[DATA].Pattern` into `Filters`, `DATA` and `Pattern`. */
export const firstStepOf = (path: string) => {
  const [, member = '', key, rest] = STEP.exec(path) ?? []
  return { member, key, rest }
}

export const membersOf = ({ parts }: AnyShape): Members => (parts && 'members' in parts ? parts.members : {})

const isText = ({ name }: AnyShape): boolean => name === 'text' || name === 'enum'

/** A command line has only text, and a program has a pattern as an object. Whatever still does not fit is refused later. */
const coerced = (shape: AnyShape, value: unknown): unknown => {
  if (isText(shape)) return typeof value === 'string' ? value : JSON.stringify(value)
  return typeof value === 'string' ? (readDocument(value)?.value ?? value) : value
}

const withMember = (held: unknown, member: string, value: unknown): Document =>
  Object.fromEntries(
    Object.entries({ ...(isMap(held) && held), [member]: value }).filter(([, each]) => each !== undefined),
  )

export const noSuchField = (name: string, fields: readonly string[]): Result<never> =>
  refuse(
    'InvalidInput',
    `There is no field '${startOf(name, 128)}' that an update can change.${fields.length > 0 ? ` The fields there are ${fields.join(', ')}.` : ''}`,
  )

/** Changes the item that has that `Scope`, or else that index. An item with no other member left is removed. */
const withItem = (held: unknown, item: AnyShape, key: string, [rest, value]: Partial<Assignment>): Result<unknown> => {
  const items: readonly Document[] = Array.isArray(held) ? held : []
  const naming = 'Scope' in membersOf(item) ? { Scope: key } : {}
  const found = naming.Scope ? items.findIndex(({ Scope }) => Scope === key) : /^\d+$/.test(key) ? Number(key) : NaN
  const at = found < 0 ? items.length : found
  if (!(at <= items.length)) return refuse('InvalidInput', `The list has no item [${startOf(key, 128)}].`)
  return E.map((changed: unknown) => {
    const isGone = changed === undefined || (isMap(changed) && Object.keys(changed).every((name) => name in naming))
    const all = items.toSpliced(at, 1, ...(isGone ? [] : [changed as Document]))
    return all.length > 0 ? all : undefined
  })(withField(items[at] ?? naming, item, [rest, value]))
}

/**
 * Returns what is `held`, with one field changed. A structure that is given as the value is merged, so nothing is reset.
 * An API keeps an omitted member down to `keptDepth`, so a field that is removed there is sent empty.
 */
export const withField = (
  held: unknown,
  shape: AnyShape,
  [path, value]: Partial<Assignment>,
  keptDepth = -1,
): Result<unknown> => {
  const { parts } = shape
  if (path === undefined) {
    if (value === null) return E.right(keptDepth < 0 ? undefined : isText(shape) ? '' : {})
    const given = coerced(shape, value)
    return isMap(given) && parts ? withFields(held, shape, Object.entries(given), keptDepth) : E.right(given)
  }
  if (parts && 'mapOf' in parts)
    return E.map((item) => withMember(held, path, item))(withField(undefined, parts.mapOf, [undefined, value]))

  const { member, key, rest } = firstStepOf(path)
  const members = membersOf(shape)
  const of = Object.hasOwn(members, member) ? members[member] : undefined
  const item = of?.parts && 'listOf' in of.parts ? of.parts.listOf : undefined
  if (!of || (key !== undefined && !item)) return noSuchField(path, Object.keys(members))
  const inner = isMap(held) ? held[member] : undefined
  if (inner === undefined && value === null && rest === undefined) return E.right(held)
  const changed =
    key !== undefined && item
      ? withItem(inner, item, key, [rest, value])
      : withField(inner, of, [rest, value], keptDepth - 1)
  return E.map((next) => withMember(held, member, next))(changed)
}

export const withFields = (
  held: unknown,
  shape: AnyShape,
  assignments: readonly Assignment[],
  keptDepth = -1,
): Result<Document> =>
  assignments.reduce<Result<unknown>>(
    (result, assignment) => E.flatMap(result, (document) => withField(document, shape, assignment, keptDepth)),
    E.right(held ?? {}),
  ) as Result<Document>
