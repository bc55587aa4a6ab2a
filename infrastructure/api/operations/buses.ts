import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { busDecider } from '../../../domain/aggregates/bus/decide.js'
import {
  BusRequest,
  CreateBusRequest,
  ListBusesRequest,
  UpdateBusRequest,
} from '../../../domain/aggregates/bus/requests.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { authorize, owns } from '../../../domain/policy/authorize.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import {
  busSummary,
  createdBus,
  describeBus,
  sharedBusSummary,
  updatedBus,
} from '../../../projections/resources/responses/bus.js'
import { resourceId } from '../../support/random.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import { operation, type Call } from '../operation.js'
import { fenceLapsedClaim } from './claims.js'
import { busCommands, withBusLock } from './commands.js'
import { dependantsOf, finishTransition } from './follow-ups.js'

export const busOperations = (context: Context) => {
  const { projections, clock } = context
  const windowStartMs = (bus: Bus): number => projections.retentionWindowStartMs(bus.id, clock.nowMs())

  /**
   * Finishes the transition even if the change fails, because a caller may be retrying one that was recorded without
   * our learning so.
   */
  const thenFinishTransition = <A>({ caller }: Call, name: string, change: Promise<A>): Promise<A> =>
    change.finally(() => finishTransition(context, projections.buses.byName(caller, name)))

  return {
    // Each name has its own stream, so only a lock keeps creates from racing for a token or for the quota.
    CreateEventBus: operation(CreateBusRequest, (request, call) =>
      context
        .withLock(streams.bus(call.caller, ''), () =>
          thenFinishTransition(call, request.Name, createBus(context, request, call)),
        )
        .then(E.map(createdBus)),
    ),

    DescribeEventBus: operation(BusRequest, ({ EventBusArn }, { caller }) =>
      pipe(
        projections.buses.inRegion(EventBusArn, caller.region),
        E.flatMap((bus) => authorize(bus, caller, 'DescribeEventBus')),
        E.map((bus) => describeBus(bus, windowStartMs(bus))),
      ),
    ),

    UpdateEventBus: operation(UpdateBusRequest, (request, call) => {
      const update = busCommands.run(context, call, request.EventBusArn, () => ({ type: 'Update', request }))
      const answer = update.then(E.map((bus) => updatedBus(bus, windowStartMs(bus))))
      return thenFinishTransition(call, parseResourceArn(request.EventBusArn).name, answer)
    }),

    DeleteEventBus: operation(BusRequest, ({ EventBusArn }, call) => {
      const { id, name } = parseResourceArn(EventBusArn)
      const deletion = withBusLock(context, EventBusArn, async () => {
        const asOf = await fenceLapsedClaim(context, EventBusArn)
        return busCommands.run(context, call, EventBusArn, (nowMs) => ({
          type: 'Delete',
          nowMs: asOf(nowMs),
          ...dependantsOf(context, id),
        }))
      })
      return thenFinishTransition(call, name, deletion.then(E.map(() => ({}))))
    }),

    ListEventBuses: operation(ListBusesRequest, (request, { caller }) =>
      pipe(
        projections.buses.list(request, caller),
        E.map(({ rows, nextToken }) => ({
          EventBuses: rows.map((bus) => (owns(caller, bus) ? busSummary(bus) : sharedBusSummary(bus))),
          NextToken: nextToken,
        })),
      ),
    ),
  }
}

/** Resolves with the bus as it was when created, by this call or by the one that this repeats. */
const createBus = (context: Context, request: CreateBusRequest, call: Call): Promise<Result<Bus>> => {
  const { buses } = context.projections
  const { quotas } = context.settings
  const home = call.caller
  const id = resourceId(context.random)
  const createdWithToken = () => buses.createdWith(home, request.ClientToken)
  const facts = () => ({ quotas, createdWithToken: createdWithToken(), busesOwned: buses.countIn(home) })
  return execute(context, call, {
    decider: busDecider,
    stream: streams.bus(home, request.Name),
    load: () => E.right(buses.byName(home, request.Name)),
    command: (nowMs) => E.right({ type: 'Create', request, id, home, nowMs, ...facts() } as const),
    createdWithToken,
  })
}
