import { busDecider, type BusCommand } from '../../../domain/aggregates/bus/decide.js'
import { BusRequest, CreateBusRequest, UpdateBusRequest } from '../../../domain/aggregates/bus/requests.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { describeBus } from '../../../projections/resources/responses/bus.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { tagOperations } from './tags.js'
import { BUS_ARN, BUS_ID, createdWith } from './defaults.js'

const read = requestReader('InvalidInput')

type Now<Type> = StepContext<Bus, FactsOf<BusCommand, Type>>

const operations = {
  CreateEventBus: (draft: PartialRequest<CreateBusRequest>, { state, nowMs, facts }: Now<'Create'>) =>
    read(CreateBusRequest, { Name: 'orders' }, draft, (request): BusCommand => {
      const createdWithToken = createdWith(request, state)
      const defaults = { id: BUS_ID, home: HOME, quotas: {}, busesOwned: 0, createdWithToken }
      return { type: 'Create', request, nowMs, ...defaults, ...facts }
    }),

  UpdateEventBus: (draft: PartialRequest<UpdateBusRequest>) =>
    read(UpdateBusRequest, { EventBusArn: BUS_ARN }, draft, (request): BusCommand => ({ type: 'Update', request })),

  DeleteEventBus: (draft: { readonly EventBusArn?: string }, { nowMs, facts }: Now<'Delete'>) =>
    read(BusRequest, { EventBusArn: BUS_ARN }, draft, (): BusCommand => {
      return { type: 'Delete', nowMs, unrevokedSubscribers: 0, ...facts }
    }),

  ...tagOperations(BUS_ARN),
}

/** The history of one bus. After a request in its history it passes through CREATING, UPDATING or DELETING at once. */
export const givenBus = scenariosOf({
  operations,
  decider: busDecider,
  afterwards: (nowMs): BusCommand => ({ type: 'FinishTransition', nowMs, transitionMs: 0, unrevokedSubscribers: 0 }),
  describe: (bus: Bus, nowMs) => describeBus(bus, Math.max(bus.createdMs, nowMs - bus.retentionDays * DAY_MS)),
})
