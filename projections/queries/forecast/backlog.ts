// What will become of the events that wait for a subscriber.
import { isMatchingHistory } from '../../../domain/delivery/progress.js'
import type { Delivery } from '../../../domain/delivery/view.js'
import { uptimeMs } from '../../../domain/server/timeline.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { durationInWords } from '../context/duration.js'
import type { QueryContext } from '../context/query.js'
import { undeliveredOf } from '../undelivered/summary.js'
import { eventsInWords, withFullStop } from '../context/wording.js'
import type { Concern } from './warning.js'

/** A backlog may be millions long, and no more than this many of its deliveries are read. */
const READ_MAX = 10_000
const RECENT_MS = 3_600_000

export const waitingFor = ({ projections }: QueryContext, { id }: Subscriber): number =>
  projections.deliveries.progressIfAny(id)?.open ?? 0

export const backlogsByTarget = (context: QueryContext, subscribers: readonly Subscriber[]): Map<string, number[]> => {
  const byTarget = new Map(subscribers.map(({ targetArn }): [string, number[]] => [targetArn, []]))
  for (const each of subscribers)
    if (each.state === 'RUNNING') byTarget.get(each.targetArn)?.push(waitingFor(context, each))
  return byTarget
}

export const hasHistoryToMatch = ({ projections }: QueryContext, { id, replay }: Subscriber): boolean => {
  const progress = projections.deliveries.progressIfAny(id)
  return progress ? isMatchingHistory(progress) : replay !== undefined
}

/** A redrive gives a delivery another retention period, for as long as the bus keeps its event as undelivered. */
export const expiresInMs = (
  { projections, nowMs }: QueryContext,
  { busId }: Subscriber,
  { ingestedMs, redrive }: Pick<Delivery, 'ingestedMs' | 'redrive'>,
): number => {
  const { timeline } = projections.server()
  const { periodMs } = projections.deliveryView.retentionOf(busId)
  const leftMs = (sinceMs: number) => periodMs - (uptimeMs(timeline, nowMs) - uptimeMs(timeline, sinceMs))
  if (!redrive) return leftMs(ingestedMs)
  return Math.min(leftMs(redrive.atMs), leftMs(ingestedMs) + projections.keptUndeliveredMs(busId))
}

/** A status such as 404 is not retried, so it leaves nothing waiting by which to notice it. */
const dropConcerns = ({ projections, nowMs }: QueryContext, { id, busId }: Subscriber): Concern[] => {
  const now = projections.deliveries.progressIfAny(id)?.ends ?? {}
  if (!now.dropped && !now['dead-lettered']) return []
  const before = projections.countHistory.at(busId, id, nowMs - RECENT_MS)?.ends ?? {}
  const recent = (end: keyof typeof now): number => (now[end] ?? 0) - (before[end] ?? 0)
  const lost = recent('dropped') + recent('dead-lettered')
  if (lost === 0 || recent('delivered') > 0) return []
  const mayRedrive = undeliveredOf(projections, busId, id, nowMs).count > 0
  const message =
    `In the last ${durationInWords(RECENT_MS)} ${eventsInWords(lost)} ended badly, and none was delivered. ` +
    `Ask explain for the cause, ${mayRedrive ? 'repair it, and then redrive' : 'and repair it'}.`
  return [{ code: 'dropping', message }]
}

/** Only an attempt shows that a host is down, or that its name leads to an address that the server refuses. */
export const failureConcerns = (context: QueryContext, subscriber: Subscriber): Concern[] => {
  if (waitingFor(context, subscriber) === 0) return dropConcerns(context, subscriber)
  const [retried] = context.projections.deliveries.backlogOf(subscriber.id).retriesDue(Number.MAX_SAFE_INTEGER - 1, 1)
  if (!retried?.retry || isBeingSkipped(context, subscriber, retried)) return dropConcerns(context, subscriber)
  const { MaxRetryAttempts, MaxEventAgeInSeconds } = subscriber.retryPolicy
  const message =
    `Attempts are failing with ${retried.retry.lastCode}: ${withFullStop(retried.retry.lastMessage)} ` +
    `Repair the target before an event's ${MaxRetryAttempts} retries or ${durationInWords(MaxEventAgeInSeconds * 1000)} run out, or pause the subscriber.`
  return [{ code: 'failing', message }]
}

