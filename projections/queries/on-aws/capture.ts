// Says how much of a classic bus's traffic on AWS the imported events cover. A search or a comparison sees no more.
import * as E from 'fp-ts/lib/Either.js'
import { conditionsOf, type Condition } from '../../../domain/pattern/field.js'
import { compileFilter, type WrittenFilter } from '../../../domain/pattern/filter.js'
import { matcherText } from '../../../domain/pattern/grammar/matcher-text.js'
import { anyAccepts, type Matcher } from '../../../domain/pattern/matchers/matcher.js'
import type { Entry } from '../../../domain/publishing/events.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { eventsInWords } from '../context/wording.js'
import { isAccepted, ruleOnAws } from './calls.js'

const PATTERNS_MAX = 3

/** Where an imported event was found. */
export type Evidence = NonNullable<Entry['seen']>['evidence']

/** A rule that sends events to a log group. */
export interface CapturingRule {
  readonly name: string
  readonly pattern: string
}

export const isCapturedClassicBus = ({ imported, kind }: ResourceEntry): boolean => !!imported && kind === 'classic-bus'

/** Lists every pattern that such a rule of the bus is known to have had. */
export const capturingRules = async (context: QueryContext, bus: ResourceEntry): Promise<CapturingRule[]> => {
  const found = new Map<string, CapturingRule>()
  for (const resource of isCapturedClassicBus(bus) ? context.projections.directory.rulesOf(bus.id) : [])
    for (const { rule, unknown } of (await ruleOnAws(context, resource)).filter(isAccepted)) {
      const logs = rule?.targets.some(({ target }) => targetTypeOf(target.Arn) === 'logs')
      if (logs && rule?.pattern && !unknown.includes('EventPattern'))
        found.set(`${rule.name} ${rule.pattern}`, { name: rule.name, pattern: rule.pattern })
    }
  return [...found.values()]
}

const inWords = (capturing: readonly CapturingRule[]): string =>
  capturing
    .slice(-PATTERNS_MAX)
    .map(({ name, pattern }) => `${pattern} (rule ${name})`)
    .join(', ')

/** Returns no notes for any other kind of bus. Without `known`, the evidence says which rules captured the events. */
export const captureNotes = async (
  context: QueryContext,
  bus: ResourceEntry,
  known?: readonly CapturingRule[],
): Promise<string[]> => {
  if (!isCapturedClassicBus(bus)) return []
  const capturing = known ?? (await capturingRules(context, bus))
  const withoutDetail = context.projections.evidence.countWithoutDetail(bus.id)
  return [
    capturing.length > 0
      ? `Only the imported events were seen. Any from a log group were captured by the pattern ${inWords(capturing)}, and a wider one may match others.`
      : 'Only the imported events were seen. The pattern that captured them is not known, so a rule may match others.',
    ...(withoutDetail > 0
      ? [`${eventsInWords(withoutDetail)} had to be left out, because no evidence gives the detail.`]
      : []),
  ]
}

/** Says why the imported events cannot show that any change to the bus's rules is harmless. */
export const whyIncomplete = (context: QueryContext, bus: ResourceEntry, evidence: ReadonlySet<Evidence>): string[] => {
  if (!isCapturedClassicBus(bus)) return []
  const withoutDetail = context.projections.evidence.countWithoutDetail(bus.id)
  return [
    ...(withoutDetail > 0 ? [`No evidence gives the detail of ${eventsInWords(withoutDetail)}.`] : []),
    ...(evidence.size === 1 && evidence.has('dead-letter')
      ? ['Its only events are from dead letters, so none that was delivered was tried.']
      : []),
  ]
}

const ALWAYS_PRESENT = ['version', 'id', 'detail-type', 'source', 'account', 'time', 'region']

const takesAnyText = (matcher: Matcher): boolean =>
  matcher.type === 'exists' || ['{"prefix":""}', '{"suffix":""}', '{"wildcard":"*"}'].includes(matcherText(matcher))

/** Whether an event that meets the `given` conditions is sure to meet the `wide` one. */
const follows = (wide: Condition, given: readonly Condition[]): boolean => {
  const path = wide.path.join('.')
  if (ALWAYS_PRESENT.includes(path) && wide.matchers.some(takesAnyText)) return true
  const isWithin = (matcher: Matcher): boolean =>
    (matcher.type === 'equals' && anyAccepts(wide.matchers, matcher.value)) ||
    wide.matchers.some((each) => matcherText(each) === matcherText(matcher))
  return given.some((narrow) => narrow.path.join('.') === path && narrow.matchers.every(isWithin))
}

const alternativesOf = (Pattern: string): Condition[][] => {
  const compiled = compileFilter({ Scope: 'DATA', Pattern, allowsWildcards: true })
  return E.isRight(compiled) ? compiled.right.alternatives.map(conditionsOf) : []
}

/** Says that a rule may match events that were never captured, unless the capturing patterns are sure to match them all. */
export const whyUncaptured = (
  filters: readonly WrittenFilter[],
  capturing: readonly CapturingRule[],
  evidence: ReadonlySet<Evidence>,
): string | undefined => {
  // A bus's own log is not limited by a pattern.
  if (capturing.length === 0 || evidence.has('bus-log')) return undefined
  const wide = capturing.flatMap(({ pattern }) => alternativesOf(pattern))
  const isCovered = filters
    .flatMap(({ Pattern }) => alternativesOf(Pattern))
    .every((given) => wide.some((conditions) => conditions.every((condition) => follows(condition, given))))
  return isCovered ? undefined : `It may match events that were never captured by the pattern ${inWords(capturing)}.`
}
