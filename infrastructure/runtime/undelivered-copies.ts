// Copies undelivered bus events, and the records of their deliveries, before retention drops the originals.
import { isDismissal, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import type { Delivery } from '../../domain/delivery/view.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { Recorded } from '../../domain/recorded.js'
import { streams } from '../../domain/streams.js'
import { copyDeliveryRecord, copyPublish, sequencesOfFact, type DeliveryFact } from '../../domain/undelivered/copies.js'
import type { KeptEvent, KeptFor } from '../../domain/undelivered/events.js'
import { isFailure } from '../../projections/bad-ends.js'
import type { Sequences } from '../../projections/deliveries.js'
import type { Revisions } from '../../projections/investigations/reading.js'
import type { Projections } from '../../projections/projections.js'
import type { LedgerStore } from '../ledger/ledger-store.js'
import { readChecked } from '../ledger/reading.js'
import { fromRecord } from '../ledger/record-format.js'
import type { Context } from './context.js'
import { recordOrFail } from './record.js'

const PUBLISHES_AT_ONCE = 200
const RECORDS_PER_READ = 200
const RECORDS_PER_APPEND = 500
const BYTES_PER_APPEND = 4 * 2 ** 20
/** All that AWS's default policy makes. A day of retries would take a hundred times the room of the event itself. */
const FIRST_ATTEMPTS_KEPT = 6

type Undelivered = Pick<Delivery, 'sequence' | 'group'>

/** Reads the records at those revisions, which must be in order. It passes over any that have just been dropped. */
async function* recordsAt(store: LedgerStore, stream: string, revisions: readonly number[]) {
  for (let next = 0; next < revisions.length;) {
    const first = revisions[next]!
    let length = 1
    while (length < RECORDS_PER_READ && revisions[next + length] === first + length) length++
    const page = (await readChecked(store, stream, first, length)).filter(({ revision }) => revision < first + length)
    yield* page.map(fromRecord)
    next += (page.at(-1)?.revision ?? first + length - 1) + 1 - first
  }
}

/** Appends copies in pages. Each item holds all the copies of one original, which must not be split between appends. */
const append = async (context: Context, busId: string, copies: AsyncIterable<readonly KeptEvent[]>): Promise<void> => {
  const { kept, streams: heads } = context.projections
  // A pass that was interrupted, or a node that led before this one, may have copied some of them already.
  const isNew = ({ type, original }: KeptEvent): boolean => {
    const source = type === 'BusEventsKept' ? streams.busEvents(busId) : streams.deliveries(busId)
    return original.revision >= Math.max(kept.copiedBeforeRevision(busId, type), heads.cutOf(source).beforeRevision)
  }
  let page: KeptEvent[] = []
  let bytes = 0
  const flush = async (): Promise<void> => {
    if (page.length > 0)
      await recordOrFail(context, streams.undelivered(busId), { cause: 'retention' }, () => page.filter(isNew))
    page = []
    bytes = 0
  }
  for await (const ofOneRecord of copies) {
    for (const copy of ofOneRecord) {
      page.push(copy)
      for (const { length } of copy.payloads) bytes += length
    }
    if (page.length >= RECORDS_PER_APPEND || bytes >= BYTES_PER_APPEND) await flush()
  }
  await flush()
}

/** Whether an open delivery may go on from a copy of its bus event, so that the original need not wait for it. */
export const canUseCopy =
  (keptFromMs: number) =>
  ({ redrive, ingestedMs }: Delivery): boolean =>
    redrive !== undefined && ingestedMs >= keptFromMs

/** One subscriber's failed deliveries in the range, and then those that a redrive has opened again. */
function* undeliveredIn(projections: Projections, subscriberId: string, range: Sequences, keptFromMs: number) {
  const failed = function* (): Generator<Undelivered, void> {
    for (const [, badEnd] of projections.badEnds.within(subscriberId, range))
      if (isFailure(badEnd) && badEnd.ingestedMs >= keptFromMs) yield badEnd
  }
  const redriven = function* (): Generator<Undelivered, void> {
    for (const open of projections.deliveries.openWithin(subscriberId, range))
      if (canUseCopy(keptFromMs)(open)) yield open
  }
  yield failed()
  yield redriven()
}

/** By revision, the next few publishes in the range that have undelivered bus events, and for whom. */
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

/** Copies the undelivered bus events in those records that were ingested at or after `keptFromMs`. */
export const copyBusEvents = (
  context: Context,
  store: LedgerStore,
  busId: string,
  revisions: Revisions,
  keptFromMs: number,
): Promise<void> => {
  const { projections } = context
  const range = { from: sequenceAt(revisions.from), below: sequenceAt(revisions.below) }
  const subscriberIds = projections.directory
    .subscribersOf(busId)
    .map(({ id }) => id)
    .filter((id) => projections.badEnds.failuresSince(id, 0) > 0 || projections.deliveries.progressIfAny(id)?.redriven)

  async function* copies() {
    for (let { from } = range; from < range.below;) {
      const { publishes, below } = nextToCopy(projections, subscriberIds, { ...range, from }, keptFromMs)
      const inOrder = [...publishes.keys()].sort((a, b) => a - b)
      for await (const { event, ...recorded } of recordsAt(store, streams.busEvents(busId), inOrder))
        if (event.type === 'BusEventsPublished')
          yield [copyPublish({ ...recorded, event }, publishes.get(recorded.revision)!)]
      from = below
    }
  }
  return append(context, busId, copies())
}

const isFact = (recorded: Recorded<DomainEvent>): recorded is Recorded<DeliveryFact> =>
  isOfDelivery(recorded) || isDismissal(recorded)

/**
 * Copies what the deliveries records that are about to be dropped say of kept bus events. It is first shown each of
 * them, because only after the last does it know which attempt was each delivery's latest.
 */
export class DeliveryCopier {
  /** By the revision of each record to copy: the subscribers that it is copied for, and their revisions in force. */
  readonly #chosen = new Map<number, readonly (readonly [subscriberId: string, revision: number])[]>()
  /** By subscriber and sequence number: the record of the latest attempt that is not among the first few. */
  readonly #latestAttempts = new Map<string, Map<number, number>>()

  constructor(
    private readonly context: Context,
    private readonly store: LedgerStore,
    private readonly busId: string,
  ) {}

  consider(recorded: Recorded<DomainEvent>, revisionInForce: (subscriberId: string) => number): void {
    const { kept } = this.context.projections
    if (!isFact(recorded) || kept.bytesOf(this.busId) === 0) return
    const { event, revision } = recorded
    const parts = 'matches' in event ? event.matches : [{ ...event, sequences: sequencesOfFact(event) }]
    const subscriberIds = new Set<string>()
    for (const { subscriberId, sequences } of parts)
      if (sequences.some((sequence) => kept.deliveryOf(subscriberId, sequence))) subscriberIds.add(subscriberId)
    if (subscriberIds.size === 0) return
    this.#chosen.set(
      revision,
      [...subscriberIds].map((id) => [id, revisionInForce(id)]),
    )
    if (!('attempts' in event)) return
    const latest = this.#latestAttempts.get(event.subscriberId) ?? new Map<number, number>()
    this.#latestAttempts.set(event.subscriberId, latest)
    for (const { sequence, number } of event.attempts)
      if (number > FIRST_ATTEMPTS_KEPT && kept.deliveryOf(event.subscriberId, sequence)) latest.set(sequence, revision)
  }

  copy(): Promise<void> {
    return append(this.context, this.busId, this.#copies())
  }

  async *#copies(): AsyncGenerator<KeptEvent[]> {
    const { kept } = this.context.projections
    for await (const recorded of recordsAt(this.store, streams.deliveries(this.busId), [...this.#chosen.keys()])) {
      if (!isFact(recorded)) continue
      yield this.#chosen.get(recorded.revision)!.flatMap(
        ([subscriberId, subscriberRevision]) =>
          copyDeliveryRecord(recorded, {
            subscriberId,
            subscriberRevision,
            hasSequence: (sequence) => kept.deliveryOf(subscriberId, sequence) !== undefined,
            hasAttempt: ({ sequence, number, retryAtMs }) =>
              number <= FIRST_ATTEMPTS_KEPT ||
              retryAtMs === undefined ||
              this.#latestAttempts.get(subscriberId)?.get(sequence) === recorded.revision,
          }) ?? [],
      )
    }
  }
}
