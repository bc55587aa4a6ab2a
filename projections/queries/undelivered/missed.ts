// `redrive` with `missed` opens a first delivery of each retained bus event that a subscription's filters match now, and
// that it was never given. It reads the bus once, as `what-if` does, and records what it finds a page at a time.
import * as E from 'fp-ts/lib/Either.js'
import { isActive } from '../../../domain/aggregates/replay/state.js'
import { bytesMaxOf } from '../../../domain/delivery/matcher.js'
import { decideRedrive } from '../../../domain/delivery/redrive.js'
import { compiledFiltersOf, matchesSubscription, type Subscription } from '../../../domain/delivery/subscription.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { groupOf, subjectOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Period } from '../context/period.js'
import type { QueryContext } from '../context/query.js'
import { fullNameOf, isLive, ownerOf, subscriptionsOf } from '../context/resolve-name.js'
import { iso } from '../context/time.js'
import { subscriptionContextOf, type SubscriptionContext } from '../explain/subscription-context.js'
import { nonDeliveryReasonOf, readPositionOf } from '../explain/why-not-matched.js'
import { readBusEvents, revisionsIn } from '../readers/bus-events.js'
import { partialParserFor } from '../what-if/partial-parse.js'
import { EXAMPLES_MAX, locateAll, PER_RECORD, type Subject, type WritableQueryContext } from './choosing.js'
import { createGiven, type Given } from './given.js'
import { replayedFor, type WasReplayed } from './replay-subscribers.js'
import { sendableTo, wasDeleted, withReplaced } from './replacements.js'

/** The ids of the events that replays of archives gave a rule are held in memory. */
const REPLAYED_MAX = 250_000

/** For a rule, each count is a sum over its targets. */
export interface Missed {
  /** How many retained events were read. */
  readonly scanned: number
  /** The earliest of those that were chosen, with their times of ingestion. */
  readonly examples: readonly { readonly eventId: string; readonly time: string }[]
  /** How many match, and were left because it was not subscribed when they came: it did not exist, or was disabled. */
  readonly notSubscribed: number
  /** How many were left because its own replay has yet to reach them. */
  readonly awaitingReplay: number
  /** How many were left because they are copies that a replay of an archive published. */
  readonly copies: number
  /** Its filters have a change that has yet to take effect, so it may miss more. */
  readonly isChangePending: boolean
}

interface Choice {
  readonly ids?: readonly string[]
  readonly dryRun?: boolean
  readonly includeNotSubscribed?: boolean
}

interface Candidate {
  readonly sequence: number
  readonly ingestedMs: number
  readonly group: string | null
  readonly eventId: string
  readonly size: number
  /** Set if it is only to be counted. */
  readonly leftAs?: 'notSubscribed' | 'awaitingReplay' | 'copies'
}

interface Recipient {
  readonly entry: ResourceEntry
  readonly subscription: Subscription
  readonly history: SubscriptionContext
  readonly given: Given
  /** The ids of the events that it has had as copies from an archive. */
  readonly replayed: Set<string>
  readonly replays: readonly WasReplayed[]
  readonly page: Candidate[]
}

const hasHad = async ({ given, replayed, replays }: Recipient, { entry, sequence }: BusEvent): Promise<boolean> => {
  if (replayed.has(entry.id) || (await given.wasMatched(sequence))) return true
  for (const wasReplayed of replays) if (await wasReplayed(sequence)) return true
  return false
}

const subscriptionsFor = (context: QueryContext, { resource, bus }: Subject): Result<readonly Subscription[]> => {
  const name = fullNameOf(resource)
  if (!isLive(resource)) return wasDeleted(resource)
  if (bus.foreign)
    return refuse('AccessDenied', `You cannot see what ${name} missed on another account's bus. Replay it instead.`)
  const entries = subscriptionsOf(context.projections, resource).filter(isLive)
  if (entries.length === 0) return refuse('InvalidState', `The rule ${name} has no targets.`)
  return E.traverseArray((entry: ResourceEntry) =>
    E.flatMap(sendableTo(context, entry), (subscription): Result<Subscription> => {
      if (subscription.pipe || subscription.feedsArchive)
        return refuse(
          'InvalidInput',
          `Only a subscriber or a rule of your own can be sent what it missed, not ${name}.`,
        )
      return subscription.isMatching
        ? E.right(subscription)
        : refuse('InvalidState', `${name} matches nothing, because it is disabled or is still being set up.`)
    }),
  )(entries)
}

