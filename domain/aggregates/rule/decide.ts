// Every command that a rule takes. Read events.ts and state.ts first. put-rule.ts decides PutRule.
import * as E from 'fp-ts/lib/Either.js'
import { limitExceeded } from '../../aws/classic-api.js'
import { CLASSIC_TAG_REFUSALS, decideTags, type TagCommand } from '../../aws/tags.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import type { PutTarget, RuleChange } from './events.js'
import { putRule, type PutRule } from './put-rule.js'
import { evolve, type Rule } from './state.js'
import type { RuleTarget } from './target-requests.js'
import { validateTargets } from './targets.js'

export const TARGETS_PER_RULE_MAX = 5
const TARGETS_PER_CALL_MAX = 10

interface PutTargets {
  readonly type: 'PutTargets'
  readonly targets: readonly RuleTarget[]
  /** Gives an id for each new subscription. */
  readonly newId: () => string
  /** Set when the service that manages the rule puts its own target, which is not validated. */
  readonly managedBy?: string
}

export type RuleCommand =
  | PutRule
  | PutTargets
  | { readonly type: 'RemoveTargets'; readonly ids: readonly string[]; readonly force?: boolean }
  | { readonly type: 'SetState'; readonly state: 'ENABLED' | 'DISABLED' }
  | { readonly type: 'Delete'; readonly force?: boolean }
  | TagCommand

export const decide = (command: RuleCommand, rule: Rule | undefined): Decision<RuleChange> => {
  const managed = rule?.managedBy !== undefined && whyManagedRefuses(command, rule)
  if (managed) return refuse('ManagedRule', managed)
  if (command.type === 'PutRule') return putRule(command, rule)
  if (rule === undefined) return refuse('ResourceNotFound', 'Rule does not exist.')
  const { arn } = rule
  switch (command.type) {
    case 'PutTargets':
      return putTargets(command, rule)
    case 'RemoveTargets': {
      const removed = rule.targets.filter(({ target }) => command.ids.includes(target.Id))
      const subscriptionIds = removed.map(({ subscriptionId }) => subscriptionId)
      return E.right(removed.length === 0 ? [] : [{ type: 'RuleTargetsRemoved', arn, subscriptionIds }])
    }
    case 'SetState':
      return E.right(command.state === rule.state ? [] : [{ type: 'RuleStateChanged', arn, state: command.state }])
    case 'Delete':
      return rule.targets.length > 0
        ? refuse('Validation', "Rule can't be deleted since it has targets.")
        : E.right([{ type: 'RuleDeleted', arn, id: rule.id }])
    case 'Tag':
    case 'Untag':
      return decideTags<RuleChange>(command, rule.tags, {
        tagged: (tags) => ({ type: 'RuleTagged', arn, tags }),
        untagged: (keys) => ({ type: 'RuleUntagged', arn, keys }),
        refusals: CLASSIC_TAG_REFUSALS,
      })
  }
}

export const ruleDecider: ResourceDecider<RuleCommand, Rule, RuleChange> = { initialState: undefined, decide, evolve }

/** Only the service that manages a rule may change it. A caller can take it apart by force. */
const whyManagedRefuses = (command: RuleCommand, { name, managedBy }: Rule): string | undefined => {
  switch (command.type) {
    case 'PutRule':
    case 'PutTargets':
      return command.managedBy === managedBy ? undefined : `${name} is a managed rule.`
    case 'SetState':
      return `${name} is a managed rule.`
    case 'Delete':
    case 'RemoveTargets':
      return command.force ? undefined : `${name} is a managed rule. Set 'force' parameter to true to override.`
    case 'Tag':
    case 'Untag':
      return `Tag related operations on the managed rule ${name} is not allowed.`
  }
}

/** Deliveries that are under way must finish at the old ARN, so a target with a new one is a new subscription. */
export const putOf = (rule: Rule, target: RuleTarget, newId: () => string): PutTarget => {
  const old = rule.targets.find((each) => each.target.Id === target.Id)
  return old?.target.Arn === target.Arn
    ? { subscriptionId: old.subscriptionId, isNew: false, target }
    : { subscriptionId: newId(), isNew: true, target, replaces: old?.subscriptionId }
}

const putTargets = ({ targets, newId, managedBy }: PutTargets, rule: Rule): Decision<RuleChange> => {
  if (targets.length > TARGETS_PER_CALL_MAX)
    return refuse('Validation', `A call can put at most ${TARGETS_PER_CALL_MAX} targets, not ${targets.length}.`)
  const valid = managedBy === undefined && validateTargets(targets, rule)
  if (valid && E.isLeft(valid)) return valid
  const ids = new Set([...rule.targets.map(({ target }) => target.Id), ...targets.map(({ Id }) => Id)])
  if (ids.size > TARGETS_PER_RULE_MAX) return limitExceeded(`A rule can have ${TARGETS_PER_RULE_MAX} targets.`)

  const put = targets.map((target) => putOf(rule, target, newId))
  return E.right([{ type: 'RuleTargetsPut', arn: rule.arn, targets: put }])
}
