import { changesRetention } from '../../domain/catalogue.js'
import { classicCommands } from './classic-commands.js'
import { deliveriesKeptFromMs } from '../../domain/publishing/retention.js'
import { isIn, type DomainEvent } from '../../domain/catalogue.js'
import { ownerAfter, isHandover, NODE_EVENTS_KEPT_MS } from '../../domain/server/cluster/events.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import { SWEEP_INTERVAL_MS } from '../../domain/delivery/dispatcher/sweeper.js'
import { sequencesIn } from '../../domain/delivery/events.js'
import { evolveProgress, type SubscriptionProgress } from '../../domain/delivery/progress.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { REFUSALS_KEPT_MS } from '../../domain/server/events.js'
import { evolveDowntimes, subtractUptime, type Downtimes } from '../../domain/server/downtimes.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { planCompaction } from '../../projections/queries/undelivered/compaction.js'
import { readOne, readStream, revisionAtTime } from '../../projections/ledger/read-stream.js'
import type { Applied } from '../../projections/delivery/record-index.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { readerOf } from '../storage/event-store/reading.js'
import { DamagedRecord } from '../storage/event-store/record-format.js'
import type { Context } from './context.js'
import { recordOrFail } from './record-or-fail.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'
import { canUseCopy, Copier, letOthersRun, type AppliedRevisionAt } from './undelivered-copies.js'
import { DAY_MS, HOUR_MS } from '../../domain/support/time.js'
import { runOnPipe } from './pipe-commands.js'

/** Truncations are kept for ever, so passes are rare. Delivery observes the period to the millisecond regardless. */
const INTERVAL_MS = HOUR_MS
const NODES_INTERVAL_MS = DAY_MS
/**
 * How far past its period, as a share of it, a deliveries stream may grow. Its snapshot holds each busy subscriber's
 * totals, so it is truncated less often still.
 */
const DELIVERIES_SLACK = 1 / 4

const ORIGIN = { cause: 'retention' }
const EVICTED =
  'Undelivered events were given up before their time, because their bus reached undeliveredBytesMax. Redrive or dismiss the rest, or raise the setting'

const DAMAGED = 'Retention cannot be applied to a bus, because one of its records is damaged'
const AGED_OUT = 'Undelivered events reached the end of the time for which they are kept, and can no longer be redriven'

type TimelineAt = (position: bigint) => Downtimes

/**
 * Truncates streams whose records have aged out. It copies what is undelivered, records the truncation as a
 * `StreamCut`, saves the projections, and only then drops records.
 */
export class Retention {
  readonly #withLock = createKeyedMutex()
  readonly #droppedBefore = new Map<string, number>()
  #cancelNextPass: (() => void) | undefined

  constructor(
    private readonly context: Context,
    private readonly store: EventStore,
    private readonly checkpoint: () => void,
    private readonly isLeader: () => boolean,
  ) {}

  start(): void {
    this.context.onRecorded(({ event }) => {
      if (changesRetention(event) || event.type === 'ArchiveRetentionChanged' || event.type === 'ArchiveDeleted')
        this.#passAfter(0)
    })
    this.#passAfter(0)
  }

