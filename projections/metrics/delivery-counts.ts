import { isDeliveryEvent } from '../../domain/catalogue.js'
import type { DeliveryEvent, FailedAttempt, Match, SucceededAttempt } from '../../domain/delivery/events.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { ErrorCode } from '../../domain/targets/attempt-result.js'
import type { Deliveries } from '../delivery/deliveries.js'
import type { Counts, Counters } from './counters.js'
import { projection } from '../projection.js'
import { countExecutions, type ExecutionCount } from './execution-counts.js'

const noAttempts = () => ({
  invocations: 0,
  /** Attempts in which the target was called. They are the samples of the two times. */
  called: 0,
  toStartMs: 0,
  toEndMs: 0,
  retries: 0,
  retryNumbers: 0,
  egressBytes: 0,
  transformationFailures: 0,
  /** Attempts that were withheld because the event had crossed to another bus before. */
  loops: 0,
  /** A rule's first and successful attempts, each with the sum of their times. */
  firsts: 0,
  toFirstMs: 0,
  successes: 0,
  toSuccessMs: 0,
})

export type DeliveryCounts = Counts<
  | keyof ReturnType<typeof noAttempts>
  | ExecutionCount
  | 'evaluated'
  | 'matched'
  | 'listening'
  | 'lettersWritten'
  | 'lettersLost'
>

/**
 * The key of the bus's own counter. Every live bus event is evaluated for every subscriber, so it is counted once, for
 * the bus. A subscriber's count subtracts the bus's when it starts `listening`, and adds it when it stops.
 */
const BUS = 'bus'

const LOOPS: readonly (ErrorCode | undefined)[] = [
  'THIRD_ACCOUNT_HOP_DETECTED',
  'THIRD_REGION_HOP_DETECTED',
  'LOOP_DETECTED',
]

/** Counts what the subscriber metrics need beyond a subscription's progress. */
export const createDeliveryCounts = (counters: Counters, deliveries: Deliveries) => {
  const evaluatedOn = (stream: string): number => counters.of(stream, BUS).evaluated ?? 0

  const countAttempts = (subscriberId: string, attempts: readonly (SucceededAttempt & Partial<FailedAttempt>)[]) => {
    const counts = noAttempts()
    const isOfRule = deliveries.appliedSubscription(subscriberId)?.owner.kind === 'rule'
    let published = -1
    let ingestedMs: number | undefined
    for (const { sequence, number, request, batch, bytes = 0, code, startedMs, durationMs } of attempts) {
      if (number > 1) counts.retries++
      counts.retryNumbers += number - 1
      if (code === 'INPUT_TRANSFORMATION_FAILURE') counts.transformationFailures++
      if (LOOPS.includes(code)) counts.loops++
      if (request === undefined) continue
      if (!batch || batch.first === sequence) counts.invocations++
      if (code === undefined) counts.egressBytes += bytes
      // The bus events of one publish share their time.
      if (revisionOf(sequence) !== published) {
        published = revisionOf(sequence)
        ingestedMs = deliveries.backlogOf(subscriberId).find(sequence)?.delivery.ingestedMs
      }
      if (ingestedMs === undefined) continue
      const toStartMs = Math.max(0, startedMs - ingestedMs)
      const toEndMs = Math.max(0, startedMs + durationMs - ingestedMs)
      counts.called++
      counts.toStartMs += toStartMs
      counts.toEndMs += toEndMs
      if (!isOfRule) continue
      if (number === 1) {
        counts.firsts++
        counts.toFirstMs += toStartMs
      }
      if (code === undefined) {
        counts.successes++
        counts.toSuccessMs += toEndMs
      }
    }
    return counts
  }

  /** Counts each bus event once for the bus, and once for each rule, under the first of its targets that matched it. */
  const countRuleMatches = (recorded: RecordedEvent<DeliveryEvent>, matches: readonly Match[]): void => {
    const onBus = new Set<number>()
    const counted = new Set<string>()
    const byTarget = new Map<string, number>()
    for (const { subscriberId, sequences } of matches) {
      const subscription = deliveries.appliedSubscription(subscriberId)
      // A bus has either rules or subscribers.
      if (subscription?.owner.kind !== 'rule') return
      // The targets of a rule all match the same events of a publish.
      if (counted.size === counted.add(`${sequences[0]} ${subscription.arn}`).size) continue
      byTarget.set(subscriberId, (byTarget.get(subscriberId) ?? 0) + sequences.length)
      for (const sequence of sequences) onBus.add(sequence)
    }
    for (const [id, matched] of byTarget) counters.add(recorded, id, { matched })
    if (onBus.size > 0) counters.add(recorded, BUS, { matched: onBus.size })
  }

  const listen = (recorded: RecordedEvent<DeliveryEvent>, subscriberId: string, listens: boolean): void => {
    const { stream } = recorded
    const listening = Number(listens) - (counters.of(stream, subscriberId).listening ?? 0)
    if (listening !== 0)
      counters.add(recorded, subscriberId, { listening, evaluated: -listening * evaluatedOn(stream) })
  }

  const countsIn = ({ event }: RecordedEvent<DeliveryEvent>): DeliveryCounts | undefined => {
    switch (event.type) {
      case 'BusEventsMatched':
      case 'HistoryMatched':
        return { evaluated: event.evaluated }
      case 'DeliveryAttemptsSucceeded':
      case 'DeliveryAttemptsFailed':
        if (deliveries.appliedSubscription(event.subscriberId)?.pipe) return countExecutions(event.attempts)
        return countAttempts(event.subscriberId, event.attempts)
      case 'DeadLetterWritesTried':
        return {
          lettersWritten: event.writes.filter(({ outcome }) => outcome === 'written').length,
          lettersLost: event.writes.filter(({ outcome }) => outcome === 'lost').length,
        }
      case 'SubscriberRevisionApplied':
      case 'DeliveriesRedriven':
      case 'DeliveriesEnded':
        return undefined
    }
  }

  return projection({
    name: 'delivery-counts',

    on: {
      deliveries(recorded) {
        if (!isDeliveryEvent(recorded)) return
        const { event } = recorded
        if (event.type === 'SubscriberRevisionApplied')
          listen(recorded, event.subscriberId, event.state !== 'withdrawn' && !event.provisioning)
        if (event.type === 'BusEventsMatched') for (const id of event.pastEndOf ?? []) listen(recorded, id, false)
        if (event.type === 'BusEventsMatched') countRuleMatches(recorded, event.matches)
        const counts = countsIn(recorded)
        if (counts) counters.add(recorded, 'subscriberId' in event ? event.subscriberId : BUS, counts)
      },
    },

    /** Counts the events of a classic bus that matched any rule. */
    matchedOn: (busId: string): number => counters.of(streams.deliveries(busId), BUS).matched ?? 0,

    of(busId: string, subscriberId: string): DeliveryCounts {
      const stream = streams.deliveries(busId)
      const counts = counters.of(stream, subscriberId)
      return { ...counts, evaluated: (counts.evaluated ?? 0) + (counts.listening ? evaluatedOn(stream) : 0) }
    },
  })
}
