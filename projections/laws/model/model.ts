// Retells the ledger as steps, one for each call, attempt and end, each with what had led up to it.
import { isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type {
  DeliveriesEnded,
  DeliveryEvent,
  FailedAttempt,
  Match,
  SubscriberRevisionApplied,
  SucceededAttempt,
} from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { uptimeMs } from '../../../domain/server/timeline.js'
import { idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Projections } from '../../projections.js'
import type { Tables } from '../../tables/tables.js'
import {
  SubscriptionModel,
  isRunning,
  type AcceptedCall,
  type OpenDelivery,
  type AppliedRevision,
} from './subscription-model.js'

type AttemptsRecorded = Extract<DeliveryEvent, { attempts: unknown }>

export interface Step {
  readonly subscriptionModel: SubscriptionModel
  readonly sequence: number
  /** As it stood before. */
  readonly openDelivery: OpenDelivery
}

export interface Tried extends Step {
  readonly attempt: SucceededAttempt & Partial<FailedAttempt>
  readonly event: AttemptsRecorded
  /** The one that the attempt names. Absent if it has not been in force. */
  readonly term: AppliedRevision | undefined
}

export interface Ended extends Step {
  readonly event: DeliveriesEnded
}

/** An outcome with no open delivery, or an opening of one that is open already. */
interface Stray extends Omit<Step, 'openDelivery'> {
  readonly event: DeliveryEvent
}

export interface Steps {
  readonly called: AcceptedCall[]
  readonly opened: Step[]
  readonly tried: Tried[]
  readonly ended: Ended[]
  readonly strayed: Stray[]
}

export class ReferenceModel {
  readonly subscriptionModels = new Map<string, SubscriptionModel>()
  /** By bus, the subscribers that have calls waiting. */
  readonly changing = new Map<string, Set<SubscriptionModel>>()
  /** The latest time of any record so far. One that was slow to be appended had no effect before then. */
  latestMs = 0
  /** By subscriber, the last bus events matched from history and live. */
  readonly #lastMatched = new Map<SubscriptionModel, { history: number; live: number }>()
  readonly #heap = { openDeliverys: 0 }
  #begun: { stream: string; before?: Subscriber; events: SubscriberChange[] } | undefined

  constructor(
    private readonly projections: Projections,
    private readonly notes: Tables,
  ) {}

  /** The time between two moments that a running server witnessed. */
  uptimeMs(fromMs: number, toMs: number): number {
    const { timeline } = this.projections.server()
    return uptimeMs(timeline, toMs) - uptimeMs(timeline, fromMs)
  }

  /** How long the subscriber had run by that moment of the term. */
  ranMs({ subscriber, ranMs, fromMs }: AppliedRevision, timeMs: number): number {
    return ranMs + (isRunning(subscriber) ? this.uptimeMs(fromMs, timeMs) : 0)
  }

  /** Before the record is projected. */
  take(recorded: RecordedEvent<DomainEvent>): Steps {
    const steps: Steps = { called: [], opened: [], tried: [], ended: [], strayed: [] }
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    if (isIn('subscriber', recorded)) this.#change(recorded, steps)
    else if (isOfDelivery(recorded)) {
      const { event, timeMs } = recorded
      if (event.type === 'SubscriberRevisionApplied') this.#apply(event, timeMs)
      else if (event.type === 'DeliveriesEnded') this.#end(event, steps)
      else if ('attempts' in event) this.#try(event, Number(recorded.position), steps)
      else if ('matches' in event) for (const match of event.matches) this.#open(recorded, match, steps)
      if (event.type === 'HistoryMatched') this.#subscriptionModel(event).replayedBeforeSequence = event.beforeSequence
    }
    return steps
  }

  #subscriptionModel({ subscriberId }: { subscriberId: string }): SubscriptionModel {
    const subscriptionModel = this.subscriptionModels.get(subscriberId)
    if (!subscriptionModel) throw new Error(`there has been no subscriber with the id ${subscriberId}`)
    return subscriptionModel
  }

  #change({ stream, event, revision, timeMs, endsAppend }: RecordedEvent<SubscriberChange>, steps: Steps): void {
    const { streams: heads, deliveryView } = this.projections
    const id = idOf(stream)
    const known = this.subscriptionModels.get(id)
    // A damaged ledger may hold only the start of an append.
    if (this.#begun?.stream !== stream) this.#begun = { stream, before: known?.subscriber, events: [] }
    const { before, events } = this.#begun
    const subscriber = evolve(known?.subscriber, event, timeMs)
    const subscriptionModel =
      known ?? new SubscriptionModel(subscriber, heads.carriedProgressOf(id), this.notes, this.#heap)
    this.subscriptionModels.set(id, subscriptionModel)
    subscriptionModel.subscriber = subscriber
    events.push(event)
    if (!endsAppend) return
    this.#begun = undefined

    const { busId } = subscriber
    const call = {
      before,
      events,
      subscriber,
      revision,
      timeMs,
      atSequence: deliveryView.publishedBeforeSequence(busId),
    }
    steps.called.push(call)
    const { carried } = subscriptionModel
    if (carried && revision <= carried.revision) {
      // The record that says when it applied has been dropped, so that was no later than the cut.
      const skip = { beforeSequence: carried.skipsBeforeSequence, revision: carried.skipsBeforeRevision }
      const cutMs = heads.headOf(streams.deliveries(busId)).timeMs
      return subscriptionModel.begin({ subscriber, revision, fromMs: timeMs, ranMs: 0, skip }, cutMs)
    }
    subscriptionModel.waiting = [...subscriptionModel.waiting, call]
    this.changing.set(busId, (this.changing.get(busId) ?? new Set<SubscriptionModel>()).add(subscriptionModel))
  }

  #apply(event: SubscriberRevisionApplied, timeMs: number): void {
    const { revision, fromSequence, skipsBeforeSequence: beforeSequence } = event
    const subscriptionModel = this.#subscriptionModel(event)
    const { term } = subscriptionModel
    const subscriber = subscriptionModel.waiting.find((call) => call.revision === revision)?.subscriber
    if (!subscriber) return
    if (!term) subscriptionModel.liveFromSequence = fromSequence
    if (!term) subscriptionModel.replayedBeforeSequence = subscriber.replay ? 0 : fromSequence
    const skip = beforeSequence === undefined ? term?.skip : { beforeSequence, revision }
    subscriptionModel.begin({ subscriber, revision, fromMs: timeMs, ranMs: term ? this.ranMs(term, timeMs) : 0, skip })
    if (subscriptionModel.waiting.length === 0) this.changing.get(subscriber.busId)?.delete(subscriptionModel)
  }

  #open({ event, position, revision: turn }: RecordedEvent<DeliveryEvent>, match: Match, steps: Steps): void {
    const { sequences, groups, filterVersion, ingestedMs } = match
    const subscriptionModel = this.#subscriptionModel(match)
    const { term } = subscriptionModel
    const last = this.#lastMatched.get(subscriptionModel) ?? { history: 0, live: 0 }
    this.#lastMatched.set(subscriptionModel, last)
    if (event.type === 'HistoryMatched') last.history = sequences.at(-1) ?? last.history
    if (event.type === 'BusEventsMatched') last.live = sequences.at(-1) ?? last.live
    const behindSequence = Math.max(last.history, subscriptionModel.isMatchingHistory ? 0 : last.live)
    const common: OpenDelivery = {
      filterVersion,
      ingestedMs,
      isBacklog: event.type !== 'BusEventsMatched' || term?.subscriber.state === 'STOPPED',
      redrive: event.type === 'DeliveriesRedriven' ? { revision: event.revision, behindSequence, turn } : undefined,
      position: Number(position),
      revision: term?.revision ?? 0,
      // Copies that only replace members are much quicker to make.
      group: undefined,
      failure: undefined,
    }
    sequences.forEach((sequence, index) => {
      const group = groups?.[index] ?? undefined
      const openDelivery = group === undefined ? common : { ...common, group }
      if (subscriptionModel.open.get(sequence)) return void steps.strayed.push({ subscriptionModel, sequence, event })
      subscriptionModel.open.add(sequence, openDelivery)
      steps.opened.push({ subscriptionModel, sequence, openDelivery })
    })
  }

  #try(event: AttemptsRecorded, position: number, steps: Steps): void {
    const subscriptionModel = this.#subscriptionModel(event)
    for (const attempt of event.attempts as readonly Tried['attempt'][]) {
      const { sequence, number, revision, startedMs, durationMs, retryAtMs, splitInto } = attempt
      const openDelivery = subscriptionModel.open.get(sequence)
      if (!openDelivery) {
        if (event.type === 'DeliveryAttemptsSucceeded') subscriptionModel.carriedEnds++
        steps.strayed.push({ subscriptionModel, sequence, event })
        continue
      }
      steps.tried.push({
        subscriptionModel,
        sequence,
        openDelivery,
        attempt,
        event,
        term: subscriptionModel.termOf(revision),
      })
      subscriptionModel.open.delete(sequence)
      if (splitInto !== undefined) subscriptionModel.open.add(sequence, { ...openDelivery, position, splitInto })
      else if (event.type === 'DeliveryAttemptsFailed') {
        const failure = { number, revision, startedMs, finishedMs: startedMs + durationMs, retryAtMs }
        subscriptionModel.open.add(sequence, {
          ...openDelivery,
          position,
          revision: subscriptionModel.term?.revision ?? 0,
          failure,
        })
      }
    }
  }

  #end(event: DeliveriesEnded, steps: Steps): void {
    const subscriptionModel = this.#subscriptionModel(event)
    for (const sequence of event.sequences) {
      const openDelivery = subscriptionModel.open.get(sequence)
      if (openDelivery) steps.ended.push({ subscriptionModel, sequence, openDelivery, event })
      else steps.strayed.push({ subscriptionModel, sequence, event })
      if (!openDelivery) subscriptionModel.carriedEnds++
      subscriptionModel.open.delete(sequence)
    }
  }
}
