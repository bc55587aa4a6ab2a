import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { resourceArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { accepts, type Bus } from '../bus/state.js'
import { isRepeat, tokenUseOf } from '../../aws/client-token.js'
import type { Quotas } from '../../aws/quotas.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { initialTags } from '../../aws/tags.js'
import { authorizeRole, configure, defaultsFor } from './configuration.js'
import type { SubscriberChange } from './events.js'
import { TARGET_ARN_PATH, type CreateSubscriberRequest } from './requests.js'
import { replayOf } from './starting-position.js'
import type { Configuration, Subscriber } from './state.js'
import { targetOf, validateTarget } from '../../targets/target-types.js'

/** The request, with all that the decision needs to know of the world. */
export interface CreateSubscriber {
  readonly type: 'Create'
  readonly request: CreateSubscriberRequest
  readonly id: string
  readonly home: AccountRegion
  readonly nowMs: number
  readonly quotas: Quotas
  /** The subscriber last created with the request's client token. */
  readonly createdWithToken: Subscriber | undefined

  readonly bus: Bus
  /** Where the bus's retained history starts. */
  readonly windowStartMs: number
  /** Whether the account already has a subscriber of this name on the bus. */
  readonly nameIsTaken: boolean
  readonly subscribersOnBus: number
  readonly replaysOnBus: number
}

/** Checks, in AWS's order: permission, the client token, the bus's state, meaning, the name, quotas. */
export const create = (command: CreateSubscriber): Decision<SubscriberChange> => {
  const { request, id, bus } = command
  const arn = resourceArn(command.home, 'subscriber', request.Name, id)

  const repeat = pipe(
    authorizeRole(request, arn),
    E.flatMap(() => isRepeat(request, command.createdWithToken, command.nowMs)),
  )
  if (E.isLeft(repeat)) return repeat
  // The first create stands, and the caller is answered with that subscriber.
  if (repeat.right) return E.right([])

  return pipe(
    E.Do,
    E.tap(() => accepts(bus, 'CreateSubscriber')),
    E.bind('configuration', () => firstConfiguration(request, arn)),
    E.bind('replay', () => replayOf(request, command)),
    E.bind('tags', () => initialTags(request.Tags)),
    E.tap(() => hasFreeName(command)),
    E.tap(() => isWithinQuotas(command)),
    E.map(({ configuration, replay, tags }) => [
      {
        type: 'SubscriberCreated',
        id,
        arn,
        name: request.Name,
        busId: bus.id,
        busArn: bus.arn,
        targetArn: request.InvokeConfiguration.TargetArn,
        ordering: request.Type ?? 'UNORDERED',
        state: request.State ?? 'RUNNING',
        provisioning: configuration.parameters.MskParameters?.Connectivity === 'PRIVATE',
        ...configuration,
        replay,
        tags,
        clientToken: tokenUseOf(request),
      },
    ]),
  )
}

const firstConfiguration = (request: CreateSubscriberRequest, arn: string): Result<Configuration> => {
  const { TargetArn, ...InvokeConfiguration } = request.InvokeConfiguration
  const target = targetOf(TargetArn, TARGET_ARN_PATH)
  if (E.isLeft(target)) return target
  const problem = validateTarget(target.right, { arn, busArn: request.EventBusArn }, TARGET_ARN_PATH)
  if (problem) return refuse('InvalidInput', problem)

  const blocks = {
    ...request,
    InvokeConfiguration,
    // Checked even when left out, because a universal target requires it.
    BatchConfiguration: request.BatchConfiguration ?? {},
    // `{}` is refused as an empty list is. Only an update has filters to clear.
    FilterConfiguration: request.FilterConfiguration && { Filters: [], ...request.FilterConfiguration },
  }
  return configure(defaultsFor(target.right, InvokeConfiguration.RoleArn), blocks, target.right)
}

const hasFreeName = ({ nameIsTaken }: CreateSubscriber): Result<void> =>
  nameIsTaken ? refuse('ResourceAlreadyExists', 'Resource already exists') : E.right(undefined)

const isWithinQuotas = ({ request, quotas, subscribersOnBus, replaysOnBus }: CreateSubscriber): Result<void> => {
  if (subscribersOnBus >= (quotas.subscribersPerBus ?? Infinity))
    return refuse('LimitExceeded', `An event bus can have at most ${quotas.subscribersPerBus} subscribers`)
  if (request.StartingPosition === 'POINT_IN_TIME' && replaysOnBus >= (quotas.replaysPerBus ?? Infinity))
    return refuse('LimitExceeded', `An event bus can have at most ${quotas.replaysPerBus} replays at once`)
  return E.right(undefined)
}
