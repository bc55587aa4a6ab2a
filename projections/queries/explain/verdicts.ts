import { isDismissal, isOfDelivery } from '../../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../../domain/delivery/events.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { DeliveryFact } from '../../../domain/undelivered/copies.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { copiedFactsOf, isKnownFor } from '../readers/copies.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf } from '../context/resolve-name.js'
import { readOne } from '../../ledger/read-stream.js'
import { subscriptionContextOf, isOutdated } from './subscription-context.js'
import { readPositionOf, nonDeliveryReasonOf } from './why-not-matched.js'
import { hasCapability } from '../../resources/kinds.js'
import type { SubscriberOutcome } from './answer.js'

/** What can become of a bus event for one subscriber. The verdicts that most need attention come first. */
export const VERDICTS = [
  'dead-lettered',
  'dropped',
  'expired',
  'retrying',
  'returned',
  'waiting',
  'skipped',
  'abandoned',
  'erased',
  'delivered',
  'matched',
  'filtered-out',
  'not-subscribed',
  'no-evidence',
] as const

export type Verdict = (typeof VERDICTS)[number]

/** The verdict of the deliveries that a domain event mentions, just after that event. */
const verdictOfAll = (event: DeliveryEvent): Verdict => {
  if (event.type === 'DeliveriesEnded') return event.end
  if (event.type === 'DeliveryAttemptsSucceeded') return 'delivered'
  return event.type === 'DeliveryAttemptsFailed' ? 'retrying' : 'waiting'
}

/** An archive is fed by a rule, and a delivery by that rule means that the event was archived. */
export const isArchived = ({ verdict, archive }: SubscriberOutcome): boolean =>
  verdict === 'delivered' && archive !== undefined

/** The records that a pipe's enrichment dropped. Their attempts succeeded, though the target never got them. */
const droppedByEnrichment = (event: DeliveryFact): number[] =>
  event.type === 'DeliveryAttemptsSucceeded'
    ? event.attempts.filter(({ enrichment }) => enrichment?.recordCount === 0).map(({ sequence }) => sequence)
    : []

export const verdictAfter = (event: DeliveryEvent, sequence: number): Verdict =>
  droppedByEnrichment(event).includes(sequence) ? 'filtered-out' : verdictOfAll(event)

export const isOpen = (verdict: Verdict): boolean => verdict === 'waiting' || verdict === 'retrying'

export const isOpenAfter = ({ event }: RecordedEvent<DeliveryEvent>): boolean => isOpen(verdictOfAll(event))

/** Lists the deliveries whose state a domain event changes. A subscriber may appear more than once. */
export const deliveriesIn = (
  event: DeliveryFact,
): readonly { readonly subscriberId: string; readonly sequences: readonly number[] }[] => {
  if ('matches' in event) return event.matches
  return 'writes' in event || event.type === 'DeliveriesDismissed'
    ? []
    : [{ subscriberId: event.subscriberId, sequences: sequencesIn(event) }]
}

/** Reads one record of a bus's deliveries stream. Returns `undefined` if retention has dropped it. */
export const readDelivery = async (
  context: QueryContext,
  busId: string,
  revision: number,
): Promise<RecordedEvent<DeliveryEvent> | undefined> => {
  const recorded = await readOne(context, streams.deliveries(busId), revision)
  return recorded?.revision === revision && isOfDelivery(recorded) ? recorded : undefined
}

/** A record of the deliveries stream, or the copy of one. */
export type Fact = RecordedEvent<DeliveryFact> & { readonly isCopy?: true; readonly subscriberRevision?: number }

/**
 * Reads, in order, the records that may mention a range of the bus events of one publish. Where retention has dropped a
 * record, its copies take its place. Records in `alreadyRead` are not read again.
 */
export const factsAbout = async (
  context: QueryContext,
  busId: string,
  [first, last]: readonly [first: number, last: number],
  alreadyRead: readonly Fact[] = [],
): Promise<Fact[]> => {
  const { recordIndex } = context.projections
  const before = new Map(alreadyRead.filter(({ isCopy }) => !isCopy).map((fact) => [fact.revision, fact]))
  const retained = new Map<number, Fact>()
  const revisions = recordIndex.deliveriesMentioning(busId, first, last)
  for (const revision of revisions) {
    const recorded = before.get(revision) ?? (await readOne(context, streams.deliveries(busId), revision))
    if (recorded?.revision === revision && (isOfDelivery(recorded) || isDismissal(recorded)))
      retained.set(revision, recorded)
  }
  // A record is copied before it is dropped, so the copies are looked for last.
  const copies = (await copiedFactsOf(context, busId, revisionOf(first))).filter(
    ({ revision }) => !retained.has(revision),
  )
  return [...copies, ...retained.values()].sort((a, b) => a.revision - b.revision)
}

/**
 * Returns a function that gives one subscriber's verdicts. Call it with the bus events of one record at a time, in
 * order. An old bus event that is kept only for other subscribers has no verdict.
 */
export const verdictsFor = async (
  context: QueryContext,
  subscriber: ResourceEntry,
): Promise<(busEvents: readonly BusEvent[]) => Promise<(Verdict | undefined)[]>> => {
  const busId = busIdOf(subscriber)
  // This is a rule that has never had a target.
  if (!hasCapability(subscriber, 'subscription'))
    return (busEvents) => Promise.resolve(busEvents.map(() => 'not-subscribed'))
  let subscriptionContext = await subscriptionContextOf(context, subscriber)

  const summaryOf = ({ event }: Fact) => {
    const own = deliveriesIn(event).filter(({ subscriberId }) => subscriberId === subscriber.id)
    const verdict = event.type === 'DeliveriesDismissed' ? undefined : verdictOfAll(event)
    const dropped = new Set(droppedByEnrichment(event))
    return {
      verdictOf: (sequence: number) => (dropped.has(sequence) ? 'filtered-out' : verdict),
      sequences: new Set(own.flatMap(({ sequences }) => sequences)),
    }
  }
  // One deliveries record often covers many publishes in a row, so each call keeps its summaries for the next.
  let summaries = new Map<Fact, ReturnType<typeof summaryOf>>()

  return async (busEvents) => {
    const [first, last] = [busEvents[0], busEvents.at(-1)]
    if (!first || !last) return []
    const readPosition = readPositionOf(context, busId)
    const facts = await factsAbout(context, busId, [first.sequence, last.sequence], [...summaries.keys()])
    summaries = new Map(facts.map((fact) => [fact, summaries.get(fact) ?? summaryOf(fact)]))
    if (isOutdated(context, subscriptionContext)) subscriptionContext = await subscriptionContextOf(context, subscriber)

    const inOrder = [...summaries.values()]
    return busEvents.map((busEvent) =>
      isKnownFor(context, busId, subscriber.id, busEvent.sequence)
        ? (inOrder.findLast(({ sequences }) => sequences.has(busEvent.sequence))?.verdictOf(busEvent.sequence) ??
          nonDeliveryReasonOf(context, subscriptionContext, busEvent, readPosition).verdict)
        : undefined,
    )
  }
}
