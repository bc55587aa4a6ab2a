import * as E from 'fp-ts/lib/Either.js'
import { DEFAULT_REGION, REGION } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import { anyStructure, isMap, structure, text } from '../../domain/aws/shape.js'
import { unknownMemberProblems } from '../../domain/aws/unknown-members.js'
import { DEFAULT_BUS } from '../../domain/aggregates/classic-bus/state.js'
import { keyPrefixOf, type Declaration } from '../../domain/declarations/declaration.js'
import { definitionOf, KINDS, type Kind } from '../../domain/declarations/kinds/kinds.js'
import { arnBeforeCreation, withArns, type Reference } from '../../domain/declarations/references.js'
import type { Members } from '../../domain/templates/set-up.js'
import { startOf } from '../../domain/support/excerpt.js'
import { requestFromJson } from './api-json.js'
import { unsetProblem } from './configured-secret.js'
import { OperatorError } from '../support/operator-error.js'
import { pathIn } from '../../domain/aws/paths.js'
import { LOCAL_ACCOUNT } from './access.js'

/** The `resources` of a configuration. Each item is the request that creates it. */
export type Resources = Partial<AccountRegion & Record<Kind, readonly object[]>>

interface Declared {
  readonly home: AccountRegion
  readonly declarations: readonly Declaration[]
}

const HOME_MEMBERS = { account: text({ pattern: '[0-9]{12}' }), region: text({ pattern: REGION }) }
const HomeShape = structure({}, HOME_MEMBERS)

/** This checks only the outermost names. Each item is checked by itself, once its variables are filled in. */
const ResourcesShape = structure(HOME_MEMBERS, Object.fromEntries(KINDS.map((kind) => [kind, anyStructure])))

const capitalized = (member: string): string => member.charAt(0).toUpperCase() + member.slice(1)

/** No member of the API is nearly so deep, and filling in variables recurses. */
const PATH_LENGTH_MAX = 1024

const IS_CONNECTION_PARAMETER = /^resources\.connections\[.*\.(Header|QueryString|Body)Parameters\[\d+\]$/

/** Validates the declarations and fills in their environment variables. Returns them, or every problem found. */
export const readDeclarations = (resources: unknown, env: NodeJS.ProcessEnv): E.Either<string[], Declared> => {
  if (!isMap(resources)) return E.left(['resources must be an object'])
  const problems = unknownMemberProblems(ResourcesShape, resources, 'resources')
  const given = HomeShape.decode(resources)
  if (E.isLeft(given))
    return E.left(given.left.map(({ context, message }) => `resources.${context.at(-1)?.key} must ${message}`))
  const home = { account: LOCAL_ACCOUNT, region: DEFAULT_REGION, ...given.right }
  const anyArn = ({ kind, nameOrArn }: Reference): string =>
    nameOrArn.startsWith('arn:') ? nameOrArn : arnBeforeCreation(home, kind, 'name')

  const filledIn = (value: unknown, path: string): unknown => {
    if (value instanceof Date) return value.toISOString()
    if (typeof value === 'object' && path.length > PATH_LENGTH_MAX)
      return void problems.push(`${startOf(path, 128)}... is nested too deeply`)
    if (Array.isArray(value)) return value.map((item, index) => filledIn(item, `${path}[${index}]`))
    if (!isMap(value)) return value
    // A connection's parameter that is kept out of the file is kept out of the ledger too, unless it says otherwise.
    const isSecret = IS_CONNECTION_PARAMETER.test(path) && isMap(value.Value)
    const entries = Object.entries(isSecret ? { ...value, IsValueSecret: value.IsValueSecret ?? true } : value).filter(
      ([, each]) => each !== null && each !== undefined,
    )
    if (typeof value.fromEnv !== 'string' || entries.length > 1)
      return Object.fromEntries(entries.map(([name, each]) => [name, filledIn(each, `${path}.${name}`)]))
    if (!env[value.fromEnv]) problems.push(`${path} ${unsetProblem(value.fromEnv)}`)
    return env[value.fromEnv]
  }

  const check = (kind: Kind, item: unknown, path: string): Members | undefined => {
    const before = problems.length
    const json = filledIn(item, path)
    if (!isMap(json)) problems.push(`${path} must be an object`)
    if (!isMap(json) || problems.length > before) return undefined
    const { request: shape } = definitionOf(kind)
    problems.push(...unknownMemberProblems(shape, json, path))
    const members = requestFromJson(json)
    const decoded = shape.decode(withArns(kind, members, anyArn))
    if (E.isLeft(decoded))
      problems.push(
        ...decoded.left.map(({ context, message }) => `${path}${pathIn(context, capitalized)} must ${message}`),
      )
    if ('ClientToken' in members) problems.push(`${path}.ClientToken belongs to one call, and cannot be declared`)
    return problems.length > before ? undefined : members
  }

  const declarations = new Map<string, Declaration>()
  const declare = (kind: Kind, item: unknown, path: string): void => {
    const members = check(kind, item, path)
    if (!members) return
    const { nameIn, busIn } = definitionOf(kind)
    // The only name that a valid request can leave out is that of the default bus.
    const textIn = (member: string) => (members[member] as string | undefined) ?? DEFAULT_BUS
    const name = textIn(nameIn)
    const key = `${keyPrefixOf(home)}${kind}/${busIn ? `${textIn(busIn)}/` : ''}${name}`
    const duplicate = declarations.get(key)
    if (duplicate) problems.push(`${path}.${nameIn} is '${name}', which ${duplicate.path} has declared already`)
    else declarations.set(key, { kind, home, path, key, name, members })
  }

  for (const kind of KINDS) {
    const items = resources[kind] ?? []
    if (!Array.isArray(items)) problems.push(`resources.${kind} must be a list`)
    else
      items.forEach((item, index) => {
        const path = `resources.${kind}[${index}]`
        try {
          declare(kind, item, path)
        } catch (error) {
          if (!(error instanceof OperatorError)) throw error
          problems.push(`${path}.${error.message.replace(/\.$/, '')}`)
        }
      })
  }
  return problems.length > 0 ? E.left(problems) : E.right({ home, declarations: [...declarations.values()] })
}
