// Reads the output of DescribeRule, ListRules and ListTargetsByRule. None says when it was taken, so each counts from its import.
import * as E from 'fp-ts/lib/Either.js'
import { anyStructure, list, structure } from '../aws/shape.js'
import { remark, type ImportDocument, type Read, type SeenCall } from './import-document.js'
import { keyOf, readAs, RuleArn } from './shapes.js'

export interface ReadContext {
  readonly nowMs: number
  /** The rule that the file's previous value described, if it described just one. */
  readonly previousRuleArn?: string
}

type Members = Readonly<Record<string, unknown>>

const Described = structure({ Arn: RuleArn })
const Listing = structure({ Targets: list(anyStructure, { max: 100 }) }, { Rule: RuleArn })

const seen = (operation: string, arn: string, request: Members, timeMs: number): SeenCall => ({
  kind: 'call',
  arn,
  call: { type: 'CallObserved', key: keyOf(arn, request), operation, timeMs, request, hidden: [], failedTargetIds: [] },
})

const readRule = (value: unknown, nowMs: number): E.Either<string, ImportDocument> =>
  E.map(({ Arn }: { Arn: string }) => {
    const { Name, EventPattern, ScheduleExpression, State, Description, RoleArn, ManagedBy } = value as Members
    const request = { Name, EventPattern, ScheduleExpression, State, Description, RoleArn }
    return ManagedBy === undefined ? seen('DescribeRule', Arn, request, nowMs) : remark('unrelated')
  })(readAs(Described, value))

const readTargets = (value: Members, { nowMs, previousRuleArn }: ReadContext): Read =>
  E.flatMap(readAs(Listing, value), ({ Targets, Rule = previousRuleArn }) => {
    if (Rule === undefined)
      return E.left("it does not name its rule. Save it after that rule's description, or add the rule's ARN as Rule")
    return E.right([
      seen('ListTargetsByRule', Rule, { Targets, ...(value.NextToken ? { NextToken: true } : {}) }, nowMs),
    ])
  })

/** Returns `undefined` if the value is none of these outputs. */
export const readRuleOutput = (value: Members, context: ReadContext): Read | undefined => {
  const rules = Array.isArray(value.Rules) ? value.Rules : String(value.Arn).includes(':rule/') ? [value] : undefined
  if (!rules && !('Targets' in value)) return undefined
  const described = E.traverseArray((rule) => readRule(rule, context.nowMs))(rules ?? [])
  if (E.isLeft(described)) return described
  const previousRuleArn = typeof value.Arn === 'string' ? value.Arn : context.previousRuleArn
  const targets = 'Targets' in value ? readTargets(value, { ...context, previousRuleArn }) : E.right([])
  return E.map((listed: readonly ImportDocument[]) => [
    ...described.right,
    ...listed,
    ...(value.NextToken ? [remark('partial')] : []),
  ])(targets)
}
