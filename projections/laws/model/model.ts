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
import type { Recorded } from '../../../domain/event-sourcing/recorded.js'
import { witnessedMs } from '../../../domain/server/timeline.js'
import { idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Projections } from '../../projections.js'
import type { Tables } from '../../tables/tables.js'
import { Career, isRunning, type Call, type Docket, type Term } from './subscription-model.js'

type AttemptsRecorded = Extract<DeliveryEvent, { attempts: unknown }>

export interface Step {
  readonly career: Career
  readonly sequence: number
  /** As it stood before. */
  readonly docket: Docket
}

export interface Tried extends Step {
  readonly attempt: SucceededAttempt & Partial<FailedAttempt>
  readonly event: AttemptsRecorded
  /** The one that the attempt names. Absent if it has not been in force. */
  readonly term: Term | undefined
}

export interface Ended extends Step {
  readonly event: DeliveriesEnded
}

/** An outcome with no open delivery, or an opening of one that is open already. */
interface Stray extends Omit<Step, 'docket'> {
  readonly event: DeliveryEvent
}

export interface Steps {
  readonly called: Call[]
  readonly opened: Step[]
  readonly tried: Tried[]
  readonly ended: Ended[]
  readonly strayed: Stray[]
}

export class Chronicle {
  readonly careers = new Map<string, Career>()
  /** By bus, the subscribers that have calls waiting. */
  readonly changing = new Map<string, Set<Career>>()
  /** The latest time of any record so far. One that was slow to be appended had no effect before then. */
  latestMs = 0
  /** By subscriber, the last bus events matched from history and live. */
  readonly #lastMatched = new Map<Career, { history: number; live: number }>()
  readonly #heap = { dockets: 0 }
  #begun: { stream: string; before?: Subscriber; events: SubscriberChange[] } | undefined

  constructor(
    private readonly projections: Projections,
    private readonly notes: Tables,
  ) {}

  /** The time between two moments that a running server witnessed. */
  witnessedMs(fromMs: number, toMs: number): number {
    const { timeline } = this.projections.server()
    return witnessedMs(timeline, toMs) - witnessedMs(timeline, fromMs)
  }

  /** How long the subscriber had run by that moment of the term. */
  ranMs({ subscriber, ranMs, fromMs }: Term, timeMs: number): number {
    return ranMs + (isRunning(subscriber) ? this.witnessedMs(fromMs, timeMs) : 0)
  }

  /** Before the record is projected. */
  take(recorded: Recorded<DomainEvent>): Steps {
    const steps: Steps = { called: [], opened: [], tried: [], ended: [], strayed: [] }
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    if (isIn('subscriber', recorded)) this.#change(recorded, steps)
    else if (isOfDelivery(recorded)) {
      const { event, timeMs } = recorded
      if (event.type === 'SubscriberRevisionApplied') this.#apply(event, timeMs)
      else if (event.type === 'DeliveriesEnded') this.#end(event, steps)
      else if ('attempts' in event) this.#try(event, Number(recorded.position), steps)
      else if ('matches' in event) for (const match of event.matches) this.#open(recorded, match, steps)
      if (event.type === 'HistoryMatched') this.#career(event).replayedBeforeSequence = event.beforeSequence
    }
    return steps
  }

