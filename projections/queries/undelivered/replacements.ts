// A subscriber that is deleted and created again is a new subscription, and so is a rule's target that is given another
// ARN. That is how a wrong target is put right, so a redrive sends the old one's undelivered events to the new one.
import * as E from 'fp-ts/lib/Either.js'
import { unrevoked } from '../../../domain/aggregates/subscriber/state.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { QueryContext } from '../context/query.js'
import { parseArn } from '../../../domain/aws/arn.js'
import type { Projections } from '../../projections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { fullNameOf, subscriptionsOf } from '../context/resolve-name.js'

const placeOf = (entry: ResourceEntry): string =>
  `${entry.kind} ${entry.busId} ${parseArn(entry.arn).account} ${fullNameOf(entry)}`

/** Lists the subscriptions that have had this one's name, in its account and on its bus, oldest first. */
const holdersOfName = ({ directory }: Projections, entry: ResourceEntry): ResourceEntry[] =>
  directory.named(entry.name).filter((other) => !other.imported && placeOf(other) === placeOf(entry))

/** Returns the subscription that a redrive of this one's events would send them to: itself, or its replacement. */
export const recipientOf = (projections: Projections, entry: ResourceEntry): ResourceEntry | undefined =>
  entry.deletedMs === undefined
    ? entry
    : holdersOfName(projections, entry).find(({ deletedMs }) => deletedMs === undefined)

/**
 * Lists the earlier targets whose undelivered events count as this target's, since to the user they are one target that
 * was put right. One that still has open deliveries is listed by itself, and so is left out.
 */
export const formerTargetsOf = (projections: Projections, id: string): ResourceEntry[] => {
  const entry = projections.directory.byId(id)
  if (entry?.ownerId === undefined || entry.deletedMs !== undefined) return []
  return holdersOfName(projections, entry).filter(
    (other) => other.id !== id && !projections.deliveries.progressIfAny(other.id)?.open,
  )
}

/** Lists the subscriptions whose undelivered events a resource stands for: its own, and those that it replaced. */
export const withReplaced = (projections: Projections, resource: ResourceEntry): ResourceEntry[] =>
  holdersOfName(projections, resource)
    .filter(({ order }) => order <= resource.order)
    .flatMap((holder) => subscriptionsOf(projections, holder))

export const wasDeleted = (entry: ResourceEntry): Result<never> =>
  refuse('InvalidState', `${fullNameOf(entry)} was deleted, so nothing can be sent to it.`)

/** Returns the subscription as it is now, unless it was deleted or revoked. */
export const sendableTo = ({ projections }: QueryContext, entry: ResourceEntry): Result<Subscription> => {
  const subscriber = projections.subscribers.byId(entry.id)
  const refused = subscriber && unrevoked(subscriber, 'redriven')
  if (refused && E.isLeft(refused)) return refused
  const subscription = projections.subscriptions.byId(entry.id)
  return subscription ? E.right(subscription) : wasDeleted(entry)
}
