import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../aws/arn.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { Tags } from '../aws/tags.js'
import { statementsOf, type PolicyDocuments } from './attached.js'
import type { Condition } from './condition.js'
import type { Statement } from './policy.js'

/** Who acts: a caller, or a subscriber or event source under its role. */
export interface Principal {
  readonly account: string
  readonly roleArn?: string
}

/** What an owner can grant to another account. No policy can grant anything else. */
const GRANTABLE = [
  'DescribeEventBus',
  'PutEvents',
  'PutRawEvents',
  'CreateSubscriber',
  'UpdateSubscriber',
  'CreateEventSource',
  'UpdateEventSource',
] as const

export type Action = (typeof GRANTABLE)[number] | 'PutWebhookEvents'

/**
 * Bounds the work on the conditions of one entry or request. A pattern's cost grows with the value, and both come from
 * users.
 */
const STEPS_MAX = 2_000_000

/**
 * A request's condition keys, such as `events:source`. Those of the principal and of the bus's tags need not be given.
 */
export type ConditionKeys = Readonly<Record<string, string | readonly string[] | undefined>>

/** What authorization reads of a bus. */
export interface PolicyResource {
  readonly arn: string
  readonly tags: Tags
  readonly policies?: PolicyDocuments
  /** Set on a classic bus, where a Deny stops the owner's account too. */
  readonly denyBindsOwner?: true
}

const arnOf = (bus: PolicyResource, { account, roleArn }: Principal): string =>
  roleArn ?? `arn:${parseArn(bus.arn).partition}:iam::${account}:root`

/** The names of condition keys are compared without regard to case. */
const valuesIn = (bus: PolicyResource, principal: Principal, keys: ConditionKeys) => {
  const values = new Map<string, readonly string[]>()
  const add = (name: string, value: ConditionKeys[string] = []) =>
    values.set(name.toLowerCase(), (values.get(name.toLowerCase()) ?? []).concat(value))
  for (const [name, value] of Object.entries(keys)) add(name, value)
  for (const [key, value] of Object.entries(bus.tags)) add(`aws:ResourceTag/${key}`, value)
  add('aws:PrincipalAccount', principal.account)
  add('aws:PrincipalArn', arnOf(bus, principal))
  return (key: string): readonly string[] => values.get(key) ?? []
}

const names = ({ principals }: Statement, { account, roleArn = account }: Principal): boolean =>
  principals.has('*') || principals.has(account) || principals.has(roleArn)

export const owns = ({ account }: Principal, { arn }: { readonly arn: string }): boolean =>
  parseArn(arn).account === account

const covers = (statement: Statement, bus: PolicyResource, principal: Principal, action: Action): boolean =>
  names(statement, principal) &&
  statement.coversAction(`events:${action.toLowerCase()}`) &&
  statement.coversResource(bus.arn)

const notAuthorized = (busArn: string, { account, roleArn }: Principal, action: string, why: string): Result<never> =>
  refuse(
    'AccessDenied',
    `${roleArn ?? `Account ${account}`} is not authorized to perform events:${action} on ${busArn}${why}`,
  )

// The first two are AWS's own words.
const DENIED = ' with an explicit deny in a resource-based policy'
const notAllowed = (action: Action): string => ` because no resource-based policy allows the events:${action} action`
const UNMET = ': a statement would allow it, but the request does not meet its conditions'
const TOO_COSTLY = ": its values are too long to be compared with the patterns in the bus's policy"

const isExempt = (bus: PolicyResource, principal: Principal): boolean =>
  !(bus.denyBindsOwner && bus.policies) && owns(principal, bus)

/**
 * An account needs no Allow on its own bus. Another needs an Allow in one of the bus's policies and a Deny in neither.
 * A webhook was allowed when its source was configured, so its requests need no Allow, but a Deny stops even the owner's.
 */
export const authorize = <Bus extends PolicyResource>(
  bus: Bus,
  principal: Principal,
  action: Action,
  keys: ConditionKeys = {},
): Result<Bus> => {
  const isWebhook = action === 'PutWebhookEvents'
  if (!isWebhook && isExempt(bus, principal)) return E.right(bus)

  let valuesOf: ReturnType<typeof valuesIn> | undefined
  let steps = 0
  const isMet = ({ key, weight, holds }: Condition): boolean => {
    const values = (valuesOf ??= valuesIn(bus, principal, keys))(key)
    for (const { length } of values) steps += weight * (length + 1)
    return steps <= STEPS_MAX && holds(values, principal.account)
  }

  let isAllowed = isWebhook || owns(principal, bus)
  let hasUnmetAllow = false
  for (const statement of statementsOf(bus.policies)) {
    if (!covers(statement, bus, principal, action)) continue
    const applies = statement.conditions.every(isMet)
    if (steps > STEPS_MAX) return notAuthorized(bus.arn, principal, action, TOO_COSTLY)
    hasUnmetAllow ||= !applies && statement.effect === 'Allow'
    if (!applies) continue
    if (statement.effect === 'Deny') return notAuthorized(bus.arn, principal, action, DENIED)
    isAllowed = true
  }
  return isAllowed
    ? E.right(bus)
    : notAuthorized(bus.arn, principal, action, notAllowed(action) + (hasUnmetAllow ? UNMET : ''))
}

/** A publish is allowed only if each of its entries is. */
export const authorizeEach = <Bus extends PolicyResource, Item>(
  bus: Bus,
  principal: Principal,
  action: 'PutEvents' | 'PutRawEvents',
  entries: readonly Item[],
  keysOf: (entry: Item) => ConditionKeys,
): Result<Bus> => {
  if (isExempt(bus, principal)) return E.right(bus)
  for (const entry of entries) {
    const allowed = authorize(bus, principal, action, keysOf(entry))
    if (E.isLeft(allowed)) return allowed
  }
  return E.right(bus)
}

/** Whether the principal may do something, given the right request. Then it may know of the bus. */
export const isOpenTo = (bus: PolicyResource, principal: Principal): boolean => {
  // What a condition asks of the request may yet be met to pass an Allow, or missed to escape a Deny.
  const applicable = statementsOf(bus.policies).filter(
    (statement) =>
      names(statement, principal) &&
      statement.conditions.every(({ key, holds, isOfCaller }) =>
        isOfCaller ? holds(valuesIn(bus, principal, {})(key), principal.account) : statement.effect === 'Allow',
      ),
  )
  return GRANTABLE.some((action) => {
    const covering = applicable.filter((statement) => covers(statement, bus, principal, action))
    return covering.length > 0 && covering.every(({ effect }) => effect === 'Allow')
  })
}

/** Allows only the resource's owner. It guards the operations that no policy can grant. */
export const ownedBy = <Resource extends { readonly arn: string }>(
  principal: Principal,
  resource: Resource,
): Result<Resource> =>
  owns(principal, resource)
    ? E.right(resource)
    : refuse(
        'AccessDenied',
        `Account ${principal.account} is not authorized to do this to ${resource.arn}. Only its owner is.`,
      )
