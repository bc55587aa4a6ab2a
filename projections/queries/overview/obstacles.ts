// Finds the obstacles of many subscribers, and caches those that they have in common.
import { parseArn } from '../../../domain/aws/arn.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { subscriberObstacles, type Obstacle } from '../history/obstacles.js'
import { versionsUntil, subscriberVersions } from '../readers/versions.js'

/** Whether the obstacle is the server's, and so the same for every subscriber. */
export const isOfServer = ({ code }: Obstacle): boolean => code === 'held' || code === 'server-down'

/**
 * Returns a function that gives a subscriber's obstacles now. Most subscribers have only those of their target, and
 * many share a target, so these are cached. The key includes the account, since a route may be for one account only.
 */
export const obstaclesFor = (context: QueryContext) => {
  const byTarget = new Map<string, Obstacle[]>()
  return async (resource: ResourceEntry, subscriber: Subscriber): Promise<Obstacle[]> => {
    const { arn, state, revoked, provisioning, replay, targetArn } = subscriber
    if (state !== 'RUNNING' || revoked || provisioning || replay) {
      const versions = await versionsUntil(subscriberVersions(context, resource), context.nowMs)
      return subscriberObstacles(context, subscriber, versions, context.nowMs)
    }
    const key = `${parseArn(arn).account} ${targetArn}`
    const obstacles = byTarget.get(key) ?? (await subscriberObstacles(context, subscriber, [], context.nowMs))
    byTarget.set(key, obstacles)
    return obstacles
  }
}

/**
 * Gives the obstacles of the first subscriber that was in the same state and had the same target. Their codes are right
 * for this one too, but their messages may name another caller and time. It spares reading every subscriber's history.
 */
export const similarObstaclesFor = (context: QueryContext) => {
  const obstaclesOf = obstaclesFor(context)
  const byState = new Map<string, Obstacle[]>()
  return async (resource: ResourceEntry, subscriber: Subscriber): Promise<Obstacle[]> => {
    const { arn, state, revoked, provisioning, replay, targetArn } = subscriber
    const hasEnded = (replay?.endMs ?? Infinity) < context.nowMs
    const key = [parseArn(arn).account, targetArn, state, Boolean(revoked), Boolean(provisioning), hasEnded].join(' ')
    const obstacles = byState.get(key) ?? (await obstaclesOf(resource, subscriber))
    byState.set(key, obstacles)
    return obstacles
  }
}
