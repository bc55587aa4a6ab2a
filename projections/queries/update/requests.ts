// Makes the API request that changes some fields of a subscriber, a rule or a pipe. The APIs replace a block, a rule or
// a target whole, so the request repeats all else that those hold.
import * as E from 'fp-ts/lib/Either.js'
import { UpdatePipeRequest } from '../../../domain/aggregates/pipe/requests.js'
import type { Pipe } from '../../../domain/aggregates/pipe/state.js'
import { PutRuleRequest } from '../../../domain/aggregates/rule/requests.js'
import type { Rule } from '../../../domain/aggregates/rule/state.js'
import { RuleTarget } from '../../../domain/aggregates/rule/target-requests.js'
import { UpdateSubscriberRequest } from '../../../domain/aggregates/subscriber/requests.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { isMap, structure, type AnyShape } from '../../../domain/aws/shape.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { describeSubscriber } from '../../resources/responses/subscriber.js'
import { summarizeRule } from '../../resources/rules.js'
import { firstStepOf, membersOf, noSuchField, withFields, type Assignment, type Document } from './set-field.js'

const without = (shape: AnyShape, ...fixed: string[]): AnyShape =>
  structure({}, Object.fromEntries(Object.entries(membersOf(shape)).filter(([name]) => !fixed.includes(name))))

const SUBSCRIBER = without(UpdateSubscriberRequest, 'SubscriberArn')
const RULE = without(PutRuleRequest, 'Name', 'EventBusName', 'Tags')
const TARGET = without(RuleTarget, 'Id')
const PIPE = without(UpdatePipeRequest, 'Name')

/** Keeps the members that a request can give. Describe also shows fixed ones, such as the target's ARN. */
const givable = (described: unknown, shape: AnyShape): unknown => {
  const members = membersOf(shape)
  if (!isMap(described) || Object.keys(members).length === 0) return described
  return Object.fromEntries(
    Object.entries(members).flatMap(([name, of]) =>
      described[name] === undefined ? [] : [[name, givable(described[name], of)]],
    ),
  )
}

/** Replaces the short names of common fields, which are the same for every kind of resource. */
const spelledOut = (assignments: readonly Assignment[], paths: Readonly<Record<string, string>>): Assignment[] =>
  assignments.map(([path, value]) => [Object.hasOwn(paths, path) ? paths[path]! : path, value])

/** Changes fields for an API that keeps the members which it is not given, and gives it only those that are touched. */
const touchedMembers = (described: object, shape: AnyShape, assignments: readonly Assignment[], keptDepth: number) => {
  const touched = assignments.map(([path]) => firstStepOf(path).member)
  const held = Object.fromEntries(Object.entries(described).filter(([name]) => touched.includes(name)))
  return withFields(givable(held, shape), shape, assignments, keptDepth)
}

export const subscriberUpdate = (subscriber: Subscriber, given: readonly Assignment[]): Result<Document> => {
  const EXPRESSION = 'Transformer.JsonataConfiguration.Expression'
  const assignments = spelledOut(given, {
    filter: 'FilterConfiguration.Filters[DATA].Pattern',
    retries: 'RetryPolicy.MaxRetryAttempts',
    maxAge: 'RetryPolicy.MaxEventAgeInSeconds',
  })
  // An expression goes with the type JSONATA and with no other, so a change to one implies the other.
  const implied = assignments.flatMap(([path, value]): Assignment[] => {
    if (path === EXPRESSION && value !== null) return [['Transformer.Type', 'JSONATA']]
    return path === 'Transformer.Type' && value !== 'JSONATA' ? [['Transformer.JsonataConfiguration', null]] : []
  })
  const { filters } = subscriber
  const described = { ...describeSubscriber(subscriber), FilterConfiguration: filters[0] && { Filters: filters } }
  return touchedMembers(described, SUBSCRIBER, [...implied, ...assignments], 1)
}

export const pipeUpdate = ({ settings }: Pipe, given: readonly Assignment[]): Result<Document> => {
  const assignments = spelledOut(given, { filter: 'SourceParameters.FilterCriteria.Filters[0].Pattern' })
  return E.map((members: Document) => ({ RoleArn: settings.RoleArn, ...members }))(
    touchedMembers(settings, PIPE, assignments, 2),
  )
}

/** A target's field is written as `Targets[ID].FIELD`, or as `FIELD` if one target is named or the rule has only one. */
export const ruleUpdate = (rule: Rule, named: string | undefined, given: readonly Assignment[]): Result<Document> => {
  const assignments = spelledOut(given, {
    filter: 'EventPattern',
    retries: 'RetryPolicy.MaximumRetryAttempts',
    maxAge: 'RetryPolicy.MaximumEventAgeInSeconds',
  })
  const ownFields = named === undefined ? Object.keys(membersOf(RULE)) : []
  const own = assignments.filter(([path]) => ownFields.includes(firstStepOf(path).member))
  if (own.length === assignments.length) return withFields(givable(summarizeRule(rule), RULE), RULE, own)
  if (own.length > 0)
    return refuse('InvalidInput', 'A rule and its targets are changed by different calls. Update one, then the other.')

  const ids = rule.targets.map(({ target }) => target.Id)
  const changed = new Map<string, Document>()
  for (const [path, value] of assignments) {
    const { member, key, rest = '' } = firstStepOf(path)
    const [id, field] = member === 'Targets' ? [key, rest] : [named ?? (ids.length === 1 ? ids[0] : undefined), path]
    if (!Object.hasOwn(membersOf(TARGET), firstStepOf(field).member))
      return noSuchField(path, [...ownFields, ...Object.keys(membersOf(TARGET))])
    const { target } = rule.targets.find((each) => each.target.Id === id && id === (named ?? id)) ?? {}
    if (!target)
      return refuse(
        'InvalidInput',
        `Say which target is to change, as Targets[ID].${field}. The choices are: ${named ?? (ids.join(', ') || 'none')}.`,
      )
    const next = withFields(changed.get(target.Id) ?? target, TARGET, [[field, value]])
    if (E.isLeft(next)) return next
    changed.set(target.Id, next.right)
  }
  return E.right({ Targets: [...changed.values()] })
}
