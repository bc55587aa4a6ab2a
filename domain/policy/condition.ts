import { isMap } from '../api/shape.js'
import { arnGlobOf, globOf } from './glob.js'
import { mistake, oneOrMore, quoted, textsOf } from './mistake.js'

/** The values that a request has for a key, which is given in lower case. None means that the key is absent. */
export type ValuesOf = (key: string) => readonly string[]

export interface Condition {
  holds(valuesOf: ValuesOf): boolean
  /** Whether only callers that it names can meet it. */
  readonly namesCallers: boolean
}

type Test = (value: string) => boolean

const equals =
  (wanted: string): Test =>
  (value) =>
    value === wanted
const equalsIgnoringCase =
  (wanted: string): Test =>
  (value) =>
    value.toLowerCase() === wanted.toLowerCase()

/** Each but Bool has an opposite, with `Not` after its first word. */
const COMPARISONS = new Map<string, (wanted: string) => Test>([
  ['StringEquals', equals],
  ['StringEqualsIgnoreCase', equalsIgnoringCase],
  ['StringLike', globOf],
  ['ArnEquals', arnGlobOf],
  ['ArnLike', arnGlobOf],
  ['Bool', equalsIgnoringCase],
])

const OPERATOR = /^(?:(ForAllValues|ForAnyValue):)?(String|Arn|Bool)(Not(?=Equals|Like))?(\w*?)(IfExists)?$/

const CALLER_KEY = /^aws:(principalaccount|principalarn|principalorgid|principalorgpaths|sourceaccount|sourcearn)$/
const REQUEST_KEY = new RegExp(
  '^(events:(source|detail-type|eventbusinvocation|contentfilterpresent|policyname|metadata/.+' +
    '|systemmetadata/(contenttype|awssource|awsdetailtype))|aws:(tagkeys|resourcetag/.+|requesttag/.+))$',
  's',
)

/** A wildcard may stand for part of a name, but not for part of an account or an organization. */
const namesAnOwner = (key: string, wanted: string): boolean => {
  const owner = key.endsWith('arn') ? wanted.split(':')[4] : wanted.split('/')[0]
  return !!owner && !/[*?]/.test(owner)
}

const conditionOf = (operator: string, written: string, given: unknown, path: string): Condition => {
  const key = written.toLowerCase()
  // A key that no request here has would make a Deny do nothing, with no sign of it.
  if (!CALLER_KEY.test(key) && !REQUEST_KEY.test(key)) mistake(`${path} is not a supported condition key`)
  const asText = (item: unknown) => (typeof item === 'boolean' || typeof item === 'number' ? String(item) : item)
  const wanted = textsOf(oneOrMore(given, path).map(asText), path)
  if (/Bool|Null/.test(operator) && wanted.some((each) => !/^(true|false)$/i.test(each)))
    mistake(`${path} must be true or false`)
  if (operator === 'Null') {
    const absences = wanted.map((each) => each.toLowerCase() === 'true')
    return { holds: (valuesOf) => absences.includes(valuesOf(key).length === 0), namesCallers: false }
  }

  const [, set, family, not, name, ifExists] = OPERATOR.exec(operator) ?? []
  const tests = wanted.map(
    COMPARISONS.get(`${family}${name}`) ??
      mistake(`${quoted(operator)} is not a supported operator. There are the String, Arn, Bool and Null conditions`),
  )
  const passes: Test = (value) => tests.some((test) => test(value)) !== !!not
  const needsEvery = set ? set === 'ForAllValues' : !!not
  return {
    holds(valuesOf) {
      const values = valuesOf(key)
      if (values.length === 0 && ifExists) return true
      return needsEvery ? values.every(passes) : values.some(passes)
    },
    namesCallers:
      CALLER_KEY.test(key) && !not && !needsEvery && !ifExists && wanted.every((each) => namesAnOwner(key, each)),
  }
}

/** A statement's `Condition` block. All that it holds must be met. */
export const conditionsOf = (block: unknown, path: string): Condition[] => {
  if (!isMap(block)) return mistake(`${path} must be an object`)
  return Object.entries(block).flatMap(([operator, keys]) => {
    const within = `${path}.${operator.slice(0, 128)}`
    const entries = isMap(keys) ? Object.entries(keys) : []
    if (entries.length === 0) mistake(`${within} must be an object with at least one condition key`)
    return entries.map(([key, given]) => conditionOf(operator, key, given, `${within}.${key.slice(0, 256)}`))
  })
}
