// The AWS protocols drop a member that they do not know, so that a newer SDK can call an older service. In what a
// person types, such a member is a mistake, and dropping it would turn the request into another one.
import { distance } from 'fastest-levenshtein'
import * as E from 'fp-ts/lib/Either.js'
import { startOf } from '../support/excerpt.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { isMap, type AnyShape, type Members } from './shape.js'

const NAME_LENGTH_MAX = 64
const REPORTED_MAX = 20

export interface UnknownMember {
  /** The path of the structure that has it, such as `Filters[0]`. It is empty for the outermost one. */
  readonly parent: string
  readonly name: string
  /** The members that the structure may have. */
  readonly known: Members
}

/** A name may be a URL with a password in it, or a whole payload. */
const shortened = (name: string): string => startOf(name.replace(/:\/\/.*/s, '://…'), NAME_LENGTH_MAX)

const memberPath = (parent: string, name: string): string => (parent ? `${parent}.` : '') + shortened(name)

/** Finds unknown members at any depth, whether or not the rest of the value is valid. */
export function* unknownMembers({ parts }: AnyShape, value: unknown, path = ''): Generator<UnknownMember> {
  if (!parts) return
  if ('listOf' in parts) {
    if (Array.isArray(value))
      for (const [index, item] of value.entries()) yield* unknownMembers(parts.listOf, item, `${path}[${index}]`)
    return
  }
  if (!isMap(value)) return
  for (const [name, member] of Object.entries(value)) {
    if (member === undefined) continue
    if ('mapOf' in parts) yield* unknownMembers(parts.mapOf, member, memberPath(path, name))
    else if (!Object.hasOwn(parts.members, name)) yield { parent: path, name, known: parts.members }
    else yield* unknownMembers(parts.members[name]!, member, memberPath(path, name))
  }
}

/** The paths of the members inside those members, such as `RetryPolicy.MaxRetryAttempts`. */
const innerPaths = (members: Members): string[] =>
  Object.entries(members).flatMap(([name, { parts }]) =>
    parts && 'members' in parts
      ? [...Object.keys(parts.members), ...innerPaths(parts.members)].map((inner) => `${name}.${inner}`)
      : [],
  )

const advice = ({ name, known }: UnknownMember): string => {
  const typed = shortened(name).toLowerCase()
  const editsTo = (candidate: string): number => distance(typed, candidate.toLowerCase())
  const names = Object.keys(known).sort((a, b) => editsTo(a) - editsTo(b))
  const misspelt = names.find((candidate) => editsTo(candidate) <= Math.max(2, typed.length / 4))
  const misplaced = innerPaths(known).find((path) => path.toLowerCase().endsWith(`.${typed}`))
  const abbreviated = names.find((candidate) => typed.length > 2 && candidate.toLowerCase().includes(typed))
  const meant = misspelt ?? misplaced ?? abbreviated
  if (meant) return `did you mean ${meant}?`
  return names.length > 0 ? `known here: ${names.join(', ')}` : 'no member is known here'
}

/** Describes each of the first few unknown members, with the nearest known name. */
export const unknownMemberProblems = (shape: AnyShape, value: unknown, path = ''): string[] => {
  const problems: string[] = []
  for (const member of unknownMembers(shape, value, path))
    if (problems.push(`${memberPath(member.parent, member.name)} is unknown (${advice(member)})`) === REPORTED_MAX)
      break
  return problems
}

export const refuseUnknownMembers = (
  shape: AnyShape,
  value: unknown,
  code: 'InvalidInput' | 'Validation',
): Result<void> => {
  const problems = unknownMemberProblems(shape, value)
  return problems.length === 0 ? E.right(undefined) : refuse(code, `${problems.join('. ')}.`)
}
