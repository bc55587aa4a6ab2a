import { windowStartMs } from '../../../domain/bus/retention.js'
import { isIn } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/cut.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import type { Recorded } from '../../../domain/recorded.js'
import { idOf, streams } from '../../../domain/streams.js'
import { readDeliveryCopy } from '../../../domain/undelivered/copies.js'
import type { KeptEvent } from '../../../domain/undelivered/events.js'
import { FAILED_ENDS } from '../../bad-ends.js'
import { entriesOf } from '../../tables.js'
import { law, OVERTAKING_MS, theEvent, type Bench, type Watcher } from './law.js'

/** An undelivered bus event: when it was ingested, and whether a copy of it has been seen. */
interface Undelivered {
  readonly ingestedMs: number
  readonly isCopied?: true
}

const watch = ({ projections, notes, cuts }: Bench): Watcher => {
  const undeliveredOf = (subscriberId: string) => notes.dense<Undelivered>(`undelivered/${subscriberId}`)
  const subscriberIdsOn = (busId: string) => projections.directory.subscribersOf(busId).map(({ id }) => id)

  /** A node that records at a time inside a gap has not leapt it, and so did witness that time. */
  const keptFromMs = ({ event, timeMs }: Recorded<StreamCut>): number => {
    const timeline = projections.server().timeline.filter(({ toMs }) => toMs <= timeMs)
    return windowStartMs(projections.undeliveredRetentionOf(idOf(event.stream)), timeline, timeMs + OVERTAKING_MS)
  }

  /** The copies of bus events before this have since been dropped, so their absence shows nothing. */
  const releasedBefore = (busId: string): number =>
    (cuts.get(streams.undelivered(busId)) ?? []).reduce(
      (last, { event }) => Math.max(last, event.released?.beforeSequence ?? 0),
      0,
    )

  const cutBusEvents = (cut: Recorded<StreamCut>): string | undefined => {
    const busId = idOf(cut.event.stream)
    const [fromMs, released] = [keptFromMs(cut), releasedBefore(busId)]
    const from = sequenceAt(
      cuts.get(cut.event.stream)?.findLast(({ revision }) => revision < cut.revision)?.event.beforeRevision ?? 0,
    )
    for (const id of subscriberIdsOn(busId))
      for (const [sequence, { ingestedMs, isCopied }] of entriesOf(undeliveredOf(id), {
        from,
        below: sequenceAt(cut.event.beforeRevision),
      })) {
        const isDue = cut.event.copiedUndelivered && ingestedMs >= fromMs
        if (isDue && !isCopied && sequence >= released)
          return `drops ${theEvent(sequence)}, which was undelivered and has no copy`
        if (!isDue) undeliveredOf(id).delete(sequence)
      }
    return undefined
  }

  const cutCopies = (cut: Recorded<StreamCut>): string | undefined => {
    const { beforeSequence: below = 0, evicted } = cut.event.released ?? {}
    const [fromMs, counts] = [keptFromMs(cut), new Map(evicted?.counts)]
    for (const id of subscriberIdsOn(idOf(cut.event.stream))) {
      let allowed = counts.get(id) ?? 0
      for (const [sequence, { ingestedMs }] of entriesOf(undeliveredOf(id), { below })) {
        if (ingestedMs >= fromMs && allowed-- === 0)
          return `drops the copy of ${theEvent(sequence)} before its time, and does not count it as lost to the size limit`
        undeliveredOf(id).delete(sequence)
      }
    }
    return undefined
  }

  const noteCopy = (recorded: Recorded<KeptEvent>): void => {
    const { event } = recorded
    if (event.type === 'DeliveryRecordKept') return void readDeliveryCopy({ ...recorded, event })
    for (const { subscriberId, sequences } of event.keptFor)
      for (const sequence of sequences)
        if (undeliveredOf(subscriberId).get(sequence))
          undeliveredOf(subscriberId).set(sequence, { ingestedMs: event.original.timeMs, isCopied: true })
  }

  return {
    record(recorded) {
      const { event } = recorded
      if (isIn('undelivered', recorded)) return void noteCopy(recorded)
      if (event.type === 'DeliveriesDismissed')
        for (const sequence of event.sequences) undeliveredOf(event.subscriberId).delete(sequence)
      if (!isIn('retention', recorded)) return undefined
      if (recorded.event.released) return cutCopies(recorded)
      return recorded.event.stream === streams.busEvents(idOf(recorded.event.stream))
        ? cutBusEvents(recorded)
        : undefined
    },
    opened: ({ career, sequence, docket }) =>
      void (docket.redrive && undeliveredOf(career.subscriber.id).delete(sequence)),
    ended({ career: { subscriber }, sequence, docket: { ingestedMs }, event }) {
      if (!FAILED_ENDS.some((end) => end === event.end)) return undefined
      // A redriven bus event may have been copied while its delivery was open.
      const isCopied = projections.kept.deliveryOf(subscriber.id, sequence) && true
      return void undeliveredOf(subscriber.id).set(sequence, { ingestedMs, isCopied })
    },
  }
}

export const undeliveredIsKept = law({
  name: 'undelivered-is-kept',
  statement:
    'An event that was dropped, dead-lettered or expired is copied before retention drops it, and the copy stays until it is redriven, dismissed, past its time, or counted as lost to the size limit.',
  watch,
})
