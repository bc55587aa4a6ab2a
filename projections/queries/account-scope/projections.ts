// The projections as one account sees them. Whatever is not listed here throws, so a new projection leaks nothing.
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { categoryOf, idOf } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { EMPTY_STREAM, type Head } from '../../ledger/stream-heads.js'
import { OutOfScope, type Visibility } from './visibility.js'

/** Returns an object with the members of `unscoped`, all of which throw when called unless `allowed` replaces them. */
const only = <Part extends object>(unscoped: Part, allowed: Partial<Part>): Part => {
  const refusing = Object.entries(unscoped).map(([name, member]: [string, unknown]) => {
    if (typeof member === 'object' && member !== null) return [name, only(member, {})]
    return [name, () => refuseToRead()]
  })
  return { ...(Object.fromEntries(refusing) as Part), ...allowed }
}

const refuseToRead = (): never => {
  throw new OutOfScope('the projections')
}

/** Guards a look-up by its first argument. For a key that fails, it returns `otherwise`, or throws without one. */
const guarded =
  (passes: (key: string) => boolean) =>
  <Rest extends unknown[], Answer>(query: (key: string, ...rest: Rest) => Answer, ...otherwise: [NoInfer<Answer>?]) =>
  (key: string, ...rest: Rest): Answer => {
    if (passes(key)) return query(key, ...rest)
    return otherwise.length > 0 ? (otherwise[0] as Answer) : refuseToRead()
  }

/** Keeps only what another account needs in order to use the bus. */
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

