import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { authorize } from '../../../domain/policy/authorize.js'
import { RevokeResourceRequest } from '../../../domain/policy/revocation.js'
import { authorizeUpdate, subscriberKeys } from '../../../domain/aggregates/subscriber/condition-keys.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { subscriberDecider } from '../../../domain/aggregates/subscriber/decide.js'
import {
  CreateSubscriberRequest,
  ListSubscribersRequest,
  SubscriberRequest,
  UpdateSubscriberRequest,
} from '../../../domain/aggregates/subscriber/requests.js'
import { subscriberNotFound, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import {
  createdSubscriber,
  describeSubscriber,
  subscriberSummary,
  updatedSubscriber,
} from '../../../projections/resources/responses/subscriber.js'
import { resourceId } from '../../support/random.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import { operation, type Call } from '../operation.js'
import { executeUnderClaim } from './claims.js'
import { subscriberCommands } from './commands.js'
import { revokeEventSource } from './event-sources.js'
import { finishProvisioning } from './follow-ups.js'

type Outcome = Promise<Result<Subscriber>>

export const subscriberOperations = (context: Context) => {
  const { buses, subscribers } = context.projections

  /** A retry that overlaps its original waits for it, even if the two name different buses. */
  const withTokenLock = (
    { account, region }: AccountRegion,
    token: string | undefined,
    work: () => Outcome,
  ): Outcome => (token === undefined ? work() : context.withLock(`token-${account}:${region}:${token}`, work))

  return {
    CreateSubscriber: operation(CreateSubscriberRequest, (request, call) =>
      withTokenLock(call.caller, request.ClientToken, () => create(context, request, call)).then(
        E.map(createdSubscriber),
      ),
    ),

    DescribeSubscriber: operation(SubscriberRequest, ({ SubscriberArn }, { caller }) =>
      pipe(subscribers.byArn(SubscriberArn, caller), E.map(describeSubscriber)),
    ),

    UpdateSubscriber: operation(UpdateSubscriberRequest, (request, call) =>
      update(context, request, call).then(E.map(updatedSubscriber)),
    ),

    DeleteSubscriber: operation(SubscriberRequest, ({ SubscriberArn }, call) =>
      remove(context, SubscriberArn, call).then(E.map(() => ({}))),
    ),

    RevokeResource: operation(RevokeResourceRequest, ({ Arn }, call) =>
      (parseResourceArn(Arn).kind === 'subscriber' ? revoke : revokeEventSource)(context, Arn, call).then(
        (revoked: Result<unknown>) => E.as(revoked, { Arn }),
      ),
    ),

    ListSubscribers: operation(ListSubscribersRequest, (request, { caller }) =>
      pipe(
        request.EventBusArn === undefined
          ? subscribers.listOwnedBy(caller, request)
          : E.flatMap(buses.inRegion(request.EventBusArn, caller.region), (bus) =>
              subscribers.listOn(bus, caller, request),
            ),
        E.map(({ rows, nextToken }) => ({ Subscribers: rows.map(subscriberSummary), NextToken: nextToken })),
      ),
    ),
  }
}

/** Resolves with the subscriber as it was when created, by this call or by the one that this repeats. */
const create = async (context: Context, request: CreateSubscriberRequest, call: Call): Outcome => {
  const { buses, subscribers, deliveries, retentionWindowStartMs } = context.projections
  const { quotas } = context.settings
  const home = call.caller
  const id = resourceId(context.random)
  const createdWithToken = () => subscribers.createdWith(home, request.ClientToken)
  const factsOf = (bus: Bus, nowMs: number) => ({
    bus,
    createdWithToken: createdWithToken(),
    windowStartMs: retentionWindowStartMs(bus.id, nowMs),
    nameIsTaken: subscribers.byName(bus.id, home.account, request.Name) !== undefined,
    subscribersOnBus: subscribers.countOn(bus.id),
    replaysOnBus: deliveries.replayCount(bus.id),
  })

  const claim = { busArn: request.EventBusArn, subscriberId: id, purpose: 'create' } as const
  const created = await executeUnderClaim(context, call, claim, {
    decider: subscriberDecider,
    stream: streams.subscriber(id),
    load: () => E.right(subscriberDecider.initialState),
    command: (nowMs) =>
      pipe(
        buses.inRegion(request.EventBusArn, home.region),
        E.flatMap((bus) => authorize(bus, call.caller, 'CreateSubscriber', subscriberKeys(request))),
        E.map((bus) => ({ type: 'Create', request, id, home, nowMs, quotas, ...factsOf(bus, nowMs) }) as const),
      ),
    createdWithToken,
  })
  if (E.isRight(created)) await finishProvisioning(context, created.right)
  return created
}

const update = (context: Context, request: UpdateSubscriberRequest, call: Call): Outcome => {
  const { buses, deliveries } = context.projections
  const { id } = parseResourceArn(request.SubscriberArn)
  return execute(context, call, {
    ...subscriberCommands.aggregate(context, call, request.SubscriberArn),
    command: (nowMs, subscriber) => {
      const bus = subscriber && buses.byId(subscriber.busId)
      const allowed: Result<unknown> = bus ? authorizeUpdate(bus, call.caller, request) : E.right(undefined)
      return E.as(allowed, { type: 'Update', request, nowMs, bus, isReplaying: deliveries.isReplaying(id) } as const)
    },
  })
}

const remove = async (context: Context, arn: string, call: Call): Outcome => {
  const found = context.projections.subscribers.byArn(arn, call.caller)
  if (E.isLeft(found)) return found
  const claim = { busArn: found.right.busArn, subscriberId: found.right.id, purpose: 'delete' } as const
  return executeUnderClaim(context, call, claim, {
    ...subscriberCommands.aggregate(context, call, arn),
    command: () => E.right({ type: 'Delete' } as const),
  })
}

/** The caller is the bus's owner, so the subscriber is looked for in its own account and not the caller's. */
const revoke = async (context: Context, arn: string, call: Call): Outcome => {
  const home = parseResourceArn(arn)
  if (home.region !== call.caller.region) return subscriberNotFound(arn)
  return execute(context, call, {
    ...subscriberCommands.aggregate(context, call, arn),
    load: () => {
      const found = context.projections.subscribers.byArn(arn, home)
      return E.isRight(found) ? found : E.right(undefined)
    },
    command: () => E.right({ type: 'Revoke', callerAccount: call.caller.account } as const),
  })
}
