import { windowStartMs, type Retention } from '../domain/publishing/retention.js'
import { isDismissal, isIn, isOfDelivery, type DomainEvent } from '../domain/catalogue.js'
import { isHandover } from '../domain/server/cluster/events.js'
import { signingSecretRefsOf } from '../domain/aggregates/api-destination/state.js'
import { secretRefs } from '../domain/aggregates/connection/state.js'
import type { StreamCut } from '../domain/stream-truncation.js'
import type { DeliveryView } from '../domain/delivery/view.js'
import { secretRefsOf } from '../domain/aggregates/event-source/state.js'
import { revisionOf, sequenceAt } from '../domain/publishing/sequence.js'
import type { RecordedEvent } from '../domain/event-sourcing/recorded.js'
import { evolveTimeline, type Timeline } from '../domain/server/timeline.js'
import { categoryOf, idOf, streams as streamNames } from '../domain/event-sourcing/streams.js'
import { readCopiedFacts, sequencesOfFact } from '../domain/undelivered/copies.js'
import type { BusEventsKept } from '../domain/undelivered/events.js'
import { createApiDestinations } from './resources/api-destinations.js'
import { createRedrivableDeliveries } from './delivery/redrivable.js'
import { createBuses } from './resources/buses.js'
import { createCluster } from './ledger/cluster.js'
import { createConnections } from './resources/connections.js'
import { createDeclarations } from './resources/declarations.js'
import { createDeduplication } from './delivery/deduplication.js'
import { createDeliveries } from './delivery/deliveries.js'
import { createDirectory } from './resources/directory.js'
import { createEventSources } from './resources/event-sources.js'
import { createFilterChanges } from './resources/filter-changes.js'
import { createKept } from './delivery/kept.js'
import { createDeliveryCounts } from './metrics/delivery-counts.js'
import { createCounters } from './metrics/counters.js'
import { createPublishCounts } from './metrics/publish-counts.js'
import { createRetentions } from './ledger/retentions.js'
import { createStreams } from './ledger/stream-heads.js'
import { createSubscribers } from './resources/subscribers.js'
import type { Tables } from './tables/tables.js'
import { createCountHistory } from './delivery/count-history.js'
import { createRecordIndex } from './delivery/record-index.js'

/** Raise this when any table's contents change meaning. Saved tables of another layout are rebuilt. */
export const LAYOUT_VERSION = 26

const IMPORTED = ['captured', 'observed']

export interface Server {
  readonly timeline: Timeline
  readonly state: 'new' | 'running' | 'stopped'
}