const isChangePending = ({ projections }: QueryContext, { id, filterVersion }: Subscription): boolean => {
  const applied = projections.deliveries.appliedSubscription(id)
  return !applied?.isMatching || applied.filterVersion < filterVersion
}

/** Matching may be behind. What it rejects by the old filters after the scan would stay missed, so the scan waits. */
const untilApplied = async (context: WritableQueryContext, subscription: Subscription): Promise<void> => {
  const { projections, record, deliverySettings } = context
  if (!record || deliverySettings?.propagationDelayMs !== 0 || projections.isHeld()) return
  const stream = streams.deliveries(subscription.busId)
  while (
    isChangePending(context, subscription) &&
    projections.deliveries.pendingRevisionsOf(subscription.id).length > 0
  )
    await context.waitFor(stream, projections.streams.headOf(stream).revision + 1)
}

/** A replay of an archive publishes an event again under a new id. Whoever was given that copy has had the event. */
const noteReplayed = async (
  context: QueryContext,
  { resource, bus }: Subject,
  recipients: readonly Recipient[],
): Promise<Result<void>> => {
  const { arn } = ownerOf(context.projections, resource)
  const replays = context.projections.replays
    .all()
    .filter(({ busId, ruleArns }) => busId === bus.id && (!ruleArns?.length || ruleArns.includes(arn)))
  const active = replays.find(isActive)
  if (active) return refuse('InvalidState', `The replay ${active.name} may send the same events. Wait for it to end.`)
  const { matchedBeforeSequence } = readPositionOf(context, bus.id)
  for (const { id, createdMs: sinceMs, endedMs: untilMs } of replays)
    for await (const busEvents of readBusEvents(context, bus, await revisionsIn(context, bus, { sinceMs, untilMs })))
      for (const { entry, sequence } of busEvents)
        for (const { given, replayed } of entry.replayed?.replayId === id ? recipients : []) {
          if (sequence >= matchedBeforeSequence || (await given.wasMatched(sequence)))
            replayed.add(entry.replayed!.eventId)
          if (replayed.size > REPLAYED_MAX)
            return refuse(
              'LimitExceeded',
              `Replays gave ${fullNameOf(resource)} more than ${REPLAYED_MAX} events, which is too many to rule out. Replay the archive instead.`,
            )
        }
  return E.right(undefined)
}

