// Makes the proposal of a PutRule or a PutTargets. The rule need not exist.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusNotFound, DEFAULT_BUS } from '../../../domain/aggregates/classic-bus/state.js'
import { decide } from '../../../domain/aggregates/rule/decide.js'
import type { RuleChange } from '../../../domain/aggregates/rule/events.js'
import { PutRuleRequest, PutTargetsRequest } from '../../../domain/aggregates/rule/requests.js'
import {
  busArnOfRule,
  evolve,
  isEnabled,
  ruleArn,
  ruleNotFound,
  ruleStream,
  type Rule,
} from '../../../domain/aggregates/rule/state.js'
import { decodeRequest } from '../../../domain/aws/violations.js'
import { refuse, type Decision, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { Projections } from '../../projections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Period } from '../context/period.js'
import type { QueryContext } from '../context/query.js'
import {
  busIdOf,
  didYouMean,
  fullNameOf,
  hasName,
  nameIn,
  ownerOf,
  resolve,
  resourceByArn,
} from '../context/resolve-name.js'
import { sentences } from '../context/wording.js'
import { changesBetween } from '../history/changes.js'
import { ruleFields, type Fields } from '../history/fields.js'
import { ruleSubscriptions } from '../readers/subscriptions.js'
import type { Pair, Side } from './comparison.js'
import { checkMembers, etagOf, type Proposal, type Update } from './proposal.js'
import { targetOf } from './rendering.js'
import { isRuleArn } from '../../../domain/targets/forwarding.js'
import { validateTargets } from '../../../domain/aggregates/rule/targets.js'
import type { KnownRule } from '../../../domain/aws-import/rule-history.js'
import { knownFields, NOTHING_KNOWN, ruleOnAws } from '../on-aws/calls.js'

interface Place {
  readonly bus: ResourceEntry
  readonly name: string
}

/**
 * Finds the bus and the name of the rule that `given` means. The request's `EventBusName` must agree, if it has one.
 */
const placeOf = (projections: Projections, given: string, { EventBusName }: Update): Result<Place> => {
  const busName = typeof EventBusName === 'string' ? EventBusName : undefined
  const isAllowed = (bus: ResourceEntry | undefined): boolean => !!bus && hasName(bus, busName ?? bus.name)
  const where = (rule: ResourceEntry) => isAllowed(projections.directory.byId(busIdOf(rule)))
  const found = resolve(projections, given, { kinds: ['rule', 'rule-target'], where })
  const mayBeNew = !given.startsWith('arn:') || isRuleArn(given)
  if (E.isLeft(found) && !(found.left.code === 'ResourceNotFound' && mayBeNew)) return found

  const inName = given.startsWith('arn:') ? busArnOfRule(given) : /^([^/]*)\//.exec(given)?.[1]
  const { name, busArn = inName ?? busName ?? DEFAULT_BUS } = E.isRight(found)
    ? ownerOf(projections, found.right)
    : { name: nameIn(given) }
  return E.flatMap(resolve(projections, busArn, { kinds: ['classic-bus'] }), (bus) =>
    isAllowed(bus)
      ? E.right({ bus, name })
      : refuse('InvalidInput', `The request is for another bus. Leave out its EventBusName, or give ${bus.name}.`),
  )
}

const decidePutRule = ({ bus, name }: Place, update: Update, rule: Rule | undefined): Decision<RuleChange> =>
  E.flatMap(decodeRequest(PutRuleRequest, { ...update, Name: name }, 'Validation'), (request) =>
    // The ledger does not record which quotas a server enforces.
    decide({ type: 'PutRule', request, id: '', bus, quotas: {}, rulesOnBus: () => [] }, rule),
  )

const decidePutTargets = ({ bus, name }: Place, update: Update, rule: Rule | undefined): Decision<RuleChange> =>
  E.flatMap(decodeRequest(PutTargetsRequest, { ...update, Rule: name }, 'Validation'), ({ Targets: targets }) => {
    let count = 0
    return rule
      ? decide({ type: 'PutTargets', targets, newId: () => `new-${++count}` }, rule)
      : ruleNotFound(bus.arn, name)
  })

const OPERATIONS = {
  PutRule: { shape: PutRuleRequest, nameMember: 'Name', decide: decidePutRule },
  PutTargets: { shape: PutTargetsRequest, nameMember: 'Rule', decide: decidePutTargets },
}

/** A rule with no targets has no subscription, so this stands in for one, in order to try the pattern. */
const NO_TARGET = { subscriptionId: '', target: { Id: '', Arn: '' }, version: 1 }

/**
 * Pairs the subscriptions of two states of a rule, by target `Id`. If it is disabled on one side, that side takes no
 * events. If it is disabled on both, they are compared as they would be once enabled.
 */
export const pairsOf = (
  context: QueryContext,
  before: Rule | undefined,
  after: Rule | undefined,
  isOnAws = false,
): Pair[] => {
  const rules = [before, after].flatMap((rule) => rule ?? [])
  const hasTargets = rules.some(({ targets }) => targets.length > 0)
  // AWS may have accepted an input setting that ledgerbus cannot read.
  const isRenderable = (rule: Rule, id: string): boolean =>
    rule.targets.some(
      ({ subscriptionId, target }) => subscriptionId === id && (!isOnAws || E.isRight(validateTargets([target], rule))),
    )
  const sidesOf = (rule: Rule | undefined): Map<string | undefined, Side> => {
    if (!rule || (!isEnabled(rule) && rules.some(isEnabled))) return new Map()
    const sides = ruleSubscriptions(hasTargets ? rule : { ...rule, targets: [NO_TARGET] }).map((subscription) => ({
      subscription,
      target: isRenderable(rule, subscription.id) ? targetOf(context, subscription, isOnAws) : undefined,
    }))
    return new Map(sides.map((side) => [side.subscription.owner.targetId, side]))
  }
  const [from, to] = [sidesOf(before), sidesOf(after)]
  return [...new Set([...from.keys(), ...to.keys()])].sort().map((id) => ({ before: from.get(id), after: to.get(id) }))
}

const caveatOf = ({ rule: before, knowsAllTargets }: KnownRule, after: Rule): string =>
  sentences(
    !isEnabled(after) &&
      !(before && isEnabled(before)) &&
      'The rule would be disabled, so that holds only once it is enabled.',
    after.targets.length === 0 && knowsAllTargets && 'The rule would have no targets, so it would send nothing.',
  )

/**
 * Returns the rule as it is now. One on AWS is as the latest evidence shows it, and one that none names is taken to be
 * new.
 */
const currentRule = async (context: QueryContext, bus: ResourceEntry, arn: string): Promise<KnownRule> => {
  const resource = bus.imported && resourceByArn(context.projections, arn)
  if (!resource) return { rule: context.projections.rules.byArn(arn), unknown: [], knowsAllTargets: true }
  return (await ruleOnAws(context, resource)).at(-1) ?? NOTHING_KNOWN
}

export const proposeRule = async (
  context: QueryContext,
  given: string,
  update: Update,
  period: Period,
): Promise<Result<Proposal>> => {
  const { projections, nowMs } = context
  const operation = 'Targets' in update || 'Rule' in update ? 'PutTargets' : 'PutRule'
  const { shape, nameMember, decide } = OPERATIONS[operation]
  const place = E.flatMap(checkMembers(shape, update), () => placeOf(projections, given, update))
  if (E.isLeft(place)) return place
  const { bus, name } = place.right
  if ((update[nameMember] ?? name) !== name)
    return refuse('InvalidInput', `The request is for another rule. Leave out its ${nameMember}, or give ${name}.`)

  const arn = ruleArn(bus.arn, name)
  const fullName = fullNameOf({ name, busArn: bus.arn })
  const { imported } = bus
  const etag = etagOf(projections, ruleStream(bus.arn, name))
  const known = await currentRule(context, bus, arn)
  const before = known.rule
  const fieldsOf = (rule: Rule | undefined, unknown = known.unknown): Fields =>
    imported ? knownFields({ ...known, rule, unknown }) : rule ? ruleFields(rule) : new Map()
  if (fieldsOf(before).isUnknown?.('EventPattern'))
    return refuse(
      'InvalidState',
      `No evidence gives the pattern of ${fullName}, so there is nothing to compare with. Import its DescribeRule.`,
    )
  const decision = bus.deletedMs === undefined ? decide(place.right, update, before) : classicBusNotFound(bus.name)
  const events = E.isRight(decision) ? decision.right : []
  const after = events.reduce((rule, event) => evolve(rule, event, nowMs), before)
  const putIds = events.flatMap((event) =>
    event.type === 'RuleTargetsPut' ? event.targets.map(({ target }) => target.Id) : [],
  )
  // The request gives all of what it puts, so none of that is unknown afterwards.
  const isPut = (member: string) =>
    operation === 'PutRule' ? !member.startsWith('Targets[') : putIds.some((id) => member.startsWith(`Targets[${id}]`))
  const isAccepted = E.isRight(decision)
  const replacesUnknown =
    (before !== undefined && isAccepted && known.unknown.some((member) => member === 'State' || isPut(member))) ||
    putIds.some((id) => fieldsOf(before).isUnknown?.(`Targets[${id}].Arn`))
  const matchingOf = (rule: Rule | undefined) => JSON.stringify(rule && [rule.pattern, isEnabled(rule)])
  // Past events do not show when a schedule would fire.
  const scheduleOf = (rule: Rule | undefined) => (rule && isEnabled(rule) ? rule.schedule : undefined)
  const others = before ? [] : projections.rules.all().map(fullNameOf)
  return E.right({
    facts: {
      kind: 'rule',
      operation,
      subscriber: fullName,
      subscriberArn: arn,
      etag: before && !imported ? etag : undefined,
      creates: before ? undefined : after && true,
      refusal: E.isLeft(decision) ? decision.left : undefined,
      changes: isAccepted
        ? changesBetween(
            fieldsOf(before),
            fieldsOf(
              after,
              known.unknown.filter((member) => !isPut(member)),
            ),
            events,
          )
        : [],
      notJudged: [
        ...(scheduleOf(before) === scheduleOf(after) ? [] : (['schedule'] as const)),
        ...(replacesUnknown ? (['baseline'] as const) : []),
      ],
      imported,
    },
    bus,
    period,
    pairs: isAccepted ? pairsOf(context, before, after, imported) : [],
    changesMatching: matchingOf(before) !== matchingOf(after),
    caveat: after && caveatOf(known, after),
    notes: [
      ...(before
        ? []
        : [
            `${imported ? `No evidence shows a rule ${fullName}` : `There is no rule ${fullName}`} now.${didYouMean(given, others)}`,
          ]),
      ...(update.EventBusName === undefined && bus.name !== DEFAULT_BUS
        ? [
            `The request was tried on the bus ${bus.name}. Sent without an EventBusName, it would go to the default bus.`,
          ]
        : []),
      ...(before && update.Tags !== undefined ? ['PutRule ignores Tags for a rule that exists.'] : []),
    ],
  })
}
