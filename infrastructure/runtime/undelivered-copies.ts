// Copies undelivered bus events before retention drops them, again with the records of their deliveries before it drops
// those, and again when compaction moves them.
import { isDismissal, isIn, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import type { Delivery } from '../../domain/delivery/view.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import {
  FactGatherer,
  readCopy,
  sequencesOfFact,
  writeCopy,
  type DeliveryFact,
} from '../../domain/undelivered/copies.js'
import type { BusEventsKept, KeptFor } from '../../domain/undelivered/events.js'
import { isFailure } from '../../projections/delivery/redrivable.js'
import type { Sequences } from '../../projections/delivery/deliveries.js'
import type { Revisions } from '../../projections/ledger/read-stream.js'
import type { KeptPublish } from '../../projections/delivery/kept.js'
import type { Projections } from '../../projections/projections.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { readChecked } from '../storage/event-store/reading.js'
import { DamagedRecord, fromRecord } from '../storage/event-store/record-format.js'
import type { Context } from './context.js'
import { recordOrFail } from './record-or-fail.js'

const PUBLISHES_AT_ONCE = 200
const RECORDS_PER_READ = 200
const RECORDS_PER_APPEND = 500
const BYTES_PER_APPEND = 4 * 2 ** 20
/** The records of deliveries are gathered in memory for this much of the copies at a time. */
const GATHERED_BYTES_MAX = 16 * 2 ** 20

const DAMAGED = 'A record about undelivered events is damaged, so it cannot be kept'

type Undelivered = Pick<Delivery, 'sequence' | 'group'>

/** A copy to append, and the revision of the one that it replaces. */
type PendingCopy = readonly [copy: BusEventsKept, replaces?: number]

/** Returns the subscriber's revision that had been applied at a revision of the deliveries stream. */
export type AppliedRevisionAt = (subscriberId: string, recordRevision: number) => number

/** Tells whether an open delivery can continue from a copy of its bus event, so that the original may be dropped. */
export const canUseCopy =
  (keptFromMs: number) =>
  ({ redrive, ingestedMs }: Delivery): boolean =>
    redrive !== undefined && ingestedMs >= keptFromMs

/** Yields one subscriber's failed deliveries in the range, and then those that a redrive has opened again. */
function* undeliveredIn(projections: Projections, subscriberId: string, range: Sequences, keptFromMs: number) {
  const failed = function* (): Generator<Undelivered, void> {
    for (const [, ended] of projections.redrivableDeliveries.within(subscriberId, range))
      if (isFailure(ended) && ended.ingestedMs >= keptFromMs) yield ended
  }
  const redriven = function* (): Generator<Undelivered, void> {
    for (const open of projections.deliveries.openWithin(subscriberId, range))
      if (canUseCopy(keptFromMs)(open)) yield open
  }
  yield failed()
  yield redriven()
}

/** Finds the next few publishes in the range that have undelivered bus events, and for which subscribers. */
const nextToCopy = (
  projections: Projections,
  subscriberIds: readonly string[],
  range: Sequences,
  keptFromMs: number,
) => {
  let first = range.below
  for (const id of subscriberIds)
    for (const [oldest] of undeliveredIn(projections, id, range, keptFromMs))
      first = Math.min(first, oldest?.sequence ?? first)
  const page = { from: first, below: Math.min(range.below, sequenceAt(revisionOf(first) + PUBLISHES_AT_ONCE)) }

  const publishes = new Map<number, (KeptFor & { sequences: number[]; isFifo: boolean })[]>()
  for (const subscriberId of subscriberIds)
    for (const part of undeliveredIn(projections, subscriberId, page, keptFromMs))
      for (const { sequence, group } of part) {
        const keptFor = publishes.get(revisionOf(sequence)) ?? []
        publishes.set(revisionOf(sequence), keptFor)
        if (keptFor.at(-1)?.subscriberId !== subscriberId) keptFor.push({ subscriberId, sequences: [], isFifo: false })
        const own = keptFor.at(-1)!
        own.sequences.push(sequence)
        own.isFifo ||= group !== undefined
      }
  return { publishes, below: page.below }
}

