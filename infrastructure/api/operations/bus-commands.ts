// The shell around the bus's decider, and the commands that the server gives by itself.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { decide, type BusCommand } from '../../../domain/aggregates/bus/decide.js'
import type { BusChange } from '../../../domain/aggregates/bus/events.js'
import { evolve, transitionDueMs, type Bus } from '../../../domain/aggregates/bus/state.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import { runWhenDue } from './when-due.js'

export const busStream = (arn: string): string => {
  const { name, ...home } = parseResourceArn(arn)
  return streams.bus(home, name)
}

/** Runs a command on an existing bus. With no caller, the server acts in the bus's own account and region. */
export const commandBus = (
  context: Context,
  origin: EventMetadata,
  arn: string,
  commandAt: (nowMs: number, bus: Bus | undefined) => BusCommand,
): Promise<Result<Bus>> =>
  execute<Bus, BusChange>(context, origin, {
    stream: busStream(arn),
    load: () => context.projections.buses.byArn(arn, origin.caller ?? parseResourceArn(arn)),
    decide: (bus, nowMs) => decide(commandAt(nowMs, bus), bus),
    evolve,
  })

export const dependantsOf = ({ projections }: Context, busId: string) => ({
  unrevokedSubscribers: projections.subscribers.unrevokedCountOn(busId),
  unrevokedEventSources: projections.eventSources.unrevokedCountOn(busId),
})

/** Deleting a bus and creating an event source on it write different streams, so they take turns. */
export const inBusTurn = <A>(context: Context, busArn: string, work: () => Promise<A>): Promise<A> =>
  context.withLock(`sources-of-${parseResourceArn(busArn).id}`, work)

/** Sees a bus out of CREATING, UPDATING or DELETING, if it is in one of them. */
export const finishTransition = async (context: Context, bus: Bus | undefined): Promise<void> => {
  const transitionMs = context.settings.busTransitionMs
  const dueMs = bus && transitionDueMs(bus, transitionMs)
  if (bus === undefined || dueMs === undefined) return
  await runWhenDue(context, dueMs, `finishing a change to ${bus.arn}`, () =>
    commandBus(context, { cause: 'BusTransition' }, bus.arn, (nowMs) => ({
      type: 'FinishTransition',
      nowMs,
      transitionMs,
      ...dependantsOf(context, bus.id),
    })),
  )
}
