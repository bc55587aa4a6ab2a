// The life of a resource of any kind, one call at a time.
import { evolve as evolveDestination } from '../../../domain/aggregates/api-destination/state.js'
import { retainFor, type Retention } from '../../../domain/publishing/retention.js'
import { evolve as evolveBus, type Bus } from '../../../domain/aggregates/bus/state.js'
import { isIn, type Category, type DomainEvent, type EventOf } from '../../../domain/catalogue.js'
import { evolve as evolveConnection } from '../../../domain/aggregates/connection/state.js'
import { evolve as evolveEventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Recorded } from '../../../domain/event-sourcing/recorded.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Known } from '../../resources/directory.js'
import type { Evidence } from '../context/query.js'
import { isDeletedBy, knownByArn } from '../context/resolve-name.js'
import { readOne, readStream } from '../../ledger/read-stream.js'
import { editionsOf, type Edition } from '../readers/subscriber-history.js'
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
  readonly last: Recorded<DomainEvent>
  readonly events: readonly DomainEvent[]
}

export type Steps<State> = AsyncIterable<Step<State>>

/** A claim only makes changes to a bus's subscribers take turns. */
const isBookkeeping = ({ type }: DomainEvent): boolean => type === 'BusClaimed' || type === 'BusClaimSettled'

async function* fold<C extends Category, State>(
  evidence: Evidence,
  { stream, fromRevision, throughRevision = evidence.projections.streams.headOf(stream).revision }: Known,
  category: C,
  evolve: (state: State | undefined, event: EventOf<C>, timeMs: number) => State | undefined,
): Steps<State> {
  let state: State | undefined
  let events: DomainEvent[] = []
  for await (const last of readStream(evidence, stream, { from: fromRevision, below: throughRevision + 1 })) {
    if (isIn(category, last) && !isBookkeeping(last.event)) {
      state = evolve(state, last.event, last.timeMs) ?? state
      events.push(last.event)
    }
    if (!last.endsAppend || events.length === 0 || state === undefined) continue
    yield { state, sinceMs: last.timeMs, last, events }
    events = []
  }
}

export const busSteps = (evidence: Evidence, known: Known): Steps<{ bus: Bus; retention: Retention }> =>
  fold(evidence, known, 'bus', (state: { bus: Bus; retention: Retention } | undefined, event, timeMs) => {
    const bus = evolveBus(state?.bus, event, timeMs)
    if (!bus) return undefined
    if (state && event.type !== 'BusRetentionChanged') return { ...state, bus }
    const { timeline } = evidence.projections.server()
    return { bus, retention: retainFor(bus.retentionDays, state?.retention, timeline, timeMs) }
  })

/** The rest of its stream is captured bus events, which say nothing of how it is configured. */
export async function* importedBusSteps(evidence: Evidence, known: Known): Steps<object> {
  const last = await readOne(evidence, known.stream, known.fromRevision)
  const state = { EventBusArn: known.arn, Name: known.name }
  if (last) yield { state, sinceMs: last.timeMs, last, events: [last.event] }
}

export const stepOf = ({ subscriber, last, events }: Edition): Step<Subscriber> => {
  const modifiedMs = last.event.type === 'SubscriberObserved' ? last.event.modifiedMs : undefined
  return { state: subscriber, sinceMs: Math.min(modifiedMs ?? Infinity, last.timeMs), last, events }
}

export async function* subscriberSteps(evidence: Evidence, known: Known): Steps<Subscriber> {
  for await (const edition of editionsOf(evidence, known)) yield stepOf(edition)
}

export const eventSourceSteps = (evidence: Evidence, known: Known) => fold(evidence, known, 'source', evolveEventSource)

export const connectionSteps = (evidence: Evidence, known: Known) =>
  fold(evidence, known, 'connection', evolveConnection)

export const destinationSteps = (evidence: Evidence, known: Known) =>
  fold(evidence, known, 'destination', evolveDestination)

async function* laidFlat<State>(steps: Steps<State>, flatten: (state: State) => Fields): Steps<Fields> {
  for await (const step of steps) yield { ...step, state: flatten(step.state) }
}

export const fieldSteps = (evidence: Evidence, known: Known): Steps<Fields> => {
  switch (known.kind) {
    case 'bus':
      return known.imported
        ? laidFlat(importedBusSteps(evidence, known), fieldsOf)
        : laidFlat(busSteps(evidence, known), ({ bus }) => busFields(bus))
    case 'subscriber':
      return laidFlat(subscriberSteps(evidence, known), subscriberFields)
    case 'event-source':
      return laidFlat(eventSourceSteps(evidence, known), eventSourceFields)
    case 'connection':
      return laidFlat(connectionSteps(evidence, known), connectionFields)
    case 'api-destination':
      return laidFlat(destinationSteps(evidence, known), destinationFields)
  }
}

/** Those that had been taken by that time, oldest first. */
export const stepsUntil = async <State>(steps: Steps<State>, atMs: number): Promise<Step<State>[]> => {
  const taken: Step<State>[] = []
  for await (const step of steps) if (step.sinceMs <= atMs) taken.push(step)
  return taken
}

/** Who took a step: the access key that the call was signed with, or else `import` or `server`. */
export const actorOf = ({ caller, event }: Recorded<DomainEvent>): string =>
  caller?.keyLabel ?? (event.type === 'BusObserved' || event.type === 'SubscriberObserved' ? 'import' : 'server')

/** What an ARN in another resource's configuration stood for at that time. */
export const referredTo = async <State>(
  evidence: Evidence,
  arn: string,
  stepsOf: (evidence: Evidence, known: Known) => Steps<State>,
  atMs: number,
): Promise<{ readonly steps: Step<State>[]; readonly state?: State }> => {
  const known = knownByArn(evidence.projections, arn)
  if (!known) return { steps: [] }
  const steps = await stepsUntil(stepsOf(evidence, known), atMs)
  return { steps, state: isDeletedBy(known, atMs) ? undefined : steps.at(-1)?.state }
}
