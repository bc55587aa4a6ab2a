// Works out what a rule on AWS was, from the calls that were seen. They may have been imported in any order, so this is
// done when it is asked for. Each call becomes the domain events that our own rule would have recorded for it.
import * as E from 'fp-ts/lib/Either.js'
import { putOf } from '../aggregates/rule/decide.js'
import type { RuleChange } from '../aggregates/rule/events.js'
import { changesOf, definitionOf } from '../aggregates/rule/put-rule.js'
import { PutRuleRequest } from '../aggregates/rule/requests.js'
import { evolve, type Rule } from '../aggregates/rule/state.js'
import { RuleTarget } from '../aggregates/rule/target-requests.js'
import { RULE_OPERATIONS } from './cloudtrail.js'
import type { CallObserved, RuleObserved } from './events.js'
import { keyOf } from './shapes.js'

/** A saved description is stored as a call of one of these, at the time of its import. */
const READS = ['DescribeRule', 'ListTargetsByRule']

export const isDescription = ({ operation }: CallObserved): boolean => READS.includes(operation)

const DEFINITION = ['EventPattern', 'ScheduleExpression', 'State', 'Description', 'RoleArn']

export interface KnownRule {
  /** It is `undefined` once the rule is deleted, and until anything is known of it. */
  readonly rule: Rule | undefined
  /** What no evidence gives: members of the rule, paths such as `Targets[ID].Input`, or all but a `Targets[ID]`'s ARN. */
  readonly unknown: readonly string[]
  /** A trail shows only the targets that were put while it ran, unless it also shows the rule's start. */
  readonly knowsAllTargets: boolean
}

/** A rule as one call left it. */
export interface ObservedRuleVersion extends KnownRule {
  readonly call: CallObserved
  /** It is empty for a call that was refused. */
  readonly changes: readonly RuleChange[]
  /** CloudTrail's times have whole seconds, and another call has the same one. */
  readonly isOrderAssumed: boolean
}

const NOTHING_KNOWN: KnownRule = { rule: undefined, unknown: DEFINITION, knowsAllTargets: false }

type Effect = Omit<KnownRule, 'rule'> & { readonly changes: readonly RuleChange[] }

const withDefinition = (known: KnownRule, rule: Rule, { request, hidden }: CallObserved): Effect => {
  const { Tags, ...members } = request ?? {}
  const decoded = PutRuleRequest.decode(members)
  if (E.isLeft(decoded)) return { ...known, changes: [], unknown: [...new Set([...known.unknown, ...DEFINITION])] }
  const ofTargets = known.unknown.filter((member) => !DEFINITION.includes(member))
  const unknown = [...ofTargets, ...DEFINITION.filter((member) => hidden.includes(member))]
  return { ...known, unknown, changes: changesOf(decoded.right, definitionOf(decoded.right), rule) }
}

const withTargets = (known: KnownRule, rule: Rule, call: CallObserved): Effect => {
  const given = call.request?.Targets
  if (!Array.isArray(given)) return { ...known, changes: [], knowsAllTargets: false }
  const read = given.flatMap((each: { Id?: unknown; Arn?: unknown } | null, index) => {
    const whole = RuleTarget.decode(each)
    const target = E.isRight(whole) ? whole : RuleTarget.decode({ Id: each?.Id, Arn: each?.Arn })
    if (E.isLeft(target)) return []
    const prefix = `Targets.${index}.`
    const hidden = call.hidden.flatMap((path) => (path.startsWith(prefix) ? `.${path.slice(prefix.length)}` : []))
    const unknown = (E.isRight(whole) ? hidden : ['']).map((path) => `Targets[${target.right.Id}]${path}`)
    return [{ target: target.right, unknown }]
  })
  const put = read.filter(({ target }) => !call.failedTargetIds.includes(target.Id))
  const unknown = [
    ...known.unknown.filter((member) => !put.some(({ target }) => member.startsWith(`Targets[${target.Id}]`))),
    ...put.flatMap((each) => each.unknown),
  ]
  const targets = put.map(({ target }) => putOf(rule, target, () => keyOf(call.key, target.Id)))
  const knowsAllTargets = known.knowsAllTargets && read.length === given.length
  return { unknown, knowsAllTargets, changes: [{ type: 'RuleTargetsPut', arn: rule.arn, targets }] }
}

