// Says in sentences why a bus event did not match a subscription's filters.
import * as E from 'fp-ts/lib/Either.js'
import { excerptOf } from '../../../domain/support/excerpt.js'
import { conditionsOf, type Condition } from '../../../domain/pattern/field.js'
import { compileFilter } from '../../../domain/pattern/filter.js'
import type { FilterScope } from '../../../domain/pattern/subject.js'
import { leafText, matcherText } from '../../../domain/pattern/grammar/matcher-text.js'
import { anyAccepts } from '../../../domain/pattern/matchers/matcher.js'
import { scopesOf, valuesAt, type Scopes } from '../../../domain/pattern/mismatch/failed-conditions.js'
import { findMismatch, type UnmetCondition } from '../../../domain/pattern/mismatch/mismatch.js'
import type { LikelyCause } from '../../../domain/pattern/mismatch/hints.js'
import { isLeaf } from '../../../domain/pattern/reading/event-value.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { BINARY_CONTENT, ENVELOPE_CONTENT, JSON_CONTENT } from '../../../domain/publishing/events.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import type { Cause, FailedCondition, FailedFilter, Hint } from './answer.js'
import { ADDED_FIELDS, CONTENTS_MEMBERS } from '../../../domain/pipes/records.js'
import { writtenItemsOf } from '../../../domain/support/json/members.js'

type Filters = Subscription['filters']

const FOUND_MAX = 10
const VALUE_LENGTH_MAX = 200

/** The keys that only events from PutEvents have. */
const ENVELOPE_KEYS: Readonly<Record<FilterScope, readonly string[]>> = {
  DATA: ['source', 'detail-type', 'detail'],
  METADATA: [],
  SYSTEM_METADATA: ['aws:Source', 'aws:DetailType'],
}

const hint = (cause: Cause, text: string): Hint => ({ cause, text })

const pathText = (path: readonly string[]): string => (path.length === 0 ? 'the whole value' : path.join('.'))

const listText = ({ matchers }: Condition): string => `[${matchers.map(matcherText).join(',')}]`

const valueText = (value: unknown): string => {
  const text = isLeaf(value) ? leafText(value) : '{…}'
  return excerptOf(text, VALUE_LENGTH_MAX)
}

const hintInWords = (likelyCause: LikelyCause, scope: FilterScope, { path }: Condition, item: string): Hint => {
  switch (likelyCause.type) {
    case 'misplaced':
      if (likelyCause.scope !== scope)
        return hint('other-scope', `The event has ${pathText(path)} in ${likelyCause.scope}.`)
      return likelyCause.path.length > path.length
        ? hint('under-detail', `The field is under detail: write ${pathText(likelyCause.path)}.`)
        : hint('not-under-detail', `The field is not under ${path[0]}: write ${pathText(likelyCause.path)}.`)
    case 'key-case':
      return hint(likelyCause.type, `Letter case counts: the ${item} spells it ${pathText(likelyCause.path)}.`)
    case 'json-in-string':
      return hint(
        likelyCause.type,
        `The JSON in ${pathText(likelyCause.path)} is inside a string, where no pattern can reach it.`,
      )
    case 'repeated-key':
      return hint(
        likelyCause.type,
        `The pattern gives ${pathText(path)} more than once and only the last counts, which cancelled ${listText(likelyCause.cancelled)}.`,
      )
    case 'value-type':
      return hint(
        likelyCause.type,
        typeof likelyCause.found === 'string'
          ? `Types count: the ${item} has the string ${valueText(likelyCause.found)}, and the pattern wants it without quotes.`
          : `Types count: the pattern wants a string, and the ${item} has ${valueText(likelyCause.found)} without quotes.`,
      )
    case 'value-case':
      return hint(likelyCause.type, 'Only the letter case differs; equals-ignore-case would accept it.')
    case 'incomparable-number':
      return hint(likelyCause.type, 'That number has too many digits to compare, so it equals only the same digits.')
    case 'object':
      return hint(
        likelyCause.type,
        'A condition tests values and never objects, even with exists: name a field inside it.',
      )
  }
}

/** Finds the mistakes that are peculiar to a pipe's filters. `record` is the record as those see it. */
const recordHintFor = ({ condition: { path }, found }: UnmetCondition, record: Scopes['DATA']): Hint | undefined => {
  const [key = ''] = path
  const contents = CONTENTS_MEMBERS.find((member) => valuesAt(record, [member]).length > 0)
  if (found.length > 0 || contents === undefined) return undefined
  if (key === contents && valuesAt(record, [contents]).every(isLeaf))
    return hint('contents-not-json', `This record's ${contents} is not a JSON object, so it has no fields to match.`)
  const inner = [contents, ...path]
  if (valuesAt(record, inner).length > 0)
    return hint('under-contents', `The field is under ${contents}: write ${pathText(inner)}.`)
  return path.length === 1 && ADDED_FIELDS.includes(key)
    ? hint('added-after-filtering', `A pipe cannot filter on ${key}, which it adds to a record afterwards.`)
    : undefined
}

const hintFor = (unmet: UnmetCondition, scope: FilterScope, { entry }: BusEvent): Hint | undefined => {
  const { condition, found, apartAt, likelyCause } = unmet
  if (apartAt)
    return hint(
      'different-elements',
      `The conditions under ${pathText(apartAt)} must all hold for one element of the array, and they hold only for different ones.`,
    )
  if (likelyCause) return hintInWords(likelyCause, scope, condition, entry.sourceRecord ? 'record' : 'event')
  const [key = ''] = condition.path
  return found.length === 0 &&
    !entry.sourceRecord &&
    entry.contentType !== ENVELOPE_CONTENT &&
    ENVELOPE_KEYS[scope].includes(key)
    ? hint('other-publish-api', `PutEvents adds ${key}, but this event came by PutRawEvents.`)
    : undefined
}

