import * as t from 'io-ts'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { DAY_MS } from '../../support/time.js'

/** `node` is new at every start and after every lapse. `name` tells an operator which process it is. */
const NodeJoined = domainEvent('NodeJoined', { node: t.string, name: t.string, leaseMs: t.number })

/**
 * Each renewal repeats the lease's length, because retention drops the `NodeJoined` of a node that has run for long.
 */
const NodeLeaseRenewed = domainEvent('NodeLeaseRenewed', { node: t.string, leaseMs: t.number })

/** Another node records this. It shares a stream with the renewals, so exactly one of the two comes first. */
const NodeLeaseLapsed = domainEvent('NodeLeaseLapsed', { node: t.string })

const NodeLeft = domainEvent('NodeLeft', { node: t.string })

/**
 * A node took a cluster-wide lock, which guards a rule that spans streams, such as a quota. The lock is also released
 * when its node goes.
 */
const TurnTaken = domainEvent('TurnTaken', { node: t.string, key: t.string })

const TurnEnded = domainEvent('TurnEnded', { node: t.string, key: t.string })

export const NodeEvent = t.union([NodeJoined, NodeLeaseRenewed, NodeLeaseLapsed, NodeLeft, TurnTaken, TurnEnded])
export type NodeEvent = t.TypeOf<typeof NodeEvent>

/** This equals the shortest retention period, so that a node which was away for less can still catch up. */
export const NODE_EVENTS_KEPT_MS = DAY_MS

/**
 * From here on only this node records the bus's deliveries. The event is in their stream, so it fences out an earlier
 * owner, whose expected revision has passed. After a lapse, any delivery still open may already have been sent.
 */
const DeliveryTakenOver = domainEvent(
  'DeliveryTakenOver',
  { node: t.string, name: t.string },
  { afterLapse: t.literal(true), propagationDelayMs: t.number },
)

/** The node gave up the bus cleanly, so every attempt that it made is recorded. */
const DeliveryHandedBack = domainEvent('DeliveryHandedBack', { node: t.string })

export const HandoverEvent = t.union([DeliveryTakenOver, DeliveryHandedBack])
export type HandoverEvent = t.TypeOf<typeof HandoverEvent>

export const isHandover = (event: { readonly type: string }): event is HandoverEvent =>
  event.type === 'DeliveryTakenOver' || event.type === 'DeliveryHandedBack'

export const ownerAfter = ({ type, node }: HandoverEvent): string | undefined =>
  type === 'DeliveryTakenOver' ? node : undefined
