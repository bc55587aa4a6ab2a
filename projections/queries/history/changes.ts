// Compares two states of a resource, field by field, under the names that Describe uses.
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { Fields } from './fields.js'
import type { DomainEvent } from '../../../domain/catalogue.js'

export interface FieldChange {
  readonly path: string
  readonly from?: unknown
  readonly to?: unknown
  /** The request replaced this field's block, rule or target without mentioning the field. */
  readonly silentReset?: true
  /** The side that no evidence from AWS gives. The field may not have changed at all. */
  readonly unknown?: 'from' | 'to' | 'both'
}

/** Sending one of these blocks empty is the API's way to ask for its removal. */
const REMOVED_WHEN_EMPTY = ['FilterConfiguration', 'OnFailureConfiguration']

/** A request that chooses another type gives up the old type's fields by doing so. */
const TYPED_BY: readonly (readonly [type: string, fields: RegExp])[] = [
  ['Transformer.Type', /^Transformer\.JsonataConfiguration\./],
  ['AuthorizationType', /^AuthParameters\.(BasicAuth|ApiKeyAuth|OAuth)Parameters\./],
]

const isWithin = (path: string, member: string): boolean =>
  path.startsWith(`${member}.`) || path.startsWith(`${member}[`)

const isSilentReset = (path: string, before: Fields, after: Fields, supplied: readonly string[]): boolean => {
  const [block = ''] = path.split('.')
  if (supplied.includes(path) || !supplied.some((member) => member === block || isWithin(member, block))) return false
  if (REMOVED_WHEN_EMPTY.includes(block) && supplied.includes(block)) return false
  // An event source has its on-failure block inside its configuration.
  if (path.endsWith('.OnFailureConfiguration.Arn') && supplied.includes(path.slice(0, -'.Arn'.length))) return false
  const isRetyped = (type: string) => supplied.includes(type) && !sameJson(before.get(type), after.get(type))
  if (TYPED_BY.some(([type, fields]) => fields.test(path) && isRetyped(type))) return false
  // `supplied` stops at a list or a map. What one holds afterwards has no default, so the request gave it.
  return !(after.has(path) && supplied.some((member) => member !== block && isWithin(path, member)))
}

const INPUT_SETTING = /^Input(Path|Transformer\..*)?$/

/** PutTargets replaces a target whole. Choosing another input setting or another ARN gives up the old one's fields. */
const isResetOfTarget = (path: string, before: Fields, after: Fields): boolean => {
  const [, target, member = ''] = /^(Targets\[.*?\]\.)(.*)$/s.exec(path) ?? []
  if (target === undefined || after.has(path)) return false
  const isInput = (other: string) => other.startsWith(target) && INPUT_SETTING.test(other.slice(target.length))
  if (isInput(path)) return ![...after.keys()].some(isInput)
  return !/^\w+Parameters\./.test(member) || sameJson(before.get(`${target}Arn`), after.get(`${target}Arn`))
}

/** UpdatePipe replaces each service's block that it is given. A part that it is given empty is removed on purpose. */
const isResetOfPipe = (path: string, after: Fields, supplied: readonly string[]): boolean => {
  const [part, block] = /^(\w+Parameters\.\w+Parameters)\.\w+/.exec(path) ?? []
  if (part === undefined || block === undefined || after.has(path)) return false
  const isEmptied = supplied.includes(part) && ![...after.keys()].some((other) => isWithin(other, part))
  return !isEmptied && supplied.some((member) => member === block || isWithin(member, block))
}

const resets = (event: DomainEvent, path: string, before: Fields, after: Fields): boolean => {
  // PutRule replaces the rule whole, so whatever it changed and was not given is reset.
  if (event.type === 'RuleUpdateAccepted') return !event.supplied.includes(path)
  if (event.type === 'RuleTargetsPut') return isResetOfTarget(path, before, after)
  if (event.type === 'PipeUpdated') return isResetOfPipe(path, after, event.supplied)
  return 'supplied' in event && isSilentReset(path, before, after, event.supplied)
}

const remarkOn = (
  path: string,
  before: Fields,
  after: Fields,
  events: readonly DomainEvent[],
): Partial<FieldChange> => {
  if (before.isUnknown?.(path)) return { unknown: 'from' }
  if (after.isUnknown?.(path, before.has(path))) return { unknown: 'to' }
  return events.some((event) => resets(event, path, before, after)) ? { silentReset: true } : {}
}

/** Lists the fields that differ. If one call made the difference, `events` are its domain events. */
export const changesBetween = (before: Fields, after: Fields, events: readonly DomainEvent[] = []): FieldChange[] =>
  [...new Set([...after.keys(), ...before.keys()])]
    .filter((path) => !sameJson(before.get(path), after.get(path)))
    .map((path) => ({
      path,
      ...(before.has(path) && { from: before.get(path)?.value }),
      ...(after.has(path) && { to: after.get(path)?.value }),
      ...remarkOn(path, before, after, events),
    }))

/** A pipe's state follows from its settings and its source, and every update passes through UPDATING. */
export const isOfSetting = ({ path }: FieldChange): boolean => path !== 'CurrentState' && path !== 'StateReason'

/** Text is left unquoted, so that a pattern reads as it was written. */
export const valueInWords = (value: unknown): string => {
  if (value === undefined) return '(none)'
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value)
}

export const changeInWords = ({ path, from, to, silentReset, unknown }: FieldChange): string => {
  if (unknown === 'both') return `${path} was sent, and CloudTrail hid it`
  if (unknown)
    return `${path} ${unknown === 'to' ? `${valueInWords(from)} → (unknown)` : `(unknown) → ${valueInWords(to)}`}`
  // Only a secret can change and still look the same.
  const change = sameJson(from, to) ? 'was given anew' : `${valueInWords(from)} → ${valueInWords(to)}`
  return `${path} ${change}${silentReset ? ', not mentioned in the request' : ''}`
}
