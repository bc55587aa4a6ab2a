// A classic bus has one policy. PutPermission replaces it or one of its statements, and RemovePermission takes them out.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import { invalidParameter } from '../../aws/classic-api.js'
import type { Quotas } from '../../aws/quotas.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { readPolicy } from '../../policy/policy.js'
import type { ClassicBusChange } from './events.js'
import type { PutPermissionRequest, RemovePermissionRequest } from './requests.js'
import type { ClassicBus } from './state.js'

export interface PutPermission {
  readonly type: 'PutPermission'
  readonly request: PutPermissionRequest
  readonly quotas: Quotas
}

export interface RemovePermission {
  readonly type: 'RemovePermission'
  readonly request: RemovePermissionRequest
}

/** Applies when the operator has set no quota, since a publish may have to test every statement. */
const POLICY_LENGTH_MAX = 262_144

interface WrittenStatement {
  readonly Sid?: string
}

/** Returns the bus's policy as it is written, with its statements as a list. */
const writtenPolicyOf = ({ policies }: ClassicBus) => {
  const text = policies?.default?.document ?? '{"Version":"2012-10-17","Statement":[]}'
  const policy = JSON.parse(text) as { Statement: WrittenStatement | WrittenStatement[] }
  return { ...policy, Statement: [policy.Statement].flat() }
}

/** Returns the statement that a request without a `Policy` stands for. */
export const statementFor = (request: PutPermissionRequest, busArn: string): Result<WrittenStatement> => {
  const { StatementId: Sid, Action, Principal, Condition } = request
  if (Sid === undefined || Action === undefined || Principal === undefined)
    return refuse('Validation', 'Parameter(s) Policy, or StatementId, Action and Principal, must be specified.')
  if (Action !== 'events:PutEvents') return invalidParameter('Action', 'Only events:PutEvents is supported.')
  return E.right({
    Sid,
    Effect: 'Allow',
    Principal: Principal === '*' ? '*' : { AWS: `arn:${parseArn(busArn).partition}:iam::${Principal}:root` },
    Action,
    Resource: busArn,
    Condition: Condition && { [Condition.Type]: { [Condition.Key]: Condition.Value } },
  })
}

const withStatement = (bus: ClassicBus, statement: WrittenStatement): string => {
  const policy = writtenPolicyOf(bus)
  const at = policy.Statement.findIndex((each) => each.Sid === statement.Sid)
  const Statement = at < 0 ? [...policy.Statement, statement] : policy.Statement.with(at, statement)
  return JSON.stringify({ ...policy, Statement })
}

export const putPermission = ({ request, quotas }: PutPermission, bus: ClassicBus): Decision<ClassicBusChange> => {
  const { EventBusName, Policy, ...ofStatement } = request
  if (Policy !== undefined && Object.keys(ofStatement).length > 0)
    return invalidParameter('Policy', 'It cannot be given with StatementId, Action, Principal or Condition.')
  const written =
    Policy === undefined
      ? E.map((statement: WrittenStatement) => withStatement(bus, statement))(statementFor(request, bus.arn))
      : E.right(Policy)
  if (E.isLeft(written)) return written

  const document = written.right
  const { classicPolicyLength: lengthMax = POLICY_LENGTH_MAX } = quotas
  if (document.length > lengthMax)
    return refuse('PolicyLengthExceeded', `Policy size would be larger than the maximum allowed, ${lengthMax}.`)
  const policy = readPolicy(document, { takesAnyPrincipal: true })
  if (E.isLeft(policy)) return invalidParameter(Policy === undefined ? 'Condition' : 'Policy', `${policy.left}.`)
  const isSame = document === bus.policies?.default?.document
  return E.right(isSame ? [] : [{ type: 'ClassicBusPolicyPut', arn: bus.arn, document }])
}

export const removePermission = ({ request }: RemovePermission, bus: ClassicBus): Decision<ClassicBusChange> => {
  const { arn } = bus
  const { StatementId, RemoveAllPermissions } = request
  if (RemoveAllPermissions) return E.right(bus.policies ? [{ type: 'ClassicBusPolicyDeleted', arn }] : [])
  if (StatementId === undefined)
    return refuse('Validation', 'Parameter(s) StatementId or RemoveAllPermissions must be specified.')

  const policy = writtenPolicyOf(bus)
  const Statement = policy.Statement.filter(({ Sid }) => Sid !== StatementId)
  if (Statement.length === policy.Statement.length)
    return refuse('ResourceNotFound', 'Statement with the provided id does not exist.')
  return E.right([
    Statement.length === 0
      ? { type: 'ClassicBusPolicyDeleted', arn }
      : { type: 'ClassicBusPolicyPut', arn, document: JSON.stringify({ ...policy, Statement }) },
  ])
}
