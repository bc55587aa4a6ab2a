// A claim is the reservation pattern. The ledger has no transaction across streams, so a subscriber is created or
// deleted only after a claim has been appended to its bus's stream. One claim is open at a time, which guards the
// subscriber's name, the quotas and the deletion of the bus.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { BusChange, ClaimPurpose } from './events.js'
import type { Bus } from './state.js'

/**
 * A claim expires after far longer than two appends take. That frees a bus whose claimant vanished without any server
 * restarting.
 */
export const CLAIM_LAPSES_AFTER_MS = 60_000

const OVERLAP = refuse(
  'ConcurrentModification',
  'A subscriber is being created or deleted on this event bus. Retry the request.',
)

export interface ClaimBus {
  readonly type: 'Claim'
  readonly subscriberId: string
  readonly purpose: ClaimPurpose
  readonly nowMs: number
}

export interface SettleClaim {
  readonly type: 'SettleClaim'
  readonly subscriberId: string
  readonly subscriberExists: boolean
}

/** Decides `next`, provided that no claim is in the way. */
export const whenUnclaimed = ({ id, claim }: Bus, nowMs: number, next: BusChange): Decision<BusChange> => {
  if (claim === undefined) return E.right([next])
  return nowMs - claim.sinceMs >= CLAIM_LAPSES_AFTER_MS
    ? E.right([{ type: 'BusClaimSettled', id, subscriberId: claim.subscriberId, outcome: 'lapsed' }, next])
    : OVERLAP
}

/** A claim can lapse, so its holder checks again before relying on it. */
export const holdsClaim = (bus: Bus, subscriberId: string): Result<Bus> =>
  bus.claim?.subscriberId === subscriberId ? E.right(bus) : OVERLAP

export const claim = ({ subscriberId, purpose, nowMs }: ClaimBus, bus: Bus): Decision<BusChange> =>
  whenUnclaimed(bus, nowMs, { type: 'BusClaimed', id: bus.id, subscriberId, purpose })

export const settleClaim = ({ subscriberId, subscriberExists }: SettleClaim, bus: Bus): readonly BusChange[] => {
  if (bus.claim?.subscriberId !== subscriberId) return []
  const completed = bus.claim.purpose === 'create' ? subscriberExists : !subscriberExists
  return [{ type: 'BusClaimSettled', id: bus.id, subscriberId, outcome: completed ? 'completed' : 'abandoned' }]
}
