// On AWS a bus is shared in Resource Access Manager, which writes the bus's AWS_RAM policy. This stands in for it.
import * as E from 'fp-ts/lib/Either.js'
import type { BusChange } from './events.js'
import type { Bus } from './state.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import { owns, type Action } from '../../policy/authorize.js'
import type { Permission } from '../../policy/requests.js'

/** The permission of each account that the bus is shared with. */
export type Shares = Readonly<Record<string, Permission>>

export interface ShareBus {
  readonly type: 'Share'
  readonly account: string
  /** It replaces the account's permission, and `undefined` ends the share. */
  readonly permission: Permission | undefined
  readonly revisionId: string
}

/** This limit keeps the policy within the size that the API promises. */
const SHARES_MAX = 5000

const PUBLISH: Action[] = ['PutEvents', 'PutRawEvents']
const SUBSCRIBE: Action[] = ['CreateSubscriber', 'UpdateSubscriber']
const SOURCE: Action[] = ['CreateEventSource', 'UpdateEventSource']

const GRANTS: Record<Permission, readonly Action[]> = {
  PublishOnly: PUBLISH,
  SubscribeOnly: SUBSCRIBE,
  EventSourceAccess: SOURCE,
  FullAccess: [...PUBLISH, ...SUBSCRIBE, ...SOURCE],
}

export const decideShare = ({ account, permission, revisionId }: ShareBus, bus: Bus): Decision<BusChange> => {
  const { id, shares = {} } = bus
  if (owns({ account }, bus)) return refuse('InvalidInput', "AccountId must be another account than the bus's owner")
  if (shares[account] === permission) return E.right([])
  if (permission === undefined) return E.right([{ type: 'BusUnshared', id, account, revisionId }])
  return !shares[account] && Object.keys(shares).length >= SHARES_MAX
    ? refuse('LimitExceeded', `An event bus can be shared with at most ${SHARES_MAX} accounts`)
    : E.right([{ type: 'BusShared', id, account, permission, revisionId }])
}

const documentOf = (busArn: string, shares: Shares): string => {
  const Statement = Object.entries(GRANTS).flatMap(([permission, actions]) => {
    const accounts = Object.keys(shares).filter((account) => shares[account] === permission)
    if (accounts.length === 0) return []
    return {
      Sid: `AWSRAMEventBridgeEventBusV2${permission}`,
      Effect: 'Allow',
      Principal: { AWS: accounts.sort() },
      Action: ['DescribeEventBus', ...actions].map((action) => `events:${action}`),
      Resource: busArn,
    }
  })
  return JSON.stringify({ Version: '2012-10-17', Statement })
}

/** Returns the bus with those shares, and with the AWS_RAM policy that grants them. */
export const sharedAs = (bus: Bus, shares: Shares, revisionId: string): Bus => {
  const AWS_RAM = Object.keys(shares).length > 0 ? { document: documentOf(bus.arn, shares), revisionId } : undefined
  return { ...bus, shares, policies: { ...bus.policies, AWS_RAM } }
}
