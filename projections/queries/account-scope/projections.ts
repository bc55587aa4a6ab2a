// The projections as one account sees them. Whatever is not listed here is refused, so a new one leaks nothing.
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { categoryOf, idOf } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { EMPTY_STREAM, type Head } from '../../ledger/stream-heads.js'
import { OutOfScope, type Visibility } from './visibility.js'

/** The same members as `whole`, of which all but those `allowed` throw when called. */
const only = <Part extends object>(whole: Part, allowed: Partial<Part>): Part => {
  const refusing = Object.entries(whole).map(([name, member]: [string, unknown]) => {
    if (typeof member === 'object' && member !== null) return [name, only(member, {})]
    return [name, () => refuseToRead()]
  })
  return { ...(Object.fromEntries(refusing) as Part), ...allowed }
}

const refuseToRead = (): never => {
  throw new OutOfScope('the projections')
}

/** A query whose first argument must pass. Otherwise it answers as it would of something that never was, or throws. */
const guarded =
  (passes: (key: string) => boolean) =>
  <Rest extends unknown[], Answer>(query: (key: string, ...rest: Rest) => Answer, ...otherwise: [NoInfer<Answer>?]) =>
  (key: string, ...rest: Rest): Answer => {
    if (passes(key)) return query(key, ...rest)
    return otherwise.length > 0 ? (otherwise[0] as Answer) : refuseToRead()
  }

/** What a guest needs in order to use a bus. */
const outlineOf = ({ id, arn, name, state, retentionDays, createdMs }: Bus): Bus => ({
  id,
  arn,
  name,
  state,
  retentionDays,
  createdMs,
  tags: {},
  stateSinceMs: createdMs,
  modifiedMs: createdMs,
})

