// Predicts what will become of the events that wait in a subscription's backlog.
import { isMatchingReplay, isSending } from '../../../domain/delivery/progress.js'
import type { Delivery } from '../../../domain/delivery/view.js'
import { uptimeMs } from '../../../domain/server/downtimes.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { durationInWords } from '../context/duration.js'
import type { QueryContext } from '../context/query.js'
import { undeliveredOf } from '../undelivered/summary.js'
import { eventsInWords, withFullStop } from '../context/wording.js'
import type { Obstacle } from '../history/obstacles.js'
import { currentSubscriptions } from '../readers/subscriptions.js'
import { failurePolicyOf } from '../../../domain/delivery/failure-policy.js'
import { termsOf } from '../context/terms.js'

/** A reason why events will not arrive, or may not. */
export interface Warning {
  /** `BUS/NAME`. It is absent when the warning is about the bus. */
  readonly subscriber?: string
  readonly code: Obstacle['code'] | 'no-subscribers' | 'failing' | 'dropping' | 'outlasts-age' | 'outlasts-retention'
  /** The message ends with the remedy, where there is one. */
  readonly message: string
}

/** A backlog may be millions long, and no more than this many of its deliveries are read. */
const READ_MAX = 10_000
const RECENT_MS = 3_600_000

/** Waits for matching to catch up. A publish is acknowledged first, and until it is matched it is in no backlog. */
export const untilMatched = async (context: QueryContext, busId: string): Promise<void> => {
  const { deliveries, deliveryView, streams: heads } = context.projections
  const publishedBefore = deliveryView.publishedBeforeSequence(busId)
  const stream = streams.deliveries(busId)
  while (deliveries.matchedBeforeSequence(busId) < publishedBefore)
    await context.waitFor(stream, heads.headOf(stream).revision + 1)
}

export const waitingFor = ({ projections }: QueryContext, { id }: Pick<Subscription, 'id'>): number =>
  projections.deliveries.progressIfAny(id)?.open ?? 0

export const backlogsByTarget = (context: QueryContext): Map<string, number[]> => {
  const byTarget = new Map<string, number[]>()
  for (const each of currentSubscriptions(context.projections)) {
    if (!byTarget.has(each.targetArn)) byTarget.set(each.targetArn, [])
    if (!each.isPaused) byTarget.get(each.targetArn)!.push(waitingFor(context, each))
  }
  return byTarget
}

export const hasHistoryToMatch = ({ projections }: QueryContext, { id, replay }: Subscription): boolean => {
  const progress = projections.deliveries.progressIfAny(id)
  return progress ? isMatchingReplay(progress) : replay !== undefined
}

/** How long until a delivery expires. A redrive gives it another retention period, while the bus keeps its event. */
export const expiresInMs = (
  { projections, nowMs }: QueryContext,
  { busId }: Subscription,
  { ingestedMs, redrive }: Pick<Delivery, 'ingestedMs' | 'redrive'>,
): number => {
  const { timeline } = projections.server()
  const { periodMs } = projections.deliveryView.retentionOf(busId)
  const leftMs = (sinceMs: number) => periodMs - (uptimeMs(timeline, nowMs) - uptimeMs(timeline, sinceMs))
  if (!redrive) return leftMs(ingestedMs)
  return Math.min(leftMs(redrive.atMs), leftMs(ingestedMs) + projections.keptUndeliveredMs(busId))
}

