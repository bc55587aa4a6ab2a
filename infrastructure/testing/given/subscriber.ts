import { parseResourceArn } from '../../../domain/aws/arn.js'
import { placeholderBus } from '../../../domain/aggregates/bus/state.js'
import { RevokeResourceRequest } from '../../../domain/policy/revocation.js'
import { subscriberDecider, type SubscriberCommand } from '../../../domain/aggregates/subscriber/decide.js'
import {
  CreateSubscriberRequest,
  SubscriberRequest,
  UpdateSubscriberRequest,
} from '../../../domain/aggregates/subscriber/requests.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { describeSubscriber } from '../../../projections/resources/responses/subscriber.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { tagOperations } from './tags.js'
import { BUS_ARN, createdWith, QUEUE_ARN, ROLE_ARN, SUBSCRIBER_ARN, SUBSCRIBER_ID } from './defaults.js'

const read = requestReader('InvalidInput')

type Now<Type> = StepContext<Subscriber, FactsOf<SubscriberCommand, Type>>

const DEFAULTS = {
  Name: 'shipping',
  EventBusArn: BUS_ARN,
  InvokeConfiguration: { TargetArn: QUEUE_ARN, RoleArn: ROLE_ARN },
}

const operations = {
  CreateSubscriber: (draft: PartialRequest<CreateSubscriberRequest>, { state, nowMs, facts }: Now<'Create'>) =>
    read(CreateSubscriberRequest, DEFAULTS, draft, (request): SubscriberCommand => {
      const earlier = state?.deleted ? undefined : state
      return {
        type: 'Create',
        request,
        nowMs,
        id: SUBSCRIBER_ID,
        home: parseResourceArn(request.EventBusArn),
        quotas: {},
        bus: placeholderBus(request.EventBusArn),
        windowStartMs: nowMs - DAY_MS,
        createdWithToken: createdWith(request, earlier),
        nameIsTaken: earlier?.name === request.Name && earlier.busArn === request.EventBusArn,
        subscribersOnBus: earlier ? 1 : 0,
        replaysOnBus: 0,
        ...facts,
      }
    }),

  UpdateSubscriber: (draft: PartialRequest<UpdateSubscriberRequest>, { state, nowMs, facts }: Now<'Update'>) =>
    read(UpdateSubscriberRequest, { SubscriberArn: SUBSCRIBER_ARN }, draft, (request): SubscriberCommand => {
      const bus = state && placeholderBus(state.busArn)
      return { type: 'Update', request, nowMs, bus, isReplaying: false, ...facts }
    }),

  RevokeResource: (draft: { readonly Arn?: string }, { state, facts }: Now<'Revoke'>) =>
    read(RevokeResourceRequest, { Arn: SUBSCRIBER_ARN }, draft, (): SubscriberCommand => {
      return { type: 'Revoke', callerAccount: parseResourceArn(state?.busArn ?? BUS_ARN).account, ...facts }
    }),

  DeleteSubscriber: (draft: { readonly SubscriberArn?: string }) =>
    read(SubscriberRequest, { SubscriberArn: SUBSCRIBER_ARN }, draft, (): SubscriberCommand => ({ type: 'Delete' })),

  ...tagOperations(SUBSCRIBER_ARN),
}

/** The history of one subscriber, on an active bus that holds a day of bus events. The bus's owner is the caller. */
export const given = scenariosOf({
  operations,
  decider: subscriberDecider,
  describe: (subscriber: Subscriber) => (subscriber.deleted ? undefined : describeSubscriber(subscriber)),
})
