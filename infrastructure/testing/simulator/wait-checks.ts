// Checks that `explain` accounts for all of each event's time.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { QueryContext } from '../../../projections/queries/context/query.js'
import type { SubscriberOutcome } from '../../../projections/queries/explain/answer.js'
import { explain } from '../../../projections/queries/explain/explain.js'
import type { Violation } from './world.js'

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
    event.type === 'BusEventsPublished' ? event.entries.map(({ id }) => id) : [],
  )
  const stride = Math.ceil(ids.length / EVENTS_MAX)
  for (const eventId of ids.filter((_, index) => index % stride === 0)) {
    const answer = await explain.ask(queryContext, { event: eventId })
    // Retention has dropped it.
    if (E.isLeft(answer)) continue
    for (const fate of answer.right.subscribers) {
      const problem = unexplainedIn(fate)
      if (problem)
        return {
          check: 'every-wait-has-a-cause',
          eventId,
          message: `Of event ${eventId} and ${fate.name}, explain ${problem}.`,
        }
    }
  }
  return undefined
}
