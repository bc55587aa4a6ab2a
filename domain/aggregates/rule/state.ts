import { classicArn, parseResourceArn } from '../../aws/arn.js'
import { withoutKeys, type Tags } from '../../aws/tags.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { streams } from '../../event-sourcing/streams.js'
import { sameJson } from '../../support/json/canonical.js'
import { DEFAULT_BUS } from '../classic-bus/state.js'
import type { PutTarget, RuleChange } from './events.js'
import type { RuleState } from './requests.js'
import type { RuleTarget } from './target-requests.js'

/** One of a rule's targets, which is one subscription. */
export interface AttachedTarget {
  readonly subscriptionId: string
  readonly target: RuleTarget
  /** Rises when the target or the rule's pattern changes. A delivery keeps the settings of the version that matched it. */
  readonly version: number
}

export interface Rule {
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly busId: string
  readonly busArn: string
  readonly state: RuleState
  readonly pattern?: string
  readonly schedule?: string
  /** When the rule was created, enabled or given its schedule, whichever was last. The schedule counts from then. */
  readonly scheduledSinceMs: number
  readonly description?: string
  readonly roleArn?: string
  /** The service that owns the rule, such as the one behind an archive. */
  readonly managedBy?: string
  readonly tags: Tags
  /** These are in order of `Id`. */
  readonly targets: readonly AttachedTarget[]
  /** The targets that the latest domain event removed, so that delivery can be told. Such an event ends its append. */
  readonly removedTargets: readonly AttachedTarget[]
}

export const ruleArn = (busArn: string, name: string): string => {
  const bus = parseResourceArn(busArn)
  return classicArn(bus, 'rule', bus.name === DEFAULT_BUS ? name : `${bus.name}/${name}`)
}

/** The inverse of `ruleArn`. */
export const busArnOfRule = (arn: string): string => {
  const rule = parseResourceArn(arn)
  const [, bus, name] = rule.resource.split('/')
  return classicArn(rule, 'event-bus', name === undefined ? DEFAULT_BUS : bus!)
}

export const ruleStream = (busArn: string, name: string): string => {
  const bus = parseResourceArn(busArn)
  return streams.rule(bus, `${bus.name}:${name}`)
}

export const isEnabled = ({ state }: Pick<Rule, 'state'>): boolean => state !== 'DISABLED'

const withoutTargets = (rule: Rule, subscriptionIds: readonly (string | undefined)[]): Rule => ({
  ...rule,
  targets: rule.targets.filter(({ subscriptionId }) => !subscriptionIds.includes(subscriptionId)),
  removedTargets: rule.targets.filter(({ subscriptionId }) => subscriptionIds.includes(subscriptionId)),
})

const withTargets = (rule: Rule, put: readonly PutTarget[]): Rule => {
  const targets = new Map(rule.targets.map((each) => [each.subscriptionId, each]))
  for (const { subscriptionId, target } of put) {
    const old = targets.get(subscriptionId)
    if (!sameJson(old?.target, target))
      targets.set(subscriptionId, { subscriptionId, target, version: (old?.version ?? 0) + 1 })
  }
  return { ...rule, targets: [...targets.values()].sort((a, b) => (a.target.Id < b.target.Id ? -1 : 1)) }
}

/** Returns `undefined` while no rule has the stream's name. */
export const evolve = (before: Rule | undefined, event: RuleChange, timeMs: number): Rule | undefined => {
  if (event.type === 'RuleCreated') {
    const { type, ...created } = event
    const { name } = parseResourceArn(event.arn)
    return { ...created, name, scheduledSinceMs: timeMs, targets: [], removedTargets: [] }
  }
  if (before === undefined) throw new Error(`${event.type} was recorded for ${event.arn}, which does not exist`)
  const rule: Rule = { ...before, removedTargets: [] }
  switch (event.type) {
    case 'RuleUpdateAccepted':
      return rule
    case 'RulePatternChanged':
      return {
        ...rule,
        pattern: event.pattern,
        targets: rule.targets.map((each) => ({ ...each, version: each.version + 1 })),
      }
    case 'RuleScheduleChanged':
      return { ...rule, schedule: event.schedule, scheduledSinceMs: timeMs }
    case 'RuleDescriptionChanged':
      return { ...rule, description: event.description }
    case 'RuleRoleChanged':
      return { ...rule, roleArn: event.roleArn }
    case 'RuleStateChanged':
      return { ...rule, state: event.state, scheduledSinceMs: isEnabled(rule) ? rule.scheduledSinceMs : timeMs }
    case 'RuleTargetsPut': {
      const replaced = event.targets.map(({ replaces }) => replaces)
      return withTargets(withoutTargets(rule, replaced), event.targets)
    }
    case 'RuleTargetsRemoved':
      return withoutTargets(rule, event.subscriptionIds)
    case 'RuleTagged':
      return { ...rule, tags: { ...rule.tags, ...event.tags } }
    case 'RuleUntagged':
      return { ...rule, tags: withoutKeys(rule.tags, event.keys) }
    case 'RuleDeleted':
      return undefined
  }
}

export const ruleNotFound = (busArn: string, name: string): Result<never> =>
  refuse('ResourceNotFound', `Rule ${name} does not exist on EventBus ${parseResourceArn(busArn).name}.`)