export const redriveMissed = async (
  context: WritableQueryContext,
  subject: Subject,
  { ids, dryRun, includeNotSubscribed }: Choice,
) => {
  const { projections, record } = context
  const { bus } = subject
  const subscriptions = subscriptionsFor(context, subject)
  if (E.isLeft(subscriptions)) return subscriptions
  const asked = await locateAll(context, bus, ids)
  if (E.isLeft(asked)) return asked
  for (const subscription of subscriptions.right) await untilApplied(context, subscription)

  // Whatever is matched after this position is left to the matcher, so the two cannot both open a delivery.
  const position = readPositionOf(context, bus.id)
  const isPending = subscriptions.right.some((subscription) => isChangePending(context, subscription))
  const recipients: Recipient[] = []
  for (const subscription of subscriptions.right) {
    const entry = projections.directory.byId(subscription.id)!
    const holders = withReplaced(projections, entry).map(({ id }) => id)
    const [history, given] = [await subscriptionContextOf(context, entry), createGiven(context, bus.id, holders)]
    const replays = await replayedFor(context, history)
    if (E.isLeft(replays)) return replays
    recipients.push({ entry, subscription, history, given, replayed: new Set(), replays: replays.right, page: [] })
  }
  const noted = await noteReplayed(context, subject, recipients)
  if (E.isLeft(noted)) return noted

  const found = { scanned: 0, notSubscribed: 0, awaitingReplay: 0, copies: 0 }
  const examples: Missed['examples'][number][] = []
  const passedOver = new Map(asked.right)
  let selected = 0

  const candidateOf = ({ history }: Recipient, busEvent: BusEvent): Candidate => {
    const { entry, sequence, ingestedMs } = busEvent
    const { verdict } = nonDeliveryReasonOf(context, history, busEvent, position)
    let leftAs: Candidate['leftAs']
    if (entry.replayed) leftAs = 'copies'
    else if (verdict === 'waiting') leftAs = 'awaitingReplay'
    else if (verdict === 'not-subscribed' && !includeNotSubscribed) leftAs = 'notSubscribed'
    const size = bytesMaxOf([busEvent]) ?? 0
    return { sequence, ingestedMs, group: groupOf(busEvent), eventId: entry.id, size, leftAs }
  }

  const open = ({ entry, subscription: { filterVersion } }: Recipient, deliveries: readonly Candidate[]) =>
    E.flatMap(sendableTo(context, entry), (current) => {
      const sizes = new Map(deliveries.map(({ sequence, size }) => [sequence, size]))
      const command = { name: fullNameOf(entry), deliveries, sizes, filterVersion, missed: true } as const
      const hasStarted = projections.deliveries.progressIfAny(entry.id) !== undefined
      return decideRedrive(command, current, projections.streams.headOf(entry.stream).revision, hasStarted)
    })

  /** Records a page. If another call records first, the page is checked again against what that one opened. */
  const send = async (recipient: Recipient): Promise<Result<unknown>> => {
    let page: readonly Candidate[] = recipient.page.splice(0)
    let chosen: readonly Candidate[] | undefined
    const decide = (nowMs: number) => {
      // A long scan may have seen events that retention is dropping by now.
      const retainedMs = projections.retentionWindowStartMs(bus.id, nowMs)
      chosen = recipient.given.isOutdated()
        ? undefined
        : page.filter(({ leftAs, ingestedMs }) => !leftAs && ingestedMs >= retainedMs)
      return chosen?.length ? open(recipient, chosen) : E.right([])
    }
    while (!chosen) {
      page = await recipient.given.notRedriven(page)
      const decided =
        record && !dryRun && page.some(({ leftAs }) => !leftAs)
          ? await record('Redrive', streams.deliveries(bus.id), decide)
          : decide(context.nowMs)
      if (E.isLeft(decided)) return decided
    }
    for (const { leftAs } of page) if (leftAs) found[leftAs]++
    for (const { sequence, eventId, ingestedMs } of chosen) {
      passedOver.delete(sequence)
      if (examples.length < EXAMPLES_MAX && !examples.some((example) => example.eventId === eventId))
        examples.push({ eventId, time: iso(ingestedMs) })
    }
    selected += chosen.length
    return E.right(undefined)
  }

  // The targets of a rule share its pattern, so an event is tested once.
  const { subscription, history } = recipients[0]!
  const filters = compiledFiltersOf(subscription)
  const parse = partialParserFor(filters)
  const isWanted = (busEvent: BusEvent): boolean => {
    if (isErased(busEvent.payload) || (ids && !asked.right.has(busEvent.sequence))) return false
    // The filters see the bus event as they did when it first came.
    const deliveryType = busEvent.sequence < history.liveFromSequence ? 'REPLAY' : 'LIVE'
    const seen = subjectOf(busEvent, deliveryType, undefined, parse)
    return matchesSubscription(subscription, filters, busEvent.entry, seen)
  }

  const sinceMs = Math.max(subject.period.sinceMs ?? 0, projections.retentionWindowStartMs(bus.id, context.nowMs))
  const period: Period = { ...subject.period, sinceMs }
  const inPeriod = await revisionsIn(context, bus, period)
  const revisions = { ...inPeriod, below: Math.min(inPeriod.below, revisionOf(position.matchedBeforeSequence)) }
  let done = 0
  for await (const busEvents of readBusEvents(context, bus, revisions, period)) {
    found.scanned += busEvents.length
    const wanted = busEvents.filter(isWanted)
    for (const recipient of recipients) {
      for (const busEvent of wanted)
        if (!(await hasHad(recipient, busEvent))) recipient.page.push(candidateOf(recipient, busEvent))
      const sent = recipient.page.length >= PER_RECORD && (await send(recipient))
      if (sent && E.isLeft(sent)) return sent
    }
    context.progress(++done, revisions.below - revisions.from)
  }
  for (const recipient of recipients) {
    const sent = await send(recipient)
    if (E.isLeft(sent)) return sent
  }

  const missed: Missed = { ...found, examples, isChangePending: isPending }
  const stopped = subscriptions.right.some(({ state }) => state === 'stopped')
  return E.right({ selected, passedOver: [...passedOver.values()], stopped, missed })
}
