import type * as t from 'io-ts'
import { Description, LIST_MEMBERS, Name } from '../../aws/classic-api.js'
import { flag, list, oneOf, structure, text } from '../../aws/shape.js'
import { TagList } from '../../aws/tags.js'
import { NameOrArn as EventBusName } from '../classic-bus/requests.js'
import { RuleTarget } from './target-requests.js'

const { NamePrefix, ...PAGING } = LIST_MEMBERS

export const RuleState = oneOf('ENABLED', 'DISABLED', 'ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS')
export type RuleState = t.TypeOf<typeof RuleState>

const DEFINITION = {
  EventBusName,
  EventPattern: text({ max: 4096 }),
  ScheduleExpression: text({ max: 256 }),
  State: RuleState,
  Description,
  RoleArn: text({ min: 1, max: 1600 }),
  Tags: TagList,
}

export const PutRuleRequest = structure({ Name }, DEFINITION)
export type PutRuleRequest = t.TypeOf<typeof PutRuleRequest>

/** PutRule and PutTargets in one, which is how a template or the configuration declares a rule. */
export const DeclaredRule = structure({ Name }, { ...DEFINITION, Targets: list(RuleTarget, { max: 100 }) })
export type DeclaredRule = t.TypeOf<typeof DeclaredRule>

/** The request of DescribeRule, EnableRule and DisableRule. */
export const RuleRequest = structure({ Name }, { EventBusName })

export const DeleteRuleRequest = structure({ Name }, { EventBusName, Force: flag })

export const ListRulesRequest = structure({}, { EventBusName, NamePrefix, ...PAGING })

export const ListRuleNamesByTargetRequest = structure(
  { TargetArn: text({ min: 1, max: 1600 }) },
  { EventBusName, ...PAGING },
)

export const PutTargetsRequest = structure(
  { Rule: Name, Targets: list(RuleTarget, { min: 1, max: 100 }) },
  { EventBusName },
)
export type PutTargetsRequest = t.TypeOf<typeof PutTargetsRequest>

export const RemoveTargetsRequest = structure(
  { Rule: Name, Ids: list(Name, { min: 1, max: 100 }) },
  { EventBusName, Force: flag },
)

export const ListTargetsByRuleRequest = structure({ Rule: Name }, { EventBusName, ...PAGING })