export const projectionsWithin = (whole: Projections, visibility: Visibility): Projections => {
  const { streams, directory, buses, subscribers, deliveries, deliveryView, recordIndex, redrivableDeliveries, kept } =
    whole
  const { isOwn, ownsId, isGuestOn, knowsOf, shareOf } = visibility
  const [ofOwn, ofOwnArn, ofKnownBus] = [guarded(ownsId), guarded(visibility.ownsArn), guarded(knowsOf)]
  const ofStream = guarded((stream) => shareOf(stream) !== 'none')

  const seenKnown = (resource: ResourceEntry | undefined): ResourceEntry[] => {
    if (resource === undefined) return []
    if (isOwn(resource)) return [resource]
    return resource.kind === 'bus' && isGuestOn(resource.id) ? [{ ...resource, foreign: true }] : []
  }
  const seenBus = (bus: Bus | undefined): Bus[] => {
    if (bus === undefined || !knowsOf(bus.id)) return []
    return isOwn(bus) ? [{ ...bus, claim: undefined }] : [outlineOf(bus)]
  }

  /** For a guest, a bus's events end where matching has got to, since until then nobody knows which are its own. */
  const headOf = (stream: string): Head => {
    const [share, head] = [shareOf(stream), streams.headOf(stream)]
    if (share !== 'part') return share === 'all' ? head : EMPTY_STREAM
    const isEvents = categoryOf(stream) === 'events'
    const revision = isEvents ? revisionOf(deliveries.matchedBeforeSequence(idOf(stream))) - 1 : head.revision
    return { revision, timeMs: head.timeMs, hash: '' }
  }

  const ownByArn = <
    Resource extends { readonly arn: string },
    Part extends { byArn(arn: string): Resource | undefined; all(): Resource[] },
  >(
    part: Part,
  ) =>
    only(part, {
      byArn: ofOwnArn((arn) => part.byArn(arn), undefined),
      all: () => part.all().filter(isOwn),
    } as Partial<Part>)

  const progress = {
    backlogOf: ofOwn(deliveries.backlogOf),
    changesOf: ofOwn(deliveries.changesOf, []),
    inForce: ofOwn(deliveries.inForce, undefined),
    pinnedBy: ofOwn((id, filterVersion: number) => deliveries.pinnedBy(id, filterVersion)),
    progressOf: ofOwn(deliveries.progressOf),
    matchedBeforeSequence: ofKnownBus(deliveries.matchedBeforeSequence, 0),
  }

  return only(whole, {
    server: whole.server,
    isHeld: whole.isHeld,
    busIds: () => whole.busIds().filter(knowsOf),
    retentionWindowStartMs: ofKnownBus(whole.retentionWindowStartMs),
    undeliveredWindowStartMs: ofKnownBus(whole.undeliveredWindowStartMs),
    undeliveredRetentionOf: ofKnownBus(whole.undeliveredRetentionOf),
    keptUndeliveredMs: ofKnownBus(whole.keptUndeliveredMs),
    undeliveredLimits: whole.undeliveredLimits,
    streams: only(streams, {
      headOf,
      cutOf: ofStream(streams.cutOf, streams.cutOf('')),
      all: () => streams.all().flatMap(([stream]) => (shareOf(stream) === 'none' ? [] : [[stream, headOf(stream)]])),
      carriedProgressOf: ofOwn(streams.carriedProgressOf, undefined),
    }),
    directory: only(directory, {
      byId: (id) => seenKnown(directory.byId(id))[0],
      named: (name) => directory.named(name).flatMap(seenKnown),
      subscribersOf: (busId) => directory.subscribersOf(busId).filter(isOwn),
      all: () => directory.all().flatMap(seenKnown),
    }),
    buses: only(buses, { byId: (id) => seenBus(buses.byId(id))[0], all: () => buses.all().flatMap(seenBus) }),
    subscribers: only(subscribers, {
      byId: ofOwn(subscribers.byId, undefined),
      all: () => subscribers.all().filter(isOwn),
    }),
    filterChanges: only(whole.filterChanges, { quotaOf: ofOwn(whole.filterChanges.quotaOf) }),
    eventSources: only(whole.eventSources, {
      byId: ofOwn(whole.eventSources.byId, undefined),
      all: () => whole.eventSources.all().filter(isOwn),
    }),
    connections: ownByArn(whole.connections),
    apiDestinations: ownByArn(whole.apiDestinations),
    deliveries: only(deliveries, {
      ...progress,
      progressIfAny: ofOwn(deliveries.progressIfAny, undefined),
      retryCountsOf: ofOwn(deliveries.retryCountsOf, {}),
      oldestRetriedOf: ofOwn(deliveries.oldestRetriedOf, undefined),
      isReplaying: ofOwn(deliveries.isReplaying, false),
    }),
    deliveryView: only(deliveryView, {
      ...progress,
      timeline: () => deliveryView.timeline(),
      retentionOf: ofKnownBus((busId) => deliveryView.retentionOf(busId)),
      publishedBeforeSequence: ofKnownBus((busId) => deliveryView.publishedBeforeSequence(busId), 0),
    }),
    redrivableDeliveries: only(redrivableDeliveries, {
      of: ofOwn(redrivableDeliveries.of, undefined),
      from: ofOwn(redrivableDeliveries.from, []),
      failuresSince: ofOwn((id, sinceMs: number) => redrivableDeliveries.failuresSince(id, sinceMs), 0),
    }),
    kept: only(kept, {
      publishesFrom: (busId, from, limit) =>
        knowsOf(busId)
          ? kept.publishesFrom(busId, from, limit).map((publish) => ({ ...publish, keptFor: [], bytes: 0 }))
          : [],
      deliveryOf: ofOwn(kept.deliveryOf, undefined),
      evictionsOf: ofOwn(kept.evictionsOf, undefined),
      bytesOf: ofOwn(kept.bytesOf, 0),
    }),
    countHistory: only(whole.countHistory, {
      at: (busId, id, timeMs) => (ownsId(id) ? whole.countHistory.at(busId, id, timeMs) : undefined),
    }),
    // These say only where to read, and reading has its own boundary.
    recordIndex: only(recordIndex, {
      deliveriesMentioning: ofKnownBus(recordIndex.deliveriesMentioning, []),
      // The names of nodes are the operator's business.
      takeoversOf: (busId, from) =>
        knowsOf(busId) ? recordIndex.takeoversOf(busId, from).map(({ name, ...takeover }) => takeover) : [],
      duplicatesOf: ofOwn(recordIndex.duplicatesOf, []),
      appliedTo: ofOwn(recordIndex.appliedTo, []),
      replayedAt: ofOwn(recordIndex.replayedAt, undefined),
      redrivesOf: ofOwn(recordIndex.redrivesOf, []),
      dismissalsOf: ofOwn(recordIndex.dismissalsOf, []),
      refusalsOf: recordIndex.refusalsOf,
      captured: (eventId) => [recordIndex.captured(eventId)].find((place) => place && ownsId(place.busId)),
    }),
  })
}