const isFact = (recorded: RecordedEvent<DomainEvent>): recorded is RecordedEvent<DeliveryFact> =>
  isOfDelivery(recorded) || isDismissal(recorded)

/** Returns the revisions of the publishes that a domain event is about, by subscriber. */
const publishesIn = (event: DeliveryFact): Map<string, Set<number>> => {
  const publishes = new Map<string, Set<number>>()
  const parts = 'matches' in event ? event.matches : [{ ...event, sequences: sequencesOfFact(event) }]
  for (const { subscriberId, sequences } of parts) {
    const own = publishes.get(subscriberId) ?? new Set()
    publishes.set(subscriberId, own)
    for (const sequence of sequences) own.add(revisionOf(sequence))
  }
  return publishes
}

/** Writes to one bus's undelivered stream. */
export class Copier {
  constructor(
    private readonly context: Context,
    private readonly store: EventStore,
    private readonly busId: string,
  ) {}

  /** Copies the undelivered bus events in those records that were ingested at or after `keptFromMs`. */
  copyBusEvents(revisions: Revisions, keptFromMs: number): Promise<void> {
    return this.#append(
      this.#firstCopies({ from: sequenceAt(revisions.from), below: sequenceAt(revisions.below) }, keptFromMs),
    )
  }

  /** Adds to the copies what the deliveries records before that revision say of their bus events. */
  async copyDeliveries(beforeRevision: number, appliedRevisionAt: AppliedRevisionAt): Promise<void> {
    const { kept, recordIndex } = this.context.projections
    let [page, bytes] = [[] as KeptPublish[], 0]
    let revisions = new Set<number>()
    for (let from = 0, isLast = false; !isLast;) {
      const publishes = kept.publishesFrom(this.busId, from, PUBLISHES_AT_ONCE)
      isLast = publishes.length < PUBLISHES_AT_ONCE
      for (const publish of publishes) {
        from = publish.revision + 1
        const mentions = recordIndex
          .deliveriesMentioning(this.busId, sequenceAt(publish.revision), sequenceAt(from) - 1)
          .filter((revision) => revision >= publish.deliveriesBefore && revision < beforeRevision)
        if (mentions.length === 0) continue
        for (const revision of mentions) revisions.add(revision)
        page.push(publish)
        bytes += publish.bytes
      }
      if (bytes < GATHERED_BYTES_MAX && !isLast) {
        await letOthersRun(this.context)
        continue
      }
      await this.#append(
        this.#withDeliveries(
          page,
          [...revisions].sort((a, b) => a - b),
          beforeRevision,
          appliedRevisionAt,
        ),
      )
      ;[page, bytes, revisions] = [[], 0, new Set()]
    }
  }

  /** Appends the latest copies of those publishes again, as they are. */
  move(publishes: readonly KeptPublish[]): Promise<void> {
    const copies = this.#copiesOf(publishes)
    return this.#append(
      (async function* (): AsyncGenerator<PendingCopy> {
        for await (const { event, revision } of copies) yield [event, revision]
      })(),
    )
  }

  async *#firstCopies(range: Sequences, keptFromMs: number): AsyncGenerator<PendingCopy> {
    const { projections } = this.context
    const subscriberIds = projections.directory
      .subscribersOf(this.busId)
      .map(({ id }) => id)
      .filter(
        (id) =>
          projections.redrivableDeliveries.failuresSince(id, 0) > 0 ||
          projections.deliveries.progressIfAny(id)?.redriven,
      )
    for (let { from } = range; from < range.below;) {
      const { publishes, below } = nextToCopy(projections, subscriberIds, { ...range, from }, keptFromMs)
      const inOrder = [...publishes.keys()].sort((a, b) => a - b)
      for await (const { event, ...recorded } of this.#recordsAt(streams.busEvents(this.busId), inOrder)) {
        if (event.type !== 'BusEventsPublished') continue
        const keptFor = publishes.get(recorded.revision)!
        yield [writeCopy({ publish: { ...recorded, event }, keptFor, deliveriesBefore: 0, facts: [] })]
      }
      from = below
    }
  }

  async *#withDeliveries(
    publishes: readonly KeptPublish[],
    revisions: number[],
    deliveriesBefore: number,
    appliedRevisionAt: AppliedRevisionAt,
  ): AsyncGenerator<PendingCopy> {
    const gatherers = new Map(
      publishes.map((publish) => [publish.revision, { publish, gatherer: new FactGatherer(publish.keptFor) }]),
    )
    while (revisions.length > 0) {
      const stretch = []
      for await (const recorded of this.#recordsAt(streams.deliveries(this.busId), revisions.splice(-RECORDS_PER_READ)))
        stretch.push(recorded)
      for (const recorded of stretch.filter(isFact).reverse())
        for (const [subscriberId, own] of publishesIn(recorded.event))
          for (const { publish, gatherer } of [...own].flatMap((revision) => gatherers.get(revision) ?? []))
            if (recorded.revision >= publish.deliveriesBefore)
              gatherer.add(recorded, subscriberId, appliedRevisionAt(subscriberId, recorded.revision))
    }
    for await (const copy of this.#copiesOf(publishes)) {
      const earlier = readCopy(copy)
      const { publish, gatherer } = gatherers.get(earlier.publish.revision)!
      for (const fact of earlier.facts.toReversed()) gatherer.add(fact, fact.subscriberId, fact.subscriberRevision)
      yield [
        writeCopy({ ...earlier, keptFor: publish.keptFor, deliveriesBefore, facts: gatherer.facts }),
        copy.revision,
      ]
    }
  }

  async *#copiesOf(publishes: readonly KeptPublish[]): AsyncGenerator<RecordedEvent<BusEventsKept>> {
    const revisions = publishes.map(({ copyRevision }) => copyRevision)
    for await (const recorded of this.#recordsAt(streams.undelivered(this.busId), revisions))
      if (isIn('undelivered', recorded)) yield recorded
  }

  /** Reads those revisions, skipping any that was just dropped. A damaged one is logged, and the rest are read. */
  async *#recordsAt(stream: string, revisions: readonly number[]): AsyncGenerator<RecordedEvent<DomainEvent>> {
    for (let next = 0, singlyBefore = 0; next < revisions.length;) {
      const first = revisions[next]!
      let length = 1
      while (next >= singlyBefore && length < RECORDS_PER_READ && revisions[next + length] === first + length) length++
      let page: RecordedEvent<DomainEvent>[] = []
      try {
        page = (await readChecked(this.store, stream, first, length)).map(fromRecord)
      } catch (err) {
        if (!(err instanceof DamagedRecord)) throw err
        singlyBefore = Math.max(singlyBefore, next + length)
        if (length > 1) continue
        this.context.log.error({ err, stream }, DAMAGED)
      }
      page = page.filter(({ revision }) => revision < first + length)
      yield* page
      next += (page.at(-1)?.revision ?? first + length - 1) + 1 - first
    }
  }

  async #append(copies: AsyncIterable<PendingCopy>): Promise<void> {
    const { kept, streams: heads } = this.context.projections
    // A pass that was interrupted, or a node that led before this one, may have made some of them already.
    const isDue = ([{ original }, replaces]: PendingCopy): boolean =>
      kept.publishAt(this.busId, original.revision)?.copyRevision === replaces &&
      (replaces !== undefined || original.revision >= heads.truncationOf(streams.busEvents(this.busId)).beforeRevision)
    let [page, bytes] = [[] as PendingCopy[], 0]
    const flush = async (): Promise<void> => {
      const decide = () => page.filter(isDue).map(([copy]) => copy)
      if (page.length > 0)
        await recordOrFail(this.context, streams.undelivered(this.busId), { cause: 'retention' }, decide)
      ;[page, bytes] = [[], 0]
    }
    for await (const pending of copies) {
      page.push(pending)
      for (const { length } of pending[0].payloads) bytes += length
      if (page.length >= RECORDS_PER_APPEND || bytes >= BYTES_PER_APPEND) await flush()
    }
    await flush()
  }
}

/** Yields to other work, because a long loop over projections would otherwise hold up the server's calls. */
export const letOthersRun = ({ clock }: Context): Promise<void> => new Promise((resolve) => clock.soon(resolve))
