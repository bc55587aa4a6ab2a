// Writes a bundle that proves one event, or one subscriber's period, and withholds the rest of the ledger.
import { createHash } from 'node:crypto'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { headHashOf, partNameOf, partOf, readDigest, type StreamHead } from '../../../projections/laws/digest.js'
import type { Projections } from '../../../projections/projections.js'
import { queryContextOf, type QueryPorts, type Watch } from '../../queries/sources.js'
import type { StoredRecord } from '../../storage/event-store/event-store.js'
import { contentHashOf, isOfFirstSchema } from '../../storage/event-store/record-format.js'
import { lineOf, BUNDLE_VERSION, toLine, type Cut } from '../../bundles/bundle.js'
import { Chains } from '../../bundles/chains.js'
import { walkLedger, type Written } from '../walk.js'
import { Discloser, oldRecordRefusal } from '../../bundles/scoped/disclosure.js'
import { HASHES_PER_LINE, type Unproved } from '../../bundles/scoped/lines.js'
import {
  ChosenEvents,
  orRefuse,
  refusal,
  resolveScope,
  type ResolvedScope,
  type ScopeRequest,
} from '../../bundles/scoped/scope.js'

const partsOf = (digest: string) => {
  const parts = orRefuse(readDigest(digest))
  if (parts.some(({ hashesNames }) => hashesNames))
    throw refusal("That digest is from release 0.1.0, and cannot be checked without every resource's name.")
  return new Map(parts.map((part) => [part.name, part]))
}

/** Turns the ledger's records, in order, into the lines of a scoped bundle. */
class LineWriter {
  shownRecords = 0
  /** The heads and the counts of records, as far as the bundle goes. */
  readonly #heads = new Map<string, StreamHead>()
  readonly #counts = new Map<string, number>()
  /** For each stream that has had a record shown, the hashes that have yet to be written. */
  readonly #withheld = new Map<string, string[]>()
  readonly #discloser: Discloser
  /** The revisions that had applied when retention dropped their records. They precede the first delivery. */
  #snapshots: Unproved[]

