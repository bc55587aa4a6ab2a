import { isOfDelivery } from '../../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../../domain/delivery/events.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import type { Recorded } from '../../../domain/recorded.js'
import { streams } from '../../../domain/streams.js'
import type { Known } from '../../directory.js'
import type { Evidence } from '../evidence.js'
import { busIdOf } from '../naming.js'
import { readOne } from '../reading.js'
import { dossierOf, isOutdated } from './dossier.js'
import { horizonOf, reachOf } from './reach.js'

/** Those that most need attention come first. */
export const VERDICTS = [
  'dead-lettered',
  'dropped',
  'expired',
  'retrying',
  'waiting',
  'skipped',
  'abandoned',
  'delivered',
  'matched',
  'filtered-out',
  'not-subscribed',
] as const

export type Verdict = (typeof VERDICTS)[number]

/** Where a domain event leaves the deliveries that it mentions. */
export const verdictAfter = (event: DeliveryEvent): Verdict => {
  if (event.type === 'DeliveriesEnded') return event.end
  if (event.type === 'DeliveryAttemptsSucceeded') return 'delivered'
  return event.type === 'DeliveryAttemptsFailed' ? 'retrying' : 'waiting'
}

export const isOpenAfter = ({ event }: Recorded<DeliveryEvent>): boolean =>
  ['waiting', 'retrying'].includes(verdictAfter(event))

/** The deliveries that a domain event moves on. A subscriber may come more than once. */
export const deliveriesIn = (
  event: DeliveryEvent,
): readonly { readonly subscriberId: string; readonly sequences: readonly number[] }[] => {
  if ('matches' in event) return event.matches
  return 'writes' in event ? [] : [{ subscriberId: event.subscriberId, sequences: sequencesIn(event) }]
}

/** Absent if retention has dropped it. */
export const readDelivery = async (
  evidence: Evidence,
  busId: string,
  revision: number,
): Promise<Recorded<DeliveryEvent> | undefined> => {
  const recorded = await readOne(evidence, streams.deliveries(busId), revision)
  return recorded?.revision === revision && isOfDelivery(recorded) ? recorded : undefined
}

/** Gives one subscriber's verdicts on its bus's events. Call the result with one record's at a time, in order. */
export const verdictsFor = async (
  evidence: Evidence,
  subscriber: Known,
): Promise<(busEvents: readonly BusEvent[]) => Promise<Verdict[]>> => {
  const busId = busIdOf(subscriber)
  let dossier = await dossierOf(evidence, subscriber)

  const summaryOf = async (revision: number) => {
    const event = (await readDelivery(evidence, busId, revision))?.event
    const own = event ? deliveriesIn(event).filter(({ subscriberId }) => subscriberId === subscriber.id) : []
    return { verdict: event && verdictAfter(event), sequences: new Set(own.flatMap(({ sequences }) => sequences)) }
  }
  // One deliveries record often covers many publishes in a row, so each call keeps its summaries for the next.
  let kept = new Map<number, Awaited<ReturnType<typeof summaryOf>>>()

  return async (busEvents) => {
    const [first, last] = [busEvents[0], busEvents.at(-1)]
    if (!first || !last) return []
    const horizon = horizonOf(evidence, busId)
    const summaries: typeof kept = new Map()
    for (const revision of evidence.projections.trail.deliveriesMentioning(busId, first.sequence, last.sequence))
      summaries.set(revision, kept.get(revision) ?? (await summaryOf(revision)))
    kept = summaries
    if (isOutdated(evidence, dossier)) dossier = await dossierOf(evidence, subscriber)

    const inOrder = [...summaries.values()]
    return busEvents.map(
      (busEvent) =>
        inOrder.findLast(({ sequences }) => sequences.has(busEvent.sequence))?.verdict ??
        reachOf(evidence, dossier, busEvent, horizon).verdict,
    )
  }
}
