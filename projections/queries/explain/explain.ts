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
import type { Located } from '../readers/locate.js'
import { busIdOf, referenceTo, resolveSubscriber, ownerOf, didYouMean } from '../context/resolve-name.js'
import { resourceName } from '../context/request-fields.js'
import { isoIfAny } from '../context/time.js'
import { plural, sentences } from '../context/wording.js'
import type { Explanation, SubscriberOutcome } from './answer.js'
import { readEventContext, type EventContext } from './event-context.js'
import { recordStory, subscribedFinding } from './record.js'
import { subscriptionContextOf, type SubscriptionContext, archiveFedBy } from './subscription-context.js'
import { subscribedOrLast, withoutAbsentNamesakes, namesakesOnBus, subscriptionsOrRule } from './namesakes.js'
import { notAddressedInWords } from './no-delivery.js'
import { explainedEvent, notesOn } from './explained-event.js'
import { inOrder, publishStep, type Finding } from './timeline.js'
import { keptNotes } from './undelivered.js'
import { VERDICTS, type Verdict, isArchived } from './verdicts.js'
import { archiveNotes } from './archives.js'
import { findEvent } from './find.js'
import { noTargetsFinding } from './no-targets.js'
import { whyNotAddressed } from './why-not-matched.js'
import { identityOf } from '../readers/subscriptions.js'
import { isScopedCopy } from '../../ledger/uptime.js'
import { hasCapability } from '../../resources/kinds.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { explainOnAws } from '../on-aws/explain.js'

export const ExplainRequest = structure(
  /** An event id, a sequence number, or the `messageId` or `eventID` of a record that a pipe read. */
  { event: text({ min: 1, max: 128 }) },
  { subscriber: resourceName, bus: resourceName },
)
export type ExplainRequest = t.TypeOf<typeof ExplainRequest>

/** Lists a bus's subscriptions and its rules that have none, but no rule that the event was not addressed to. */
const subscribersOn = ({ projections }: QueryContext, { bus, busEvent }: Located): ResourceEntry[] => {
  const { directory } = projections
  const subscriptions = directory.subscribersOf(bus.id)
  const owners = new Set(subscriptions.map(({ ownerId }) => ownerId))
  const all = [...subscriptions, ...directory.rulesOf(bus.id).filter(({ id }) => !owners.has(id))]
  // The rules that a replay left out are listed, since people expect a replay to reach them. No archive takes one.
  return all
    .filter(({ arn }) => [undefined, 'not-in-replay'].includes(whyNotAddressed(arn, busEvent)))
    .filter(({ id }) => !(busEvent.entry.replayed && projections.subscriptions.byId(id)?.feedsArchive))
}

const subscribersMeant = (context: QueryContext, located: Located, given?: string): Result<ResourceEntry[]> => {
  const { projections } = context
  if (given === undefined) return E.right(subscribersOn(context, located))
  const own = resolveSubscriber(projections, given, located.bus.id)
  if (E.isRight(own)) return E.right(namesakesOnBus(projections, given, own.right))
  return E.map((other: ResourceEntry) => subscriptionsOrRule(projections, other))(resolveSubscriber(projections, given))
}

const otherBusFinding = ({ bus, busEvent }: EventContext, resource: ResourceEntry): Finding => {
  const finding = { verdict: 'not-subscribed', steps: [] } as const
  if (busEvent.entry.missingBus !== undefined)
    return { ...finding, reason: notAddressedInWords(busEvent), absence: 'missing-bus' }
  if (bus.kind === 'pipe' || resource.kind === 'pipe') {
    const origin = bus.kind === 'pipe' ? `read by the pipe ${bus.arn}` : `published to ${bus.arn}`
    return {
      ...finding,
      reason: `It was ${origin}, and not offered to this ${identityOf(resource).kind}.`,
      absence: 'another-bus',
    }
  }
  // A classic bus that is created again has the same ARN.
  const other = resource.busArn === bus.arn ? 'another bus that has had that name' : bus.arn
  const reason = `The ${identityOf(resource).kind} is on ${resource.busArn}, but the event was published to ${other}.`
  return { ...finding, reason, absence: 'another-bus' }
}

const findingOf = async (
  eventContext: EventContext,
  resource: ResourceEntry,
  subscriptionContext: SubscriptionContext | undefined,
): Promise<Finding> => {
  if (busIdOf(resource) !== eventContext.bus.id) return otherBusFinding(eventContext, resource)
  return subscriptionContext
    ? subscribedFinding(eventContext, subscriptionContext)
    : noTargetsFinding(eventContext, resource)
}