  constructor(
    private readonly resolved: ResolvedScope,
    chosen: ChosenEvents,
    { streams: heads }: Projections,
    /** If given, each part of the ledger ends where it did for this digest. */
    private readonly ends?: ReturnType<typeof partsOf>,
  ) {
    this.#discloser = new Discloser(resolved, chosen)
    const stream = streams.deliveries(resolved.bus.id)
    this.#snapshots = resolved.scope.subscriptionIds.flatMap((subscriberId) => {
      const progress = heads.snapshotProgressOf(subscriberId)
      if (!progress) return []
      const { revision, state, drains, liveFromSequence: fromSequence } = progress
      const event = { type: 'SubscriberRevisionApplied', subscriberId, revision, state, drains, fromSequence }
      return { stream, revision: 0, timeMs: heads.truncationOf(stream).lastTimeMs, cause: 'retention', event }
    })
  }

  startFrom({ stream, beforeRevision, lastHash, lastTimeMs }: Cut): void {
    this.#heads.set(stream, { stream, revision: beforeRevision - 1, hash: lastHash, timeMs: lastTimeMs })
    this.#counts.set(stream, beforeRevision)
  }

  *take(record: StoredRecord, recorded: RecordedEvent<DomainEvent>): Generator<object> {
    const { stream, revision, hash, timeMs, cause, caller } = recorded
    const part = partNameOf(stream)
    const count = this.#counts.get(part) ?? 0
    if (this.ends && count >= (this.ends.get(part)?.records ?? 0)) return
    const previous = this.#heads.get(stream)
    this.#counts.set(part, count + 1)
    this.#heads.set(stream, { stream, revision, hash, timeMs })

    const disclosure = this.#discloser.disclose(record, recorded)
    if (disclosure.kind !== 'withheld' && stream === this.#snapshots[0]?.stream)
      for (const unproved of this.#snapshots.splice(0)) yield { unproved }
    if (disclosure.kind === 'unproved')
      yield { unproved: { stream, revision, timeMs, cause, caller, event: disclosure.event } }

    const withheld = this.#withheld.get(stream)
    if (disclosure.kind === 'shown') {
      if (withheld) yield* this.#flush(stream)
      else if (previous) yield { start: { stream, revision, previousHash: previous.hash } }
      this.#withheld.set(stream, [])
      this.shownRecords++
      yield { ...toLine({ ...record, payloads: disclosure.payloads }), places: disclosure.places }
    } else if (withheld) {
      if (isOfFirstSchema(record)) throw oldRecordRefusal(recorded)
      if (withheld.push(contentHashOf(record)) >= HASHES_PER_LINE) yield* this.#flush(stream)
    }
  }

  *#flush(stream: string): Generator<object> {
    const hashes = this.#withheld.get(stream)!.splice(0)
    if (hashes.length > 0) yield { withheld: { stream, hashes } }
  }

  /** Yields what ties the streams that were shown to the digest. */
  *finish(): Generator<object> {
    const { bus, owners, sequence } = this.resolved
    const subject = sequence === undefined ? owners[0]!.stream : streams.busEvents(bus.id)
    if (!this.#withheld.has(subject))
      throw refusal('The digest is older than what was asked for, or of another ledger.')
    for (const stream of this.#withheld.keys()) yield* this.#flush(stream)
    for (const part of new Set([...this.#withheld.keys()].map(partNameOf))) {
      const heads = [...this.#heads.values()].filter(({ stream }) => partNameOf(stream) === part)
      if (this.ends && partOf(part, heads).fingerprint !== this.ends.get(part)?.fingerprint)
        throw refusal(`The ledger's ${part} records are not those that the digest saw. Run "verify --digest".`)
      const others = heads.filter(({ stream }) => !this.#withheld.has(stream))
      // In any other order, they would tell which resource is older.
      const hashes = others.map(headHashOf).sort()
      while (hashes.length > 0) yield { others: { part, hashes: hashes.splice(0, HASHES_PER_LINE) } }
    }
  }
}

/** Yields the text of a scoped bundle. It checks the whole ledger, because the digest covers all of it. */
export async function* scopedBundleOf(
  sources: QueryPorts,
  request: ScopeRequest,
  watch: Watch,
): AsyncGenerator<string, Written> {
  const { ledger } = sources
  const ends = request.digest === undefined ? undefined : partsOf(request.digest)
  // The scope is resolved afterwards, so that it knows of every delivery that the digest covers.
  const through = await ledger.lastPosition()
  const context = await queryContextOf(sources, watch)
  const scratch = sources.savedTables().scratch()
  try {
    const chosen = new ChosenEvents(scratch)
    const resolved = await resolveScope(context, request, chosen)
    const writer = new LineWriter(resolved, chosen, context.projections, ends)
    const [chains, linesHash] = [new Chains(), createHash('sha256')]
    const textOf = (lines: Iterable<object>): string => {
      const text = Array.from(lines, lineOf).join('')
      linesHash.update(text)
      return text
    }

    yield textOf([{ bundle: 'ledgerbus', version: BUNDLE_VERSION, exportedAt: new Date(), scope: resolved.scope }])
    for await (const { cuts, records } of walkLedger(ledger, through, chains, watch)) {
      for (const cut of cuts) writer.startFrom(cut)
      yield textOf(records.flatMap(([record, recorded]) => [...writer.take(record, recorded)]))
    }
    yield textOf(writer.finish())
    const digest = request.digest?.replace(/\s/g, '') ?? chains.totals().digest
    yield lineOf({ end: { digest, linesHash: linesHash.digest('hex') } })
    return { records: writer.shownRecords, digest }
  } finally {
    scratch.close()
  }
}
