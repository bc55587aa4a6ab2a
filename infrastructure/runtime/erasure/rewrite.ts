// Finds the records of one log that hold the contents of erased bus events, and has the store erase those payloads.
import { ErasureScope, type SharedAnswersErased } from '../../../domain/erasure.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { busEventsIn } from '../../../projections/queries/readers/bus-events.js'
import { dueIn } from '../../storage/event-store/erasing.js'
import type { EventStore, PayloadErasure, StoredRecord } from '../../storage/event-store/event-store.js'
import { contentsIn, fromRecord, type StoredContents } from '../../storage/event-store/record-format.js'
import type { Context } from '../context.js'
import { letOthersRun } from '../undelivered-copies.js'
import type { Remains } from './remains.js'

const RECORDS_AT_ONCE = 50

/** The revisions to read, by stream. */
type Places = Map<string, Set<number> | 'all'>

interface Read {
  readonly record: StoredRecord
  readonly contents: StoredContents
}

const continues = ({ body }: StoredRecord): boolean => (JSON.parse(body) as { continued?: true }).continued === true

export class Rewrite {
  readonly #scope: ErasureScope
  /** The streams and revisions at which a call in the scope was met. */
  readonly #withCalls: Places = new Map()
  readonly #places: Places

  constructor(
    private readonly context: Context,
    private readonly store: EventStore,
    private readonly logId: string,
    sequences: readonly number[],
    private readonly remains: Remains,
  ) {
    this.#scope = new ErasureScope(context.projections.erasures.eventsOf(logId))
    this.#places = this.#placesOf(sequences)
  }

  /** Finds the bus events that shared a call with an erased one. Call it before `run`, which erases those calls' answers. */
  async findSharers(): Promise<SharedAnswersErased[]> {
    const scope = this.#scope
    const [deliveries, undelivered] = [streams.deliveries(this.logId), streams.undelivered(this.logId)]
    const ofDeliveries = [...this.#places].filter(([stream]) => stream === deliveries || stream === undelivered)
    for await (const { record, contents } of this.#read(new Map(ofDeliveries))) {
      scope.noteCalls(contents.sources)
      if (!contents.sources.some((source) => 'call' in source && scope.calls.has(source.call ?? ''))) continue
      // A call is recorded in one append. Its copies may be anywhere, and may have outlived that.
      if (record.stream === undelivered) this.#withCalls.set(undelivered, 'all')
      else await this.#addAppendOf(record)
    }
    for await (const { contents } of this.#read(this.#withCalls)) scope.noteSharers(contents.parts)

    const found: SharedAnswersErased[] = []
    for (const [subscriberId, sharers] of scope.sharers) {
      const [sequences, eventIds] = [[...sharers], [] as string[]]
      const publishes = new Map([[streams.busEvents(this.logId), new Set(sequences.map(revisionOf))]])
      for await (const { record } of this.#read(publishes))
        for (const { sequence, entry } of busEventsIn(fromRecord(record)))
          if (sharers.has(sequence)) eventIds.push(entry.id)
      found.push({ type: 'SharedAnswersErased', subscriberId, sequences, eventIds })
    }
    return found
  }

  async run(): Promise<void> {
    const { store, remains } = this
    let due: PayloadErasure[] = []
    const flush = async () => {
      if (due.length > 0) await store.erasePayloads?.(due)
      due = []
    }
    const sharers = [...this.#scope.sharers.values()].flatMap((sequences) => [...sequences])
    const ofSharers = sharers.length > 0 ? [this.#placesOf(sharers)] : []
    for (const places of [this.#places, ...ofSharers])
      for await (const { record, contents } of this.#read(places)) {
        const erasure = dueIn(record, contents, this.#scope)
        if (!contents.isSalted)
          remains.noteOld(
            record,
            contents.parts.filter(({ sources }) => this.#scope.covers(sources)),
          )
        if (erasure.erased.size === 0) continue
        if (!store.erasePayloads) remains.noteUnwritable(record)
        if (due.push(erasure) >= RECORDS_AT_ONCE) await flush()
      }
    await flush()
  }

  #placesOf(sequences: readonly number[]): Places {
    const { logId } = this
    const { directory, recordIndex, kept, streams: heads } = this.context.projections
    const publishes = new Set(sequences.map(revisionOf))
    if (directory.byId(logId)?.imported)
      return new Map<string, Set<number> | 'all'>([
        [streams.captured(logId), publishes],
        [streams.evidence(logId), 'all'],
      ])

    const [events, deliveries, copies] = [new Set(publishes), new Set<number>(), new Set<number>()]
    for (const sequence of sequences) {
      for (const revision of recordIndex.duplicatesOf(logId, sequence)) events.add(revision)
      for (const revision of recordIndex.deliveriesMentioning(logId, sequence)) deliveries.add(revision)
    }
    // A copy that has been replaced stays in its stream until retention drops it.
    if ([...publishes].some((revision) => kept.publishAt(logId, revision)))
      for (const [revision, { publishRevision }] of kept.copiesOf(logId))
        if (publishes.has(publishRevision)) copies.add(revision)
    // The records of deliveries outlive their bus events, and are then no longer indexed.
    const retainedFrom = heads.truncationOf(streams.busEvents(logId)).beforeRevision
    const { matchedBeforeSequence } = heads.truncationOf(streams.deliveries(logId))
    const isUnindexed = (revision: number) =>
      revision < retainedFrom && sequenceAt(revision + 1) >= matchedBeforeSequence && !kept.publishAt(logId, revision)
    return new Map<string, Set<number> | 'all'>([
      [streams.busEvents(logId), events],
      [streams.deliveries(logId), [...publishes].some(isUnindexed) ? 'all' : deliveries],
      [streams.undelivered(logId), copies],
    ])
  }

  async #addAppendOf(record: StoredRecord): Promise<void> {
    const { stream } = record
    const revisions = (this.#withCalls.get(stream) ?? new Set()) as Set<number>
    this.#withCalls.set(stream, revisions)
    if (revisions.has(record.revision)) return
    revisions.add(record.revision)
    for (let at: StoredRecord | undefined = record; at && continues(at);) {
      at = await this.#recordAt(stream, at.revision + 1)
      if (at) revisions.add(at.revision)
    }
    for (let revision = record.revision - 1; revision >= 0; revision--) {
      const earlier = await this.#recordAt(stream, revision)
      if (!earlier || !continues(earlier)) break
      revisions.add(revision)
    }
  }

  async #recordAt(stream: string, revision: number): Promise<StoredRecord | undefined> {
    const [record] = await this.store.read(stream, revision, 1)
    return record?.revision === revision ? record : undefined
  }

  async *#records(stream: string, revisions: Set<number> | 'all'): AsyncGenerator<StoredRecord> {
    if (revisions !== 'all')
      for (const revision of revisions) {
        const record = await this.#recordAt(stream, revision)
        if (record) yield record
      }
    else
      for (let from = 0, page; (page = await this.store.read(stream, from, RECORDS_AT_ONCE)).length > 0;) {
        yield* page
        from = page.at(-1)!.revision + 1
      }
  }

  async *#read(places: Places): AsyncGenerator<Read> {
    let count = 0
    for (const [stream, revisions] of places)
      for await (const record of this.#records(stream, revisions)) {
        if (++count % RECORDS_AT_ONCE === 0) await letOthersRun(this.context)
        let contents
        try {
          contents = contentsIn(record)
        } catch {
          this.remains.noteDamaged(record)
        }
        if (contents) yield { record, contents }
      }
  }
}
