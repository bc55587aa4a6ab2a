// Why a subscriber needs attention now.
import type { Subscriber } from '../../../domain/subscriber/state.js'
import type { Known } from '../../directory.js'
import type { Evidence } from '../evidence.js'
import { subscriberObstacles, type Obstacle } from '../history/obstacles.js'
import { stepsUntil, subscriberSteps } from '../history/steps.js'
import { iso } from '../time.js'
import { evictedInWords, undeliveredInWords, undeliveredOf } from '../undelivered/summary.js'
import { eventsInWords } from '../wording.js'
import { flowOf, tallyAt } from './flow.js'

/** The worst first. */
export const HEALTHS = ['failing', 'blocked', 'retrying', 'behind', 'paused', 'healthy'] as const
export type Health = (typeof HEALTHS)[number]

export interface Trouble {
  readonly health: Health
  readonly message: string
}

/** A running subscriber whose oldest delivery has waited this much longer than its batch window is behind. */
const BEHIND_MS = 60_000
/** How long a subscriber that has nothing left to redrive stays failing after the size limit took its events. */
const EVICTION_SHOWN_MS = 7 * 86_400_000

/** These are the same for every subscriber. */
export const isOfServer = ({ code }: Obstacle): boolean => code === 'held' || code === 'server-down'

const healthUnder = ({ code, attemptsContinue }: Obstacle): Health => {
  if (attemptsContinue) return 'retrying'
  return code === 'stopped' || code === 'replay-ended' ? 'paused' : 'blocked'
}

/** Most subscribers have only the obstacles of their target, and many share one, so each target is looked at once. */
export const obstaclesFor = (evidence: Evidence) => {
  const byTarget = new Map<string, Obstacle[]>()
  return async (known: Known, subscriber: Subscriber): Promise<Obstacle[]> => {
    const { state, revoked, provisioning, replay, targetArn } = subscriber
    if (state !== 'RUNNING' || revoked || provisioning || replay) {
      const steps = await stepsUntil(subscriberSteps(evidence, known), evidence.nowMs)
      return subscriberObstacles(evidence, subscriber, steps, evidence.nowMs)
    }
    const obstacles = byTarget.get(targetArn) ?? (await subscriberObstacles(evidence, subscriber, [], evidence.nowMs))
    byTarget.set(targetArn, obstacles)
    return obstacles
  }
}

/** Events that a redrive could still save, and those that have just passed beyond saving. */
const lossesOf = (evidence: Evidence, known: Known, { busId }: Subscriber, recentMs: number): Trouble[] => {
  const { projections, nowMs } = evidence
  const progress = projections.deliveries.progressIfAny(known.id)
  if (!progress || flowOf(progress).lost === 0) return []
  const { count, evicted } = undeliveredOf(projections, busId, known.id, nowMs)
  const messages = count > 0 ? [undeliveredInWords(count)] : []
  if (evicted && (count > 0 || nowMs - Date.parse(evicted.lastAt) < EVICTION_SHOWN_MS))
    messages.push(evictedInWords(evicted))
  // A bus that keeps nothing past its period has no count of what expired.
  if (progress.ends.expired && projections.keptUndeliveredMs(busId) === 0) {
    const expired = progress.ends.expired - (tallyAt(evidence, known, recentMs - 1)?.ends.expired ?? 0)
    if (expired > 0) messages.push(`${eventsInWords(expired)} expired in the last hour.`)
  }
  return messages.map((message) => ({ health: 'failing', message }))
}

const delaysOf = ({ projections, nowMs }: Evidence, { id, state, batching }: Subscriber): Trouble[] => {
  if (state !== 'RUNNING' || !projections.deliveries.progressIfAny(id)?.open) return []
  const backlog = projections.deliveries.backlogOf(id)
  const [retried] = backlog.retriesDue(Number.MAX_SAFE_INTEGER - 1, 1)
  if (retried?.retry) return [{ health: 'retrying', message: `Attempts are failing with ${retried.retry.lastCode}.` }]
  const [oldest] = backlog.oldest(1)
  const patienceMs = BEHIND_MS + 1000 * (batching.MaxBatchWindowInSeconds ?? 0)
  return oldest && !oldest.redrive && nowMs - oldest.ingestedMs > patienceMs
    ? [{ health: 'behind', message: `An event from ${iso(oldest.ingestedMs)} is still waiting.` }]
    : []
}

/** The worst first. `recentMs` is where the last hour began. */
export const troublesOf = (
  evidence: Evidence,
  known: Known,
  subscriber: Subscriber,
  obstacles: readonly Obstacle[],
  recentMs: number,
): Trouble[] =>
  [
    ...lossesOf(evidence, known, subscriber, recentMs),
    ...delaysOf(evidence, subscriber),
    ...obstacles
      .filter((obstacle) => !isOfServer(obstacle))
      .map((obstacle): Trouble => ({ health: healthUnder(obstacle), message: obstacle.message })),
  ].sort((a, b) => HEALTHS.indexOf(a.health) - HEALTHS.indexOf(b.health))
