// Judges one bus event for one rule on AWS, in two ways that are kept apart. What is observed is what a record of AWS's
// says. What is computed is what our matcher makes of the rule as it is known to have been.
import * as E from 'fp-ts/lib/Either.js'
import { isEnabled, type Rule } from '../../../domain/aggregates/rule/state.js'
import { compileFilter } from '../../../domain/pattern/filter.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { readJson } from '../../../domain/support/json/document.js'
import { MINUTE_MS } from '../../../domain/support/time.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import type { Judgement, SubscriberOutcome } from '../explain/answer.js'
import { findingsOf, type createFilterExplainer } from '../explain/misses.js'
import type { Verdict } from '../explain/verdicts.js'
import { actorIn, isAccepted, type RuleOnAws } from './calls.js'
import { stepInWords, type SeenStep } from './steps.js'
import { isDescription } from '../../../domain/aws-import/rule-history.js'

/** All that is known of one event on one bus. */
export interface EventOnAws {
  /** It is absent if no evidence gives the event's detail. */
  readonly captured?: { readonly busEvent: BusEvent; readonly explainFilters: ReturnType<typeof createFilterExplainer> }
  readonly steps: readonly SeenStep[]
}

/** When the bus received it. A dead letter gives only the envelope's `time`, which the publisher may have set. */
export const receivedMsOf = ({ captured, steps }: EventOnAws): number | undefined => {
  const loggedMs = steps.find(({ evidence }) => evidence !== 'dead-letter')?.timeMs
  const isDated = captured && captured.busEvent.entry.seen?.evidence !== 'dead-letter'
  return isDated ? captured.busEvent.ingestedMs : (loggedMs ?? captured?.busEvent.ingestedMs ?? steps[0]?.timeMs)
}

export const envelopeOf = ({ payload }: BusEvent) => readJson(payload)?.value as Readonly<Record<string, unknown>>

type Computed = Judgement & Pick<SubscriberOutcome, 'absence' | 'miss'>

const knowsPattern = ({ rule, unknown, knowsAllTargets }: RuleOnAws): boolean =>
  rule ? !unknown.includes('EventPattern') : knowsAllTargets

interface Basis {
  /** The version that gives the rule's state and targets at the time of the event. */
  readonly then?: RuleOnAws
  /** The version that gives its pattern. */
  readonly basis?: RuleOnAws
  readonly caveat?: string
}

/**
 * Chooses what to compute with: the last version before the event, or else a description that was saved later. That
 * gives the pattern unless a PutRule came between, and the rest unless any call did.
 */
const basisOf = (versions: readonly RuleOnAws[], timeMs: number): Basis => {
  const then = versions.findLast(({ call }) => call.timeMs <= timeMs)
  const later = versions.filter(({ call }) => call.timeMs > timeMs)
  const first = later.find(({ call }) => /^(Put|Delete|Describe)Rule$/.test(call.operation))?.call
  const saved = first && isDescription(first) ? later.findLast(({ call }) => call.timeMs === first.timeMs) : undefined
  if (!saved) return { then, basis: then && knowsPattern(then) ? then : undefined }
  const description = `A description saved at ${iso(saved.call.timeMs)}`
  const isUnchanged = later.slice(0, later.indexOf(saved)).every(({ call }) => isDescription(call))
  if (!then || !knowsPattern(then)) {
    const caveat = `${description} gives that, and the rule may have been different at the time.`
    return { then: then ?? (isUnchanged ? saved : undefined), basis: saved, caveat }
  }
  const differs = saved.rule?.pattern !== then.rule?.pattern || (isUnchanged && saved.rule?.state !== then.rule?.state)
  return {
    then,
    basis: then,
    caveat: differs ? `${description} differs, so the rule has had a change that was not seen.` : undefined,
  }
}