const removing = ({ arn, targets }: Rule, isRemoved: (id: string) => boolean): RuleChange => ({
  type: 'RuleTargetsRemoved',
  arn,
  subscriptionIds: targets.filter(({ target }) => isRemoved(target.Id)).map(({ subscriptionId }) => subscriptionId),
})

const effectOf = (known: KnownRule, rule: Rule, call: CallObserved): Effect => {
  const { arn, id } = rule
  const { operation, request, failedTargetIds } = call
  switch (operation) {
    case 'PutRule':
    case 'DescribeRule':
      return withDefinition(known, rule, call)
    case 'PutTargets':
      return withTargets(known, rule, call)
    case 'RemoveTargets': {
      const ids = request?.Ids
      if (!Array.isArray(ids)) return { ...known, changes: [], knowsAllTargets: false }
      return { ...known, changes: [removing(rule, (each) => ids.includes(each) && !failedTargetIds.includes(each))] }
    }
    case 'DeleteRule':
      return { unknown: DEFINITION, knowsAllTargets: true, changes: [{ type: 'RuleDeleted', arn, id }] }
    case 'ListTargetsByRule': {
      // Part of a listing says no more than that the rule has those targets.
      if (request?.NextToken) return withTargets(known, rule, call)
      const listed = withTargets({ ...known, knowsAllTargets: true }, rule, call)
      const ids = (request?.Targets as { Id?: unknown }[]).map(({ Id }) => Id)
      return { ...listed, changes: [removing(rule, (each) => !ids.includes(each)), ...listed.changes] }
    }
    default: {
      const state = operation === 'DisableRule' ? 'DISABLED' : 'ENABLED'
      const unknown = known.unknown.filter((member) => member !== 'State')
      return { ...known, unknown, changes: [{ type: 'RuleStateChanged', arn, state }] }
    }
  }
}

const rankOf = ({ operation }: CallObserved): number => [...READS, ...RULE_OPERATIONS].indexOf(operation)

/** Calls of one second are taken in the order in which a deployment makes them. */
const inOrder = (a: CallObserved, b: CallObserved): number =>
  a.timeMs - b.timeMs || rankOf(a) - rankOf(b) || (a.key < b.key ? -1 : 1)

/** Returns a version for each call, oldest first. */
export const ruleHistoryOf = (
  { type, ...identity }: RuleObserved,
  seen: readonly CallObserved[],
): ObservedRuleVersion[] => {
  const calls = seen.toSorted(inOrder)
  let known = NOTHING_KNOWN
  return calls.map((call, index) => {
    const isOrderAssumed =
      !isDescription(call) && [calls[index - 1], calls[index + 1]].some((other) => other?.timeMs === call.timeMs)
    if (call.errorCode !== undefined) return { ...known, call, changes: [], isOrderAssumed }

    // A call that succeeded shows that the rule existed, even if nothing says what it was.
    let rule =
      known.rule ?? evolve(undefined, { type: 'RuleCreated', ...identity, state: 'ENABLED', tags: {} }, call.timeMs)
    const { changes, unknown, knowsAllTargets } = effectOf(known, rule!, call)
    for (const change of changes) rule = evolve(rule, change, call.timeMs)
    known = { rule, unknown, knowsAllTargets }
    return { ...known, call, changes, isOrderAssumed }
  })
}

/** Whether the call gives its rule a log group as a target, which is how events are captured on AWS. */
export const hasLogsTarget = ({ request, errorCode }: CallObserved): boolean =>
  errorCode === undefined && /"Arn":"arn:[\w-]+:logs:/.test(JSON.stringify(request?.Targets ?? []))
