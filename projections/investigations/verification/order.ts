import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/api/arn.js'
import { holdsClaim } from '../../../domain/bus/claim.js'
import { isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { Recorded } from '../../../domain/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/streams.js'
import { faultIn, iso, lacking, named, type Bench, type Check, type Fault } from './check.js'

/** Appends to different streams may overtake each other on their way to the store, but not by this much. */
const OVERTAKING_MS = 60_000

/** An import dates these, by another clock than the server's. */
const IMPORTED = new Set(['captured', 'observed', streams.custody])

/** The resource that a record cannot be about before it exists. */
const prerequisiteOf = (recorded: Recorded<DomainEvent>): string | undefined => {
  const { event, stream } = recorded
  if (isIn('events', recorded) || isOfDelivery(recorded)) return idOf(stream)
  if (event.type === 'SubscriberCreated') return event.busId
  return event.type === 'ApiDestinationCreated' ? parseResourceArn(event.connectionArn).id : undefined
}

/** Time does not fall, an append is whole, and nothing comes before what it refers to. */
export const orderCheck = ({ projections }: Bench): Check => {
  let previous: Recorded<DomainEvent> | undefined
  let latest: Recorded<DomainEvent> | undefined

  const referenceFault = (recorded: Recorded<DomainEvent>): Fault | undefined => {
    const id = prerequisiteOf(recorded)
    if (id !== undefined && !projections.directory.byId(id))
      return faultIn('order', recorded, `needs the resource with the id ${id}, whose creation was deleted or moved`)
    const bus = recorded.event.type === 'SubscriberCreated' && projections.buses.byId(recorded.event.busId)
    if (bus && E.isLeft(holdsClaim(bus, idOf(recorded.stream))))
      return faultIn('order', recorded, 'is not under its claim on the bus: one of them was deleted or moved')
    if (!isOfDelivery(recorded)) return undefined
    const { event, stream } = recorded
    const lacks = (needed: string, revision: number) =>
      projections.streams.headOf(needed).revision < revision ? lacking(projections, needed, recorded) : undefined
    const lastSequence =
      'beforeSequence' in event ? event.beforeSequence - 1 : sequencesIn(event).reduce((a, b) => Math.max(a, b), -1)
    return (
      lacks(streams.busEvents(idOf(stream)), revisionOf(lastSequence)) ??
      ('revision' in event ? lacks(streams.subscriber(event.subscriberId), event.revision) : undefined)
    )
  }

  return (recorded) => {
    const { stream, timeMs } = recorded
    if (previous && !previous.endsAppend && previous.stream !== stream)
      return lacking(projections, previous.stream, recorded)
    previous = recorded
    const headMs = projections.streams.headOf(stream).timeMs
    if (timeMs < headMs)
      return faultIn('order', recorded, `is dated ${iso(timeMs)}, and follows one dated ${iso(headMs)}`)
    if (IMPORTED.has(categoryOf(stream))) return undefined
    if (latest && timeMs < latest.timeMs - OVERTAKING_MS)
      return faultIn(
        'order',
        recorded,
        `is dated ${iso(timeMs)}, and follows ${named(latest)}, of ${iso(latest.timeMs)}`,
      )
    if (timeMs > (latest?.timeMs ?? 0)) latest = recorded
    return referenceFault(recorded)
  }
}
