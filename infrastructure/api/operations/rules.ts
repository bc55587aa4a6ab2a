import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type { RuleCommand } from '../../../domain/aggregates/rule/decide.js'
import {
  DeleteRuleRequest,
  ListRuleNamesByTargetRequest,
  ListRulesRequest,
  ListTargetsByRuleRequest,
  PutRuleRequest,
  PutTargetsRequest,
  RemoveTargetsRequest,
  RuleRequest,
} from '../../../domain/aggregates/rule/requests.js'
import { ruleArn, ruleNotFound, type Rule } from '../../../domain/aggregates/rule/state.js'
import { checkArn } from '../../../domain/aws/classic-api.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import type { AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { describeRule, summarizeRule } from '../../../projections/resources/rules.js'
import { pageOf } from '../../../projections/tables/page.js'
import { classicCommands } from '../../runtime/classic-commands.js'
import type { Context } from '../../runtime/context.js'
import { resourceId } from '../../support/random.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'
import { busIn, ownedBus } from './classic-buses.js'

/** On AWS these report contention. Here a call takes effect whole or is refused whole. */
const NO_FAILED_ENTRIES = { FailedEntryCount: 0, FailedEntries: [] }

const ruleIn =
  (member: string): ResourceIn =>
  (textOf, caller, input) =>
    ruleArn(busIn('EventBusName')(textOf, caller, input), textOf(member) ?? '')

/** Finds the caller's own rule by the names in a request. */
export const ownedRule = (context: Context, caller: AccountRegion, bus: string | undefined, name: string) =>
  E.flatMap(ownedBus(context, caller, bus), ({ arn }): Result<Rule> => {
    const rule = context.projections.rules.byName(arn, name)
    return rule ? E.right(rule) : ruleNotFound(arn, name)
  })

export const ruleOperations = (context: Context) => {
  const { projections, random } = context
  const commands = classicCommands(context)

  const run = async (call: Call, busName: string | undefined, name: string, command: RuleCommand) => {
    const bus = ownedBus(context, call.caller, busName)
    return E.isLeft(bus) ? bus : commands.onRule(call, bus.right.arn, name, command)
  }

  const setState = (state: 'ENABLED' | 'DISABLED') =>
    classicOperation(
      RuleRequest,
      ({ EventBusName, Name }, call) => run(call, EventBusName, Name, { type: 'SetState', state }).then(E.as({})),
      ruleIn('Name'),
    )

  return {
    PutRule: classicOperation(
      PutRuleRequest,
      async (request, call) => {
        const bus = ownedBus(context, call.caller, request.EventBusName)
        if (E.isLeft(bus)) return bus
        return E.map(({ arn }: Rule) => ({ RuleArn: arn }))(await commands.putRule(call, bus.right.arn, request))
      },
      ruleIn('Name'),
    ),

    EnableRule: setState('ENABLED'),

    DisableRule: setState('DISABLED'),

    DeleteRule: classicOperation(
      DeleteRuleRequest,
      async ({ EventBusName, Name, Force }, call) => {
        const bus = ownedBus(context, call.caller, EventBusName)
        if (E.isLeft(bus)) return bus
        const deleted = await commands.onRule(call, bus.right.arn, Name, { type: 'Delete', force: Force })
        return E.isLeft(deleted) && deleted.left.code !== 'ResourceNotFound' ? deleted : E.right({})
      },
      ruleIn('Name'),
    ),

    PutTargets: classicOperation(
      PutTargetsRequest,
      ({ EventBusName, Rule, Targets }, call) =>
        run(call, EventBusName, Rule, { type: 'PutTargets', targets: Targets, newId: () => resourceId(random) }).then(
          E.as(NO_FAILED_ENTRIES),
        ),
      ruleIn('Rule'),
    ),

    RemoveTargets: classicOperation(
      RemoveTargetsRequest,
      ({ EventBusName, Rule, Ids, Force }, call) =>
        run(call, EventBusName, Rule, { type: 'RemoveTargets', ids: Ids, force: Force }).then(E.as(NO_FAILED_ENTRIES)),
      ruleIn('Rule'),
    ),

    DescribeRule: classicOperation(RuleRequest, ({ EventBusName, Name }, { caller }) =>
      E.map(describeRule)(ownedRule(context, caller, EventBusName, Name)),
    ),

    ListRules: classicOperation(ListRulesRequest, (request, { caller }) =>
      pipe(
        ownedBus(context, caller, request.EventBusName),
        E.flatMap(({ arn }) => projections.rules.list(arn, request)),
        E.map(({ rows, nextToken }) => ({ Rules: rows.map(summarizeRule), NextToken: nextToken })),
      ),
    ),

    ListRuleNamesByTarget: classicOperation(ListRuleNamesByTargetRequest, (request, { caller }) =>
      pipe(
        checkArn(request.TargetArn),
        E.flatMap(() => ownedBus(context, caller, request.EventBusName)),
        E.flatMap(({ arn }) => projections.rules.list(arn, request, request.TargetArn)),
        E.map(({ rows, nextToken }) => ({ RuleNames: rows.map(({ name }) => name), NextToken: nextToken })),
      ),
    ),

    ListTargetsByRule: classicOperation(ListTargetsByRuleRequest, (request, { caller }) =>
      pipe(
        ownedRule(context, caller, request.EventBusName, request.Rule),
        E.flatMap(({ arn, targets }) =>
          pageOf(targets, ({ target }) => target.Id, { query: [arn], token: request.NextToken, size: request.Limit }),
        ),
        E.map(({ rows, nextToken }) => ({ Targets: rows.map(({ target }) => target), NextToken: nextToken })),
      ),
    ),
  }
}