/** Warns of recent drops. A status such as 404 is not retried, so it leaves no backlog by which to notice it. */
const dropWarnings = ({ projections, nowMs }: QueryContext, { id, busId }: Subscription): Warning[] => {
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

/** A rule's delivery keeps the settings of the version that matched it. */
const settingsFor = (
  { projections: { deliveries } }: QueryContext,
  subscription: Subscription,
  { filterVersion }: Delivery,
) => {
  if (!failurePolicyOf(subscription).keepsSettings) return subscription
  const applied = deliveries.appliedSubscription(subscription.id)!
  return applied.filterVersion === filterVersion ? applied : deliveries.pinnedBy(subscription.id, filterVersion)
}

/** Warns of failing attempts. Only an attempt shows that a host is down, or resolves to an address that is refused. */
export const failureWarnings = (context: QueryContext, subscription: Subscription): Warning[] => {
  if (waitingFor(context, subscription) === 0) return dropWarnings(context, subscription)
  const [retried] = context.projections.deliveries.backlogOf(subscription.id).retriesDue(Number.MAX_SAFE_INTEGER - 1, 1)
  if (!retried?.retry || isBeingSkipped(context, subscription, retried)) return dropWarnings(context, subscription)
  const { MaxRetryAttempts, MaxEventAgeInSeconds } = settingsFor(context, subscription, retried).retryPolicy
  const cause = `Attempts are failing with ${retried.retry.lastCode}: ${withFullStop(retried.retry.lastMessage)}`
  // An archive's deliveries are retried without limit, and by default so are a stream's.
  if (subscription.feedsArchive || subscription.pipe) return [{ code: 'failing', message: cause }]
  const message =
    `${cause} ` +
    `Repair the target before an event's ${MaxRetryAttempts} retries or ${durationInWords(MaxEventAgeInSeconds * 1000)} run out${termsOf(subscription).canPause ? ', or pause the subscriber' : ''}.`
  return [{ code: 'failing', message }]
}

/** A resume at LATEST returns before the ends of what it skips are recorded. */
const isBeingSkipped = (
  { projections: { deliveries } }: QueryContext,
  { id }: Subscription,
  delivery: Delivery,
): boolean =>
  deliveries.pendingRevisionsOf(id).some(({ resumesAtLatest }) => resumesAtLatest) ||
  (!delivery.redrive && delivery.sequence < deliveries.progressOf(id).skipsBeforeSequence)

/**
 * Counts the deliveries that age while they wait. A resumed backlog, a replay and a redrive do not age, and behind one
 * of those the count is a minimum.
 */
const ageingCount = (context: QueryContext, subscription: Subscription, oldest: Delivery): number => {
  const { deliveries } = context.projections
  const progress = deliveries.progressOf(subscription.id)
  const { backlogBeforeSequence, open } = progress
  // In a FIFO group an event ages only once it is first in line.
  if (!isSending(progress) || subscription.ordering === 'FIFO') return 0
  if (oldest.sequence >= backlogBeforeSequence) return open
  return deliveries.backlogOf(subscription.id).oldest(READ_MAX, backlogBeforeSequence).length
}

/**
 * Warns if the rate limit is too low to send the backlog in time. `counts` are the backlogs of all the destination's
 * running subscribers, including this one, which take turns within the limit.
 */
export const rateWarnings = (
  context: QueryContext,
  subscription: Subscription,
  counts: readonly number[],
): Warning[] => {
  const { projections } = context
  const destination = projections.apiDestinations.byArn(subscription.targetArn)
  const waiting = waitingFor(context, subscription)
  // A pipe reads no faster than it can send.
  if (!destination || waiting === 0 || subscription.pipe) return []
  const { name, ratePerSecond } = destination
  const backlog = projections.deliveries.backlogOf(subscription.id)
  const [oldest] = backlog.oldest(1)
  if (!oldest || isBeingSkipped(context, subscription, oldest)) return []

  const timeToSendMs = (count: number): number =>
    (1000 * counts.reduce((sum, each) => sum + Math.min(each, count), 0)) / ratePerSecond
  const duration = (count: number): string =>
    `At its destination's limit of ${ratePerSecond} a second, ${eventsInWords(count)} will take ${durationInWords(timeToSendMs(count))} to send`
  const isSubscriber = subscription.owner.kind === 'subscriber'
  const raise = (otherwise: string): string =>
    `Raise the InvocationRateLimitPerSecond of ${name}${isSubscriber ? ` (subscribe --rate), or ${otherwise}` : ''}.`
  const warnings: Warning[] = []

  const maxAgeMs = subscription.retryPolicy.MaxEventAgeInSeconds * 1000
  const ageing = timeToSendMs(waiting) > maxAgeMs ? ageingCount(context, subscription, oldest) : 0
  if (timeToSendMs(ageing) > maxAgeMs)
    warnings.push({
      code: 'outlasts-age',
      message:
        `${duration(ageing)}, and those that wait for over ${durationInWords(maxAgeMs)} end unsent. ` +
        raise('pause and resume the subscriber, after which they do not age'),
    })

  const leftMs = (delivery: Pick<Delivery, 'ingestedMs' | 'redrive'>) => expiresInMs(context, subscription, delivery)
  const willExpire = (): boolean => {
    const lastPublishedMs = projections.streams.headOf(streams.busEvents(subscription.busId)).timeMs
    if (timeToSendMs(waiting - 1) > Math.max(leftMs({ ingestedMs: lastPublishedMs }), leftMs(oldest))) return true
    return backlog.oldest(READ_MAX).some((delivery, place) => timeToSendMs(place) > leftMs(delivery))
  }
  if (timeToSendMs(waiting) > leftMs(oldest) && willExpire())
    warnings.push({
      code: 'outlasts-retention',
      message: `${duration(waiting)}, and some will expire first. ${raise("the bus's retention (subscribe --retention)")}`,
    })
  return warnings
}
