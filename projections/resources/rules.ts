import { ruleDecider } from '../../domain/aggregates/rule/decide.js'
import type { RuleChange } from '../../domain/aggregates/rule/events.js'
import { ruleArn, type Rule } from '../../domain/aggregates/rule/state.js'
import { parseArn, parseResourceArn } from '../../domain/aws/arn.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { projection } from '../projection.js'
import type { Tables } from '../tables/tables.js'
import { createNamedResources, type ListRequest } from './named-resources.js'

/** The rules that exist now, with their targets. `onChanged` is given the rule as each domain event leaves it. */
export const createRules = (tables: Tables, onChanged: (recorded: RecordedEvent<RuleChange>, rule: Rule) => void) => {
  const rules = createNamedResources(tables, 'rules', streams.rule, ruleDecider)

  return projection({
    name: 'rules',

    on: {
      rule(recorded) {
        rules.apply(recorded)
        const rule = rules.byArn(recorded.event.arn)
        if (rule) onChanged(recorded, rule)
      },
    },

    byArn: rules.byArn,
    byName: (busArn: string, name: string) => rules.byArn(ruleArn(busArn, name)),
    all: rules.all,

    /** Returns a bus's rules in order of name. */
    onBus: (busArn: string): Rule[] => rules.named(parseArn(busArn), `${parseResourceArn(busArn).name}:`),

    /** Lists a bus's rules. With a `targetArn`, it lists only those that have that target. */
    list: (busArn: string, request: ListRequest, targetArn?: string) =>
      rules.list(
        parseArn(busArn),
        { ...request, NamePrefix: `${parseResourceArn(busArn).name}:${request.NamePrefix ?? ''}` },
        targetArn,
        ({ targets }) => targets.find(({ target }) => target.Arn === targetArn)?.target.Arn ?? '',
      ),
  })
}

export type Rules = ReturnType<typeof createRules>

/** A row of ListRules. */
export const summarizeRule = (rule: Rule) => ({
  Name: rule.name,
  Arn: rule.arn,
  EventBusName: parseResourceArn(rule.busArn).name,
  State: rule.state,
  EventPattern: rule.pattern,
  ScheduleExpression: rule.schedule,
  Description: rule.description,
  RoleArn: rule.roleArn,
  ManagedBy: rule.managedBy,
})

export const describeRule = (rule: Rule) => ({ ...summarizeRule(rule), CreatedBy: parseArn(rule.arn).account })