const computeMatch = (
  rule: Rule,
  { busEvent, explainFilters }: NonNullable<EventOnAws['captured']>,
): Computed | undefined => {
  const { source, detailType } = busEvent.entry
  const isTick = source === 'aws.events' && detailType === 'Scheduled Event'
  if (isTick && [envelopeOf(busEvent).resources].flat().includes(rule.arn))
    return { verdict: 'matched', reason: "The event came from the rule's own schedule." }
  if (rule.pattern === undefined)
    return {
      verdict: 'not-subscribed',
      absence: 'schedule-only',
      reason: 'The rule had only a schedule, which no published event triggers.',
    }
  const filter = { Scope: 'DATA', Pattern: rule.pattern } as const
  if (E.isLeft(compileFilter(filter))) return undefined
  const filters = explainFilters([filter], 'LIVE', false)
  if (filters.length === 0) return { verdict: 'matched', reason: "The rule's pattern matches it." }
  const findings = findingsOf(filters, false)
  return {
    verdict: 'filtered-out',
    reason: sentences("The rule's pattern does not match it.", findings[0]),
    miss: { filters, findings },
  }
}

const doneBy = ({ call }: RuleOnAws): string =>
  isDescription(call) ? '' : ` by ${actorIn(call)} at ${iso(call.timeMs)}`

/** Returns the computed judgement, or else why there is none. */
const compute = (versions: readonly RuleOnAws[], event: EventOnAws, timeMs: number): Computed | string => {
  const { then, basis, caveat } = basisOf(versions, timeMs)
  const near = versions.find(({ call }) => !isDescription(call) && Math.abs(call.timeMs - timeMs) <= MINUTE_MS)
  const doubt =
    near &&
    `${near.call.operation} was called within a minute of the event, at ${iso(near.call.timeMs)}, and a change takes a moment to apply.`
  const qualified = (computed: Computed): Computed => ({
    ...computed,
    reason: sentences(computed.reason, caveat, doubt),
  })

  if (then && !then.rule)
    return qualified({
      verdict: 'not-subscribed',
      absence: 'deleted',
      reason: `The rule had been deleted${doneBy(then)}.`,
    })
  const match = basis?.rule && event.captured && computeMatch(basis.rule, event.captured)
  const state = then?.unknown.includes('State') ? undefined : then
  if (state?.rule && !isEnabled(state.rule)) {
    const upTo = versions.slice(0, versions.indexOf(state) + 1)
    const cause =
      upTo[upTo.findLastIndex(({ rule, unknown }) => !rule || unknown.includes('State') || isEnabled(rule)) + 1]!
    const otherwise = match && (match.verdict === 'matched' ? 'It would otherwise have matched.' : match.reason)
    return qualified({
      verdict: 'not-subscribed',
      absence: 'disabled',
      reason: sentences(`The rule was disabled${doneBy(cause)}.`, otherwise),
    })
  }
  if (!event.captured) return "No evidence gives the event's detail."
  if (!basis) return "No evidence gives the rule's pattern at that time."
  if (!match) return "The rule's pattern is not one that ledgerbus can read."
  return qualified({
    ...match,
    reason: sentences(
      match.reason,
      !state && match.verdict === 'matched' && 'Whether the rule was enabled is not known.',
    ),
  })
}

/**
 * The first of these that a step has decides. An event may reach a target and fail too, as when the ARN is used twice.
 */
const ENDS: readonly (readonly [names: RegExp, verdict: Verdict, unproven?: string])[] = [
  [/^(DEAD_LETTER|INVOCATION_DLQ)$/, 'dead-lettered'],
  [/^INVOCATION_(FAILURE|ATTEMPT_PERMANENT_FAILURE)$/, 'dropped', 'There is no evidence of a dead letter.'],
  [/^INVOCATION_(ATTEMPT_)?SUCCESS$/, 'delivered'],
]

const observe = (
  ofRule: readonly SeenStep[],
  ofTarget: readonly SeenStep[],
  all: readonly SeenStep[],
): Judgement | undefined => {
  for (const [names, verdict, unproven] of ENDS) {
    const end = ofTarget.findLast(({ name }) => names.test(name))
    const isLambda = verdict === 'delivered' && end?.targetArns?.[0]?.includes(':lambda:')
    if (end)
      return {
        verdict,
        reason: sentences(stepInWords(end), unproven, isLambda && 'That says nothing of how the function ended.'),
      }
  }
  const last = ofTarget.at(-1)
  const proof = last ? stepInWords(last) : 'A record of another target shows that the rule matched it.'
  if (ofRule.length > 0)
    return { verdict: 'matched', reason: `${proof} There is no evidence of how this delivery ended.` }
  const none = all.find(({ name }) => name === 'NO_STANDARD_RULES_MATCHED')
  return none && { verdict: 'filtered-out', reason: stepInWords(none) }
}