  #career({ subscriberId }: { subscriberId: string }): Career {
    const career = this.careers.get(subscriberId)
    if (!career) throw new Error(`there has been no subscriber with the id ${subscriberId}`)
    return career
  }

  #change({ stream, event, revision, timeMs, endsAppend }: Recorded<SubscriberChange>, steps: Steps): void {
    const { streams: heads, deliveryView } = this.projections
    const id = idOf(stream)
    const known = this.careers.get(id)
    // A damaged ledger may hold only the start of an append.
    if (this.#begun?.stream !== stream) this.#begun = { stream, before: known?.subscriber, events: [] }
    const { before, events } = this.#begun
    const subscriber = evolve(known?.subscriber, event, timeMs)
    const career = known ?? new Career(subscriber, heads.carriedProgressOf(id), this.notes, this.#heap)
    this.careers.set(id, career)
    career.subscriber = subscriber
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
    const { carried } = career
    if (carried && revision <= carried.revision) {
      // The record that says when it applied has been dropped, so that was no later than the cut.
      const skip = { beforeSequence: carried.skipsBeforeSequence, revision: carried.skipsBeforeRevision }
      const cutMs = heads.headOf(streams.deliveries(busId)).timeMs
      return career.begin({ subscriber, revision, fromMs: timeMs, ranMs: 0, skip }, cutMs)
    }
    career.waiting = [...career.waiting, call]
    this.changing.set(busId, (this.changing.get(busId) ?? new Set<Career>()).add(career))
  }

  #apply(event: SubscriberRevisionApplied, timeMs: number): void {
    const { revision, fromSequence, skipsBeforeSequence: beforeSequence } = event
    const career = this.#career(event)
    const { term } = career
    const subscriber = career.waiting.find((call) => call.revision === revision)?.subscriber
    if (!subscriber) return
    if (!term) career.liveFromSequence = fromSequence
    if (!term) career.replayedBeforeSequence = subscriber.replay ? 0 : fromSequence
    const skip = beforeSequence === undefined ? term?.skip : { beforeSequence, revision }
    career.begin({ subscriber, revision, fromMs: timeMs, ranMs: term ? this.ranMs(term, timeMs) : 0, skip })
    if (career.waiting.length === 0) this.changing.get(subscriber.busId)?.delete(career)
  }

  #open({ event, position, revision: turn }: Recorded<DeliveryEvent>, match: Match, steps: Steps): void {
    const { sequences, groups, filterVersion, ingestedMs } = match
    const career = this.#career(match)
    const { term } = career
    const last = this.#lastMatched.get(career) ?? { history: 0, live: 0 }
    this.#lastMatched.set(career, last)
    if (event.type === 'HistoryMatched') last.history = sequences.at(-1) ?? last.history
    if (event.type === 'BusEventsMatched') last.live = sequences.at(-1) ?? last.live
    const behindSequence = Math.max(last.history, career.isMatchingHistory ? 0 : last.live)
    const common: Docket = {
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
      const docket = group === undefined ? common : { ...common, group }
      if (career.open.get(sequence)) return void steps.strayed.push({ career, sequence, event })
      career.open.add(sequence, docket)
      steps.opened.push({ career, sequence, docket })
    })
  }

  #try(event: AttemptsRecorded, position: number, steps: Steps): void {
    const career = this.#career(event)
    for (const attempt of event.attempts as readonly Tried['attempt'][]) {
      const { sequence, number, revision, startedMs, durationMs, retryAtMs, splitInto } = attempt
      const docket = career.open.get(sequence)
      if (!docket) {
        if (event.type === 'DeliveryAttemptsSucceeded') career.carriedEnds++
        steps.strayed.push({ career, sequence, event })
        continue
      }
      steps.tried.push({ career, sequence, docket, attempt, event, term: career.termOf(revision) })
      career.open.delete(sequence)
      if (splitInto !== undefined) career.open.add(sequence, { ...docket, position, splitInto })
      else if (event.type === 'DeliveryAttemptsFailed') {
        const failure = { number, revision, startedMs, finishedMs: startedMs + durationMs, retryAtMs }
        career.open.add(sequence, { ...docket, position, revision: career.term?.revision ?? 0, failure })
      }
    }
  }

  #end(event: DeliveriesEnded, steps: Steps): void {
    const career = this.#career(event)
    for (const sequence of event.sequences) {
      const docket = career.open.get(sequence)
      if (docket) steps.ended.push({ career, sequence, docket, event })
      else steps.strayed.push({ career, sequence, event })
      if (!docket) career.carriedEnds++
      career.open.delete(sequence)
    }
  }
}
