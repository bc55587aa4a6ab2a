// Every command that a bus takes. Read events.ts and state.ts first. claim.ts, policy-commands.ts and sharing.ts decide
// the commands that are not here.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { resourceArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { descriptionOf, memberPaths } from '../../aws/members.js'
import { isRepeat, tokenUseOf } from '../../aws/client-token.js'
import { decidePolicy, type PolicyCommand } from './policy-commands.js'
import { decideShare, type ShareBus } from './sharing.js'
import type { Quotas } from '../../aws/quotas.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import { decideTags, initialTags, type TagCommand } from '../../aws/tags.js'
import { claim, settleClaim, whenUnclaimed, type ClaimBus, type SettleClaim } from './claim.js'
import type { BusChange } from './events.js'
import type { CreateBusRequest, UpdateBusRequest } from './requests.js'
import { accepts, evolve, transitionDueMs, type Bus, type BusConfiguration } from './state.js'

interface CreateBus {
  readonly type: 'Create'
  readonly request: CreateBusRequest
  readonly id: string
  readonly home: AccountRegion
  readonly nowMs: number
  readonly quotas: Quotas
  readonly busesOwned: number
  /** The bus last created with the request's client token. */
  readonly createdWithToken: Bus | undefined
}

interface UpdateBus {
  readonly type: 'Update'
  readonly request: UpdateBusRequest
}

/** The resources that keep a bus from being deleted. */
interface Dependants {
  readonly unrevokedSubscribers: number
  readonly unrevokedEventSources?: number
}

interface DeleteBus extends Dependants {
  readonly type: 'Delete'
  readonly nowMs: number
}

/** Takes a bus out of CREATING, UPDATING or DELETING once it has been there long enough. */
interface FinishTransition extends Dependants {
  readonly type: 'FinishTransition'
  readonly nowMs: number
  readonly transitionMs: number
}

export type BusCommand =
  CreateBus | UpdateBus | DeleteBus | FinishTransition | ClaimBus | SettleClaim | TagCommand | PolicyCommand | ShareBus

export const decide = (command: BusCommand, bus: Bus | undefined): Decision<BusChange> => {
  if (command.type === 'Create') return create(command, bus)
  if (bus === undefined) return refuse('ResourceNotFound', 'Resource does not exist')
  switch (command.type) {
    case 'Update':
      return update(command, bus)
    case 'Delete':
      return startDeletion(command, bus)
    case 'FinishTransition':
      return E.right(finishTransition(command, bus))
    case 'Claim':
      return claim(command, bus)
    case 'SettleClaim':
      return E.right(settleClaim(command, bus))
    case 'PutPolicy':
    case 'DeletePolicy':
      return decidePolicy(command, bus)
    case 'Share':
      return decideShare(command, bus)
    case 'Tag':
    case 'Untag':
      return decideTags<BusChange>(command, bus.tags, {
        tagged: (tags) => ({ type: 'BusTagged', id: bus.id, tags }),
        untagged: (keys) => ({ type: 'BusUntagged', id: bus.id, keys }),
      })
  }
}

export const busDecider: ResourceDecider<BusCommand, Bus, BusChange> = { initialState: undefined, decide, evolve }

const DEFAULTS: BusConfiguration = { retentionDays: 1, keepsUndelivered: true }

/** An omitted member keeps what is stored. A supplied block replaces it whole. */
const configure = (stored: BusConfiguration, request: Omit<UpdateBusRequest, 'EventBusArn'>): BusConfiguration => {
  const { Description, StorageConfiguration: storage, EncryptionConfiguration: encryption } = request
  return {
    description: Description === undefined ? stored.description : descriptionOf(Description),
    retentionDays: storage ? (storage.RetentionPeriodInDays ?? DEFAULTS.retentionDays) : stored.retentionDays,
    keepsUndelivered: storage
      ? (storage.KeepUndelivered ?? storage.RetentionPeriodInDays === undefined)
      : stored.keepsUndelivered,
    kmsKey: encryption ? encryption.KmsKeyIdentifier || undefined : stored.kmsKey,
  }
}

const create = (command: CreateBus, existing: Bus | undefined): Decision<BusChange> => {
  const { request, id, home, quotas } = command
  const repeat = isRepeat(request, command.createdWithToken, command.nowMs)
  if (E.isLeft(repeat)) return repeat
  if (repeat.right) return E.right([])

  const tags = initialTags(request.Tags)
  if (E.isLeft(tags)) return tags
  if (existing) return refuse('ResourceAlreadyExists', 'Resource already exists')
  if (command.busesOwned >= (quotas.buses ?? Infinity))
    return refuse('LimitExceeded', `An account can have at most ${quotas.buses} event buses in a region`)

  return E.right([
    {
      type: 'BusCreated',
      id,
      arn: resourceArn(home, 'event-busv2', request.Name, id),
      name: request.Name,
      ...configure(DEFAULTS, request),
      tags: tags.right,
      clientToken: tokenUseOf(request),
    },
  ])
}

const update = ({ request: { EventBusArn, ...supplied } }: UpdateBus, bus: Bus): Decision<BusChange> => {
  const allowed = accepts(bus, 'UpdateEventBus')
  if (E.isLeft(allowed)) return allowed

  const { id } = bus
  const { description, retentionDays, keepsUndelivered, kmsKey } = configure(bus, supplied)
  const changes: BusChange[] = [{ type: 'BusUpdateAccepted', id, supplied: memberPaths(supplied) }]
  if (description !== bus.description) changes.push({ type: 'BusDescriptionChanged', id, description })
  if (retentionDays !== bus.retentionDays || keepsUndelivered !== bus.keepsUndelivered)
    changes.push({ type: 'BusRetentionChanged', id, retentionDays, keepsUndelivered })
  if (kmsKey !== bus.kmsKey) changes.push({ type: 'BusEncryptionChanged', id, kmsKey })
  return E.right(changes)
}

const whyInUse = ({ unrevokedSubscribers, unrevokedEventSources }: Dependants): string | undefined => {
  const kinds = [unrevokedSubscribers && 'subscribers', unrevokedEventSources && 'event sources'].filter(Boolean)
  return kinds.length === 0
    ? undefined
    : `The event bus cannot be deleted because it has one or more ${kinds.join(' and ')} that are not revoked. ` +
        'Delete or revoke them and retry.'
}

const startDeletion = (command: DeleteBus, bus: Bus): Decision<BusChange> =>
  pipe(
    accepts(bus, 'DeleteEventBus'),
    E.flatMap(() => {
      const reason = whyInUse(command)
      return reason
        ? refuse('ResourceInUse', reason)
        : whenUnclaimed(bus, command.nowMs, { type: 'BusDeletionStarted', id: bus.id })
    }),
  )

const finishTransition = (command: FinishTransition, bus: Bus): readonly BusChange[] => {
  const { id } = bus
  const dueMs = transitionDueMs(bus, command.transitionMs)
  if (dueMs === undefined || command.nowMs < dueMs) return []
  if (bus.state !== 'DELETING') return [{ type: 'BusActivated', id }]
  // A node whose claim or lock had expired may still have added a subscriber or an event source.
  const reason = whyInUse(command)
  return [reason ? { type: 'BusDeletionFailed', id, reason } : { type: 'BusDeleted', id }]
}
