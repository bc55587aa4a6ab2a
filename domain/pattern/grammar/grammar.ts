import type * as E from 'fp-ts/lib/Either.js'
import { parseError, tryParse } from '../../support/parse-error.js'
import { combinations } from '../combinations.js'
import { field, mergeFields, type Condition, type Field } from '../field.js'
import { COMPARISONS, isWildcard, readMatcher } from './matcher-grammar.js'
import { isListSyntax, ObjectSyntax, type Syntax } from './syntax.js'

const OR_COMBINATIONS_MAX = 1000

/** Bounds every recursion over a pattern. 4,096 bytes of nested objects come to fewer steps than this. */
const PATH_STEPS_MAX = 1000

const RESERVED_INSIDE_OR = new Set([
  ...COMPARISONS,
  ...['prefix', 'suffix', 'equals-ignore-case', 'wildcard', 'cidr', 'exists', 'numeric', 'anything-but'],
  ...['exactly', 'regex', 'not-wildcard', 'not-equals-ignore-case', 'ip-address-in-range', 'ip-address-not-in-range'],
  ...['date-after', 'date-on-or-after', 'date-before', 'date-on-or-before', 'in-date-range'],
])

/** A pattern with its `$or`s expanded. */
export interface Expansion {
  /** An event must satisfy one of these trees. */
  readonly alternatives: readonly Field[]
  /** Every condition in the text, even one that a later one overrides. */
  readonly written: readonly Condition[]
}

/** The parts of the language that are not allowed everywhere. */
interface Dialect {
  readonly wildcards: boolean
  /** A list at the root, which is a condition on the whole event. */
  readonly rootList: boolean
}

/** Validates a pattern and expands its `$or`s. */
export function expandPattern(syntax: Syntax, dialect: Dialect): E.Either<string, Expansion> {
  const written: Condition[] = []
  let orCombinations = 1

  // Each of these returns the alternatives for the field at `path`.

  function readList(list: readonly Syntax[], path: readonly string[]): Field[] {
    if (list.length === 0) parseError('Empty arrays are not allowed')
    if (!dialect.wildcards && list.some(isWildcard)) {
      parseError('Filter pattern must not contain wildcard matchers (wildcard, anything-but wildcard)')
    }
    const matchers = list.map(readMatcher)
    const condition = { path, matchers, allowsAbsence: matchers.some(({ type }) => type === 'absent') }
    written.push(condition)
    return [field(keyAt(path, path.length), condition, [])]
  }

  function readObject({ members }: ObjectSyntax, path: readonly string[], insideOr: boolean): Field[] {
    if (members.length === 0) parseError('Empty objects are not allowed')
    const choices: Field[][] = []
    for (const [key, value] of members) {
      choices.push(key === '$or' ? readOr(value, path) : readMember(key, value, path, insideOr))
    }
    return combinations(choices).map(mergeFields)
  }

  function readMember(key: string, value: Syntax, path: readonly string[], insideOr: boolean): Field[] {
    if (insideOr && RESERVED_INSIDE_OR.has(key)) parseError(`${key} is a reserved word and cannot be a key inside $or`)
    const inner = path.concat(key.split('.'))
    if (inner.length > PATH_STEPS_MAX) parseError(`Paths must not be more than ${PATH_STEPS_MAX} keys deep`)
    let alternatives: Field[]
    if (isListSyntax(value)) alternatives = readList(value, inner)
    else if (value instanceof ObjectSyntax) alternatives = readObject(value, inner, insideOr)
    else parseError(`"${key}" must be an object or an array`)
    for (let depth = inner.length - 1; depth >= path.length; depth--) {
      alternatives = alternatives.map((tree) => field(keyAt(inner, depth), undefined, [tree]))
    }
    return alternatives
  }

  function readOr(branches: Syntax, path: readonly string[]): Field[] {
    if (!isListSyntax(branches)) parseError('$or must be an array')
    if (branches.length < 2) parseError('There must have at least 2 Objects in $or relationship.')
    orCombinations *= branches.length
    if (orCombinations > OR_COMBINATIONS_MAX)
      parseError(`$or must not yield more than ${OR_COMBINATIONS_MAX} combinations`)
    return branches.flatMap((branch) =>
      branch instanceof ObjectSyntax
        ? readObject(branch, path, true)
        : parseError('Only JSON objects are allowed in $or'),
    )
  }

  return tryParse(() => {
    if (syntax instanceof ObjectSyntax) return { alternatives: readObject(syntax, [], false), written }
    if (dialect.rootList && isListSyntax(syntax)) return { alternatives: readList(syntax, []), written }
    return parseError('Filter is not an object')
  })
}

const keyAt = (path: readonly string[], depth: number): string => path[depth - 1] ?? ''