/** Every projection, as one fold over the whole ledger. */
export const createProjections = (tables: Tables) => {
  const streams = createStreams(tables)
  const buses = createBuses(tables)
  const subscribers = createSubscribers(tables)
  const filterChanges = createFilterChanges(tables)
  const connections = createConnections(tables)
  const apiDestinations = createApiDestinations(tables)
  const eventSources = createEventSources(tables)
  const deduplication = createDeduplication(tables)
  const directory = createDirectory(tables)
  const retentions = createRetentions(tables)
  const kept = createKept(tables)
  const redrivableDeliveries = createRedrivableDeliveries(tables, streams, kept)
  const deliveries = createDeliveries(tables, redrivableDeliveries, (busId, subscriberId) => {
    countHistory.retire(subscriberId)
    meters.retire(streamNames.deliveries(busId), subscriberId)
  })
  const recordIndex = createRecordIndex(tables, streams, kept)
  const countHistory = createCountHistory(tables, streams, deliveries)
  const meters = createCounters(tables)
  const deliveryCounts = createDeliveryCounts(meters, deliveries)
  const publishCounts = createPublishCounts(meters, eventSources)
  const cluster = createCluster(tables)
  const declarations = createDeclarations(tables)
  const custody = tables.resident<string, number>('custody')
  const servers = tables.resident<string, Server>('servers')

  const server = (): Server => servers.get(streamNames.server) ?? { timeline: [], state: 'new' }
  const timeline = (): Timeline => server().timeline

  const cutRevisionOf = (stream: string): number => streams.cutOf(stream).beforeRevision

  const publishedBeforeSequence = (busId: string): number =>
    sequenceAt(streams.headOf(streamNames.busEvents(busId)).revision + 1)

  /** From when no server has been ageing anything, if none is known to be. A held copy's server ages nothing. */
  const dormantSinceMs = (): number | undefined =>
    custody.get('held') ?? (server().state === 'stopped' ? streams.headOf(streamNames.server).timeMs : undefined)

  /** An import writes with no server running, so its records are no sign that one was. */
  const lastUptimeMs = (): number =>
    dormantSinceMs() ??
    streams
      .all()
      .reduce(
        (latestMs, [stream, { timeMs }]) =>
          IMPORTED.includes(categoryOf(stream)) ? latestMs : Math.max(latestMs, timeMs),
        0,
      )

  const retainedFromMs = (retention: Retention, nowMs: number): number =>
    windowStartMs(retention, timeline(), Math.min(nowMs, dormantSinceMs() ?? nowMs))

  const cut = (event: StreamCut): void => {
    const fromRevision = cutRevisionOf(event.stream)
    // A rebuild reads the cuts first, and then meets them again.
    if (event.beforeRevision <= fromRevision) return
    streams.cut(event)
    meters.cut(event)
    if (event.stream === streamNames.refusals) return recordIndex.cutRefusals(event.beforeRevision)
    if (event.stream === streamNames.nodes) return
    const busId = idOf(event.stream)
    const subscriberIds = directory.subscribersOf(busId).map(({ id }) => id)
    const forgetBusEvents = (ids: readonly string[], from: number, below: number): void => {
      recordIndex.cutBusEvents(busId, from, below)
      for (const id of ids) redrivableDeliveries.cut(id, { from: sequenceAt(from), below: sequenceAt(below) })
    }
    if (categoryOf(event.stream) === 'undelivered') {
      kept.cut(event, ({ revision, keptFor }) =>
        forgetBusEvents(
          keptFor.map(({ subscriberId }) => subscriberId),
          revision,
          revision + 1,
        ),
      )
    } else if (event.carried) {
      recordIndex.cutTakeovers(busId, event.beforeRevision)
      recordIndex.cutMentions(busId, event.beforeRevision)
      for (const [id] of event.carried.progress) recordIndex.cutDeliveries(id, event.beforeRevision)
      for (const id of subscriberIds) recordIndex.cutDismissals(id, event.beforeRevision)
      for (const id of subscriberIds) countHistory.cut(busId, id)
    } else {
      deduplication.cut(busId, event.beforeRevision)
      forgetBusEvents(subscriberIds, fromRevision, event.beforeRevision)
    }
  }

  const apply = (recorded: RecordedEvent<DomainEvent>): void => {
    const { stream, revision, timeMs } = recorded
    streams.advance(recorded)
    directory.apply(recorded)
    if (isOfDelivery(recorded)) {
      countHistory.noteBefore(recorded)
      deliveryCounts.noteBefore(recorded)
      deliveries.apply(recorded, timeline())
      recordIndex.applyDelivery(recorded)
    } else if (isDismissal(recorded)) {
      redrivableDeliveries.remove(recorded.event.subscriberId, recorded.event.sequences)
      recordIndex.applyDismissal(recorded)
    } else if (isIn('undelivered', recorded)) kept.apply(recorded)
    else if (isIn('settings', recorded)) retentions.applyLimits(recorded.event, timeline(), timeMs)
    else if (isIn('events', recorded)) {
      recordIndex.applyPublishing(recorded)
      publishCounts.applyPublishing(recorded)
      if (recorded.event.type === 'BusEventsPublished')
        deduplication.apply(idOf(stream), recorded.event, revision, timeMs)
    } else if (isIn('subscriber', recorded)) {
      filterChanges.on.subscriber(recorded)
      const subscriber = subscribers.apply(recorded)
      deliveries.noteChange(recorded, subscriber, publishedBeforeSequence(subscriber.busId))
    } else if (isIn('bus', recorded)) {
      buses.apply(recorded)
      const { event } = recorded
      if (event.type === 'BusCreated' || event.type === 'BusRetentionChanged')
        retentions.applyBus(buses.byId(event.id)!, timeline(), timeMs)
    } else if (isIn('connection', recorded)) connections.apply(recorded)
    else if (isIn('destination', recorded)) apiDestinations.apply(recorded)
    else if (isIn('source', recorded)) eventSources.apply(recorded)
    else if (isIn('offers', recorded)) eventSources.applyOffer(recorded.event)
    else if (isIn('declarations', recorded)) declarations.apply(recorded.event)
    else if (isHandover(recorded.event)) {
      cluster.applyHandover(stream, recorded.event)
      recordIndex.applyHandover(recorded, recorded.event)
    } else if (isIn('nodes', recorded)) {
      cluster.apply(recorded)
      // One node may have joined just as the last of the others was leaving.
      if (server().state === 'stopped') servers.set(streamNames.server, { ...server(), state: 'running' })
    } else if (isIn('retention', recorded)) cut(recorded.event)
    else if (isIn('refusals', recorded)) {
      recordIndex.applyRefusal(recorded)
      publishCounts.applyRefusal(recorded)
    } else if (isIn('captured', recorded)) recordIndex.applyCapture(recorded)
    else if (recorded.event.type === 'LedgerImported') custody.set('held', timeMs)
    else if (recorded.event.type === 'LedgerReleased') custody.delete('held')
    else if (isIn('server', recorded)) {
      const state = recorded.event.type === 'ServerStopped' ? 'stopped' : 'running'
      servers.set(stream, { state, timeline: evolveTimeline(timeline(), recorded.event, timeMs) })
    }
  }

  const deliveryView: DeliveryView = {
    ...deliveries,
    timeline,
    retentionOf: (busId) => retentions.of(busId).all,
    keepsUndelivered: ({ id, busId }, { sequence, ingestedMs }, nowMs) =>
      ingestedMs >= windowStartMs(retentions.of(busId).undelivered, timeline(), nowMs) &&
      (revisionOf(sequence) >= cutRevisionOf(streamNames.busEvents(busId)) || !!kept.deliveryOf(id, sequence)),
    publishedBeforeSequence,
    ratePerSecondOf: (targetArn) => apiDestinations.byArn(targetArn)?.ratePerSecond,
  }

  return {
    apply,

    /** A rebuild begins with every cut, which stand in for the records that retention has dropped. */
    startFrom(event: StreamCut): void {
      cut(event)
      streams.startFrom(event)
      deliveries.startFrom(event)
      cluster.startFrom(event)
      meters.startFrom(event)
    },

    /** After the cuts, a rebuild takes the copies in the undelivered streams, which stand in for dropped records too. */
    startFromCopy(copy: RecordedEvent<BusEventsKept>): void {
      const busId = idOf(copy.stream)
      if (copy.revision < cutRevisionOf(copy.stream)) return
      kept.apply(copy)
      for (const { subscriberId, sequences } of copy.event.keptFor) redrivableDeliveries.remove(subscriberId, sequences)
      for (const { event, revision, timeMs, subscriberId } of readCopiedFacts(copy)) {
        // The rebuild will meet the records that are still there.
        if (revision >= cutRevisionOf(streamNames.deliveries(busId))) break
        if (event.type === 'DeliveriesEnded')
          for (const sequence of event.sequences) redrivableDeliveries.note(busId, sequence, undefined, event, timeMs)
        else if (event.type === 'DeliveriesRedriven' || event.type === 'DeliveriesDismissed')
          redrivableDeliveries.remove(subscriberId, sequencesOfFact(event))
      }
    },

    streams,
    buses,
    subscribers,
    filterChanges,
    connections,
    apiDestinations,
    eventSources,
    deduplication,
    deliveries,
    deliveryView,
    directory,
    redrivableDeliveries,
    kept,
    recordIndex,
    countHistory,
    meters,
    deliveryCounts,
    publishCounts,
    cluster,
    declarations,
    /** Of every secret that is in use. */
    secretRefs: () => [
      ...connections.all().flatMap(secretRefs),
      ...apiDestinations.all().flatMap(signingSecretRefsOf),
      ...eventSources.all().flatMap(secretRefsOf),
      ...declarations.all().flatMap(({ saltRef }) => saltRef ?? []),
    ],
    /** Whether this is an imported copy that may not send anything yet. */
    isHeld: () => custody.get('held') !== undefined,
    server,
    lastUptimeMs,
    /** Of every bus there has been. */
    busIds: () => retentions.busIds(),
    /** A deleted bus is among them until the deliveries of its subscribers have ended. */
    busIdsToDeliver: () => [
      ...new Set([
        ...buses.all().map(({ id }) => id),
        ...deliveries.subscriberIds().flatMap((id) => deliveries.busIdOf(id) ?? []),
      ]),
    ],
    retentionWindowStartMs: (busId: string, nowMs: number) => retainedFromMs(retentions.of(busId).all, nowMs),
    /** Undelivered bus events that were ingested before this are no longer kept. */
    undeliveredWindowStartMs: (busId: string, nowMs: number) => retainedFromMs(retentions.of(busId).undelivered, nowMs),
    undeliveredRetentionOf: (busId: string) => retentions.of(busId).undelivered,
    /** How much longer than its period the bus keeps undelivered events. */
    keptUndeliveredMs: (busId: string) => retentions.of(busId).undelivered.periodMs - retentions.of(busId).all.periodMs,
    undeliveredLimits: retentions.limits,
  }
}

export type Projections = ReturnType<typeof createProjections>
