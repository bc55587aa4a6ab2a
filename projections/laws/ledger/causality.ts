import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { holdsClaim } from '../../../domain/aggregates/bus/claim.js'
import { isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { Projections } from '../../projections.js'
import {
  violationIn,
  iso,
  named,
  OVERTAKING_MS,
  type RecordRef,
  type LawContext,
  law,
  type Checker,
  type Violation,
} from '../law.js'

/** An import gives these records their times, from a clock other than the server's. */
const IMPORTED = new Set(['captured', 'observed', 'evidence', streams.importState])

/** Returns the id of the resource that must exist before this record. */
const prerequisiteOf = (recorded: RecordedEvent<DomainEvent>): string | undefined => {
  const { event, stream } = recorded
  if (isIn('events', recorded) || isOfDelivery(recorded)) return idOf(stream)
  if (event.type === 'SubscriberCreated' || event.type === 'RuleCreated') return event.busId
  return event.type === 'ApiDestinationCreated' ? parseResourceArn(event.connectionArn).id : undefined
}

/** Blames the missing record, and not the valid one that needs it. */
const lacking = ({ streams }: Projections, stream: string, neededBy: RecordRef): Violation =>
  violationIn(
    { stream, revision: streams.headOf(stream).revision + 1 },
    `was deleted or moved: ${named(neededBy)} needs it to come first`,
  )

const watch = ({ projections }: LawContext): Checker => {
  let previous: RecordedEvent<DomainEvent> | undefined
  let latest: RecordedEvent<DomainEvent> | undefined

  const ownerStreamOf = (id: string): string => projections.directory.byId(id)?.stream ?? streams.subscriber(id)

  const checkReferences = (recorded: RecordedEvent<DomainEvent>): Violation | undefined => {
    const id = prerequisiteOf(recorded)
    if (id !== undefined && !projections.directory.byId(id))
      return violationIn(recorded, `needs the resource with the id ${id}, whose creation was deleted or moved`)
    const bus = recorded.event.type === 'SubscriberCreated' && projections.buses.byId(recorded.event.busId)
    if (bus && E.isLeft(holdsClaim(bus, idOf(recorded.stream))))
      return violationIn(recorded, 'is not under its claim on the bus: one of them was deleted or moved')
    if (!isOfDelivery(recorded)) return undefined
    const { event, stream } = recorded
    const lacks = (needed: string, revision: number) =>
      projections.streams.headOf(needed).revision < revision ? lacking(projections, needed, recorded) : undefined
    const lastSequence =
      'beforeSequence' in event ? event.beforeSequence - 1 : sequencesIn(event).reduce((a, b) => Math.max(a, b), -1)
    return (
      lacks(streams.busEvents(idOf(stream)), revisionOf(lastSequence)) ??
      ('revision' in event ? lacks(ownerStreamOf(event.subscriberId), event.revision) : undefined)
    )
  }

  return {
    record(recorded) {
      const { stream, timeMs } = recorded
      const before = previous
      previous = recorded
      if (before && !before.endsAppend && before.stream !== stream) return lacking(projections, before.stream, recorded)
      const headMs = projections.streams.headOf(stream).timeMs
      if (timeMs < headMs) return violationIn(recorded, `is dated ${iso(timeMs)}, and follows one dated ${iso(headMs)}`)
      if (IMPORTED.has(categoryOf(stream))) return undefined
      // One node may be frozen between a decision and its append for any time, while the others go on.
      const isShared = stream === streams.nodes || projections.streams.headOf(streams.nodes).revision >= 0
      if (latest && !isShared && timeMs < latest.timeMs - OVERTAKING_MS)
        return violationIn(recorded, `is dated ${iso(timeMs)}, and follows ${named(latest)}, of ${iso(latest.timeMs)}`)
      if (timeMs > (latest?.timeMs ?? 0)) latest = recorded
      return checkReferences(recorded)
    },
  }
}

export const causesComeFirst = law({
  name: 'causes-come-first',
  statement:
    'Appends are whole, nothing comes before what it refers to, and time falls neither within a stream nor, on a lone server, by over a minute across streams.',
  watch,
})
