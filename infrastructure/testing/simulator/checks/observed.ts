// Checks the ledger against what the simulator saw acknowledged, stored and received. No law that reads only the ledger
// could find these faults.
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../../../domain/publishing/sequence.js'
import { DAY_MS } from '../../../../domain/support/time.js'
import type { Acknowledged } from '../user.js'
import type { Violation, World } from '../world.js'

const keyOf = (subscriberId: string, eventId: string | undefined): string => `${subscriberId} ${eventId}`

/** What the records that were ever appended say of each bus event and delivery. */
const digest = (records: readonly RecordedEvent<DomainEvent>[]) => {
  const published = new Map<string, RecordedEvent<DomainEvent>>()
  const eventIds = new Map<string, string>()
  const ended = new Set<string>()
  const attempts: { subscriberId: string; eventId?: string }[] = []
  for (const recorded of records) {
    const { event, stream, revision } = recorded
    const eventIdAt = (sequence: number) => eventIds.get(`${idOf(stream)} ${sequence}`)
    if (event.type === 'BusEventsPublished')
      for (const [index, { id }] of event.entries.entries()) {
        published.set(id, recorded)
        eventIds.set(`${idOf(stream)} ${sequenceAt(revision, index)}`, id)
      }
    if (event.type === 'DeliveriesEnded')
      for (const sequence of event.sequences) ended.add(keyOf(event.subscriberId, eventIdAt(sequence)))
    if (event.type === 'DeliveryAttemptsSucceeded' || event.type === 'DeliveryAttemptsFailed')
      for (const { sequence, request } of event.attempts)
        if (request !== undefined) attempts.push({ subscriberId: event.subscriberId, eventId: eventIdAt(sequence) })
  }
  return { published, ended, attempts }
}

export const checkAgainstObservations = async (
  world: World,
  acknowledged: readonly Acknowledged[],
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Violation | undefined> => {
  const { published, ended, attempts } = digest(records)
  const unrecorded = new Map<string, number>()
  const accepted = new Set<string>()
  for (const { subscriberArn, eventIds, outcome, failedEventIds, isDeadLetter } of world.targets.attempts)
    for (const eventId of isDeadLetter ? [] : eventIds) {
      const key = keyOf(parseResourceArn(subscriberArn).id, eventId)
      unrecorded.set(key, (unrecorded.get(key) ?? 0) + 1)
      if (outcome === 'succeeded' || failedEventIds?.includes(eventId) === false) accepted.add(key)
    }

  for (const { eventId, mustReach } of acknowledged) {
    const recorded = published.get(eventId)
    const lost = (message: string) => ({ check: 'no-acknowledged-event-lost', eventId, message })
    if (!recorded) return lost(`Event ${eventId} was acknowledged, but never stored.`)
    const [kept] = await world.ledger.read(recorded.stream, recorded.revision, 1)
    if (kept?.hash !== recorded.hash && world.clock.nowMs() - recorded.timeMs < DAY_MS)
      return lost(`Event ${eventId} was dropped from the store within its retention period.`)
    for (const { name, arn } of mustReach) {
      const key = keyOf(parseResourceArn(arn).id, eventId)
      if (!accepted.has(key) && !ended.has(key))
        return lost(`Event ${eventId} was acknowledged, but ${name}'s target never took it and no end says why.`)
    }
  }

  const untrue = (eventId: string | undefined, message: string) => ({
    check: 'attempts-are-as-recorded',
    eventId,
    message,
  })
  for (const { subscriberId, eventId } of attempts) {
    const key = keyOf(subscriberId, eventId)
    const left = (unrecorded.get(key) ?? 0) - 1
    if (left < 0) return untrue(eventId, `The ledger has an attempt at ${eventId} that its target never saw.`)
    unrecorded.set(key, left)
  }
  const eventId = world.wasDisturbed ? undefined : [...unrecorded].find(([, count]) => count > 0)?.[0].split(' ')[1]
  return eventId ? untrue(eventId, `Event ${eventId} was sent unrecorded, though no process was disturbed.`) : undefined
}
