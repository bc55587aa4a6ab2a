import { parseArn } from '../../../domain/aws/arn.js'
import { isIn, type DomainEvent, type EventOf } from '../../../domain/catalogue.js'
import { ERASED_PER_RECORD, type BusEventsErased } from '../../../domain/erasure.js'
import type { Caller, RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { seesEveryAccount } from '../../../domain/policy/access-keys.js'
import { allCopiesOf, originOf, type EventPlace } from '../../../projections/delivery/lineage.js'
import { readBackwards, readStream, retainedIn } from '../../../projections/ledger/read-stream.js'
import { withoutErased } from '../../storage/event-store/erasing.js'
import type { EventStore, Purged } from '../../storage/event-store/event-store.js'
import { readerOf } from '../../storage/event-store/reading.js'
import { createKeyedMutex } from '../../support/keyed-mutex.js'
import type { Context } from '../context.js'
import { recordOrFail } from '../record-or-fail.js'
import { Remains } from './remains.js'
import { Rewrite } from './rewrite.js'

const CAUSE = 'erasure'
const AFTER_CRASH = 'repeating the erasures before a crash'
/** Another node's erasure is taken over if it is still unfinished after this long. Doing one twice does no harm. */
const TAKE_OVER_MS = 30_000
/** An append that was decided before an erasure reaches the store well within this time. */
const LATE_MS_MAX = 60_000

/** What one node holds of bus events besides the ledger. */
export interface LocalCopies {
  /** Empties its caches. */
  forget(): void
  /** Clears its files of what is erased. */
  purge(atAnySize?: boolean): Promise<Purged>
}

const chunksOf = <Item>(items: readonly Item[]): Item[][] =>
  Array.from({ length: Math.ceil(items.length / ERASED_PER_RECORD) }, (_, index) =>
    items.slice(index * ERASED_PER_RECORD, (index + 1) * ERASED_PER_RECORD),
  )

/**
 * The process manager that carries out recorded erasures. It follows the bus events' copies, has the store erase their
 * payloads, clears what the files still hold, and records that it has finished. Every step may be repeated.
 */
export class Eraser {
  readonly #oneAtATime = createKeyedMutex()

  constructor(
    private readonly context: Context,
    private readonly store: EventStore,
    private readonly local: LocalCopies,
    private readonly isOwn: (recorded: RecordedEvent<DomainEvent>) => boolean,
  ) {}

  start(): void {
    const { erasures } = this.context.projections
    this.context.onRecorded((recorded) => {
      if (isIn('erasures', recorded)) this.#observe(recorded)
      else if (erasures.isEmpty() || !this.isOwn(recorded)) return
      else if (recorded.event.type !== 'NodeLeaseLapsed') this.#catchLate(recorded)
      else
        this.context.inBackground(AFTER_CRASH, () =>
          this.#repeatThoseBefore(recorded.timeMs - this.context.settings.leaseMs, recorded.timeMs),
        )
    })
    for (const logId of erasures.unfinishedLogIds()) this.#finishSoon(logId)
    // This node may have been down during an erasure.
    if (erasures.isEmpty()) return
    this.#purgeSoon()
    if (!this.context.projections.isHeld()) this.context.inBackground(AFTER_CRASH, () => this.#repeatIfCrashed())
  }

  async #repeatIfCrashed(): Promise<void> {
    const range = retainedIn(this.context, streams.server)
    for await (const { event, timeMs } of readBackwards(readerOf(this.store), streams.server, range)) {
      if (event.type !== 'ServerStarted') continue
      if (event.after === 'crash') await this.#repeatThoseBefore(event.lastSeenMs ?? timeMs, timeMs)
      return
    }
  }

  /** Repeats the last erasures before a crash, since the process may have died before it could catch a late record. */
  async #repeatThoseBefore(lastSeenMs: number, noticedMs: number): Promise<void> {
    const sinceMs = lastSeenMs - LATE_MS_MAX
    for (const [stream, head] of this.context.projections.streams.all()) {
      if (categoryOf(stream) !== 'erasures' || head.timeMs < sinceMs) continue
      const range = retainedIn(this.context, stream)
      for await (const { event, timeMs, caller } of readBackwards(readerOf(this.store), stream, range)) {
        if (timeMs < sinceMs) break
        if (event.type === 'BusEventsErased' && event.partOf === undefined && timeMs <= noticedMs)
          await this.#record(idOf(stream), caller, [event])
      }
    }
  }

  #observe(recorded: RecordedEvent<EventOf<'erasures'>>): void {
    const { clock } = this.context
    const { event, stream } = recorded
    const isOwn = this.isOwn(recorded)
    this.local.forget()
    if (event.type === 'ErasureFinished' && !isOwn) this.#purgeSoon()
    if (event.type !== 'BusEventsErased' || event.partOf !== undefined || !recorded.endsAppend) return
    if (isOwn) this.#finishSoon(idOf(stream))
    else clock.at(clock.nowMs() + TAKE_OVER_MS, () => this.#finishSoon(idOf(stream)))
  }

  #purgeSoon(): void {
    const { log } = this.context
    this.context.inBackground('clearing erased events from this node', async () => {
      const { remains } = await this.#oneAtATime('', () => this.local.purge())
      for (const sentence of remains) log.warn({}, sentence)
    })
  }

  #finishSoon(logId: string): void {
    this.context.inBackground('erasing events', () => this.#oneAtATime('', () => this.#finish(logId)))
  }

  /** A record or a copy that was already on its way can follow the erasure in the ledger. The erasure is then repeated. */
  #catchLate({ stream, revision, event }: RecordedEvent<DomainEvent>): void {
    const { erasures } = this.context.projections
    const sequences = erasures.mentionedIn(stream, event)
    if (sequences.length > 0)
      this.context.inBackground('erasing a late record', async () => {
        const [record] = await this.store.read(stream, revision, 1)
        if (record?.revision !== revision || withoutErased([record], erasures)[0] === record) return
        await this.#repeat(idOf(stream), { sequences, eventIds: [] }, erasures.of(idOf(stream), sequences[0]!))
      })
    if (event.type !== 'BusEventsPublished') return
    for (const entry of event.entries) {
      const eventId = entry.archived ? entry.id : originOf(entry)
      const [logId] = eventId === undefined ? [] : erasures.logsErasing(eventId)
      if (eventId !== undefined && logId !== undefined)
        this.context.inBackground('erasing a late copy', () =>
          this.#repeat(logId, { sequences: [], eventIds: [eventId] }, erasures.ofId(logId, eventId)),
        )
    }
  }

  #repeat(
    logId: string,
    chosen: Pick<BusEventsErased, 'sequences' | 'eventIds'>,
    { caller, reason = '' }: { caller?: Caller; reason?: string } = {},
  ): Promise<unknown> {
    return this.#record(logId, caller, [{ type: 'BusEventsErased', ...chosen, reason }])
  }

  #record(logId: string, caller: Caller | undefined, events: readonly EventOf<'erasures'>[]): Promise<unknown> {
    return recordOrFail(this.context, streams.erasures(logId), { cause: CAUSE, caller }, () => events)
  }

  async #finish(logId: string): Promise<void> {
    const range = this.context.projections.erasures.unfinishedOf(logId)
    if (!range) return
    const remains = new Remains()
    let vacuums = false
    for await (const { event, caller } of readStream(readerOf(this.store), streams.erasures(logId), range)) {
      if (event.type !== 'BusEventsErased' || event.partOf !== undefined) continue
      vacuums ||= event.vacuums === true
      const copies = await this.#eraseCopies(logId, event, caller, remains)
      await this.#rewrite(logId, event.sequences, remains)
      for (const [id, places] of copies)
        await this.#rewrite(
          id,
          places.map(({ sequence }) => sequence),
          remains,
        )
    }
    this.local.forget()
    const purged = [await this.store.purge?.(vacuums), await this.local.purge(vacuums)].flatMap((each) => each ?? [])
    // What cannot be ruled out counts as remaining, so that success is never a guess.
    const left = [...remains.inWords(), ...purged.flatMap((each) => [...each.remains, ...each.caveats])]
    await this.#record(logId, undefined, [{ type: 'ErasureFinished', beforeRevision: range.below, remains: left }])
  }

  /** Records the erasure of the events' copies, in the caller's account unless it is an operator. Returns them by log. */
  async #eraseCopies(
    logId: string,
    { eventIds, reason }: BusEventsErased,
    caller: Caller | undefined,
    remains: Remains,
  ) {
    const { directory, erasures, lineage } = this.context.projections
    const mayFollow = (place: EventPlace): boolean => {
      const { account } = parseArn(directory.byId(place.logId)!.arn)
      if (!caller || seesEveryAccount(caller) || account === caller.account) return true
      if (!erasures.isErased(place.logId, place.sequence)) remains.foreignCopies.add(place.eventId)
      return false
    }
    const byLog = new Map<string, EventPlace[]>()
    for (const place of allCopiesOf(lineage, logId, eventIds, mayFollow))
      if (!byLog.get(place.logId)?.push(place)) byLog.set(place.logId, [place])
    for (const [id, places] of byLog)
      for (const chunk of chunksOf(places.filter(({ sequence }) => !erasures.isErased(id, sequence)))) {
        const chosen = { sequences: chunk.map((each) => each.sequence), eventIds: chunk.map((each) => each.eventId) }
        await this.#record(id, caller, [{ type: 'BusEventsErased', ...chosen, reason, partOf: logId }])
      }
    return byLog
  }

  async #rewrite(logId: string, sequences: readonly number[], remains: Remains): Promise<void> {
    const rewrite = new Rewrite(this.context, this.store, logId, sequences, remains)
    const sharers = await rewrite.findSharers()
    await this.#record(logId, undefined, sharers)
    await rewrite.run()
  }
}