  #passAfter(delayMs: number): void {
    const { clock } = this.context
    this.#cancelNextPass?.()
    this.#cancelNextPass = clock.at(clock.nowMs() + delayMs, () => {
      this.#cancelNextPass = undefined
      this.context.inBackground('applying retention', () => this.#withLock('pass', () => this.#pass()))
    })
  }

  async #pass(): Promise<void> {
    const { clock, projections } = this.context
    // The time is read before catching up, so that no later change can bring back what had aged out by then.
    const nowMs = clock.nowMs()
    await this.context.catchUp()
    // An outage of the store does not count towards any age, so it must be recorded first.
    await this.context.storeOutages.recordPending()
    if (!this.isLeader()) return this.#passAfter(INTERVAL_MS)
    await this.#recordLimits()
    let isHeldUp = false
    let timelines: Promise<TimelineAt> | undefined
    const readTimelines = () => (timelines ??= this.#timelines())
    for (const archiveId of projections.archiveIds())
      await this.#pastDamage(archiveId, () => this.#truncateArchive(archiveId, nowMs))
    for (const busId of projections.busIds())
      await this.#pastDamage(busId, async () => {
        if (!(await this.#truncateBusEvents(busId, nowMs))) isHeldUp = true
        const retention = projections.deliveryView.retentionOf(busId)
        const keptFromMs = deliveriesKeptFromMs(retention, projections.server().timeline, nowMs)
        const deliveries = streams.deliveries(busId)
        const isDue = await this.#hasOlder(deliveries, keptFromMs - DELIVERIES_SLACK * retention.periodMs)
        await (isDue ? this.#truncateDeliveries(busId, keptFromMs, readTimelines) : this.#truncate(deliveries, 0))
        await this.#truncateUndelivered(busId, nowMs)
        await this.#truncateCheckpoints(busId)
      })
    await this.#keepOnly(streams.refusals, REFUSALS_KEPT_MS, nowMs)
    // Nodes write even when idle, and nothing depends on when their records go.
    await this.#keepOnly(streams.nodes, NODE_EVENTS_KEPT_MS, nowMs, NODES_INTERVAL_MS)
    if (!this.#cancelNextPass) this.#passAfter(isHeldUp ? SWEEP_INTERVAL_MS : INTERVAL_MS)
  }

  /** One log whose records cannot be read must not keep the others' events past their time. */
  async #pastDamage(busId: string, truncate: () => Promise<void>): Promise<void> {
    try {
      await truncate()
    } catch (error) {
      if (!(error instanceof DamagedRecord)) throw error
      this.context.log.error({ err: error, busId }, DAMAGED)
    }
  }

  /** No delivery reads an archive, so nothing holds its events back. A deleted archive keeps none. */
  async #truncateArchive(archiveId: string, nowMs: number): Promise<void> {
    const { projections } = this.context
    const stream = streams.busEvents(archiveId)
    const isDeleted = projections.directory.byId(archiveId)?.deletedMs !== undefined
    const keptFromMs = isDeleted ? Infinity : projections.retentionWindowStartMs(archiveId, nowMs)
    await this.#truncate(stream, await this.#revisionAt(stream, keptFromMs))
  }

  /** A pipe needs only its checkpoints from the last snapshot on, and a deleted pipe needs none. */
  async #truncateCheckpoints(logId: string): Promise<void> {
    const { pipes, streams: heads } = this.context.projections
    const stream = streams.checkpoints(logId)
    const neededFrom = pipes.byId(logId)
      ? pipes.checkpointsOf(logId).snapshotRevision
      : heads.headOf(stream).revision + 1
    await this.#truncate(stream, neededFrom)
  }

  async #recordLimits(): Promise<void> {
    const { projections, settings } = this.context
    // A start that lacks a setting keeps the recorded one, since the default could destroy what that one has kept.
    const recorded = projections.undeliveredLimits()
    const { keepUndeliveredDays: days = recorded.days, undeliveredBytesMax: bytesMax = recorded.bytesMax } = settings
    const isNew = () => !sameJson(projections.undeliveredLimits(), { days, bytesMax })
    const decide = () => (isNew() ? [{ type: 'UndeliveredLimitsSet', days, bytesMax } as const] : [])
    if (isNew()) await recordOrFail(this.context, streams.settings, ORIGIN, decide)

    const { classicRetentionDays: retentionDays } = settings
    if (retentionDays === undefined) return
    for (const bus of projections.classicBuses.all())
      if (bus.retentionDays !== retentionDays)
        await classicCommands(this.context).onBus(ORIGIN, bus.arn, { type: 'SetRetention', retentionDays })
    for (const pipe of projections.pipes.all())
      if (pipe.retentionDays !== retentionDays)
        await runOnPipe(this.context, ORIGIN, pipe, { type: 'SetRetention', retentionDays })
  }

  /** Truncates a bus's events. Resolves with false if expired ones must stay until an outcome is recorded. */
  async #truncateBusEvents(busId: string, nowMs: number): Promise<boolean> {
    const { projections } = this.context
    const stream = streams.busEvents(busId)
    const keptFromMs = projections.undeliveredWindowStartMs(busId, nowMs)
    const expiredBefore = await this.#revisionAt(stream, projections.retentionWindowStartMs(busId, nowMs))
    const from = this.#firstRevision(stream)
    let below = expiredBefore
    if (below > from) {
      const expired = { from: sequenceAt(from), below: sequenceAt(below) }
      below = revisionOf(projections.deliveries.neededFromSequence(busId, expired, canUseCopy(keptFromMs)))
      await new Copier(this.context, this.store, busId).copyBusEvents({ from, below }, keptFromMs)
    }
    await this.#truncate(stream, below, { copiesBefore: this.#copiesBefore(busId) })
    return below === expiredBefore
  }

  async #truncateUndelivered(busId: string, nowMs: number): Promise<void> {
    const { projections, log } = this.context
    const stream = streams.undelivered(busId)
    if (projections.kept.bytesOf(busId) === 0) return this.#truncate(stream, 0)
    const planning = planCompaction(projections, busId, nowMs)
    let step = planning.next()
    for (; !step.done; step = planning.next()) await letOthersRun(this.context)
    const { beforeRevision, moves, evicted, agedOut } = step.value
    await new Copier(this.context, this.store, busId).move(moves)
    const { bytesMax } = projections.undeliveredLimits()
    await this.#truncate(stream, beforeRevision, {
      copiesBefore: this.#copiesBefore(busId),
      evicted: evicted.size > 0 ? { atMs: nowMs, bytesMax, counts: [...evicted] } : undefined,
    })
    const arnOf = (subscriberId: string) => projections.directory.byId(subscriberId)?.arn
    for (const [id, count] of evicted)
      log.warn({ subscriberArn: arnOf(id), count, undeliveredBytesMax: bytesMax, stream }, EVICTED)
    for (const [id, count] of agedOut) log.warn({ subscriberArn: arnOf(id), count, stream }, AGED_OUT)
  }

  #copiesBefore(busId: string): number {
    return this.context.projections.streams.headOf(streams.undelivered(busId)).revision + 1
  }

  /** Truncates a stream to its last `keptMs`, but only once some record is older than that by `slackMs`. */
  async #keepOnly(stream: string, keptMs: number, nowMs: number, slackMs = 0): Promise<void> {
    const { timeline } = this.context.projections.server()
    const isDue = await this.#hasOlder(stream, subtractUptime(timeline, nowMs, keptMs + slackMs))
    await this.#truncate(stream, isDue ? await this.#revisionAt(stream, subtractUptime(timeline, nowMs, keptMs)) : 0)
  }

  /** Truncates a deliveries stream, folding the records that it drops into the truncation's snapshot. */
  async #truncateDeliveries(
    busId: string,
    keptFromMs: number,
    readTimelines: () => Promise<TimelineAt>,
  ): Promise<void> {
    const { projections } = this.context
    const stream = streams.deliveries(busId)
    const agedBefore = await this.#revisionAt(stream, keptFromMs)
    const retainedFrom = this.#firstRevision(streams.busEvents(busId))
    const timelineAt = await readTimelines()
    const changed = new Map<string, SubscriptionProgress>()
    const progressStore = {
      get: (id: string) => changed.get(id) ?? projections.streams.snapshotProgressOf(id),
      set: (id: string, progress: SubscriptionProgress) => changed.set(id, progress),
    }
    let { beforeRevision, matchedBeforeSequence, holder } = projections.streams.truncationOf(stream)
    for await (const recorded of readStream(readerOf(this.store), stream, {
      from: beforeRevision,
      below: agedBefore,
    })) {
      if (!isIn('deliveries', recorded)) break
      const { event, timeMs } = recorded
      // A delivery may be open for as long as its bus event is retained, and a rebuild needs its match.
      if ('matches' in event && event.matches.some(({ sequences: [first = 0] }) => revisionOf(first) >= retainedFrom))
        break
      if (this.#isOpenRedrive(recorded)) break
      if (isHandover(event)) holder = ownerAfter(event)
      else if (event.type !== 'DeliveriesDismissed')
        evolveProgress(progressStore, event, timelineAt(recorded.position), timeMs)
      if (event.type === 'BusEventsMatched') matchedBeforeSequence = event.beforeSequence
      beforeRevision = recorded.revision + 1
    }
    const settledMs = projections.retentionWindowStartMs(busId, this.context.clock.nowMs()) + 2 * SWEEP_INTERVAL_MS
    await new Copier(this.context, this.store, busId).copyDeliveries(beforeRevision, this.#appliedRevisions())
    const carried = { settledMs, matchedBeforeSequence, progress: [...changed], holder }
    await this.#truncate(stream, beforeRevision, { carried, copiesBefore: this.#copiesBefore(busId) })
  }

  #appliedRevisions(): AppliedRevisionAt {
    const { recordIndex, streams: heads } = this.context.projections
    const applied = new Map<string, readonly Applied[]>()
    return (id, revision) => {
      const own = applied.get(id) ?? recordIndex.appliedTo(id)
      applied.set(id, own)
      return (
        (own.findLast(({ recordRevision }) => recordRevision < revision) ?? heads.snapshotProgressOf(id))?.revision ?? 0
      )
    }
  }

  /**
   * Tells whether the event is a redrive with a delivery still open. A rebuild needs it, even once its bus events have
   * left their own stream.
   */
  #isOpenRedrive({ event, timeMs }: RecordedEvent<DomainEvent>): boolean {
    if (event.type !== 'DeliveriesRedriven') return false
    const backlog = this.context.projections.deliveries.backlogOf(event.subscriberId)
    return sequencesIn(event).some((sequence) => backlog.find(sequence)?.delivery.redrive?.atMs === timeMs)
  }

  /**
   * Returns the downtimes as they were known at each position. A node that froze records its downtime late, over
   * earlier records.
   */
  async #timelines(): Promise<TimelineAt> {
    const steps: { position: bigint; timeline: Downtimes }[] = []
    for await (const recorded of readStream(readerOf(this.store), streams.server)) {
      if (!isIn('server', recorded)) continue
      const { position, event, timeMs } = recorded
      steps.push({ position, timeline: evolveDowntimes(steps.at(-1)?.timeline ?? [], event, timeMs) })
    }
    return (position) => steps.findLast((step) => step.position < position)?.timeline ?? []
  }

  async #truncate(
    stream: string,
    beforeRevision: number,
    details?: Pick<StreamCut, 'carried' | 'copiesBefore' | 'evicted'>,
  ): Promise<void> {
    const last =
      beforeRevision > this.#firstRevision(stream) && (await readOne(readerOf(this.store), stream, beforeRevision - 1))
    if (last) {
      const cut = {
        type: 'StreamCut',
        stream,
        beforeRevision,
        lastHash: last.hash,
        lastTimeMs: last.timeMs,
        ...details,
      } as const
      const { counters, streams: heads } = this.context.projections
      const readings = () => counters.snapshotOf(stream, heads.headOf(stream).revision)
      // A node that led before this one may have got further.
      const decide = () => (beforeRevision > this.#firstRevision(stream) ? [{ ...cut, readings: readings() }] : [])
      await recordOrFail(this.context, streams.retention, ORIGIN, decide)
      this.checkpoint()
    }
    // This also finishes a drop that a crash interrupted.
    const cutBefore = this.#firstRevision(stream)
    if (cutBefore === (this.#droppedBefore.get(stream) ?? 0)) return
    await this.store.dropPrefix(stream, cutBefore)
    this.#droppedBefore.set(stream, cutBefore)
  }

  async #hasOlder(stream: string, timeMs: number): Promise<boolean> {
    return (await this.#revisionAt(stream, timeMs)) > this.#firstRevision(stream)
  }

  #firstRevision(stream: string): number {
    return this.context.projections.streams.truncationOf(stream).beforeRevision
  }

  #revisionAt(stream: string, timeMs: number): Promise<number> {
    const below = this.context.projections.streams.headOf(stream).revision + 1
    return revisionAtTime(readerOf(this.store), stream, { from: this.#firstRevision(stream), below }, timeMs)
  }
}