const failedCondition = (
  unmet: UnmetCondition,
  scope: FilterScope,
  busEvent: BusEvent,
  scopes: Scopes,
  hasScopes: boolean,
): FailedCondition => {
  const { condition } = unmet
  const { path } = condition
  const found = unmet.found.slice(0, FOUND_MAX).map(valueText)
  const actual =
    found.length === 0 ? 'is missing' : `is ${found.join(', ')}${unmet.found.length > FOUND_MAX ? ', …' : ''}`
  const { sourceRecord } = busEvent.entry
  const hint = (sourceRecord && recordHintFor(unmet, scopes.DATA)) ?? hintFor(unmet, scope, busEvent)
  return {
    path,
    matchers: condition.matchers.map(matcherText),
    found,
    text: `In ${hasScopes ? scope : sourceRecord ? 'the record' : 'the event'}, ${pathText(path)} ${actual}, and the pattern wants ${listText(condition)}.`,
    hint: hasScopes || hint?.cause !== 'other-scope' ? hint : undefined,
  }
}

const NEVER: Readonly<Record<string, string>> = {
  DATA: `A DATA filter never matches an event that is not JSON, such as one of ${BINARY_CONTENT}.`,
  METADATA: 'A METADATA filter never matches an event of PutEvents, which has no metadata.',
}

/** Whether some event of that content type could pass the filter. */
const admits = (filter: Filters[number], contentType: string): boolean => {
  if (filter.Scope === 'DATA') return contentType !== BINARY_CONTENT
  if (filter.Scope === 'METADATA') return contentType !== ENVELOPE_CONTENT
  const canHold = ({ path: [key = ''], matchers, allowsAbsence }: Condition): boolean =>
    key === 'ContentType'
      ? anyAccepts(matchers, contentType)
      : allowsAbsence || contentType === ENVELOPE_CONTENT || !ENVELOPE_KEYS.SYSTEM_METADATA.includes(key)
  const compiled = compileFilter(filter)
  return E.isRight(compiled) && compiled.right.alternatives.some((tree) => conditionsOf(tree).every(canHold))
}

const CONTENT_TYPES = [JSON_CONTENT, BINARY_CONTENT, ENVELOPE_CONTENT]

const admitSome = (filters: Filters): boolean =>
  CONTENT_TYPES.some((contentType) => filters.every((filter) => admits(filter, contentType)))

const conflictIn = (filters: Filters): Hint | undefined =>
  filters.length > 1 && !admitSome(filters) && filters.every((filter) => admitSome([filter]))
    ? hint('filters-conflict', 'These filters ask for different kinds of event, so nothing can pass them all.')
    : undefined

/**
 * Returns a function that says which filters a bus event fails, and why. It caches the parse and its answers. A rule
 * has one pattern and no scopes, so without `hasScopes` the sentences name none.
 */
export const createFilterExplainer = (busEvent: BusEvent) => {
  const scopes: Partial<Record<DeliveryType, Scopes>> = {}
  const examined = new Map<string, FailedFilter[]>()

  const explainFilters = (filters: Filters, deliveryType: DeliveryType, hasScopes: boolean): FailedFilter[] =>
    filters.flatMap((filter): FailedFilter[] => {
      const { Scope: scope, Pattern: pattern } = filter
      if (filter.isAnyOf) {
        const each = writtenItemsOf(pattern).map((item) => ({ Scope: scope, Pattern: item.trim() }))
        const failed = each.flatMap((one) => explainFilters([one], deliveryType, hasScopes))
        if (failed.length < each.length) return []
        return failed.map((one, index) => ({ ...one, number: each.length > 1 ? index + 1 : undefined }))
      }
      const seen = (scopes[deliveryType] ??= scopesOf(subjectOf(busEvent, deliveryType)))
      const miss = findMismatch(filter, seen)
      if (E.isLeft(miss)) throw new Error(`A stored ${scope} filter does not compile: ${miss.left}`)
      if (!miss.right) return []
      const { alternatives, lacksScope, unmet } = miss.right
      const never = lacksScope ? hint('scope-never-matches', NEVER[scope] ?? '') : undefined
      const conditions = unmet.map((each) => failedCondition(each, scope, busEvent, seen, hasScopes))
      return [{ scope, pattern, alternatives, conditions, hint: conflictIn(filters) ?? never }]
    })

  return (filters: Filters, deliveryType: DeliveryType, hasScopes = true): FailedFilter[] => {
    const key = JSON.stringify([deliveryType, hasScopes, filters])
    let failed = examined.get(key)
    if (!failed) examined.set(key, (failed = explainFilters(filters, deliveryType, hasScopes)))
    return failed
  }
}

export const findingsOf = (failed: readonly FailedFilter[], hasScopes = true): string[] => [
  ...new Set(
    failed.flatMap(({ scope, number, alternatives, conditions, hint }) =>
      [
        ...(hint ? [hint.text] : []),
        ...conditions.map(({ text, hint }) => (hint ? `${text} ${hint.text}` : text)),
        ...(alternatives > 1
          ? [`That is the nearest of the ${hasScopes ? `${scope} ` : ''}pattern's ${alternatives} alternatives.`]
          : []),
      ].map((text) => (number ? `Filter ${number}: ${text}` : text)),
    ),
  ),
]
