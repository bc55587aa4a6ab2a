// A parameter of a rule's target or of a pipe is dynamic if its whole value is a path. It is then read from each event.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../aws/shape.js'
import { unquoted } from '../../support/json/members.js'
import { parsePath, type PathSubject } from './path.js'

/** Resolves one event's parameters. A `Left` says why that failed. */
export type DynamicParameters<Parameters> = (subject: PathSubject) => E.Either<string, Parameters>

/** Gives a value for one event, or `undefined` if it is to be left out. It adds what goes wrong to `problems`. */
type Resolver = (subject: PathSubject, problems: string[]) => unknown

/** No service takes a longer parameter, and many copies of a whole event would fill the memory. */
const VALUE_LENGTH_MAX = 8192

const constant = (value: unknown) => () => value

const compileText = (text: string, member: string): Resolver | undefined => {
  const path = parsePath(text)
  if (!path) return undefined
  return (subject, problems) => {
    if (problems.length > 0) return undefined
    const json = subject.select(path)
    const value = json?.[0] === '"' ? unquoted(json) : json
    if (value === undefined && member === 'PathParameterValues') problems.push(`${member}: ${text} found nothing`)
    if (value === undefined) return member === 'PartitionKey' ? '{}' : undefined
    if (value.length <= VALUE_LENGTH_MAX) return value
    problems.push(`${member}: ${text} found more than ${VALUE_LENGTH_MAX} characters`)
    return undefined
  }
}

/** Returns `undefined` if the value holds no path. `member` is the name under which the value stands. */
const compile = (value: unknown, member: string): Resolver | undefined => {
  if (typeof value === 'string') return compileText(value, member)
  if (Array.isArray(value)) {
    const items = value.map((item) => compile(item, member))
    if (!items.some(Boolean)) return undefined
    const resolvers = items.map((item, index): Resolver => item ?? constant(value[index]))
    return (subject, problems) => resolvers.flatMap((resolve) => resolve(subject, problems) ?? [])
  }
  if (!isMap(value)) return undefined
  // The names in these two maps are the user's own, so they say nothing about the value.
  const isUsersMap = member === 'HeaderParameters' || member === 'QueryStringParameters'
  const members = Object.entries(value).map(([key, each]) => {
    const name = member === 'QueryStringParameters' ? compileText(key, member) : undefined
    const resolve = compile(each, isUsersMap ? member : key)
    return { isDynamic: name ?? resolve, name: name ?? constant(key), resolve: resolve ?? constant(each) }
  })
  if (!members.some(({ isDynamic }) => isDynamic)) return undefined
  return (subject, problems) =>
    Object.fromEntries(
      members
        .map(({ name, resolve }) => [name(subject, problems), resolve(subject, problems)] as [string, unknown])
        .filter((pair) => !pair.includes(undefined)),
    )
}

/**
 * Returns `undefined` if no parameter is dynamic. A string that a path finds is used without its quotes, and any other
 * value as JSON. If a path finds nothing, its parameter is left out, except that a partition key becomes `{}` and a
 * value for the URL's path is a failure. Of the names, only those of query parameters may be paths.
 */
export const compileDynamicParameters = <Parameters extends object>(
  parameters: Parameters,
): DynamicParameters<Parameters> | undefined => {
  const resolve = compile(parameters, '')
  if (!resolve) return undefined
  return (subject) => {
    const problems: string[] = []
    const resolved = resolve(subject, problems) as Parameters
    return problems.length === 0 ? E.right(resolved) : E.left(problems[0]!)
  }
}
