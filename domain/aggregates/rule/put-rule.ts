// PutRule creates a rule, or replaces all of it but its targets and tags. So a member that is omitted is cleared.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseResourceArn } from '../../aws/arn.js'
import { checkArn, limitExceeded } from '../../aws/classic-api.js'
import type { Quotas } from '../../aws/quotas.js'
import { CLASSIC_TAG_REFUSALS, initialTags, tagsFrom } from '../../aws/tags.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { checkPattern, usesWildcard } from '../../pattern/pattern.js'
import { parseSchedule } from '../../schedule/expression.js'
import { DEFAULT_BUS } from '../classic-bus/state.js'
import type { RuleChange } from './events.js'
import type { PutRuleRequest } from './requests.js'
import { ruleArn, type Rule } from './state.js'

export interface PutRule {
  readonly type: 'PutRule'
  readonly request: PutRuleRequest
  /** The id that the rule gets if it is new. */
  readonly id: string
  readonly bus: { readonly id: string; readonly arn: string }
  readonly quotas: Quotas
  /** Returns the rules that the bus has. It is called only if a quota applies. */
  readonly rulesOnBus: () => readonly Rule[]
  /** Set when a service, and not a caller, puts a rule of its own. */
  readonly managedBy?: string
}

type Definition = Pick<Rule, 'pattern' | 'schedule' | 'state' | 'description' | 'roleArn'>

export const definitionOf = (request: PutRuleRequest): Definition => ({
  pattern: request.EventPattern || undefined,
  schedule: request.ScheduleExpression || undefined,
  state: request.State ?? 'ENABLED',
  description: request.Description || undefined,
  roleArn: request.RoleArn,
})

const checkSchedule = (schedule: string, busArn: string): Result<unknown> =>
  parseResourceArn(busArn).name === DEFAULT_BUS
    ? pipe(
        parseSchedule(schedule),
        E.mapLeft((reason) => ({ code: 'Validation', message: 'Parameter ScheduleExpression is not valid.', reason })),
      )
    : refuse('Validation', 'ScheduleExpression is supported only on the default event bus.')

const checkDefinition = ({ request, bus, quotas }: PutRule, { pattern, schedule, roleArn }: Definition) => {
  if (pattern === undefined && schedule === undefined)
    return refuse('Validation', 'Parameter(s) EventPattern or ScheduleExpression must be specified.')
  const { rulePatternLength: lengthMax = Infinity } = quotas
  if (pattern && pattern.length > lengthMax)
    return refuse(
      'InvalidEventPattern',
      `Parameter EventPattern for rule ${request.Name} exceeds limit of ${lengthMax}.`,
    )
  return E.sequenceArray([
    ...(pattern === undefined ? [] : [checkPattern(pattern)]),
    ...(schedule === undefined ? [] : [checkSchedule(schedule, bus.arn)]),
    ...(roleArn === undefined ? [] : [checkArn(roleArn)]),
  ])
}

const hasWildcard = ({ pattern }: Pick<Rule, 'pattern'>): boolean => pattern !== undefined && usesWildcard(pattern)

const checkQuotas = (command: PutRule, definition: Definition, rule: Rule | undefined): Result<unknown> => {
  const { rulesPerBus, wildcardRulesPerBus } = command.quotas
  const isOver = (quota: number | undefined, counts: (rule: Definition) => boolean): boolean =>
    quota !== undefined &&
    counts(definition) &&
    !(rule && counts(rule)) &&
    command.rulesOnBus().filter(counts).length >= quota
  if (isOver(rulesPerBus, () => true)) return limitExceeded(`A bus can have ${rulesPerBus} rules.`)
  if (isOver(wildcardRulesPerBus, hasWildcard))
    return limitExceeded(`A bus can have ${wildcardRulesPerBus} rules that use wildcard.`)
  return E.right(undefined)
}

const create = ({ request, id, bus, managedBy }: PutRule, definition: Definition): Decision<RuleChange> =>
  pipe(
    initialTags(tagsFrom(request.Tags), CLASSIC_TAG_REFUSALS),
    E.map((tags) => {
      const arn = ruleArn(bus.arn, request.Name)
      return [{ type: 'RuleCreated', arn, id, busId: bus.id, busArn: bus.arn, ...definition, tags, managedBy }]
    }),
  )

/** Returns the domain events that replace a rule's definition. */
export const changesOf = (request: PutRuleRequest, definition: Definition, rule: Rule): RuleChange[] => {
  const { arn } = rule
  const { Name, EventBusName, ...supplied } = request
  const { pattern, schedule, state, description, roleArn } = definition
  const changes: RuleChange[] = [{ type: 'RuleUpdateAccepted', arn, supplied: Object.keys(supplied) }]
  if (pattern !== rule.pattern) changes.push({ type: 'RulePatternChanged', arn, pattern })
  if (schedule !== rule.schedule) changes.push({ type: 'RuleScheduleChanged', arn, schedule })
  if (state !== rule.state) changes.push({ type: 'RuleStateChanged', arn, state })
  if (description !== rule.description) changes.push({ type: 'RuleDescriptionChanged', arn, description })
  if (roleArn !== rule.roleArn) changes.push({ type: 'RuleRoleChanged', arn, roleArn })
  return changes
}

export const putRule = (command: PutRule, rule: Rule | undefined): Decision<RuleChange> => {
  const definition = definitionOf(command.request)
  return pipe(
    checkDefinition(command, definition),
    E.flatMap(() => checkQuotas(command, definition, rule)),
    E.flatMap(() => (rule ? E.right(changesOf(command.request, definition, rule)) : create(command, definition))),
  )
}
