import { isDeliveryEvent } from '../../domain/catalogue.js'
import type { DeliveryEvent, FailedAttempt, SucceededAttempt } from '../../domain/delivery/events.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Deliveries } from '../delivery/deliveries.js'
import type { Counts, Counters } from './counters.js'
import { projection } from '../projection.js'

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
})

export type DeliveryCounts = Counts<
  keyof ReturnType<typeof noAttempts> | 'evaluated' | 'listening' | 'lettersWritten' | 'lettersLost'
>

/**
 * The key of the bus's own counter. Every live bus event is evaluated for every subscriber, so it is counted once, for
 * the bus. A subscriber's count subtracts the bus's when it starts `listening`, and adds it when it stops.
 */
const BUS = 'bus'

/** Counts what the subscriber metrics need beyond a subscription's progress. */
export const createDeliveryCounts = (counters: Counters, deliveries: Deliveries) => {
  const evaluatedOn = (stream: string): number => counters.of(stream, BUS).evaluated ?? 0

  const countAttempts = (subscriberId: string, attempts: readonly (SucceededAttempt & Partial<FailedAttempt>)[]) => {
    const counts = noAttempts()
    let published = -1
    let ingestedMs: number | undefined
    for (const { sequence, number, request, batch, bytes = 0, code, startedMs, durationMs } of attempts) {
      if (number > 1) counts.retries++
      counts.retryNumbers += number - 1
      if (code === 'INPUT_TRANSFORMATION_FAILURE') counts.transformationFailures++
      if (request === undefined) continue
      if (!batch || batch.first === sequence) counts.invocations++
      if (code === undefined) counts.egressBytes += bytes
      // The bus events of one publish share their time.
      if (revisionOf(sequence) !== published) {
        published = revisionOf(sequence)
        ingestedMs = deliveries.backlogOf(subscriberId).find(sequence)?.delivery.ingestedMs
      }
      if (ingestedMs === undefined) continue
      counts.called++
      counts.toStartMs += Math.max(0, startedMs - ingestedMs)
      counts.toEndMs += Math.max(0, startedMs + durationMs - ingestedMs)
    }
    return counts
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
        const counts = countsIn(recorded)
        if (counts) counters.add(recorded, 'subscriberId' in event ? event.subscriberId : BUS, counts)
      },
    },

    of(busId: string, subscriberId: string): DeliveryCounts {
      const stream = streams.deliveries(busId)
      const counts = counters.of(stream, subscriberId)
      return { ...counts, evaluated: (counts.evaluated ?? 0) + (counts.listening ? evaluatedOn(stream) : 0) }
    },
  })
}
