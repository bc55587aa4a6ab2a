// The `explain` query says what became of one bus event for each subscriber, and why.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventsStreamOf, publishAt } from '../readers/bus-events.js'
import { unverifiedAmong } from '../context/callers.js'
import { isKnownFor } from '../readers/copies.js'
import { withHashChecks, damageMember } from '../readers/damage.js'
import type { QueryContext, Query } from '../context/query.js'
import { locate, locateOn, type Located } from '../readers/locate.js'
import { resourcesNamed, busIdOf, referenceTo, resolveSubscriber, resolveBus } from '../context/resolve-name.js'
import { resourceName } from '../context/request-fields.js'
import { isoIfAny } from '../context/time.js'
import { plural, sentences } from '../context/wording.js'
import type { Explanation, SubscriberOutcome } from './answer.js'
import { readEventContext, type EventContext } from './event-context.js'
import { deliveryFinding } from './delivery.js'
import { subscriptionContextOf, withCopiedRevisions, type SubscriptionContext } from './subscription-context.js'
import { subscribedOrLast, namesakesOnBus } from './namesakes.js'
import { noDeliveryFinding } from './no-delivery.js'
import { explainedEvent, notesOn } from './explained-event.js'
import { inOrder, publishStep, type Finding } from './timeline.js'
import { keptNotes } from './undelivered.js'
import { VERDICTS, type Verdict } from './verdicts.js'

export const ExplainRequest = structure(
  /** An event id or a sequence number. */
  { event: text({ min: 1, max: 128 }) },
  { subscriber: resourceName, bus: resourceName },
)
export type ExplainRequest = t.TypeOf<typeof ExplainRequest>

/** A sequence number is looked for first on the bus that was named, or else on the subscriber's. */
const find = async (context: QueryContext, { event, subscriber, bus }: ExplainRequest): Promise<Result<Located>> => {
  const { projections } = context
  const named = bus ?? subscriber
  if (named === undefined) return locate(context, event)
  const resolved = bus === undefined ? resolveSubscriber(projections, named) : resolveBus(projections, named)
  if (E.isLeft(resolved)) return bus === undefined ? locate(context, event) : resolved
  const likeliest = projections.directory.byId(busIdOf(resolved.right))
  const located = await locate(context, event, likeliest ? [likeliest] : [])
  if (E.isRight(located)) return located
  if (bus === undefined) return locate(context, event)
  return locateOn(context, event, resolved.right, resourcesNamed(projections, bus, resolved.right))
}

/** The search reads other events' records too. Their damage matters only if the event is not found. */
const findPastDamage = async (unchecked: QueryContext, request: ExplainRequest): Promise<Result<Located>> => {
  const { context, found: damageFound } = withHashChecks(unchecked, { givesUnreadable: true })
  const found = await find(context, request)
  if (E.isRight(found)) return found
  return refuse(found.left.code, sentences(found.left.message, ...damageFound().map(({ summary }) => summary)))
}

const subscribersMeant = (context: QueryContext, { bus }: Located, given?: string): Result<ResourceEntry[]> => {
  const { projections } = context
  if (given === undefined) return E.right(projections.directory.subscribersOf(bus.id))
  const own = resolveSubscriber(projections, given, bus.id)
  if (E.isRight(own)) return E.right(namesakesOnBus(projections, given, own.right))
  return E.map((ofOtherBus: ResourceEntry) => [ofOtherBus])(resolveSubscriber(projections, given))
}

const findingOf = async (eventContext: EventContext, subscriptionContext: SubscriptionContext): Promise<Finding> => {
  const { resource } = subscriptionContext
  if (busIdOf(resource) !== eventContext.bus.id) {
    const reason = `The subscriber is on ${resource.busArn}, but the event was published to ${eventContext.bus.arn}.`
    return { verdict: 'not-subscribed', reason, absence: 'another-bus', steps: [] }
  }
  const records = eventContext.deliveries.get(resource.id)
  return records
    ? deliveryFinding(eventContext, withCopiedRevisions(subscriptionContext, records), records)
    : noDeliveryFinding(eventContext, subscriptionContext)
}

