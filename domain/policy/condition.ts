import { isMap } from '../aws/shape.js'
import { startOf } from '../support/excerpt.js'
import { parseError } from '../support/parse-error.js'
import { arnGlobOf, globOf, stepsPerCharacter } from '../support/glob.js'
import { oneOrMore, quoted, textsOf, withAccount } from './values.js'

export type Effect = 'Allow' | 'Deny'

export interface Condition {
  /** The condition key, in lower case. */
  readonly key: string
  /** Takes the values that a request has for the key. None means that the key is absent. `account` is the caller's. */
  readonly holds: (values: readonly string[], account: string) => boolean
  /** At most how much work it does for each character of those values. */
  readonly weight: number
  /** Whether it asks who is calling, and not what for. */
  readonly isOfCaller: boolean
  /** Whether only callers that it names can meet it. */
  readonly namesCallers: boolean
}

/** Whether a value is any of those that a condition lists. */
interface Comparison {
  readonly test: (value: string) => boolean
  readonly weight: number
}

const equals = (wanted: readonly string[]): Comparison => {
  const set = new Set(wanted)
  return { test: (value) => set.has(value), weight: 0 }
}

const equalsIgnoringCase = (wanted: readonly string[]): Comparison => {
  const { test } = equals(wanted.map((each) => each.toLowerCase()))
  return { test: (value) => test(value.toLowerCase()), weight: 1 }
}

const like =
  (compile: typeof globOf) =>
  (wanted: readonly string[]): Comparison => {
    const globs = wanted.map(compile)
    return {
      test: (value) => globs.some((glob) => glob(value)),
      weight: wanted.reduce((sum, pattern) => sum + stepsPerCharacter(pattern), 0),
    }
  }

/** The supported operators. Each but Bool has an opposite, with `Not` after its first word. */
const COMPARISONS = new Map([
  ['StringEquals', equals],
  ['StringEqualsIgnoreCase', equalsIgnoringCase],
  ['StringLike', like(globOf)],
  ['ArnEquals', like(arnGlobOf)],
  ['ArnLike', like(arnGlobOf)],
  ['Bool', equalsIgnoringCase],
])

const OPERATOR = /^(?:(ForAllValues|ForAnyValue):)?(String|Arn|Bool)(Not(?=Equals|Like))?(\w*?)(IfExists)?$/

const CALLER_KEY = /^aws:(principalaccount|principalarn|principalorgid|principalorgpaths|sourceaccount|sourcearn)$/
const REQUEST_KEY = new RegExp(
  '^(events:(source|detail-type|eventbusinvocation|contentfilterpresent|policyname|metadata/.+' +
    '|creatoraccount|managedby|targetarn' +
    '|systemmetadata/(contenttype|awssource|awsdetailtype))|aws:(tagkeys|resourcetag/.+|requesttag/.+))$',
  's',
)

/** A wildcard or a variable may stand for part of a name, but not for part of an account or an organization. */
const namesAnOwner = (key: string, wanted: string): boolean => {
  const pattern = withAccount(wanted, '*')
  const owner = key.endsWith('arn') ? pattern.split(':')[4] : pattern.split('/')[0]
  return !!owner && !/[*?]/.test(owner)
}

const ANY_ACCOUNT = '000000000000'

/** Returns the comparison for a caller's account. It is compiled again only if it has a variable and the account changes. */
const comparisonsOf = (compare: typeof equals, wanted: readonly string[]): ((account: string) => Comparison) => {
  const compiledFor = (account: string) => ({ account, ...compare(wanted.map((each) => withAccount(each, account))) })
  const hasVariable = wanted.some((each) => each.includes('${'))
  let latest = compiledFor(ANY_ACCOUNT)
  return (account) => (hasVariable && account !== latest.account ? (latest = compiledFor(account)) : latest)
}

const conditionOf = (effect: Effect, operator: string, written: string, given: unknown, path: string): Condition => {
  const key = written.toLowerCase()
  const isOfCaller = CALLER_KEY.test(key)
  // A key that no request here has would make a Deny do nothing, with no sign of it.
  if (!isOfCaller && !REQUEST_KEY.test(key)) parseError(`${path} is not a supported condition key`)
  const asText = (item: unknown) => (typeof item === 'boolean' || typeof item === 'number' ? String(item) : item)
  const wanted = textsOf(oneOrMore(given, path).map(asText), path, { takesVariable: true })
  if (/Bool|Null/.test(operator) && wanted.some((each) => !/^(true|false)$/i.test(each)))
    parseError(`${path} must be true or false`)
  if (operator === 'Null') {
    const absences = wanted.map((each) => each.toLowerCase() === 'true')
    return { key, holds: ({ length }) => absences.includes(length === 0), weight: 0, isOfCaller, namesCallers: false }
  }

  const [, set, family, not, name, ifExists] = OPERATOR.exec(operator) ?? []
  const compare =
    COMPARISONS.get(`${family}${name}`) ??
    parseError(`${quoted(operator)} is not a supported operator. There are the String, Arn, Bool and Null conditions`)
  const comparisonFor = comparisonsOf(compare, wanted)
  const holdsIfAbsent = !!ifExists || (set ? set === 'ForAllValues' : !!not)
  // A plain operator was written with one value in mind. Of several, one that is allowed must not bring in the rest.
  const needsEvery = set ? set === 'ForAllValues' : effect === 'Allow'
  return {
    key,
    holds(values, account) {
      if (values.length === 0) return holdsIfAbsent
      const { test } = comparisonFor(account)
      const passes = (value: string) => test(value) !== !!not
      return needsEvery ? values.every(passes) : values.some(passes)
    },
    weight: comparisonFor(ANY_ACCOUNT).weight,
    isOfCaller,
    namesCallers: isOfCaller && !not && !holdsIfAbsent && wanted.every((each) => namesAnOwner(key, each)),
  }
}

/** A statement's `Condition` block. All that it holds must be met. */
export const conditionsOf = (effect: Effect, block: unknown, path: string): Condition[] => {
  if (!isMap(block)) return parseError(`${path} must be an object`)
  return Object.entries(block).flatMap(([operator, keys]) => {
    const within = `${path}.${startOf(operator, 128)}`
    const entries = isMap(keys) ? Object.entries(keys) : []
    if (entries.length === 0) parseError(`${within} must be an object with at least one condition key`)
    return entries.map(([key, given]) => conditionOf(effect, operator, key, given, `${within}.${startOf(key, 256)}`))
  })
}
