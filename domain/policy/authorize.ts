import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../api/arn.js'
import { refuse, type Refusable } from '../refusal.js'
import type { Tags } from '../tags.js'
import { statementsOf, type AttachedPolicies } from './attached.js'
import type { ValuesOf } from './condition.js'
import type { Statement } from './policy.js'

/** Who acts: a caller, or a subscriber or event source under its role. */
export interface Principal {
  readonly account: string
  readonly roleArn?: string
}

/** What an owner can grant to another account. No policy can grant anything else. */
export type Action =
  | 'DescribeEventBus'
  | 'PutEvents'
  | 'PutRawEvents'
  | 'PutWebhookEvents'
  | 'CreateSubscriber'
  | 'UpdateSubscriber'
  | 'CreateEventSource'
  | 'UpdateEventSource'

/** By name, such as `events:source`. Those of the principal and of the bus's tags need not be given. */
export type ConditionKeys = Readonly<Record<string, string | readonly string[] | undefined>>

export interface Guarded {
  readonly arn: string
  readonly tags: Tags
  readonly policies?: AttachedPolicies
}

const arnOf = (bus: Guarded, { account, roleArn }: Principal): string =>
  roleArn ?? `arn:${parseArn(bus.arn).partition}:iam::${account}:root`

/** The names of condition keys are compared without regard to case. */
const valuesIn = (bus: Guarded, principal: Principal, keys: ConditionKeys): ValuesOf => {
  const values = new Map<string, readonly string[]>()
  const add = (name: string, value: ConditionKeys[string] = []) =>
    values.set(name.toLowerCase(), (values.get(name.toLowerCase()) ?? []).concat(value))
  for (const [name, value] of Object.entries(keys)) add(name, value)
  for (const [key, value] of Object.entries(bus.tags)) add(`aws:ResourceTag/${key}`, value)
  add('aws:PrincipalAccount', principal.account)
  add('aws:PrincipalArn', arnOf(bus, principal))
  return (key) => values.get(key) ?? []
}

const names = ({ principals }: Statement, { account, roleArn = account }: Principal): boolean =>
  principals.has('*') || principals.has(account) || principals.has(roleArn)

export const owns = ({ account }: Principal, { arn }: { readonly arn: string }): boolean =>
  parseArn(arn).account === account

const notAuthorized = (busArn: string, { account, roleArn }: Principal, action: string): Refusable<never> =>
  refuse(
    'AccessDenied',
    `${roleArn ?? `Account ${account}`} is not authorized to perform events:${action} on ${busArn}`,
  )

/**
 * An account may do anything on its own bus. Another needs an Allow in one of the bus's policies and a Deny in neither.
 * A webhook was allowed when its source was configured, so its requests need no Allow, but a Deny stops even the owner's.
 */
export const authorize = <Bus extends Guarded>(
  bus: Bus,
  principal: Principal,
  action: Action,
  keys: ConditionKeys = {},
): Refusable<Bus> => {
  const isWebhook = action === 'PutWebhookEvents'
  if (!isWebhook && owns(principal, bus)) return E.right(bus)

  const name = `events:${action.toLowerCase()}`
  let valuesOf: ValuesOf | undefined
  let isAllowed = isWebhook
  for (const statement of statementsOf(bus.policies)) {
    if (!names(statement, principal) || !statement.coversAction(name) || !statement.coversResource(bus.arn)) continue
    if (!statement.conditions.every((each) => each.holds((valuesOf ??= valuesIn(bus, principal, keys))))) continue
    if (statement.effect === 'Deny') return notAuthorized(bus.arn, principal, action)
    isAllowed = true
  }
  return isAllowed ? E.right(bus) : notAuthorized(bus.arn, principal, action)
}

/** A publish is allowed only if each of its entries is. */
export const authorizeEach = <Bus extends Guarded, Item>(
  bus: Bus,
  principal: Principal,
  action: 'PutEvents' | 'PutRawEvents',
  entries: readonly Item[],
  keysOf: (entry: Item) => ConditionKeys,
): Refusable<Bus> => {
  const isDenied = (entry: Item) => E.isLeft(authorize(bus, principal, action, keysOf(entry)))
  return owns(principal, bus) || !entries.some(isDenied) ? E.right(bus) : notAuthorized(bus.arn, principal, action)
}

/** Whether a statement lets the principal do something, given the right request. Then it may know of the bus. */
export const isOpenTo = (bus: Guarded, principal: Principal): boolean =>
  statementsOf(bus.policies).some(
    (statement) =>
      statement.effect === 'Allow' &&
      names(statement, principal) &&
      statement.coversResource(bus.arn) &&
      statement.conditions.every((each) => !each.namesCallers || each.holds(valuesIn(bus, principal, {}))),
  )

/** For what no policy can grant. */
export const ownedBy = <Resource extends { readonly arn: string }>(
  principal: Principal,
  resource: Resource,
): Refusable<Resource> =>
  owns(principal, resource)
    ? E.right(resource)
    : refuse(
        'AccessDenied',
        `Account ${principal.account} is not authorized to do this to ${resource.arn}. Only its owner is.`,
      )
