// A proposal is a request that has been through its aggregate's own decider. The domain events are folded, and never
// recorded. This file makes that of an UpdateSubscriber, and rule-proposal.ts those of a rule.
import * as E from 'fp-ts/lib/Either.js'
import { placeholderBus } from '../../../domain/aggregates/bus/state.js'
import { decide } from '../../../domain/aggregates/subscriber/decide.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { UpdateSubscriberRequest } from '../../../domain/aggregates/subscriber/requests.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { subscriptionOf } from '../../../domain/aggregates/subscriber/subscriptions.js'
import { structure, type AnyShape } from '../../../domain/aws/shape.js'
import { refuseUnknownMembers } from '../../../domain/aws/unknown-members.js'
import { decodeRequest } from '../../../domain/aws/violations.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { refuse, type Refusal, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Period } from '../context/period.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf, fullNameOf } from '../context/resolve-name.js'
import { isoIfAny } from '../context/time.js'
import { waitingFor } from '../forecast/backlog.js'
import { changesBetween } from '../history/changes.js'
import { filterQuotaOf } from '../history/delivery-status.js'
import { subscriberFields } from '../history/fields.js'
import { subscriberVersions } from '../readers/subscriptions.js'
import { versionsUntil } from '../readers/versions.js'
import { rendersAlike, type Comparison } from './comparison.js'
import { targetOf } from './rendering.js'
import { newlyOutlastsAge, retriesEndedBy } from './retries.js'
import type { WhatIf } from './what-if.js'
import { batchNotes, filterNotes } from './wording.js'

export type Update = Readonly<Record<string, unknown>>

/** It has no `pairs` if a refusal left nothing to try. */
export interface Proposal extends Omit<Comparison, 'examplesMax'> {
  /** The part of the answer that needs no events. */
  readonly facts: Pick<WhatIf, 'kind' | 'operation' | 'subscriber' | 'subscriberArn' | 'changes' | 'notJudged'> &
    Partial<WhatIf>
  /** Whether other events might match afterwards. */
  readonly changesMatching: boolean
  /** A condition that the whole answer depends on. */
  readonly caveat?: string
  readonly notes: readonly string[]
}

/** Ignoring a misspelt member would try another request than the one that was meant. */
export const checkMembers = (shape: AnyShape, update: Update): Result<void> =>
  refuseUnknownMembers(structure({ update: shape }), { update }, 'InvalidInput')

/** Stands for a resource as it is now. It is the start of its last record's hash, so a namesake has another. */
export const etagOf = ({ streams }: QueryContext['projections'], stream: string): string =>
  streams.headOf(stream).hash.slice(0, 12)

interface Decided {
  readonly refusal?: Refusal
  readonly events: readonly SubscriberChange[]
  /** The subscriber after the update. It is present despite a refusal if only the filter quota refused the update. */
  readonly updated?: Subscriber
}

const decideUpdate = (
  { projections: { buses, deliveries }, nowMs }: QueryContext,
  resource: ResourceEntry,
  before: Subscriber,
  update: Update,
): Decided => {
  const request = decodeRequest(UpdateSubscriberRequest, { ...update, SubscriberArn: resource.arn }, 'InvalidInput')
  if (E.isLeft(request)) return { refusal: request.left, events: [] }
  const facts = resource.imported
    ? { bus: placeholderBus(before.busArn), isReplaying: false }
    : { bus: buses.byId(before.busId), isReplaying: !before.deleted && deliveries.isReplaying(resource.id) }
  const decideFor = (subscriber: Subscriber): Result<readonly SubscriberChange[]> =>
    decide({ type: 'Update', request: request.right, nowMs, ...facts }, subscriber)

  const decision = decideFor(before)
  const inTime = E.isLeft(decision) ? decideFor({ ...before, filterChangeTimes: [] }) : decision
  return {
    refusal: E.isLeft(decision) ? decision.left : undefined,
    events: E.isRight(inTime) ? inTime.right : [],
    updated: E.isRight(inTime) ? inTime.right.reduce((state, event) => evolve(state, event, nowMs), before) : undefined,
  }
}

