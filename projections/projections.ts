import { signingSecretRefsOf } from '../domain/aggregates/api-destination/state.js'
import { secretRefs } from '../domain/aggregates/connection/state.js'
import { secretRefsOf } from '../domain/aggregates/event-source/state.js'
import { pipeSource } from '../domain/aggregates/pipe/subscriptions.js'
import { ruleSource } from '../domain/aggregates/rule/subscriptions.js'
import { subscriberSource } from '../domain/aggregates/subscriber/subscriptions.js'
import { CATALOGUE, type Category, type DomainEvent } from '../domain/catalogue.js'
import type { DeliveryView } from '../domain/delivery/view.js'
import type { RecordedEvent } from '../domain/event-sourcing/recorded.js'
import { categoryOf, streams as streamNames } from '../domain/event-sourcing/streams.js'
import { windowStartMs, type Retention } from '../domain/publishing/retention.js'
import { revisionOf, sequenceAt } from '../domain/publishing/sequence.js'
import type { StreamCut } from '../domain/stream-truncation.js'
import type { BusEventsKept } from '../domain/undelivered/events.js'
import { createArrivals } from './delivery/arrivals.js'
import { createUntargetedMatches } from './metrics/untargeted-matches.js'
import { createArchiveContents } from './delivery/archive-contents.js'
import { createSourcePositions } from './delivery/source-positions.js'
import { createCountHistory } from './delivery/count-history.js'
import { createDeduplication } from './delivery/deduplication.js'
import { createDeliveries } from './delivery/deliveries.js'
import { createErasures } from './delivery/erasures.js'
import { createLineage } from './delivery/lineage.js'
import { createKept } from './delivery/kept.js'
import { createRecordIndex } from './delivery/record-index.js'
import { createRedrivableDeliveries } from './delivery/redrivable.js'
import { createSubscriptions } from './delivery/subscriptions.js'
import { createCluster } from './ledger/cluster.js'
import { createStreamHeads } from './ledger/stream-heads.js'
import { createUptime } from './ledger/uptime.js'
import { createCounters } from './metrics/counters.js'
import { createDeliveryCounts } from './metrics/delivery-counts.js'
import { createPublishCounts } from './metrics/publish-counts.js'
import { projection, type Projection } from './projection.js'
import { createApiDestinations } from './resources/api-destinations.js'
import { createArchives, createReplays } from './resources/archives.js'
import { createBuses } from './resources/buses.js'
import { createClassicBuses } from './resources/classic-buses.js'
import { createConnections } from './resources/connections.js'
import { createDeclarations } from './resources/declarations.js'
import { createDirectory } from './resources/directory.js'
import { createEvidence } from './resources/evidence.js'
import { createEventSources } from './resources/event-sources.js'
import { createFilterChanges } from './resources/filter-changes.js'
import { createRetentions } from './resources/retentions.js'
import { createRules } from './resources/rules.js'
import { createSubscribers } from './resources/subscribers.js'
import type { Tables } from './tables/tables.js'
import { createPipes } from './resources/pipes.js'
import { createSourceReads } from './delivery/source-reads.js'

/** Raise this when any table's contents change meaning. Saved tables of another layout are rebuilt. */
export const LAYOUT_VERSION = 31

/** The categories that at least one of these projections has a handler for. */
type HandledBy<P extends Projection> = P extends unknown ? keyof P['on'] : never

/** Returns the list, which fails to compile if a category of stream has no handler. The error names the category. */
const covering = <P extends Projection>(list: P[] & Record<Exclude<Category, HandledBy<P>>, never>): Projection[] =>
  list

