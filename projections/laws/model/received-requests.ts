import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import type { Received } from '../observations.js'
import type { Tried } from './reference-model.js'

const NONE: readonly Received[] = []

/** Indexes the requests that targets received. If none were observed, it holds nothing and costs nothing. */
export class ReceivedRequests {
  /** By event id, and then by subscriber ARN. */
  readonly byEvent = new Map<string, Map<string, Received[]>>()
  /** The ids of the retained bus events, by bus id and sequence number. */
  readonly eventIds = new Map<string, string>()
  /** The same for the records that pipes read, whose targets know them by their sources' ids. */
  readonly #sourceIds = new Map<string, string>()
  readonly #bySender = new Map<string, Received[]>()

  constructor(private readonly received: readonly Received[] | undefined) {
    for (const request of received ?? NONE) {
      if (!this.#bySender.get(request.subscriberArn)?.push(request))
        this.#bySender.set(request.subscriberArn, [request])
      for (const id of request.eventIds) {
        const bySubscriber = this.byEvent.get(id) ?? new Map<string, Received[]>()
        if (!bySubscriber.get(request.subscriberArn)?.push(request)) bySubscriber.set(request.subscriberArn, [request])
        this.byEvent.set(id, bySubscriber)
      }
    }
  }

  take(recorded: RecordedEvent<DomainEvent>): void {
    if (!this.received || !isIn('events', recorded) || recorded.event.type !== 'BusEventsPublished') return
    for (const [index, { id, archived, sourceRecord }] of recorded.event.entries.entries()) {
      const key = `${idOf(recorded.stream)} ${sequenceAt(recorded.revision, index)}`
      if (sourceRecord) this.#sourceIds.set(key, sourceRecord.id)
      else if (!archived) this.eventIds.set(key, id)
    }
  }

  from(subscriberArn: string): readonly Received[] {
    return this.#bySender.get(subscriberArn) ?? NONE
  }

  /** Returns the requests that could be that attempt's. On a virtual clock, a redrive or a crash can make several. */
  of({ model: { subscription }, sequence, attempt: { startedMs, durationMs } }: Tried): readonly Received[] {
    if (!this.received) return NONE
    const key = `${subscription.busId} ${sequence}`
    const requests = this.byEvent.get(this.eventIds.get(key) ?? this.#sourceIds.get(key) ?? '')?.get(subscription.arn)
    // The targets of a rule share its ARN.
    const isOwn = ({ targetArn, at }: Received) =>
      targetArn === subscription.targetArn && startedMs <= at && at <= startedMs + durationMs
    return requests?.filter(isOwn) ?? NONE
  }
}