/** A resume at LATEST returns before the ends of what it skips are recorded. */
const isBeingSkipped = (
  { projections: { deliveries } }: QueryContext,
  { id }: Subscriber,
  delivery: Delivery,
): boolean =>
  deliveries.changesOf(id).some(({ resumesAtLatest }) => resumesAtLatest) ||
  (!delivery.redrive && delivery.sequence < deliveries.progressOf(id).skipsBeforeSequence)

/** A resumed backlog, a replay and a redrive do not age while they wait. Behind one of those, the count is a minimum. */
const ageingCount = (context: QueryContext, subscriber: Subscriber, oldest: Delivery): number => {
  const { deliveries } = context.projections
  const { state, backlogBeforeSequence, open } = deliveries.progressOf(subscriber.id)
  // In a FIFO group an event ages only once it is first in line.
  if (state !== 'running' || subscriber.ordering === 'FIFO') return 0
  if (oldest.sequence >= backlogBeforeSequence) return open
  return deliveries.backlogOf(subscriber.id).oldest(READ_MAX, backlogBeforeSequence).length
}

/** `counts` are the backlogs of its destination's running subscribers, with its own. They take turns within the rate. */
export const rateConcerns = (context: QueryContext, subscriber: Subscriber, counts: readonly number[]): Concern[] => {
  const { projections } = context
  const destination = projections.apiDestinations.byArn(subscriber.targetArn)
  const waiting = waitingFor(context, subscriber)
  if (!destination || waiting === 0) return []
  const { name, ratePerSecond } = destination
  const backlog = projections.deliveries.backlogOf(subscriber.id)
  const [oldest] = backlog.oldest(1)
  if (!oldest || isBeingSkipped(context, subscriber, oldest)) return []

  const timeToSendMs = (count: number): number =>
    (1000 * counts.reduce((sum, each) => sum + Math.min(each, count), 0)) / ratePerSecond
  const pace = (count: number): string =>
    `At its destination's limit of ${ratePerSecond} a second, ${eventsInWords(count)} will take ${durationInWords(timeToSendMs(count))} to send`
  const raise = `Raise the InvocationRateLimitPerSecond of ${name} (subscribe --rate)`
  const concerns: Concern[] = []

  const maxAgeMs = subscriber.retryPolicy.MaxEventAgeInSeconds * 1000
  const ageing = timeToSendMs(waiting) > maxAgeMs ? ageingCount(context, subscriber, oldest) : 0
  if (timeToSendMs(ageing) > maxAgeMs)
    concerns.push({
      code: 'outlasts-age',
      message:
        `${pace(ageing)}, and those that wait for over ${durationInWords(maxAgeMs)} end unsent. ` +
        `${raise}, or pause and resume the subscriber, after which they do not age.`,
    })

  const leftMs = (delivery: Pick<Delivery, 'ingestedMs' | 'redrive'>) => expiresInMs(context, subscriber, delivery)
  const willExpire = (): boolean => {
    const lastPublishedMs = projections.streams.headOf(streams.busEvents(subscriber.busId)).timeMs
    if (timeToSendMs(waiting - 1) > Math.max(leftMs({ ingestedMs: lastPublishedMs }), leftMs(oldest))) return true
    return backlog.oldest(READ_MAX).some((delivery, place) => timeToSendMs(place) > leftMs(delivery))
  }
  if (timeToSendMs(waiting) > leftMs(oldest) && willExpire())
    concerns.push({
      code: 'outlasts-retention',
      message: `${pace(waiting)}, and some will expire first. ${raise}, or the bus's retention (subscribe --retention).`,
    })
  return concerns
}