export type Judged = Pick<
  SubscriberOutcome,
  'targetId' | 'targetArn' | 'verdict' | 'reason' | 'absence' | 'miss' | 'observed' | 'computed' | 'disagrees'
> & {
  /** The steps that concern this target, and the calls that the computed judgement rests on. */
  readonly steps: readonly SeenStep[]
  readonly calls: readonly RuleOnAws[]
}

/** Judges the event for each target that the rule is known to have had then, or that a step names. */
export const judge = (ruleArn: string, history: readonly RuleOnAws[], event: EventOnAws): Judged[] => {
  const versions = history.filter(isAccepted)
  const timeMs = receivedMsOf(event)
  const result = timeMs === undefined ? 'No evidence gives the time of the event.' : compute(versions, event, timeMs)
  const { then, basis } = basisOf(versions, timeMs ?? -Infinity)
  const ofRule = event.steps.filter((step) => step.ruleArn === ruleArn)
  const known = then?.rule?.targets.map(({ target }) => ({ targetId: target.Id, targetArn: target.Arn })) ?? []
  const named = new Set(ofRule.flatMap(({ targetArns = [] }) => targetArns))
  const others = [...named].filter((arn) => !known.some(({ targetArn }) => targetArn === arn))
  const targets = [...known, ...others.map((targetArn) => ({ targetArn }))]
  const hadNoTargets = then?.knowsAllTargets && known.length === 0
  const found: Computed | undefined = typeof result === 'string' ? undefined : result
  const computed: Computed | undefined =
    found?.verdict === 'matched' && hadNoTargets
      ? { verdict: 'not-subscribed', absence: 'no-targets', reason: `The rule had no targets. ${found.reason}` }
      : found
  const patternSetBy =
    basis &&
    versions.slice(0, versions.indexOf(basis) + 1).findLast(({ call }) => /^(Put|Describe)Rule$/.test(call.operation))
  const calls = versions.filter(
    (each) => each === patternSetBy || each === then || Math.abs(each.call.timeMs - (timeMs ?? 0)) <= MINUTE_MS,
  )

  return (targets.length > 0 ? targets : [{ targetArn: '' }]).map((target) => {
    const ofTarget = ofRule.filter(
      ({ targetArns = [] }) => targetArns.length === 0 || targetArns.includes(target.targetArn),
    )
    const observed = observe(ofRule, ofTarget, event.steps)
    const isSeenToMatch = observed && observed.verdict !== 'filtered-out'
    const disagrees = observed && found && isSeenToMatch !== (found.verdict === 'matched')
    // A log says only that no rule matched. If the computed judgement agrees, it also says why.
    const deciding: Computed | undefined = isSeenToMatch || disagrees ? observed : (computed ?? observed)
    const isShared = isSeenToMatch && known.filter(({ targetArn }) => targetArn === target.targetArn).length > 1
    return {
      ...target,
      verdict: deciding?.verdict ?? 'no-evidence',
      reason: sentences(
        observed ? `Observed: ${observed.reason}` : 'There is no evidence of what AWS did with it.',
        isShared && 'The rule had that ARN more than once, and the evidence does not say which target it is of.',
        computed ? `Computed: ${computed.reason}` : `Nothing was computed. ${result as string}`,
        disagrees && 'The two disagree. The rule may have been changed in a way that was not seen.',
      ),
      absence: deciding?.absence,
      miss: computed?.miss,
      observed,
      computed: computed && { verdict: computed.verdict, reason: computed.reason },
      disagrees: disagrees || undefined,
      steps: event.steps.filter((step) => step.ruleArn === undefined || ofTarget.includes(step)),
      calls,
    }
  })
}