export const scopeProjections = (unscoped: Projections, visibility: Visibility): Projections => {
  const { streams, directory, buses, subscribers, deliveries, deliveryView, recordIndex, redrivableDeliveries, kept } =
    unscoped
  const { isOwn, ownsId, usesForeignBus, knowsOf, accessTo } = visibility
  const [ofOwn, ofOwnArn, ofKnownBus] = [guarded(ownsId), guarded(visibility.ownsArn), guarded(knowsOf)]
  const ofStream = guarded((stream) => accessTo(stream) !== 'none')

  const visibleEntry = (resource: ResourceEntry | undefined): ResourceEntry[] => {
    if (resource === undefined) return []
    if (isOwn(resource)) return [resource]
    return resource.kind === 'bus' && usesForeignBus(resource.id) ? [{ ...resource, foreign: true }] : []
  }
  const visibleBus = (bus: Bus | undefined): Bus[] => {
    if (bus === undefined || !knowsOf(bus.id)) return []
    return isOwn(bus) ? [{ ...bus, claim: undefined }] : [outlineOf(bus)]
  }

  /** For another account, a bus's events end where matching has got to, since it may see only those that it matched. */
  const headOf = (stream: string): Head => {
    const [access, head] = [accessTo(stream), streams.headOf(stream)]
    if (access !== 'part') return access === 'all' ? head : EMPTY_STREAM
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
    pendingRevisionsOf: ofOwn(deliveries.pendingRevisionsOf, []),
    appliedSubscription: ofOwn(deliveries.appliedSubscription, undefined),
    pinnedBy: ofOwn((id, filterVersion: number) => deliveries.pinnedBy(id, filterVersion)),
    progressOf: ofOwn(deliveries.progressOf),
    matchedBeforeSequence: ofKnownBus(deliveries.matchedBeforeSequence, 0),
  }

  return only(unscoped, {
    server: unscoped.server,
    isHeld: unscoped.isHeld,
    busIds: () => unscoped.busIds().filter(knowsOf),
    retentionWindowStartMs: ofKnownBus(unscoped.retentionWindowStartMs),
    undeliveredWindowStartMs: ofKnownBus(unscoped.undeliveredWindowStartMs),
    undeliveredRetentionOf: ofKnownBus(unscoped.undeliveredRetentionOf),
    keptUndeliveredMs: ofKnownBus(unscoped.keptUndeliveredMs),
    undeliveredLimits: unscoped.undeliveredLimits,
    streams: only(streams, {
      headOf,
      truncationOf: ofStream(streams.truncationOf, streams.truncationOf('')),
      all: () => streams.all().flatMap(([stream]) => (accessTo(stream) === 'none' ? [] : [[stream, headOf(stream)]])),
      snapshotProgressOf: ofOwn(streams.snapshotProgressOf, undefined),
    }),
    directory: only(directory, {
      byId: (id) => visibleEntry(directory.byId(id))[0],
      named: (name) => directory.named(name).flatMap(visibleEntry),
      byArn: (arn) => visibleEntry(directory.byArn(arn))[0],
      targetsOf: ofOwn(directory.targetsOf, []),
      archivesOf: ofOwn(directory.archivesOf, []),
      rulesOf: (busId) => directory.rulesOf(busId).filter(isOwn),
      subscribersOf: (busId) => directory.subscribersOf(busId).filter(isOwn),
      all: () => directory.all().flatMap(visibleEntry),
    }),
    buses: only(buses, { byId: (id) => visibleBus(buses.byId(id))[0], all: () => buses.all().flatMap(visibleBus) }),
    subscribers: only(subscribers, {
      byId: ofOwn(subscribers.byId, undefined),
      all: () => subscribers.all().filter(isOwn),
    }),
    declarations: only(unscoped.declarations, {
      arnsOf: (logicalId) => unscoped.declarations.arnsOf(logicalId, visibility.account),
      all: () =>
        unscoped.declarations
          .all()
          .filter(
            ({ key, inStack }) =>
              key.startsWith(`${visibility.account}:`) &&
              (inStack?.stack.account ?? visibility.account) === visibility.account,
          ),
      stacks: () => unscoped.declarations.stacks().filter(({ account }) => account === visibility.account),
    }),
    filterChanges: only(unscoped.filterChanges, { quotaOf: ofOwn(unscoped.filterChanges.quotaOf) }),
    eventSources: only(unscoped.eventSources, {
      byId: ofOwn(unscoped.eventSources.byId, undefined),
      all: () => unscoped.eventSources.all().filter(isOwn),
    }),
    classicBuses: ownByArn(unscoped.classicBuses),
    rules: { ...ownByArn(unscoped.rules), onBus: ofOwnArn(unscoped.rules.onBus, []) },
    subscriptions: only(unscoped.subscriptions, {
      byId: ofOwn(unscoped.subscriptions.byId, undefined),
      all: () => unscoped.subscriptions.all().filter(isOwn),
    }),
    pipes: only(unscoped.pipes, {
      byId: ofOwn(unscoped.pipes.byId, undefined),
      all: () => unscoped.pipes.all().filter(isOwn),
      checkpointsOf: ofOwn(unscoped.pipes.checkpointsOf),
    }),
    archives: ownByArn(unscoped.archives),
    replays: ownByArn(unscoped.replays),
    archiveContents: only(unscoped.archiveContents, {
      sizeOf: ofOwn((id, sinceMs: number) => unscoped.archiveContents.sizeOf(id, sinceMs)),
      sequenceOf: ofOwn(unscoped.archiveContents.sequenceOf, undefined),
    }),
    arrivals: only(unscoped.arrivals, { sequenceOf: ofKnownBus(unscoped.arrivals.sequenceOf, undefined) }),
    sourceReads: only(unscoped.sourceReads, {
      latestOf: ofOwn(unscoped.sourceReads.latestOf, undefined),
      allOf: ofOwn(unscoped.sourceReads.allOf, []),
      failedSince: ofOwn((id, sinceMs: number) => unscoped.sourceReads.failedSince(id, sinceMs), []),
    }),
    erasures: only(unscoped.erasures, {
      of(logId, sequence) {
        const erasure = knowsOf(logId) ? unscoped.erasures.of(logId, sequence) : undefined
        return erasure && (ownsId(logId) ? erasure : { timeMs: erasure.timeMs })
      },
      ofId: ofOwn(unscoped.erasures.ofId, undefined),
      unfinishedOf: ofOwn(unscoped.erasures.unfinishedOf),
    }),
    lineage: only(unscoped.lineage, {
      copiesOf: (logId, eventId) => unscoped.lineage.copiesOf(logId, eventId).filter((copy) => ownsId(copy.logId)),
    }),
    sourcePositions: only(unscoped.sourcePositions, {
      ofReplay: (replay) => (ownsId(replay.id) ? unscoped.sourcePositions.ofReplay(replay) : undefined),
    }),
    connections: ownByArn(unscoped.connections),
    apiDestinations: ownByArn(unscoped.apiDestinations),
    deliveries: only(deliveries, {
      ...progress,
      subscriberIds: () => deliveries.subscriberIds().filter(ownsId),
      progressIfAny: ofOwn(deliveries.progressIfAny, undefined),
      retryCountsOf: ofOwn(deliveries.retryCountsOf, {}),
      oldestRetriedOf: ofOwn(deliveries.oldestRetriedOf, undefined),
      isReplaying: ofOwn(deliveries.isReplaying, false),
    }),
    deliveryView: only(deliveryView, {
      ...progress,
      timeline: () => deliveryView.timeline(),
      isErased: ofKnownBus((busId, sequence: number) => deliveryView.isErased(busId, sequence), false),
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
    countHistory: only(unscoped.countHistory, {
      at: (busId, id, timeMs) => (ownsId(id) ? unscoped.countHistory.at(busId, id, timeMs) : undefined),
    }),
    // These say only where to read, and the records are redacted as they are read.
    recordIndex: only(recordIndex, {
      deliveriesMentioning: ofKnownBus(recordIndex.deliveriesMentioning, []),
      // Only the operator may see the names of nodes.
      takeoversOf: (busId, from) =>
        knowsOf(busId) ? recordIndex.takeoversOf(busId, from).map(({ name, ...takeover }) => takeover) : [],
      duplicatesOf: ofOwn(recordIndex.duplicatesOf, []),
      appliedTo: ofOwn(recordIndex.appliedTo, []),
      replayedAt: ofOwn(recordIndex.replayedAt, undefined),
      redrivesOf: ofOwn(recordIndex.redrivesOf, []),
      dismissalsOf: ofOwn(recordIndex.dismissalsOf, []),
      refusalsOf: recordIndex.refusalsOf,
    }),
    evidence: only(unscoped.evidence, {
      placesOf: (eventId) => unscoped.evidence.placesOf(eventId).filter(({ busId }) => ownsId(busId)),
      stepsOf: (eventId) => unscoped.evidence.stepsOf(eventId).filter(({ busId }) => ownsId(busId)),
      stepsWithoutEvent: (ruleId, limit) => (ownsId(ruleId) ? unscoped.evidence.stepsWithoutEvent(ruleId, limit) : []),
      countWithoutDetail: ofOwn(unscoped.evidence.countWithoutDetail, 0),
    }),
  })
}
