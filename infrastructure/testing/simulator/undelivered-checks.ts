// Holds what the investigations say of undelivered events to every record that was ever appended.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import { formatSequence, revisionOf } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import { FAILED_ENDS } from '../../../projections/delivery/redrivable.js'
import type { QueryContext } from '../../../projections/queries/context/query.js'
import { explain } from '../../../projections/queries/explain/explain.js'
import { DAY_MS } from '../time.js'
import { KEPT_DAYS } from './story.js'
import type { Violation } from './world.js'

interface Undelivered {
  readonly busId: string
  readonly subscriberId: string
  readonly sequence: number
  readonly end: string
}

/** The deliveries whose last end was a failure, on buses that have always kept such events and never run out of room. */
const owedIn = (records: readonly RecordedEvent<DomainEvent>[], sinceMs: number): Undelivered[] => {
  const undelivered = new Map<string, Undelivered>()
  const ingestedMs = new Map<string, number>()
  const excused = new Set<string>()
  for (const { event, stream, revision, timeMs } of records) {
    if (event.type === 'BusEventsPublished') ingestedMs.set(`${idOf(stream)} ${revision}`, timeMs)
    if ((event.type === 'BusCreated' || event.type === 'BusRetentionChanged') && !event.keepsUndelivered)
      excused.add(event.id)
    if (event.type === 'StreamCut' && event.evicted) excused.add(idOf(event.stream))
    if (event.type === 'DeliveriesEnded' && FAILED_ENDS.some((end) => end === event.end))
      for (const sequence of event.sequences) {
        const { subscriberId, end } = event
        undelivered.set(`${subscriberId} ${sequence}`, { busId: idOf(stream), subscriberId, sequence, end })
      }
    if (event.type === 'DeliveriesRedriven' || event.type === 'DeliveriesDismissed')
      for (const sequence of 'matches' in event ? sequencesIn(event) : event.sequences)
        undelivered.delete(`${event.subscriberId} ${sequence}`)
  }
  return [...undelivered.values()].filter(
    ({ busId, sequence }) => !excused.has(busId) && (ingestedMs.get(`${busId} ${revisionOf(sequence)}`) ?? 0) > sinceMs,
  )
}

export const checkUndelivered = async (
  queryContext: QueryContext,
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Violation | undefined> => {
  const { projections, nowMs } = queryContext
  for (const { subscriberId, sequence, end } of owedIn(records, nowMs - (1 + KEPT_DAYS) * DAY_MS)) {
    const [event, subscriber] = [formatSequence(sequence), projections.directory.byId(subscriberId)?.arn]
    const answer = await explain.ask(queryContext, { event, subscriber })
    const [fate] = E.isRight(answer) ? answer.right.subscribers : []
    const canBeSentTo = projections.subscribers.byId(subscriberId)?.revoked === false
    if (fate?.verdict === end && (fate.redrivableUntil || !canBeSentTo)) continue
    const said = E.isLeft(answer) ? answer.left.message : `${fate?.verdict}, and not redrivable`
    return {
      check: 'undelivered-stays-redrivable',
      message: `Event ${event} was ${end} for ${subscriber}, but explain says: ${said}`,
    }
  }
  return undefined
}
