// Checks the ledger against what the simulator saw acknowledged, stored and received. No law that reads only the ledger
// could find these faults.
import { managedRuleName } from '../../../../domain/aggregates/rule/archive-feed.js'
import { ruleArn } from '../../../../domain/aggregates/rule/state.js'
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../../../domain/publishing/sequence.js'
import { DAY_MS } from '../../../../domain/support/time.js'
import type { Acknowledged } from '../user.js'
import type { Violation, World } from '../world.js'

/** A subscription as its target knows it. */
interface Route {
  readonly arn: string
  readonly targetId?: string
  readonly targetArn: string
}

const keyOf = ({ arn, targetId, targetArn }: Route, eventId: string | undefined): string =>
  `${eventId} ${arn} ${targetId} ${targetArn}`

/** What the records that were ever appended say of each bus event and delivery. */
const digest = (records: readonly RecordedEvent<DomainEvent>[]) => {
  const published = new Map<string, RecordedEvent<DomainEvent>>()
  const eventIds = new Map<string, string>()
  const ended = new Set<string>()
  const attempts: { route: Route; eventId?: string }[] = []
  const routes = new Map<string, Route>()
  /** The route to each archive, by the id of its log. An archive gets no request, and its log shows what it took. */
  const feeds = new Map<string, Route>()
  const archived = new Set<string>()
  const deletedArchives = new Set(records.flatMap(({ event }) => (event.type === 'ArchiveDeleted' ? event.arn : [])))
  const matched = new Set<string>()
  for (const recorded of records) {
    const { event, stream, revision } = recorded
    const eventIdAt = (sequence: number) => eventIds.get(`${idOf(stream)} ${sequence}`)
    if (event.type === 'SubscriberCreated') routes.set(event.id, event)
    if (event.type === 'RuleTargetsPut')
      for (const { subscriptionId, target } of event.targets)
        if (!routes.has(subscriptionId))
          routes.set(subscriptionId, { arn: event.arn, targetId: target.Id, targetArn: target.Arn })
    if (event.type === 'ArchiveCreated') {
      const targetId = managedRuleName(parseResourceArn(event.arn).name)
      const feed = { arn: ruleArn(event.busArn, targetId), targetId, targetArn: event.arn }
      feeds.set(event.id, feed)
      routes.set(event.subscriptionId, feed)
    }
    const feed = feeds.get(idOf(stream))
    if (event.type === 'BusEventsPublished' && feed) for (const { id } of event.entries) archived.add(keyOf(feed, id))
    else if (event.type === 'BusEventsPublished')
      for (const [index, { id }] of event.entries.entries()) {
        published.set(id, recorded)
        eventIds.set(`${idOf(stream)} ${sequenceAt(revision, index)}`, id)
      }
    if (event.type === 'BusEventsMatched')
      for (const { subscriberId, sequences } of event.matches)
        for (const sequence of sequences) matched.add(`${eventIdAt(sequence)} ${routes.get(subscriberId)?.arn}`)
    const route = 'subscriberId' in event && routes.get(event.subscriberId)
    if (!route) continue
    const isFeed = [...feeds.values()].some(({ targetArn }) => targetArn === route.targetArn)
    // An archive that was deleted takes nothing more, and the deliveries to it count as made.
    if (isFeed && event.type === 'DeliveryAttemptsSucceeded' && deletedArchives.has(route.targetArn))
      for (const { sequence } of event.attempts) ended.add(keyOf(route, eventIdAt(sequence)))
    if (isFeed) continue
    if (event.type === 'DeliveriesEnded')
      for (const sequence of event.sequences) ended.add(keyOf(route, eventIdAt(sequence)))
    if (event.type === 'DeliveryAttemptsSucceeded' || event.type === 'DeliveryAttemptsFailed')
      for (const { sequence, request } of event.attempts)
        if (request !== undefined) attempts.push({ route, eventId: eventIdAt(sequence) })
  }
  return { published, matched, archived, ended, attempts }
}

export const checkAgainstObservations = async (
  world: World,
  acknowledged: readonly Acknowledged[],
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Violation | undefined> => {
  const { published, matched, archived, ended, attempts } = digest(records)
  const unrecorded = new Map<string, number>()
  const accepted = new Set(archived)
  for (const { subscriberArn: arn, targetId, targetArn, eventIds, outcome, failedEventIds, isDeadLetter } of world
    .targets.attempts)
    for (const eventId of isDeadLetter ? [] : eventIds) {
      const key = keyOf({ arn, targetId, targetArn }, eventId)
      unrecorded.set(key, (unrecorded.get(key) ?? 0) + 1)
      if (outcome === 'succeeded' || failedEventIds?.includes(eventId) === false) accepted.add(key)
    }

  for (const { eventId, mustReach, mustMiss } of acknowledged) {
    const recorded = published.get(eventId)
    const lost = (message: string) => ({ check: 'no-acknowledged-event-lost', eventId, message })
    if (!recorded) return lost(`Event ${eventId} was acknowledged, but never stored.`)
    const [kept] = await world.ledger.read(recorded.stream, recorded.revision, 1)
    if (kept?.hash !== recorded.hash && world.clock.nowMs() - recorded.timeMs < DAY_MS)
      return lost(`Event ${eventId} was dropped from the store within its retention period.`)
    // An event that is erased before it is matched has no delivery, and so no end.
    const isErased = records.some(({ event }) => event.type === 'BusEventsErased' && event.eventIds.includes(eventId))
    for (const { name, ...route } of isErased ? [] : mustReach) {
      const key = keyOf(route, eventId)
      if (!accepted.has(key) && !ended.has(key))
        return lost(`Event ${eventId} was acknowledged, but ${name}'s target never took it and no end says why.`)
    }
    const stray = mustMiss?.find((arn) => matched.has(`${eventId} ${arn}`))
    if (stray) {
      const message = `Event ${eventId} matched ${stray}, which was known to be disabled, deleted or for other events.`
      return { check: 'rules-match-as-acknowledged', eventId, message }
    }
  }

  const untrue = (eventId: string | undefined, message: string) => ({
    check: 'attempts-are-as-recorded',
    eventId,
    message,
  })
  for (const { route, eventId } of attempts) {
    const key = keyOf(route, eventId)
    const left = (unrecorded.get(key) ?? 0) - 1
    if (left < 0) return untrue(eventId, `The ledger has an attempt at ${eventId} that its target never saw.`)
    unrecorded.set(key, left)
  }
  const eventId = world.wasDisturbed ? undefined : [...unrecorded].find(([, count]) => count > 0)?.[0].split(' ')[0]
  return eventId ? untrue(eventId, `Event ${eventId} was sent unrecorded, though no process was disturbed.`) : undefined
}
