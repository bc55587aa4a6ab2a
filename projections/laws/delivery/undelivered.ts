import { windowStartMs } from '../../../domain/publishing/retention.js'
import { isIn } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { FAILED_ENDS } from '../../delivery/redrivable.js'
import { deleteOldest, entriesOf } from '../../tables/tables.js'
import { law, OVERTAKING_MS, retainedFromSequence, theEvent, type LawContext, type Checker } from '../law.js'

const watch = (context: LawContext): Checker => {
  const { projections, notes, truncations, referenceModel } = context
  /** By sequence number, when each undelivered bus event was ingested. */
  const undeliveredOf = (subscriberId: string) => notes.dense<number>(`undelivered/${subscriberId}`)
  const copiedFor = (subscriberId: string) => notes.dense<true>(`copied/${subscriberId}`)
  /** By sequence number, the replaced subscriber that an event was redriven from. A copy made for that one will do. */
  const inheritedBy = (subscriberId: string) => notes.dense<string>(`inherited/${subscriberId}`)
  const isCopied = (subscriberId: string | undefined, sequence: number): boolean =>
    subscriberId !== undefined &&
    (copiedFor(subscriberId).get(sequence) ?? isCopied(inheritedBy(subscriberId).get(sequence), sequence))

  /** Forgets the undelivered bus events that a truncation was allowed to drop. */
  const forgetDroppable = ({ event, timeMs }: RecordedEvent<StreamCut>): void => {
    const busId = idOf(event.stream)
    // A node that wrote a record during a downtime counted that time as uptime.
    const timeline = projections.server().timeline.filter(({ toMs }) => toMs <= timeMs)
    const keptFromMs = windowStartMs(projections.undeliveredRetentionOf(busId), timeline, timeMs + OVERTAKING_MS)
    for (const { id } of projections.directory.subscribersOf(busId)) {
      if (event.copiesBefore === undefined) deleteOldest(undeliveredOf(id), { below: sequenceAt(event.beforeRevision) })
      deleteOldest(undeliveredOf(id), {}, (ingestedMs) => ingestedMs < keptFromMs)
    }
  }

  const evictedOf = (busId: string, subscriberId: string): number =>
    (truncations.get(streams.undelivered(busId)) ?? [])
      .flatMap(({ event }) => event.evicted?.counts ?? [])
      .reduce((sum, [id, count]) => sum + (id === subscriberId ? count : 0), 0)

  return {
    record(recorded) {
      const { event } = recorded
      if (event.type === 'BusEventsKept')
        for (const { subscriberId, sequences } of event.keptFor)
          for (const sequence of sequences) copiedFor(subscriberId).set(sequence, true)
      if (event.type === 'DeliveriesDismissed')
        for (const sequence of event.sequences) undeliveredOf(event.subscriberId).delete(sequence)
      if (isIn('retention', recorded) && ['events', 'undelivered'].includes(categoryOf(recorded.event.stream)))
        forgetDroppable(recorded)
      return undefined
    },
    opened({ model: { subscription }, sequence, delivery: { redrive } }) {
      if (redrive) undeliveredOf(redrive.inheritedFrom ?? subscription.id).delete(sequence)
      if (redrive?.inheritedFrom) inheritedBy(subscription.id).set(sequence, redrive.inheritedFrom)
      return undefined
    },
    ended({ model, sequence, delivery, event }) {
      if (FAILED_ENDS.some((end) => end === event.end))
        undeliveredOf(model.subscription.id).set(sequence, delivery.ingestedMs)
      return undefined
    },
    finish() {
      for (const { subscription } of referenceModel.subscriptions.values()) {
        const { id, busId, arn } = subscription
        const last = truncations.get(streams.busEvents(busId))?.at(-1)
        if (last?.event.copiesBefore === undefined) continue
        const keptFromMs = projections.undeliveredWindowStartMs(busId, referenceModel.latestMs + OVERTAKING_MS)
        let allowed = evictedOf(busId, id)
        for (const [sequence, ingestedMs] of entriesOf(undeliveredOf(id), {
          below: retainedFromSequence(context, busId),
        }))
          if (
            ingestedMs >= keptFromMs &&
            !projections.erasures.isErased(busId, sequence) &&
            !isCopied(id, sequence) &&
            allowed-- === 0
          )
            return {
              cause: `${arn} never got ${theEvent(sequence)}, which has been dropped before its time with no copy.`,
            }
      }
      return undefined
    },
  }
}

export const undeliveredIsKept = law({
  name: 'undelivered-is-kept',
  statement:
    'An event that was dropped, dead-lettered or expired is copied before retention drops it, and the copy stays until it is redriven, dismissed, erased, past its time, or counted as lost to the size limit.',
  watch,
})
