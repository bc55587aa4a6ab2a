// Checks `explain` against every record that was ever appended: undelivered events stay redrivable, and every wait has
// a cause.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../../../domain/catalogue.js'
import { sequencesIn } from '../../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { formatSequence, revisionOf } from '../../../../domain/publishing/sequence.js'
import { FAILED_ENDS } from '../../../../projections/delivery/redrivable.js'
import type { QueryContext } from '../../../../projections/queries/context/query.js'
import { permanentNameOf } from '../../../../projections/queries/context/resolve-name.js'
import type { ResourceEntry } from '../../../../projections/resources/directory.js'
import type { SubscriberOutcome } from '../../../../projections/queries/explain/answer.js'
import { explain } from '../../../../projections/queries/explain/explain.js'
import { DAY_MS } from '../../../../domain/support/time.js'
import { KEPT_DAYS } from '../story.js'
import type { Violation } from '../world.js'

interface Undelivered {
  readonly busId: string
  readonly subscriberId: string
  readonly sequence: number
  readonly end: string
}

/** The deliveries whose last end was a failure, on buses that have always kept such events and never run out of room. */
const redrivableIn = (records: readonly RecordedEvent<DomainEvent>[], sinceMs: number): Undelivered[] => {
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
        undelivered.delete(`${('inheritedFrom' in event && event.inheritedFrom) || event.subscriberId} ${sequence}`)
  }
  return [...undelivered.values()].filter(
    ({ busId, sequence }) => !excused.has(busId) && (ingestedMs.get(`${busId} ${revisionOf(sequence)}`) ?? 0) > sinceMs,
  )
}

/** Whether a subscription still exists, or another has its name on its bus. Revoking either of them ends that. */
const canBeSentTo = (
  { directory }: QueryContext['projections'],
  entry: ResourceEntry,
  records: readonly RecordedEvent<DomainEvent>[],
): boolean => {
  const wasRevoked = ({ stream }: ResourceEntry) =>
    records.some((recorded) => recorded.stream === stream && recorded.event.type === 'SubscriberRevoked')
  const heir = directory
    .subscribersOf(entry.busId!)
    .find(({ name, deletedMs }) => name === entry.name && deletedMs === undefined)
  return heir !== undefined && !wasRevoked(entry) && !wasRevoked(heir)
}

export const checkUndelivered = async (
  queryContext: QueryContext,
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Violation | undefined> => {
  const { projections, nowMs } = queryContext
  for (const { subscriberId, sequence, end } of redrivableIn(records, nowMs - (1 + KEPT_DAYS) * DAY_MS)) {
    const entry = projections.directory.byId(subscriberId)!
    if (projections.erasures.isErased(entry.busId!, sequence)) continue
    const [event, subscriber] = [formatSequence(sequence), permanentNameOf(entry)]
    const answer = await explain.ask(queryContext, { event, subscriber })
    const [outcome] = E.isRight(answer) ? answer.right.subscribers : []
    if (outcome?.verdict === end && (outcome.redrivableUntil || !canBeSentTo(projections, entry, records))) continue
    const said = E.isLeft(answer) ? answer.left.message : `${outcome?.verdict}, and not redrivable`
    return {
      check: 'undelivered-stays-redrivable',
      message: `Event ${event} was ${end} for ${subscriber}, but explain says: ${said}`,
    }
  }
  return undefined
}

/** Waits of under 100 ms are not shown, and a few of them may come in a row. */
const GAP_MAX_MS = 500
/** Explaining is slow beside the rest of a run, so only this many events are looked at, spread evenly. */
const EVENTS_MAX = 40

/** Describes the first part of a delivery's time that no attempt and no wait with a cause covers, if there is one. */
export const unexplainedIn = ({ timeline }: SubscriberOutcome): string | undefined => {
  let coveredMs: number | undefined
  for (const step of timeline) {
    const timeMs = Date.parse(step.time)
    if (step.type === 'published') coveredMs = timeMs
    const isOfDelivery = ['matched', 'redriven', 'attempt', 'ended', 'wait'].includes(step.type)
    if (coveredMs === undefined || !isOfDelivery || (step.type === 'wait' && step.for === 'unrecorded')) continue
    if (timeMs - coveredMs > GAP_MAX_MS) return `has no cause for the ${timeMs - coveredMs} ms before ${step.time}`
    if (step.type === 'wait' && timeMs < coveredMs) return `counts the time from ${step.time} twice`
    coveredMs = Math.max(coveredMs, timeMs + ('durationMs' in step ? step.durationMs : 0))
  }
  return undefined
}

export const checkWaits = async (
  queryContext: QueryContext,
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Violation | undefined> => {
  const ids = records.flatMap(({ event }) =>
    event.type === 'BusEventsPublished' ? event.entries.flatMap(({ id, archived }) => (archived ? [] : id)) : [],
  )
  const stride = Math.ceil(ids.length / EVENTS_MAX)
  for (const eventId of ids.filter((_, index) => index % stride === 0)) {
    const answer = await explain.ask(queryContext, { event: eventId })
    // Retention has dropped it.
    if (E.isLeft(answer)) continue
    for (const outcome of answer.right.subscribers) {
      const problem = unexplainedIn(outcome)
      if (problem)
        return {
          check: 'every-wait-has-a-cause',
          eventId,
          message: `Of event ${eventId} and ${outcome.name}, explain ${problem}.`,
        }
    }
  }
  return undefined
}