/**
 * Narrows the period for a replay with an end, which never sees other events. For any other subscriber, all past events
 * are a sample of what may come.
 */
const replayPeriodOf = ({ replay }: Subscription, { sinceMs = 0, untilMs = Infinity }: Period): Period | undefined =>
  replay?.endMs === undefined
    ? undefined
    : { sinceMs: Math.max(sinceMs, replay.startMs ?? 0) || undefined, untilMs: Math.min(untilMs, replay.endMs) }

const hasBacklogBefore = (context: QueryContext, resource: ResourceEntry, { sinceMs = 0 }: Period): boolean => {
  const [oldest] = waitingFor(context, resource) ? context.projections.deliveries.backlogOf(resource.id).oldest(1) : []
  return oldest !== undefined && oldest.ingestedMs < sinceMs
}

export const proposeUpdate = async (
  context: QueryContext,
  resource: ResourceEntry,
  update: Update,
  asked: Period,
): Promise<Result<Proposal>> => {
  const { arn, imported } = resource
  const known = checkMembers(UpdateSubscriberRequest, update)
  if (E.isLeft(known)) return known
  if ((update.SubscriberArn ?? arn) !== arn)
    return refuse('InvalidInput', `The request is for another subscriber. Leave out its SubscriberArn, or give ${arn}.`)
  const bus = context.projections.directory.byId(busIdOf(resource))
  if (!bus) return refuse('ResourceNotFound', `No events of ${resource.busArn} have been imported.`)

  const etag = etagOf(context.projections, resource.stream)
  const versions = await versionsUntil(subscriberVersions(context, resource))
  const { state: subscriber, subscription: before } = versions.at(-1)!
  const { refusal, events, updated } = decideUpdate(context, resource, subscriber, update)
  const after = updated && subscriptionOf(updated)
  const period = replayPeriodOf(before, asked) ?? asked
  const skips = events.some((event) => event.type === 'SubscriberResumed' && event.position === 'LATEST')
  const skipped = skips ? (imported ? null : waitingFor(context, resource)) : 0
  const keepsBacklog = after !== undefined && !imported && !skipped
  const makesFilterVersion = after !== undefined && after.filterVersion > before.filterVersion
  // A new filter version leaves waiting events with the transformer that they have.
  const rendersBacklogAnew = keepsBacklog && !makesFilterVersion && !rendersAlike(before, after)
  const facts: Proposal['facts'] = {
    kind: 'subscriber',
    operation: 'UpdateSubscriber',
    subscriber: fullNameOf(resource),
    subscriberArn: arn,
    etag,
    imported,
    deletedAt: isoIfAny(resource.deletedMs),
    notJudged: rendersBacklogAnew && hasBacklogBefore(context, resource, period) ? ['backlog'] : [],
    refusal,
    skipped,
    retriesEnded: keepsBacklog ? await retriesEndedBy(context, before, after) : 0,
    outlastsAge: keepsBacklog && newlyOutlastsAge(context, before, after),
    changes: changesBetween(subscriberFields(subscriber), subscriberFields(updated ?? subscriber), events),
    makesFilterVersion,
    ...(!imported && {
      filterVersion: (after ?? before).filterVersion,
      filterChanges: filterQuotaOf(context, subscriber),
    }),
  }
  const target = targetOf(context, before, imported)
  const isReworded = events.some(({ type }) => type === 'SubscriberFiltersReworded')
  return E.right({
    facts,
    bus,
    period,
    pairs: after ? [{ before: { subscription: before, target }, after: { subscription: after, target } }] : [],
    replaysBeforeMs: before.replay ? subscriber.createdMs : 0,
    changesMatching: makesFilterVersion,
    notes: [
      ...filterNotes(facts, isReworded),
      ...(skips ? ['Resuming at LATEST skips whatever is waiting when it takes effect.'] : []),
      ...(after ? batchNotes(before, after) : []),
    ],
  })
}
