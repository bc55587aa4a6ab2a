// The one definition of a subscriber's status and of what it has outstanding, for the overview, `show` and `list`.
import { isEnabled, type Rule } from '../../../domain/aggregates/rule/state.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { totalOf, type RetryCounts } from '../../delivery/retries.js'
import type { QueryContext } from '../context/query.js'
import type { Obstacle } from '../history/obstacles.js'
import { iso } from '../context/time.js'
import { lossesOf, undeliveredInWords, undeliveredOf } from '../undelivered/summary.js'
import { eventsInWords } from '../context/wording.js'
import { isOfServer, obstaclesFor } from './obstacles.js'
import type { OwnedSubscription } from '../readers/subscriptions.js'
import { HOUR_MS } from '../../../domain/support/time.js'
import { termsOf } from '../context/terms.js'

/** They are ordered from worst to best. */
export const HEALTHS = ['failing', 'blocked', 'retrying', 'behind', 'paused', 'healthy'] as const
export type Health = (typeof HEALTHS)[number]

export interface Trouble {
  readonly health: Health
  readonly message: string
}

/** The current counts, which fall as events are dealt with. A `Flow` has the totals, which only rise. */
export interface Outstanding {
  /** Deliveries that are matched and have not ended. */
  readonly backlog: number
  /** Those in the backlog that have failed and will be tried again. */
  readonly retrying: number
  /** Events that were dropped, dead-lettered or expired, are still kept, and were neither redriven nor dismissed. */
  readonly undelivered: number
}

export interface Status extends Outstanding {
  /** The health of the first trouble. */
  readonly health: Health
  /** The worst comes first. */
  readonly troubles: readonly Trouble[]
  /** What keeps every subscriber from delivering. It does not change `health`. */
  readonly notices: readonly string[]
}

/** A status whose reasons are worked out only if they are wanted, since that reads the subscriber's history. */
export interface BriefStatus extends Omit<Status, 'troubles'> {
  readonly findTroubles: () => Promise<readonly Trouble[]>
}

/** A running subscriber whose oldest delivery has waited this much longer than its batch window is behind. */
const BEHIND_MS = 60_000

const healthUnder = ({ code, attemptsContinue }: Obstacle): Health => {
  if (attemptsContinue) return 'retrying'
  return ['stopped', 'disabled', 'replay-ended'].includes(code) ? 'paused' : 'blocked'
}

/** A rule has the health of its worst target. This is the health of one that has none. */
export const healthWithoutTargets = (rule: Rule): Health => (isEnabled(rule) ? 'blocked' : 'paused')

const retriesInWords = (retries: RetryCounts, item: string): string => {
  const count = totalOf(retries)
  const codes = Object.keys(retries).sort().join(' or ')
  return `${eventsInWords(count, item)} ${count === 1 ? 'is' : 'are'} being retried after ${codes}.`
}

const delaysOf = (
  { projections, nowMs }: QueryContext,
  { id, batching, owner }: Subscription,
  retries: RetryCounts,
): Trouble[] => {
  const { item } = termsOf({ owner })
  if (totalOf(retries) > 0) return [{ health: 'retrying', message: retriesInWords(retries, item) }]
  const [oldest] = projections.deliveries.backlogOf(id).oldest(1)
  if (!oldest) return []
  const sinceMs = oldest.redrive?.atMs ?? oldest.ingestedMs
  if (nowMs - sinceMs <= BEHIND_MS + 1000 * (batching.MaxBatchWindowInSeconds ?? 0)) return []
  const message = `${item === 'event' ? 'An' : 'A'} ${item} ${oldest.redrive ? 'redriven at' : 'from'} ${iso(sinceMs)} is still waiting.`
  return [{ health: 'behind', message }]
}

/** A queue does not tell a pipe that it has moved a message elsewhere, so a failure counts only for this long. */
export const RETURN_SHOWN_MS = HOUR_MS
const RETURNS_COUNTED_MAX = 1000

/** A message that failed is in no backlog, since its queue has it until it comes back. */
const returnsOf = ({ projections, nowMs }: QueryContext, { id }: Subscription): Trouble[] => {
  const codes = new Set<string>()
  let count = 0
  for (const { code } of projections.sourceReads.failedSince(id, nowMs - RETURN_SHOWN_MS)) {
    codes.add(code)
    if (++count === RETURNS_COUNTED_MAX) break
  }
  const messages = `${count === RETURNS_COUNTED_MAX ? 'At least ' : ''}${eventsInWords(count, 'message')}`
  const message = `${messages} failed with ${[...codes].sort().join(' or ')} in the last hour, and ${count === 1 ? 'has' : 'have'} not come back from the queue.`
  return count > 0 ? [{ health: 'retrying', message }] : []
}

const worstFirst = (counted: readonly Trouble[], obstacles: readonly Obstacle[]): Trouble[] =>
  [
    ...counted,
    ...obstacles
      .filter((obstacle) => !isOfServer(obstacle))
      .map((obstacle): Trouble => ({ health: healthUnder(obstacle), message: obstacle.message })),
  ].sort((a, b) => HEALTHS.indexOf(a.health) - HEALTHS.indexOf(b.health))

/** Returns a function that gives a subscriber's status. Use one for a whole query, since it caches each target. */
export const statusesIn = (context: QueryContext) => {
  const { projections, nowMs } = context
  const obstaclesOf = obstaclesFor(context)
  return async (resource: ResourceEntry, subscription: OwnedSubscription): Promise<BriefStatus> => {
    const { id, busId, isPaused } = subscription
    const obstacles = await obstaclesOf(resource, subscription, true)
    // Nothing is awaited from here on, so all the counts are of one moment.
    const backlog = projections.deliveries.progressIfAny(id)?.open ?? 0
    const retries = projections.deliveries.retryCountsOf(id)
    const undelivered = undeliveredOf(projections, busId, id, nowMs)
    const failures = [
      ...(undelivered.count > 0 ? [undeliveredInWords(undelivered.count, termsOf(subscription).item)] : []),
      ...lossesOf(projections, subscription, undelivered, nowMs).map(({ message }) => message),
    ]
    const counted = [
      ...failures.map((message): Trouble => ({ health: 'failing', message })),
      ...(!isPaused && subscription.pipe ? returnsOf(context, subscription) : []),
      ...(!isPaused && backlog > 0 ? delaysOf(context, subscription, retries) : []),
    ]
    return {
      health: worstFirst(counted, obstacles)[0]?.health ?? 'healthy',
      findTroubles: async () => worstFirst(counted, await obstaclesOf(resource, subscription)),
      notices: obstacles.filter(isOfServer).map(({ message }) => message),
      backlog,
      retrying: totalOf(retries),
      undelivered: undelivered.count,
    }
  }
}
