import * as E from 'fp-ts/lib/Either.js'
import { busArnIn } from '../../../domain/aggregates/classic-bus/requests.js'
import { ruleDecider, type RuleCommand } from '../../../domain/aggregates/rule/decide.js'
import {
  DeleteRuleRequest,
  PutRuleRequest,
  PutTargetsRequest,
  RemoveTargetsRequest,
  RuleRequest,
} from '../../../domain/aggregates/rule/requests.js'
import type { Rule } from '../../../domain/aggregates/rule/state.js'
import { describeRule } from '../../../projections/resources/rules.js'
import { BUS_ID, RULE_ID } from './defaults.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { classicTagOperations } from './tags.js'

const read = requestReader('Validation')

type Now<Type> = StepContext<Rule, FactsOf<RuleCommand, Type>>

interface Named {
  readonly Name?: string
  readonly EventBusName?: string
}

const nameOf = (state: Rule | undefined): string => state?.name ?? 'ship'

const settingState =
  (to: 'ENABLED' | 'DISABLED') =>
  (draft: Named, { state }: Now<never>) =>
    read(RuleRequest, { Name: nameOf(state) }, draft, (): RuleCommand => ({ type: 'SetState', state: to }))

const operations = {
  PutRule: (draft: PartialRequest<PutRuleRequest>, { state, facts }: Now<'PutRule'>) =>
    E.flatten(
      read(PutRuleRequest, { Name: nameOf(state) }, draft, (request) =>
        E.map((arn: string): RuleCommand => {
          const defaults = { id: RULE_ID, bus: { id: BUS_ID, arn }, quotas: {}, rulesOnBus: () => [] }
          return { type: 'PutRule', request, ...defaults, ...facts }
        })(state ? E.right(state.busArn) : busArnIn(HOME, request.EventBusName)),
      ),
    ),

  PutTargets: (draft: PartialRequest<PutTargetsRequest>, { state, eventCount, facts }: Now<'PutTargets'>) =>
    read(PutTargetsRequest, { Rule: nameOf(state) }, draft, ({ Targets }): RuleCommand => {
      let count = 0
      return { type: 'PutTargets', targets: Targets, newId: () => `target-${eventCount}-${++count}`, ...facts }
    }),

  RemoveTargets: (
    draft: Omit<Named, 'Name'> & { readonly Rule?: string; readonly Ids?: readonly string[]; readonly Force?: boolean },
    { state }: Now<never>,
  ) =>
    read(RemoveTargetsRequest, { Rule: nameOf(state) }, draft, ({ Ids, Force }): RuleCommand => {
      return { type: 'RemoveTargets', ids: Ids, force: Force }
    }),

  EnableRule: settingState('ENABLED'),
  DisableRule: settingState('DISABLED'),

  DeleteRule: (draft: Named & { readonly Force?: boolean }, { state }: Now<never>) =>
    read(DeleteRuleRequest, { Name: nameOf(state) }, draft, ({ Force }): RuleCommand => {
      return { type: 'Delete', force: Force }
    }),

  ...classicTagOperations,
}

/** The history of one rule. Its description also has the `Targets` that ListTargetsByRule would give. */
export const givenRule = scenariosOf({
  operations,
  decider: ruleDecider,
  describe: (rule: Rule) => ({ ...describeRule(rule), Targets: rule.targets.map(({ target }) => target) }),
})