/** Creates every projection, and combines them into one fold over the whole ledger. */
export const createProjections = (tables: Tables) => {
  const streams = createStreamHeads(tables)
  const uptime = createUptime(tables, streams)
  const { timeline } = uptime
  const cluster = createCluster(tables)
  const directory = createDirectory(tables)
  const buses = createBuses(tables)
  const retentions = createRetentions(tables, buses, timeline)
  const subscribers = createSubscribers(tables, (recorded, subscriber) =>
    subscriptions.noteChange(subscriberSource, recorded, subscriber),
  )
  const classicBuses = createClassicBuses(tables)
  const rules = createRules(tables, (recorded, rule) => subscriptions.noteChange(ruleSource, recorded, rule))
  const archives = createArchives(tables)
  const archiveContents = createArchiveContents(tables)
  const replays = createReplays(tables)
  const pipes = createPipes(tables, (recorded, pipe) => subscriptions.noteChange(pipeSource, recorded, pipe))
  const sourceReads = createSourceReads(tables)
  const filterChanges = createFilterChanges(tables)
  const connections = createConnections(tables)
  const apiDestinations = createApiDestinations(tables)
  const eventSources = createEventSources(tables)
  const evidence = createEvidence(tables)
  const declarations = createDeclarations(tables)
  const erasures = createErasures(tables)
  const lineage = createLineage(tables, directory, archiveContents)
  const deduplication = createDeduplication(tables)
  const kept = createKept(tables, (busId, { revision, keptFor }) => {
    recordIndex.forgetPublishes(busId, revision, revision + 1)
    for (const { subscriberId } of keptFor) redrivableDeliveries.forgetPublishes(subscriberId, revision, revision + 1)
  })
  const recordIndex = createRecordIndex(tables, streams, directory, kept)
  const redrivableDeliveries = createRedrivableDeliveries(tables, streams, directory, kept, erasures)
  const deliveries = createDeliveries(tables, redrivableDeliveries, erasures, timeline, (busId, subscriberId) => {
    countHistory.archive(subscriberId)
    counters.archive(streamNames.deliveries(busId), subscriberId)
  })
  const subscriptions = createSubscriptions(tables, deliveries, (busId) => publishedBeforeSequence(busId))
  const countHistory = createCountHistory(tables, streams, directory, deliveries)
  const counters = createCounters(tables)
  const sourcePositions = createSourcePositions(counters)
  const deliveryCounts = createDeliveryCounts(counters, deliveries)
  const untargetedMatches = createUntargetedMatches(tables, counters, classicBuses, rules)
  const arrivals = createArrivals(tables)
  const publishCounts = createPublishCounts(counters, eventSources)

  /** Each domain event goes to the projections in this order, so each sees those above it already updated. */
  const inOrder = covering([
    streams,
    projection({ name: 'truncations', on: { retention: ({ event }) => truncate(event) } }),
    uptime,
    cluster,
    directory,
    buses,
    classicBuses,
    retentions,
    subscribers,
    rules,
    archives,
    archiveContents,
    replays,
    pipes,
    sourceReads,
    filterChanges,
    connections,
    apiDestinations,
    eventSources,
    declarations,
    evidence,
    erasures,
    lineage,
    deduplication,
    counters,
    sourcePositions,
    untargetedMatches,
    arrivals,
    publishCounts,
    // These two read the deliveries that a domain event is about to end, so they come before `deliveries`.
    countHistory,
    deliveryCounts,
    deliveries,
    kept,
    redrivableDeliveries,
    recordIndex,
  ])

  type Handler = (recorded: RecordedEvent<DomainEvent>) => void
  const handlersByCategory = new Map(
    Object.keys(CATALOGUE).map((category) => [
      category,
      inOrder.flatMap(({ on, onAny }) => (on[category as Category] as Handler | undefined) ?? onAny ?? []),
    ]),
  )

  const firstRevisionOf = (stream: string): number => streams.truncationOf(stream).beforeRevision

  const truncate = (event: StreamCut): void => {
    const fromRevision = firstRevisionOf(event.stream)
    // A rebuild starts from the truncations, and then reads them again in their place.
    if (event.beforeRevision <= fromRevision) return
    const truncation = { ...event, category: categoryOf(event.stream), fromRevision }
    for (const each of inOrder) each.truncate?.(truncation)
  }

  const publishedBeforeSequence = (busId: string): number =>
    sequenceAt(streams.headOf(streamNames.busEvents(busId)).revision + 1)

  const retainedFromMs = (retention: Retention, nowMs: number): number =>
    windowStartMs(retention, timeline(), Math.min(nowMs, uptime.dormantSinceMs() ?? nowMs))

  const deliveryView: DeliveryView = {
    ...deliveries,
    timeline,
    retentionOf: (busId) => retentions.of(busId).all,
    keepsUndelivered: ({ id, busId }, { sequence, ingestedMs }, nowMs) =>
      ingestedMs >= windowStartMs(retentions.of(busId).undelivered, timeline(), nowMs) &&
      (revisionOf(sequence) >= firstRevisionOf(streamNames.busEvents(busId)) || !!kept.deliveryOf(id, sequence)),
    isErased: erasures.isErased,
    hasErasures: erasures.hasAny,
    publishedBeforeSequence,
    ratePerSecondOf: (targetArn) => apiDestinations.byArn(targetArn)?.ratePerSecond,
  }

  return {
    apply(recorded: RecordedEvent<DomainEvent>): void {
      for (const handle of handlersByCategory.get(categoryOf(recorded.stream)) ?? []) handle(recorded)
    },

    /** A rebuild calls this first, with every truncation. Their snapshots replace the records that were dropped. */
    startFrom(event: StreamCut): void {
      truncate(event)
      for (const each of inOrder) each.startFrom?.(event)
    },

    /** A rebuild calls this next, with every copy in the undelivered streams. Those replace dropped records too. */
    startFromCopy(copy: RecordedEvent<BusEventsKept>): void {
      if (copy.revision >= firstRevisionOf(copy.stream)) for (const each of inOrder) each.startFromCopy?.(copy)
    },

    streams,
    buses,
    subscribers,
    classicBuses,
    rules,
    archives,
    archiveContents,
    replays,
    pipes,
    sourceReads,
    sourcePositions,
    subscriptions,
    filterChanges,
    connections,
    apiDestinations,
    eventSources,
    erasures,
    lineage,
    deduplication,
    deliveries,
    deliveryView,
    directory,
    redrivableDeliveries,
    kept,
    recordIndex,
    countHistory,
    counters,
    deliveryCounts,
    untargetedMatches,
    arrivals,
    publishCounts,
    cluster,
    declarations,
    evidence,
    /** Returns the reference of every secret that is in use. */
    secretRefs: () => [
      ...connections.all().flatMap(secretRefs),
      ...apiDestinations.all().flatMap(signingSecretRefsOf),
      ...eventSources.all().flatMap(secretRefsOf),
      ...declarations.all().flatMap(({ saltRef }) => saltRef ?? []),
    ],
    isHeld: uptime.isHeld,
    server: uptime.server,
    lastUptimeMs: uptime.lastUptimeMs,
    /** Returns the id of every bus there has been. */
    busIds: () => retentions.busIds(),
    /** Returns the id of every archive there has been. */
    archiveIds: () => retentions.archiveIds(),
    /** Returns the buses that need delivering. A deleted one does until its events are matched and delivered. */
    busIdsToDeliver: () => [
      ...new Set([
        ...[...buses.all(), ...classicBuses.all(), ...pipes.all()].map(({ id }) => id),
        ...deliveries.subscriberIds().flatMap((id) => deliveries.busIdOf(id) ?? []),
        ...retentions.busIds().filter((id) => deliveries.matchedBeforeSequence(id) < publishedBeforeSequence(id)),
      ]),
    ],
    retentionWindowStartMs: (busId: string, nowMs: number) => retainedFromMs(retentions.of(busId).all, nowMs),
    /** Returns the time of ingestion before which undelivered bus events are no longer kept. */
    undeliveredWindowStartMs: (busId: string, nowMs: number) => retainedFromMs(retentions.of(busId).undelivered, nowMs),
    undeliveredRetentionOf: (busId: string) => retentions.of(busId).undelivered,
    /** Returns how much longer than its retention period the bus keeps undelivered events. */
    keptUndeliveredMs: (busId: string) => retentions.of(busId).undelivered.periodMs - retentions.of(busId).all.periodMs,
    undeliveredLimits: retentions.limits,
  }
}

export type Projections = ReturnType<typeof createProjections>
