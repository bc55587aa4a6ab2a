import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../aws/arn.js'
import type { TokenUse } from '../../aws/client-token.js'
import type { AttachedPolicies } from '../../policy/attached.js'
import { sharedAs, type Shares } from './sharing.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { withoutKeys, type Tags } from '../../aws/tags.js'
import type { BusChange, ClaimPurpose } from './events.js'

type BusState = 'CREATING' | 'ACTIVE' | 'UPDATING' | 'DELETING' | 'CREATE_FAILED' | 'UPDATE_FAILED' | 'DELETE_FAILED'

export interface BusConfiguration {
  readonly description?: string
  readonly retentionDays: number
  /** Whether events that were not delivered outlive the retention period. */
  readonly keepsUndelivered?: boolean
  /** The key is stored and described, but nothing is encrypted with it. */
  readonly kmsKey?: string
}

/** The one subscriber that is being created or deleted on a bus. */
interface Claim {
  readonly subscriberId: string
  readonly purpose: ClaimPurpose
  readonly sinceMs: number
}

export interface Bus extends BusConfiguration {
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly state: BusState
  readonly stateSinceMs: number
  /** It is set only in a failed state. */
  readonly stateReason?: string
  readonly tags: Tags
  readonly policies?: AttachedPolicies
  readonly shares?: Shares
  /** Set while `keepsUndelivered` is only inferred from a record of 0.1.0. */
  readonly isKeepingInferred?: true
  readonly claim?: Claim
  readonly clientToken?: TokenUse
  readonly createdMs: number
  readonly modifiedMs: number
}

const withKeepingStated = ({ isKeepingInferred, ...bus }: Bus): Bus => bus

/** Returns `undefined` while no bus has the stream's name. */
export const evolve = (bus: Bus | undefined, event: BusChange, timeMs: number): Bus | undefined => {
  if (event.type === 'BusCreated') {
    const { type, ...created } = event
    // Records of 0.1.0 do not say whether the owner gave the period. One day was the default.
    const keepsUndelivered = event.keepsUndelivered ?? event.retentionDays === 1
    return {
      ...created,
      keepsUndelivered,
      ...(keepsUndelivered && event.keepsUndelivered === undefined && { isKeepingInferred: true }),
      state: 'CREATING',
      stateSinceMs: timeMs,
      createdMs: timeMs,
      modifiedMs: timeMs,
    }
  }
  if (bus === undefined) throw new Error(`${event.type} was recorded for bus ${event.id}, which does not exist`)
  const entering = (state: BusState, stateReason?: string): Bus => ({
    ...bus,
    state,
    stateReason,
    stateSinceMs: timeMs,
  })
  switch (event.type) {
    case 'BusActivated':
      return entering('ACTIVE')
    case 'BusUpdateAccepted':
      return {
        ...(event.supplied.includes('StorageConfiguration.KeepUndelivered') ? withKeepingStated(bus) : bus),
        modifiedMs: timeMs,
      }
    case 'BusDescriptionChanged':
      return { ...bus, description: event.description }
    case 'BusRetentionChanged':
      return {
        ...withKeepingStated(bus),
        retentionDays: event.retentionDays,
        keepsUndelivered: event.keepsUndelivered ?? false,
      }
    case 'BusEncryptionChanged':
      return { ...entering('UPDATING'), kmsKey: event.kmsKey }
    case 'BusTagged':
      return { ...bus, tags: { ...bus.tags, ...event.tags } }
    case 'BusUntagged':
      return { ...bus, tags: withoutKeys(bus.tags, event.keys) }
    case 'BusPolicyPut':
      return {
        ...bus,
        policies: { ...bus.policies, default: { document: event.document, revisionId: event.revisionId } },
      }
    case 'BusPolicyDeleted':
      return { ...bus, policies: { ...bus.policies, default: undefined } }
    case 'BusShared':
      return sharedAs(bus, { ...bus.shares, [event.account]: event.permission }, event.revisionId)
    case 'BusUnshared':
      return sharedAs(bus, withoutKeys(bus.shares ?? {}, [event.account]), event.revisionId)
    case 'BusClaimed':
      return { ...bus, claim: { subscriberId: event.subscriberId, purpose: event.purpose, sinceMs: timeMs } }
    case 'BusClaimSettled':
      return { ...bus, claim: undefined }
    case 'BusDeletionStarted':
      return entering('DELETING')
    case 'BusDeletionFailed':
      return entering('DELETE_FAILED', event.reason)
    case 'BusDeleted':
      return undefined
  }
}

const IN_SERVICE = ['ACTIVE', 'UPDATING', 'UPDATE_FAILED'] as const

/** The states in which each operation is allowed, under the name that AWS's message gives it. */
const ALLOWED_STATES = {
  PutEventsPutRawEvents: IN_SERVICE,
  CreateSubscriber: IN_SERVICE,
  UpdateSubscriber: IN_SERVICE,
  CreateEventSource: IN_SERVICE,
  UpdateEventSource: IN_SERVICE,
  UpdateEventBus: ['ACTIVE', 'UPDATE_FAILED'],
  DeleteEventBus: ['ACTIVE', 'CREATE_FAILED', 'UPDATE_FAILED', 'DELETE_FAILED'],
} as const

export const accepts = (bus: Bus, operation: keyof typeof ALLOWED_STATES): Result<Bus> => {
  const states: readonly BusState[] = ALLOWED_STATES[operation]
  return states.includes(bus.state)
    ? E.right(bus)
    : refuse('InvalidState', `EventBus is in invalid state for ${operation}. Must be in one of [${states.join(', ')}]`)
}

export const acceptsPublishing = (bus: Bus): Result<Bus> => accepts(bus, 'PutEventsPutRawEvents')

/** Returns when the bus leaves CREATING, UPDATING or DELETING, or `undefined` if it is in another state. */
export const transitionDueMs = ({ state, stateSinceMs }: Bus, transitionMs: number): number | undefined =>
  state === 'CREATING' || state === 'UPDATING' || state === 'DELETING' ? stateSinceMs + transitionMs : undefined

export const busNotFound = (arn: string): Result<never> =>
  refuse('ResourceNotFound', `Event bus not found: ${parseResourceArn(arn).name}`)

/** Stands in for a bus that is yet to be made, or is on AWS, so that a decision can be tried out. */
export const placeholderBus = (arn: string): Bus => {
  const { id, name } = parseResourceArn(arn)
  return { id, arn, name, state: 'ACTIVE', retentionDays: 1, tags: {}, stateSinceMs: 0, createdMs: 0, modifiedMs: 0 }
}
