// The life of a resource of any kind, one call at a time.
import { evolve as evolveDestination } from '../../../domain/aggregates/api-destination/state.js'
import { retainFor, type Retention } from '../../../domain/publishing/retention.js'
import { evolve as evolveBus, type Bus } from '../../../domain/aggregates/bus/state.js'
import { isIn, type Category, type DomainEvent, type EventOf } from '../../../domain/catalogue.js'
import { evolve as evolveConnection } from '../../../domain/aggregates/connection/state.js'
import { evolve as evolveEventSource } from '../../../domain/aggregates/event-source/state.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { isDeletedBy, knownByArn } from '../context/resolve-name.js'
import { readOne, readStream } from '../../ledger/read-stream.js'
import { subscriptionRevisionsOf, type SubscriptionRevision } from '../readers/subscriber-history.js'
import {
  busFields,
  connectionFields,
  destinationFields,
  eventSourceFields,
  fieldsOf,
  subscriberFields,
  type Fields,
} from './fields.js'

export interface Step<State> {
  /** As the call left it, or as it last was if the call deleted it. */
  readonly state: State
  /** When the call was made. For an imported Describe, when AWS says that the subscriber was last modified. */
  readonly sinceMs: number
  readonly last: RecordedEvent<DomainEvent>
  readonly events: readonly DomainEvent[]
}

export type Steps<State> = AsyncIterable<Step<State>>

/** A claim only makes changes to a bus's subscribers take turns. */
const isBookkeeping = ({ type }: DomainEvent): boolean => type === 'BusClaimed' || type === 'BusClaimSettled'

async function* fold<C extends Category, State>(
  context: QueryContext,
  { stream, fromRevision, throughRevision = context.projections.streams.headOf(stream).revision }: ResourceEntry,
  category: C,
  evolve: (state: State | undefined, event: EventOf<C>, timeMs: number) => State | undefined,
): Steps<State> {
  let state: State | undefined
  let events: DomainEvent[] = []
  for await (const last of readStream(context, stream, { from: fromRevision, below: throughRevision + 1 })) {
    if (isIn(category, last) && !isBookkeeping(last.event)) {
      state = evolve(state, last.event, last.timeMs) ?? state
      events.push(last.event)
    }
    if (!last.endsAppend || events.length === 0 || state === undefined) continue
    yield { state, sinceMs: last.timeMs, last, events }
    events = []
  }
}

export const busSteps = (context: QueryContext, known: ResourceEntry): Steps<{ bus: Bus; retention: Retention }> =>
  fold(context, known, 'bus', (state: { bus: Bus; retention: Retention } | undefined, event, timeMs) => {
    const bus = evolveBus(state?.bus, event, timeMs)
    if (!bus) return undefined
    if (state && event.type !== 'BusRetentionChanged') return { ...state, bus }
    const { timeline } = context.projections.server()
    return { bus, retention: retainFor(bus.retentionDays, state?.retention, timeline, timeMs) }
  })

/** The rest of its stream is captured bus events, which say nothing of how it is configured. */
export async function* importedBusSteps(context: QueryContext, known: ResourceEntry): Steps<object> {
  const last = await readOne(context, known.stream, known.fromRevision)
  const state = { EventBusArn: known.arn, Name: known.name }
  if (last) yield { state, sinceMs: last.timeMs, last, events: [last.event] }
}

export const stepOf = ({ subscriber, last, events }: SubscriptionRevision): Step<Subscriber> => {
  const modifiedMs = last.event.type === 'SubscriberObserved' ? last.event.modifiedMs : undefined
  return { state: subscriber, sinceMs: Math.min(modifiedMs ?? Infinity, last.timeMs), last, events }
}

export async function* subscriberSteps(context: QueryContext, known: ResourceEntry): Steps<Subscriber> {
  for await (const subscriptionRevision of subscriptionRevisionsOf(context, known)) yield stepOf(subscriptionRevision)
}

export const eventSourceSteps = (context: QueryContext, known: ResourceEntry) =>
  fold(context, known, 'source', evolveEventSource)

export const connectionSteps = (context: QueryContext, known: ResourceEntry) =>
  fold(context, known, 'connection', evolveConnection)

export const destinationSteps = (context: QueryContext, known: ResourceEntry) =>
  fold(context, known, 'destination', evolveDestination)

async function* laidFlat<State>(steps: Steps<State>, flatten: (state: State) => Fields): Steps<Fields> {
  for await (const step of steps) yield { ...step, state: flatten(step.state) }
}

export const fieldSteps = (context: QueryContext, known: ResourceEntry): Steps<Fields> => {
  switch (known.kind) {
    case 'bus':
      return known.imported
        ? laidFlat(importedBusSteps(context, known), fieldsOf)
        : laidFlat(busSteps(context, known), ({ bus }) => busFields(bus))
    case 'subscriber':
      return laidFlat(subscriberSteps(context, known), subscriberFields)
    case 'event-source':
      return laidFlat(eventSourceSteps(context, known), eventSourceFields)
    case 'connection':
      return laidFlat(connectionSteps(context, known), connectionFields)
    case 'api-destination':
      return laidFlat(destinationSteps(context, known), destinationFields)
  }
}

/** Those that had been taken by that time, oldest first. */
export const stepsUntil = async <State>(steps: Steps<State>, atMs: number): Promise<Step<State>[]> => {
  const taken: Step<State>[] = []
  for await (const step of steps) if (step.sinceMs <= atMs) taken.push(step)
  return taken
}

/** Who took a step: the access key that the call was signed with, or else `import` or `server`. */
export const actorOf = ({ caller, event }: RecordedEvent<DomainEvent>): string =>
  caller?.keyLabel ?? (event.type === 'BusObserved' || event.type === 'SubscriberObserved' ? 'import' : 'server')

/** What an ARN in another resource's configuration stood for at that time. */
export const referredTo = async <State>(
  context: QueryContext,
  arn: string,
  stepsOf: (context: QueryContext, known: ResourceEntry) => Steps<State>,
  atMs: number,
): Promise<{ readonly steps: Step<State>[]; readonly state?: State }> => {
  const known = knownByArn(context.projections, arn)
  if (!known) return { steps: [] }
  const steps = await stepsUntil(stepsOf(context, known), atMs)
  return { steps, state: isDeletedBy(known, atMs) ? undefined : steps.at(-1)?.state }
}
