// The part of IAM's policy language that a bus takes. The rest is refused, since ignoring it would change the meaning.
import * as E from 'fp-ts/lib/Either.js'
import { PARTITION } from '../aws/arn.js'
import { isMap } from '../aws/shape.js'
import { readDocument } from '../support/json/document.js'
import { parseError, tryParse } from '../support/parse-error.js'
import { conditionsOf, type Condition, type Effect } from './condition.js'
import { globOf } from '../support/glob.js'
import { oneOrMore, quoted, textsOf, withAccount } from './values.js'

export interface Statement {
  readonly effect: Effect
  /** Each is `*`, an account or a role's ARN. */
  readonly principals: ReadonlySet<string>
  /** Takes the action in lower case. */
  coversAction(action: string): boolean
  coversResource(arn: string): boolean
  readonly conditions: readonly Condition[]
}

export type Policy = readonly Statement[]

const membersOf = (value: unknown, path: string, known: readonly string[]): Record<string, unknown> => {
  if (!isMap(value)) return parseError(`${path} must be an object`)
  const stray = Object.keys(value).find((member) => !known.includes(member))
  return stray === undefined
    ? value
    : parseError(`${path} has ${quoted(stray)}, which is not supported. It may have ${known.join(', ')}`)
}

const ROOT = new RegExp(`^arn:${PARTITION}:iam::(?<account>\\d{12}):root$`)
const PRINCIPAL = new RegExp(`^(\\*|\\d{12}|arn:${PARTITION}:iam::\\d{12}:role/[\\w+=,.@/-]+)$`)

interface Dialect {
  /** A classic bus's policy may also name services and IAM users. No caller here is one, so they match nobody. */
  readonly takesAnyPrincipal?: boolean
}

const USER = new RegExp(`^arn:${PARTITION}:iam::\\d{12}:user/.+$`)

const principalsOf = (value: unknown, path: string, { takesAnyPrincipal }: Dialect): string[] => {
  if (value === '*') return [value]
  if (value === undefined) return parseError(`${path} is required`)
  const { AWS, Service } = membersOf(value, path, takesAnyPrincipal ? ['AWS', 'Service'] : ['AWS'])
  if (Service !== undefined && textsOf(Service, `${path}.Service`) && AWS === undefined) return []
  return textsOf(AWS, `${path}.AWS`).map((written) => {
    const principal = ROOT.exec(written)?.groups?.account ?? written
    return PRINCIPAL.test(principal) || (takesAnyPrincipal && USER.test(principal))
      ? principal
      : parseError(
          `${path}.AWS has ${quoted(written)}, which is not *, an account, or the ARN of its root or of a role`,
        )
  })
}

const patternsOf = (value: unknown, path: string, form: RegExp, example: string): string[] =>
  textsOf(value, path).map((pattern) =>
    form.test(pattern) ? pattern : parseError(`${path} has ${quoted(pattern)}, which is not * or ${example}`),
  )

const anyOf = (patterns: readonly string[]) => {
  const globs = patterns.map(globOf)
  return (text: string) => globs.some((glob) => glob(text))
}

const STATEMENT_MEMBERS = ['Sid', 'Effect', 'Principal', 'Action', 'Resource', 'Condition']

const statementOf = (value: unknown, index: number, dialect: Dialect): Statement => {
  const path = `Statement[${index}]`
  const { Sid = '', Effect, Principal, Action, Resource, Condition = {} } = membersOf(value, path, STATEMENT_MEMBERS)
  if (typeof Sid !== 'string') parseError(`${path}.Sid must be a string`)
  if (Effect !== 'Allow' && Effect !== 'Deny') return parseError(`${path}.Effect must be Allow or Deny`)
  const actions = patternsOf(Action, `${path}.Action`, /^(\*|[a-z0-9-]+:[a-z0-9*?]+)$/i, 'like events:PutEvents')
  return {
    effect: Effect,
    principals: new Set(principalsOf(Principal, `${path}.Principal`, dialect)),
    coversAction: anyOf(actions.map((action) => action.toLowerCase())),
    coversResource: anyOf(patternsOf(Resource, `${path}.Resource`, /^(\*$|arn:)/, 'an ARN')),
    conditions: conditionsOf(Effect, Condition, `${path}.Condition`),
  }
}

const STRING = /"(?:[^"\\]|\\.)*"/g
const memberCount = (json: string): number => json.replace(STRING, '').split(':').length

const policyOf = (text: string, dialect: Dialect): Policy => {
  const document = readDocument(text) ?? parseError('It is not JSON')
  const { Version, Id = '', Statement } = membersOf(document.value, 'The policy', ['Version', 'Id', 'Statement'])
  if (Version !== undefined && Version !== '2012-10-17' && Version !== '2008-10-17')
    parseError('Version must be 2012-10-17 or 2008-10-17')
  if (typeof Id !== 'string') parseError('Id must be a string')
  const statements = oneOrMore(Statement, 'Statement').map((each, index) => statementOf(each, index, dialect))
  // Parsing keeps the last of two members with one name, and the first may have been a Deny or a condition.
  const parsed = JSON.stringify(document.value)
  if (memberCount(text) !== memberCount(parsed)) parseError('An object has a member twice')
  // IAM would take the variable as plain text.
  if (Version !== '2012-10-17' && withAccount(parsed, '') !== parsed)
    parseError('Version must be 2012-10-17, since the policy has a variable')
  return statements
}

/** The statements of a policy document, or the first thing wrong with it. */
export const readPolicy = (text: string, dialect: Dialect = {}): E.Either<string, Policy> =>
  tryParse(() => policyOf(text, dialect))

/** Whether it allows something to callers that it does not name. */
export const isPublic = (policy: Policy): boolean =>
  policy.some(
    ({ effect, principals, conditions }) =>
      effect === 'Allow' && principals.has('*') && !conditions.some(({ namesCallers }) => namesCallers),
  )