const subscriberOutcomeOf = async (eventContext: EventContext, resource: ResourceEntry): Promise<SubscriberOutcome> => {
  const subscriptionContext = await subscriptionContextOf(eventContext.context, resource)
  const { steps, ...finding } = await findingOf(eventContext, subscriptionContext)
  const { name, arn, deletedMs, imported } = resource
  return {
    name,
    ...finding,
    arn,
    reference: referenceTo(eventContext.context.projections, resource),
    targetArn: subscriptionContext.latest.subscription.targetArn,
    deletedAt: isoIfAny(deletedMs),
    imported,
    timeline: inOrder([publishStep(eventContext), ...steps]),
  }
}

/** Whether a miss looks like a mistake in the filter. Among thousands of misses, most are intended. */
const isSuspect = ({ miss }: SubscriberOutcome): boolean =>
  miss !== undefined &&
  (miss.latest?.matches || miss.filters.some(({ hint, conditions }) => hint ?? conditions.some((each) => each.hint)))

const OUTCOMES: Readonly<Record<Verdict, string>> = {
  'dead-lettered': 'was dead-lettered for',
  dropped: 'was dropped for',
  expired: 'expired for',
  retrying: 'is being retried for',
  waiting: 'is waiting for',
  skipped: 'was skipped for',
  abandoned: 'was abandoned for',
  delivered: 'was delivered to',
  matched: 'matches the described filters of',
  'filtered-out': 'was filtered out by',
  'not-subscribed': 'was never offered to',
}

const NAMED_MAX = 3

const summaryOf = (
  { bus, busEvent }: Located,
  groups: readonly (readonly [Verdict, SubscriberOutcome[]])[],
): string => {
  const clauses = groups.map(([verdict, outcomes]) => {
    const whom =
      outcomes.length > NAMED_MAX ? plural(outcomes.length, 'subscriber') : outcomes.map(({ name }) => name).join(', ')
    // What AWS did with it was not seen, and the filters may have been others then.
    const isDescribed = bus.imported && verdict === 'filtered-out'
    return `${isDescribed ? 'does not match the described filters of' : OUTCOMES[verdict]} ${whom}`
  })
  const none = `reached ${bus.name}, ${bus.imported ? 'none of whose subscribers has been imported' : 'where you have never had a subscriber'}`
  return `Event ${busEvent.entry.id} ${clauses.length > 0 ? clauses.join('; ') : none}.`
}

export const explain: Query<ExplainRequest, Explanation> = {
  request: ExplainRequest,
  async ask(unchecked, request) {
    const found = await findPastDamage(unchecked, request)
    if (E.isLeft(found)) return found
    const { context, found: damageFound } = withHashChecks(unchecked)
    const { bus, busEvent } = found.right
    const meant = subscribersMeant(context, found.right, request.subscriber)
    if (E.isLeft(meant)) return meant
    const published = await publishAt(context, busEventsStreamOf(bus), revisionOf(busEvent.sequence))
    if (!published) return refuse('ResourceNotFound', `Event ${busEvent.entry.id} has just aged out.`)

    const eventContext = await readEventContext(context, found.right, published)
    const all: SubscriberOutcome[] = []
    const explained = meant.right.filter(
      (resource) => busIdOf(resource) !== bus.id || isKnownFor(context, bus.id, resource.id, busEvent.sequence),
    )
    if (explained.length === 0 && meant.right.length > 0)
      return refuse(
        'ResourceNotFound',
        `Event ${busEvent.entry.id} is kept only for the subscribers that it did not reach. What became of it for ${request.subscriber ?? 'yours'} has aged out.`,
      )
    for (const resource of explained)
      context.progress(all.push(await subscriberOutcomeOf(eventContext, resource)), explained.length)
    const outcomes = request.subscriber === undefined ? all : subscribedOrLast(all, ({ verdict }) => verdict)
    outcomes.sort((a, b) => Number(isSuspect(b)) - Number(isSuspect(a)))
    const groups = VERDICTS.map(
      (verdict) => [verdict, outcomes.filter((outcome) => outcome.verdict === verdict)] as const,
    ).filter(([, alike]) => alike.length > 0)
    const event = await explainedEvent(eventContext)
    return E.right({
      summary: summaryOf(found.right, groups),
      ...damageMember(damageFound()),
      notes: [...keptNotes(eventContext), ...notesOn(event)],
      unverifiedCallers: unverifiedAmong([
        event.caller,
        ...outcomes.flatMap(({ timeline }) => timeline.map(({ caller }) => caller)),
      ]),
      event,
      counts: Object.fromEntries(groups.map(([verdict, alike]) => [verdict, alike.length])),
      subscribers: groups.flatMap(([, alike]) => alike),
      bodies: eventContext.bodies.all,
    })
  },
}
