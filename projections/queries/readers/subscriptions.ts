// Queries know subscriptions, and not the aggregates that own them. `OWNERS` says how each kind of owner is read, so a
// new kind needs only a row there.
import { evolve as evolveSubscriber, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'
import { subscriberSource } from '../../../domain/aggregates/subscriber/subscriptions.js'
import type { SubscriberObserved } from '../../../domain/aws-import/events.js'
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import {
  evolveRevisions,
  type Subscription,
  type SubscriptionRevision,
  type SubscriptionSource,
} from '../../../domain/delivery/subscription.js'
import type { Projections } from '../../projections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { subscriberFields, type Fields, pipeFields, ruleFields } from '../history/fields.js'
import { fold, type Evolve, type ResourceVersion } from './versions.js'
import { evolve as evolveRule, type Rule } from '../../../domain/aggregates/rule/state.js'
import { ruleSource } from '../../../domain/aggregates/rule/subscriptions.js'
import type { ResourceKind } from '../../resources/kinds.js'
import { evolve as evolvePipe, type Pipe } from '../../../domain/aggregates/pipe/state.js'
import { pipeSource } from '../../../domain/aggregates/pipe/subscriptions.js'

/** What an owner knows of a subscription, and delivery does not need to. */
interface Condition {
  /** The state that a listing shows. */
  readonly status: string
  /** Somebody has stopped it. */
  readonly isPaused: boolean
  /** How it came to be withdrawn. */
  readonly withdrawal?: 'deleted' | 'revoked' | 'removed' | 'replaced'
  /** Why it takes no events, when it is not matching. */
  readonly whenNotMatching: 'provisioning' | 'disabled'
  /** A pipe's `StateReason`: why it could not start, or what keeps failing while it runs. */
  readonly problem?: string
  readonly schedule?: string
  readonly logging?: LogConfiguration
}

export type OwnedSubscription = Subscription & Condition

interface Owner<State> {
  readonly source: SubscriptionSource<State, DomainEvent>
  evolve(...step: Parameters<Evolve<State>>): State | undefined
  current(projections: Projections, resource: ResourceEntry): State | undefined
  all(projections: Projections): readonly State[]
  conditionOf(state: State, subscription: Subscription): Condition
  fieldsOf(state: State, subscription: Subscription): Fields
}

/** The subscriber that an imported Describe shows. */
export const observedSubscriber = (observed: SubscriberObserved, importedMs: number): Subscriber => {
  const { described, revoked, createdMs = importedMs, modifiedMs = createdMs } = observed
  return { ...evolveSubscriber(undefined, described, createdMs), revoked, modifiedMs }
}

const subscriber: Owner<Subscriber> = {
  source: subscriberSource,
  evolve(state, recorded) {
    if (isIn('subscriber', recorded)) return evolveSubscriber(state, recorded.event, recorded.timeMs)
    return isIn('observed', recorded) ? observedSubscriber(recorded.event, recorded.timeMs) : undefined
  },
  current: ({ subscribers }, { id }) => subscribers.byId(id),
  all: ({ subscribers }) => subscribers.all(),
  conditionOf: ({ state, revoked, deleted, logging }) => ({
    status: revoked ? 'REVOKED' : state,
    isPaused: state === 'STOPPED',
    withdrawal: revoked ? 'revoked' : deleted ? 'deleted' : undefined,
    whenNotMatching: 'provisioning',
    logging,
  }),
  fieldsOf: subscriberFields,
}

const rule: Owner<Rule> = {
  source: ruleSource,
  evolve: (state, recorded) =>
    isIn('rule', recorded) ? evolveRule(state, recorded.event, recorded.timeMs) : undefined,
  current: ({ rules }, { arn }) => rules.byArn(arn),
  all: ({ rules }) => rules.all(),
  conditionOf({ state, schedule, targets }, subscription) {
    const isReplaced = targets.some(({ target }) => target.Id === subscription.owner.targetId)
    const withdrawal = subscription.state === 'withdrawn' ? (isReplaced ? 'replaced' : 'removed') : undefined
    return { status: state, isPaused: false, withdrawal, whenNotMatching: 'disabled', schedule }
  },
  fieldsOf: (state, { owner }) => ruleFields(state, owner.targetId),
}

const pipe: Owner<Pipe> = {
  source: pipeSource,
  evolve: (state, recorded) =>
    isIn('pipe', recorded) ? evolvePipe(state, recorded.event, recorded.timeMs) : undefined,
  current: ({ pipes }, { id }) => pipes.byId(id),
  all: ({ pipes }) => pipes.all(),
  conditionOf: ({ currentState, desiredState, stateReason, deleted }) => ({
    status: currentState,
    problem: stateReason,
    isPaused: desiredState === 'STOPPED',
    withdrawal: deleted ? 'deleted' : undefined,
    whenNotMatching: 'provisioning',
  }),
  fieldsOf: pipeFields,
}

/** The keys are the kinds of resource that are one subscription each. */
const OWNERS: Readonly<Partial<Record<ResourceKind, Owner<unknown>>>> = { subscriber, 'rule-target': rule, pipe }

const owned = <State>(owner: Owner<State>, state: State, subscription: Subscription): OwnedSubscription => ({
  ...subscription,
  ...owner.conditionOf(state, subscription),
})

const subscriptionsIn = <State>(owner: Owner<State>, state: State): OwnedSubscription[] =>
  owner.source
    .subscriptionsOf(state)
    .filter(({ drains }) => !drains)
    .map((subscription) => owned(owner, state, subscription))

export const ruleSubscriptions = (state: Rule): OwnedSubscription[] => subscriptionsIn(rule, state)

/** A removed target is no longer its rule's, but it counts until its deliveries have ended. */
const draining = ({ deliveries }: Projections, id: string): OwnedSubscription | undefined => {
  const last = deliveries.pendingRevisionsOf(id).at(-1)?.subscription ?? deliveries.appliedSubscription(id)
  return last?.drains && deliveries.progressIfAny(id)?.open
    ? { ...last, status: 'REMOVED', isPaused: false, withdrawal: 'removed', whenNotMatching: 'disabled' }
    : undefined
}

/** Returns `undefined` if the subscription no longer exists, or runs on AWS. */
export const currentSubscription = (projections: Projections, resource: ResourceEntry) => {
  const owner = OWNERS[resource.kind]
  const state = owner?.current(projections, resource)
  const own = owner && state ? subscriptionsIn(owner, state) : []
  return own.find(({ id }) => id === resource.id) ?? draining(projections, resource.id)
}

export const currentSubscriptions = (projections: Projections): OwnedSubscription[] => [
  ...Object.values(OWNERS).flatMap((owner) => owner.all(projections).flatMap((state) => subscriptionsIn(owner, state))),
  ...projections.deliveries.subscriberIds().flatMap((id) => draining(projections, id) ?? []),
]

/** A subscription as one call left it. `state` is its owner. */
export interface SubscriptionVersion<State = unknown>
  extends ResourceVersion<State>, Pick<SubscriptionRevision, 'creates' | 'resumesAtLatest'> {
  readonly subscription: OwnedSubscription
  readonly fields: () => Fields
}

/** Folds the owner's stream as delivery does, and yields the calls that made a revision of this subscription. */
async function* versionsOf<State>(
  owner: Owner<State>,
  context: QueryContext,
  resource: ResourceEntry,
): AsyncGenerator<SubscriptionVersion<State>> {
  const revisions = new Map<string, SubscriptionRevision>()
  const evolve: Evolve<State> = (previous, recorded) => {
    const state = owner.evolve(previous, recorded)
    for (const revision of state ? evolveRevisions(owner.source, (id) => revisions.get(id), recorded, state) : [])
      revisions.set(revision.subscription.id, revision)
    return state
  }
  for await (const version of fold(context, resource, evolve)) {
    const made = revisions.get(resource.id)
    if (made?.revision !== version.last.revision) continue
    const subscription = owned(owner, version.state, made.subscription)
    yield { ...version, ...made, subscription, fields: () => owner.fieldsOf(version.state, subscription) }
  }
}

export const subscriptionVersions = (context: QueryContext, resource: ResourceEntry) =>
  versionsOf(OWNERS[resource.kind]!, context, resource)

export const subscriberVersions = (context: QueryContext, resource: ResourceEntry) =>
  versionsOf(subscriber, context, resource)

/** Finds the call that gave `aspect` the value that it has in `version`. */
export const versionThatSet = (
  versions: readonly SubscriptionVersion[],
  version: SubscriptionVersion,
  aspect: keyof OwnedSubscription,
): SubscriptionVersion => {
  const upTo = versions.slice(0, versions.indexOf(version) + 1)
  return upTo[upTo.findLastIndex(({ subscription }) => subscription[aspect] !== version.subscription[aspect]) + 1]!
}

/** Says in an answer what kind of subscription a resource is. */
export const identityOf = ({ kind, targetId }: ResourceEntry): SubscriptionIdentity => ({
  kind: (kind === 'rule-target' ? 'rule' : kind) as SubscriptionIdentity['kind'],
  targetId,
})

export type SubscriptionIdentity = Subscription['owner']