/** `story` is given for the pipe that read the event, and already has the steps of its arrival. */
const subscriberOutcomeOf = async (
  eventContext: EventContext,
  resource: ResourceEntry,
  story?: Finding,
): Promise<SubscriberOutcome> => {
  const { context } = eventContext
  const subscriptionContext = hasCapability(resource, 'subscription')
    ? await subscriptionContextOf(context, resource)
    : undefined
  const { steps, ...finding } = story ?? (await findingOf(eventContext, resource, subscriptionContext))
  const { arn, deletedMs, imported } = resource
  return {
    name: ownerOf(context.projections, resource).name,
    ...identityOf(resource),
    ...finding,
    arn,
    reference: referenceTo(context.projections, resource),
    targetArn: subscriptionContext?.latest.subscription.targetArn ?? '',
    archive: subscriptionContext && archiveFedBy(subscriptionContext),
    deletedAt: isoIfAny(deletedMs),
    imported,
    timeline: inOrder(story ? steps : [publishStep(eventContext), ...steps]),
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
  erased: 'was erased before it could reach',
  returned: 'was returned to the source of',
  delivered: 'was delivered to',
  matched: 'matches the described filters of',
  'filtered-out': 'was filtered out by',
  'not-subscribed': 'was never offered to',
  'no-evidence': 'left no evidence for',
}

const NAMED_MAX = 3

/** Names each once. A rule is named alone if all of its targets that are shown have this verdict. */
const namesOf = (alike: readonly SubscriberOutcome[], all: readonly SubscriberOutcome[]): string => {
  const others = new Set(all.filter(({ verdict }) => verdict !== alike[0]?.verdict).map(({ arn }) => arn))
  const byKey = new Map(
    alike.map(({ name, arn, targetId }) =>
      targetId !== undefined && others.has(arn) ? [`${arn} ${targetId}`, `${name}/${targetId}`] : [arn, name],
    ),
  )
  const count = new Set(alike.map(({ arn }) => arn)).size
  return count > NAMED_MAX ? plural(count, alike[0]!.kind) : [...byKey.values()].join(', ')
}

const missingBusSummary = (
  { projections }: QueryContext,
  { bus, busEvent: { entry } }: Located,
  name: string,
): string => {
  const buses = projections.classicBuses.all().filter(({ arn }) => parseArn(arn).account === parseArn(bus.arn).account)
  const here = buses.filter(({ arn }) => parseArn(arn).region === parseArn(bus.arn).region).map((each) => each.name)
  const namesake = [...buses, ...projections.buses.all()].find((each) => each.name === name)
  return sentences(
    `Event ${entry.id} was sent to the bus ${name}, which did not exist in ${parseArn(bus.arn).region}.`,
    'As on AWS, PutEvents succeeded and the event went nowhere.',
    here.includes(name)
      ? 'The bus has been created since.'
      : namesake
        ? `There is a bus ${namesake.arn}.`
        : didYouMean(name, here).trim(),
  )
}

const summaryOf = (
  context: QueryContext,
  { bus, busEvent }: Located,
  groups: readonly (readonly [Verdict, SubscriberOutcome[]])[],
): string => {
  const { missingBus } = busEvent.entry
  if (missingBus !== undefined) return missingBusSummary(context, { bus, busEvent }, missingBus)
  const all = groups.flatMap(([, alike]) => alike)
  const clauses = groups.flatMap(([verdict, alike]) => {
    const outcomes = alike.filter((outcome) => !isArchived(outcome))
    if (outcomes.length === 0) return []
    const whom = namesOf(outcomes, all)
    // What AWS did with it was not seen, and the filters may have been others then.
    const isDescribed = bus.imported && verdict === 'filtered-out'
    return `${isDescribed ? 'does not match the described filters of' : OUTCOMES[verdict]} ${whom}`
  })
  const archives = all.filter(isArchived).map(({ archive }) => archive)
  if (archives.length > 0) clauses.push(`was archived in ${archives.join(', ')}`)
  const none = `reached ${bus.name}, ${bus.imported ? 'none of whose subscribers has been imported' : `where you have never had a ${bus.kind === 'classic-bus' ? 'rule' : 'subscriber'}`}`
  const unreached = isScopedCopy(context.projections) ? `reached ${bus.name}, and no subscriber in this bundle` : none
  return `Event ${busEvent.entry.id} ${clauses.length > 0 ? clauses.join('; ') : unreached}.`
}

const SCOPED_NOTE =
  'This is from a scoped bundle, which withholds other events and subscribers. "verify" says what it proves.'

export const explain: Query<ExplainRequest, Explanation> = {
  request: ExplainRequest,
  async ask(unchecked, request) {
    const onAws = await explainOnAws(unchecked, request)
    if (onAws) return onAws
    const found = await findEvent(unchecked, request)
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
    const pipe = explained.find(({ id }) => id === bus.id)
    const story = pipe && (await recordStory(eventContext, await subscriptionContextOf(context, pipe)))
    for (const resource of explained) {
      all.push(await subscriberOutcomeOf(eventContext, resource, resource === pipe ? story?.finding : undefined))
      context.progress(all.length, explained.length)
    }
    const outcomes = request.subscriber === undefined ? withoutAbsentNamesakes(all) : subscribedOrLast(all)
    outcomes.sort((a, b) => Number(isSuspect(b)) - Number(isSuspect(a)))
    const groups = VERDICTS.map(
      (verdict) => [verdict, outcomes.filter((outcome) => outcome.verdict === verdict)] as const,
    ).filter(([, alike]) => alike.length > 0)
    const event = await explainedEvent(eventContext)
    return E.right({
      summary: story?.summary ?? summaryOf(context, found.right, groups),
      ...damageMember(damageFound()),
      notes: [
        ...(isScopedCopy(context.projections) ? [SCOPED_NOTE] : []),
        ...keptNotes(eventContext),
        ...archiveNotes(eventContext, outcomes),
        ...notesOn(event),
        ...(story?.notes ?? []),
      ],
      unverifiedCallers: unverifiedAmong([
        event.caller,
        ...outcomes.flatMap(({ timeline }) => timeline.map(({ caller }) => caller)),
      ]),
      event,
      record: story?.record,
      counts: Object.fromEntries(groups.map(([verdict, alike]) => [verdict, alike.length])),
      subscribers: groups.flatMap(([, alike]) => alike),
      bodies: eventContext.bodies.all,
    })
  },
}
