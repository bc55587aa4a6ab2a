// The reference model turns records into steps: one for each call, attempt and end, with the state that led to it.
import { isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type {
  DeliveriesEnded,
  DeliveryEvent,
  FailedAttempt,
  Match,
  SubscriberRevisionApplied,
  SucceededAttempt,
} from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { uptimeMs } from '../../../domain/server/downtimes.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Projections } from '../../projections.js'
import type { Tables } from '../../tables/tables.js'
import { createOwnerCalls, type AcceptedCall, type SubscriptionChange } from './owners.js'
import {
  SubscriptionModel,
  isRunning,
  type AcceptedRevision,
  type OpenDelivery,
  type AppliedRevision,
} from './subscription-model.js'

type AttemptsRecorded = Extract<DeliveryEvent, { attempts: unknown }>

export interface Step {
  readonly model: SubscriptionModel
  readonly sequence: number
  /** The delivery as it was before this step. */
  readonly delivery: OpenDelivery
}

export interface Tried extends Step {
  readonly attempt: SucceededAttempt & Partial<FailedAttempt>
  readonly event: AttemptsRecorded
  /** The revision that the attempt names, or `undefined` if that has never applied. */
  readonly applied: AppliedRevision | undefined
}

export interface Ended extends Step {
  readonly event: DeliveriesEnded
}

/** An outcome with no open delivery, or an opening of one that is open already. */
interface OrphanOutcome extends Omit<Step, 'delivery'> {
  readonly event: DeliveryEvent
}

/** The steps that one record holds. A law has a hook for each kind that it checks. */
export interface Steps {
  readonly called: AcceptedCall[]
  readonly revised: AcceptedRevision[]
  readonly opened: Step[]
  readonly tried: Tried[]
  readonly ended: Ended[]
  readonly orphaned: OrphanOutcome[]
}

export class ReferenceModel {
  readonly subscriptions = new Map<string, SubscriptionModel>()
  /** By bus, the subscriptions that have revisions waiting to apply. */
  readonly changing = new Map<string, Set<SubscriptionModel>>()
  /** The latest time of any record so far. One that was slow to be appended had no effect before then. */
  latestMs = 0
  /** By subscription, the last bus events that were matched in its replay and live. */
  readonly #lastMatched = new Map<SubscriptionModel, { history: number; live: number }>()
  readonly #heap = { openDeliveries: 0 }
  readonly #foldOwner = createOwnerCalls()

  constructor(
    private readonly projections: Projections,
    private readonly notes: Tables,
  ) {}

  /** Returns how long a server was running between two moments. */
  uptimeMs(fromMs: number, toMs: number): number {
    const { timeline } = this.projections.server()
    return uptimeMs(timeline, toMs) - uptimeMs(timeline, fromMs)
  }

  /** Returns the subscription's total running time at a moment while that revision applied. */
  ranMs({ subscription, ranMs, fromMs }: AppliedRevision, timeMs: number): number {
    return ranMs + (isRunning(subscription) ? this.uptimeMs(fromMs, timeMs) : 0)
  }

  /** Folds in a record and returns its steps. Call it before the record is projected. */
  take(recorded: RecordedEvent<DomainEvent>): Steps {
    const steps: Steps = { called: [], revised: [], opened: [], tried: [], ended: [], orphaned: [] }
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    const owned = this.#foldOwner(recorded)
    if (owned) {
      if (recorded.endsAppend) steps.called.push(owned.call)
      for (const change of owned.changes) this.#revise(recorded, change, steps)
    } else if (isOfDelivery(recorded)) {
      const { event, timeMs } = recorded
      if (event.type === 'SubscriberRevisionApplied') this.#apply(event, timeMs)
      else if (event.type === 'DeliveriesEnded') this.#end(event, steps)
      else if ('attempts' in event) this.#try(event, Number(recorded.position), steps)
      else if ('matches' in event) for (const match of event.matches) this.#open(recorded, match, steps)
      if (event.type === 'HistoryMatched') this.#model(event).replayedBeforeSequence = event.beforeSequence
    }
    return steps
  }

  #model({ subscriberId }: { subscriberId: string }): SubscriptionModel {
    const model = this.subscriptions.get(subscriberId)
    if (!model) throw new Error(`there has been no subscriber with the id ${subscriberId}`)
    return model
  }

  #revise(
    { stream, revision, timeMs, endsAppend }: RecordedEvent<unknown>,
    change: SubscriptionChange,
    steps: Steps,
  ): void {
    const { streams: heads, deliveryView } = this.projections
    const { subscription } = change
    const { id, busId } = subscription
    const model =
      this.subscriptions.get(id) ??
      new SubscriptionModel(subscription, heads.snapshotProgressOf(id), this.notes, this.#heap)
    this.subscriptions.set(id, model)
    model.subscription = subscription
    if (!endsAppend) return

    const call = { ...change, stream, revision, timeMs, atSequence: deliveryView.publishedBeforeSequence(busId) }
    steps.revised.push(call)
    const { carried } = model
    if (carried && revision <= carried.revision) {
      // Retention has dropped the record that applied it, so it applied no later than the truncation.
      const skip = { beforeSequence: carried.skipsBeforeSequence, revision: carried.skipsBeforeRevision }
      const cutMs = heads.headOf(streams.deliveries(busId)).timeMs
      return model.begin({ subscription, revision, fromMs: timeMs, ranMs: 0, skip }, cutMs)
    }
    model.waiting = [...model.waiting, call]
    this.changing.set(busId, (this.changing.get(busId) ?? new Set<SubscriptionModel>()).add(model))
  }

  #apply(event: SubscriberRevisionApplied, timeMs: number): void {
    const { revision, fromSequence, skipsBeforeSequence: beforeSequence } = event
    const model = this.#model(event)
    const { applied } = model
    const subscription = model.waiting.find((call) => call.revision === revision)?.subscription
    if (!subscription) return
    if (!applied) model.liveFromSequence = fromSequence
    if (!applied) model.replayedBeforeSequence = subscription.replay ? 0 : fromSequence
    const skip = beforeSequence === undefined ? applied?.skip : { beforeSequence, revision }
    model.begin({ subscription, revision, fromMs: timeMs, ranMs: applied ? this.ranMs(applied, timeMs) : 0, skip })
    if (model.waiting.length === 0) this.changing.get(subscription.busId)?.delete(model)
  }

  #open({ event, position, revision: turn }: RecordedEvent<DeliveryEvent>, match: Match, steps: Steps): void {
    const { sequences, groups, filterVersion, ingestedMs } = match
    const model = this.#model(match)
    const { applied } = model
    const last = this.#lastMatched.get(model) ?? { history: 0, live: 0 }
    this.#lastMatched.set(model, last)
    if (event.type === 'HistoryMatched') last.history = sequences.at(-1) ?? last.history
    if (event.type === 'BusEventsMatched') last.live = sequences.at(-1) ?? last.live
    const behindSequence = Math.max(last.history, model.isMatchingReplay ? 0 : last.live)
    const common: OpenDelivery = {
      filterVersion,
      ingestedMs,
      isBacklog: event.type !== 'BusEventsMatched' || applied?.subscription.state === 'stopped',
      redrive:
        event.type === 'DeliveriesRedriven'
          ? { revision: event.revision, behindSequence, turn, inheritedFrom: event.inheritedFrom }
          : undefined,
      position: Number(position),
      revision: applied?.revision ?? 0,
      // Every member is present, because copies that only replace members are much quicker to make.
      group: undefined,
      failure: undefined,
    }
    sequences.forEach((sequence, index) => {
      const group = groups?.[index] ?? undefined
      const delivery = group === undefined ? common : { ...common, group }
      if (model.open.get(sequence)) return void steps.orphaned.push({ model, sequence, event })
      model.open.add(sequence, delivery)
      steps.opened.push({ model, sequence, delivery })
    })
  }

  #try(event: AttemptsRecorded, position: number, steps: Steps): void {
    const model = this.#model(event)
    for (const attempt of event.attempts as readonly Tried['attempt'][]) {
      const { sequence, number, revision, startedMs, durationMs, retryAtMs, splitInto } = attempt
      const delivery = model.open.get(sequence)
      if (!delivery) {
        if (event.type === 'DeliveryAttemptsSucceeded') model.carriedEnds++
        steps.orphaned.push({ model, sequence, event })
        continue
      }
      steps.tried.push({
        model,
        sequence,
        delivery,
        attempt,
        event,
        applied: model.appliedRevision(revision),
      })
      model.open.delete(sequence)
      if (splitInto !== undefined) model.open.add(sequence, { ...delivery, position, splitInto })
      else if (event.type === 'DeliveryAttemptsFailed') {
        const failure = { number, revision, startedMs, finishedMs: startedMs + durationMs, retryAtMs }
        model.open.add(sequence, {
          ...delivery,
          position,
          revision: model.applied?.revision ?? 0,
          failure,
        })
      }
    }
  }

  #end(event: DeliveriesEnded, steps: Steps): void {
    const model = this.#model(event)
    for (const sequence of event.sequences) {
      const delivery = model.open.get(sequence)
      if (delivery) steps.ended.push({ model, sequence, delivery, event })
      else steps.orphaned.push({ model, sequence, event })
      if (!delivery) model.carriedEnds++
      model.open.delete(sequence)
    }
  }
}
