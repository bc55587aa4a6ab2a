// Finds the obstacles of many subscriptions, and caches those that they have in common.
import { parseArn } from '../../../domain/aws/arn.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { calledArnsOf, sharedObstacles, subscriptionObstacles, type Obstacle } from '../history/obstacles.js'
import { subscriptionVersions, type OwnedSubscription } from '../readers/subscriptions.js'
import { versionsUntil } from '../readers/versions.js'

/** Whether the obstacle is the server's, and so the same for every subscriber. */
export const isOfServer = ({ code }: Obstacle): boolean => code === 'held' || code === 'server-down'

/**
 * Returns a function that gives a subscription's obstacles now. Most have only those of their target, so these are
 * cached, by account too since a route may be for one account only. With `codesOnly` it also reuses the obstacles of
 * another that is in the same state, whose messages may name another caller and time. That spares reading its history.
 */
export const obstaclesFor = (context: QueryContext) => {
  const { nowMs } = context
  const cached = new Map<string, Obstacle[]>()
  return async (resource: ResourceEntry, subscription: OwnedSubscription, codesOnly = false): Promise<Obstacle[]> => {
    const { arn, status, state, isMatching, isPaused, replay, problem } = subscription
    const hasEnded = (replay?.endMs ?? Infinity) < nowMs
    const hasOwn = state !== 'running' || !isMatching || hasEnded || problem !== undefined
    const find = async () =>
      hasOwn
        ? subscriptionObstacles(context, await versionsUntil(subscriptionVersions(context, resource)), nowMs)
        : sharedObstacles(context, subscription, nowMs)
    if (hasOwn && !codesOnly) return find()
    const key = [
      parseArn(arn).account,
      ...calledArnsOf(subscription),
      status,
      isMatching,
      isPaused,
      hasEnded,
      hasOwn,
    ].join(' ')
    if (!cached.has(key)) cached.set(key, await find())
    return cached.get(key)!
  }
}
