// Checks a scoped bundle against its digest, and makes of it a small ledger that the investigations can read.
//
// The records that the bundle shows cannot be that ledger, because they have gaps between them and mention other events
// and subscribers. So each is narrowed to the scope and recorded anew. That depends on nothing but the lines, so
// `verify` can do it again and compare.
import * as E from 'fp-ts/lib/Either.js'
import { createHash } from 'node:crypto'
import { isDismissal, isEventOf, isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { Entry, PublishingEvent } from '../../../domain/publishing/events.js'
import { selectFrom, type DeliveryFact, type PartOfPublish } from '../../../domain/undelivered/copies.js'
import { fingerprintOf, headHashOf, partNameOf, readDigest, type DigestPart } from '../../../projections/laws/digest.js'
import { EMPTY_STREAM, type Head } from '../../../projections/ledger/stream-heads.js'
import { isInPeriod } from '../../../projections/queries/context/period.js'
import { ALTERED, findChainBreak } from '../../storage/event-store/hash-chain.js'
import { chainHash, fromRecord, toRecord } from '../../storage/event-store/record-format.js'
import type { TableStore } from '../../storage/tables/table-store.js'
import { SALT_LENGTH, systemRandom } from '../../support/random.js'
import { fromLine, lineOf, type BundledRecord } from '../bundle.js'
import { describesBus } from './disclosure.js'
import {
  OthersLine,
  ScopedEndLine,
  ScopedHeader,
  ShownLine,
  StartLine,
  UnprovedLine,
  WithheldLine,
  type Scope,
  type Unproved,
} from './lines.js'
import { ChosenEvents } from './scope.js'

/** The message says what is wrong with a line. */
export class BadLine extends Error {}

/** The bundle holds these contents in the clear, so a secret salt would protect nothing. */
const FIXED_SALT = { ...systemRandom, salt: () => '0'.repeat(SALT_LENGTH) }

/** The categories of the streams that hold a subscription's settings. */
export const OWNERS = ['subscriber', 'rule', 'pipe']
const BUSES = ['bus', 'classicbus']

type Original = Omit<RecordedEvent<DomainEvent>, 'position' | 'hash'>

/** How far the bundle has followed one stream of the original ledger. */
interface Followed extends Head {
  readonly withheld: number
}

const mayBeUnproved = (stream: string, event: DomainEvent): boolean =>
  ['SubscriberRevisionApplied', 'RuleTargetsPut', 'RuleTargetsRemoved'].includes(event.type) ||
  (BUSES.includes(categoryOf(stream)) && describesBus(event))

/** No hash of the ledger covers the header, so each thing that it says is held to the records. */
const NOT_AS_IN_HEADER = "is not in the scope that the bundle's first line gives, so the bundle was altered"

export class ScopedReader {
  scope: Scope | undefined
  /** It is set once the end marker has been checked. */
  digest: string | undefined
  latestMs = 0
  isBetweenAppends = true
  readonly counts = { records: 0, busEvents: 0 }
  readonly followed = new Map<string, Followed>()
  /** How many settings of each stream were given with no proof. */
  readonly unproved = new Map<string, number>()
  /** The heads of the ledger that is being made. */
  readonly heads = new Map<string, Head>()

  readonly #chosen: ChosenEvents
  readonly #others = new Map<string, string[]>()
  readonly #linesHash = createHash('sha256')
  /** The original revision of each record that was made of an owner's stream. */
  readonly #ownerRevisions = new Map<string, number[]>()
  readonly #ownerStreams = new Map<string, string>()
  /** The last revision of each stream that was given with no proof. */
  readonly #lastUnproved = new Map<string, number>()
  /** For one event, the id that every event shown must have, or for a pipe the id of the record that each one read. */
  #subjectId: string | undefined
  #hasNamedEvent = false

  constructor(scratch: TableStore) {
    this.#chosen = new ChosenEvents(scratch)
  }

  /** Checks the next line, and yields the records that it makes. Throws `BadLine`. */
  *take(line: unknown): Generator<BundledRecord> {
    if (this.digest) throw new BadLine('there is more after the end marker. A bundle is imported alone')
    if (this.scope && ScopedEndLine.is(line)) return this.#takeEnd(line.end.digest, line.end.linesHash)
    this.#linesHash.update(lineOf(line))
    if (!this.scope) {
      if (!ScopedHeader.is(line)) throw new BadLine('this is not the header of a scoped bundle')
      this.scope = line.scope
    } else if (ShownLine.is(line)) yield* this.#takeShown(line)
    else if (UnprovedLine.is(line)) yield* this.#takeUnproved(line.unproved)
    else if (WithheldLine.is(line)) this.#takeWithheld(line.withheld.stream, line.withheld.hashes)
    else if (StartLine.is(line)) {
      const { stream, revision, previousHash: hash } = line.start
      if (this.followed.has(stream)) throw new BadLine(`${stream} cannot start again here`)
      this.followed.set(stream, { revision: revision - 1, hash, timeMs: 0, withheld: revision })
    } else if (OthersLine.is(line)) {
      const { part, hashes } = line.others
      this.#others.set(part, (this.#others.get(part) ?? []).concat(hashes))
    } else throw new BadLine('this is not a line of a scoped bundle')
  }

  /** Returns the first part of the bundle that does not lead to the digest's. */
  findMismatch(digest: readonly DigestPart[]): string | undefined {
    const followed = [...this.followed].map(([stream, head]) => ({ stream, ...head }))
    return [...new Set(followed.map(({ stream }) => partNameOf(stream)))].find((part) => {
      const own = followed.filter(({ stream }) => partNameOf(stream) === part).map(headHashOf)
      const fingerprint = fingerprintOf(own.concat(this.#others.get(part) ?? []))
      return fingerprint !== digest.find(({ name }) => name === part)?.fingerprint
    })
  }

  #takeEnd(digest: string, linesHash: string): void {
    const parts = readDigest(digest)
    if (E.isLeft(parts)) throw new BadLine("the end marker's digest is damaged")
    const mismatch = this.findMismatch(parts.right)
    if (mismatch) throw new BadLine(`the hashes of ${mismatch} do not lead to the digest, so the bundle was altered`)
    if (linesHash !== this.#linesHash.digest('hex')) throw new BadLine('the lines are not those that were exported')
    if (this.counts.records === 0 || !this.isBetweenAppends) throw new BadLine('the bundle lacks records')
    if (this.scope!.eventId !== undefined && !this.#hasNamedEvent) throw new BadLine(`the event ${NOT_AS_IN_HEADER}`)
    this.digest = digest
  }

  #takeWithheld(stream: string, hashes: readonly string[]): void {
    const head = this.followed.get(stream)
    if (!head) throw new BadLine(`no record of ${stream} comes before these hashes`)
    const hash = hashes.reduce((previous, link) => chainHash(previous, link), head.hash)
    const [revision, withheld] = [head.revision + hashes.length, head.withheld + hashes.length]
    this.followed.set(stream, { ...head, revision, hash, withheld })
  }

  *#takeShown(line: ShownLine): Generator<BundledRecord> {
    const record = fromLine(line)
    const { stream, revision, hash } = record
    const bad = (problem: string) => new BadLine(`record ${revision} of ${stream} ${problem}`)
    const head = this.followed.get(stream) ?? { ...EMPTY_STREAM, withheld: 0 }
    if (revision <= (this.#lastUnproved.get(stream) ?? -1)) throw bad('comes after a line that took its place')
    const chainBreak = findChainBreak(record, head)
    if (chainBreak) throw bad(chainBreak === 'altered' ? ALTERED : `comes where record ${head.revision + 1} is due`)
    const recorded = E.tryCatch(() => fromRecord({ ...record, position: 0n }), E.toError)
    if (E.isLeft(recorded)) throw bad('is not one that this release can read: a newer ledgerbus may have written it')
    this.followed.set(stream, { ...head, revision, hash })
    this.counts.records++
    yield* this.#narrow(recorded.right, line.places)
  }

  *#takeUnproved({ stream, revision, timeMs, cause, caller, event }: Unproved): Generator<BundledRecord> {
    if (!isEventOf(stream, event) || !mayBeUnproved(stream, event)) throw new BadLine('this cannot go without a proof')
    // Only a rule's record can lack a proof once its stream has begun to be shown, and it is then one that is withheld.
    const head = this.followed.get(stream)
    if (head && (categoryOf(stream) !== 'rule' || revision <= head.revision))
      throw new BadLine('this cannot go without a proof here')
    if (head) this.#lastUnproved.set(stream, revision)
    this.unproved.set(stream, (this.unproved.get(stream) ?? 0) + 1)
    yield* this.#narrow({ stream, revision, timeMs, cause, caller, event, position: 0n, hash: '', endsAppend: true })
  }

  *#narrow(recorded: RecordedEvent<DomainEvent>, places?: readonly number[]): Generator<BundledRecord> {
    const { stream, revision } = recorded
    const { busId } = this.scope!
    if (stream === streams.busEvents(busId) && isIn('events', recorded)) yield* this.#narrowPublishing(recorded, places)
    else if (stream === streams.deliveries(busId) && (isOfDelivery(recorded) || isDismissal(recorded)))
      yield this.#record({ ...recorded, event: this.#narrowFact(recorded.event), endsAppend: true })
    else if (OWNERS.includes(categoryOf(stream))) {
      if (!this.#ownerRevisions.get(stream)?.push(revision)) this.#ownerRevisions.set(stream, [revision])
      for (const id of subscriptionsMadeBy(recorded.event)) {
        if (!this.scope!.subscriptionIds.includes(id)) throw new BadLine(`the subscription ${id} ${NOT_AS_IN_HEADER}`)
        this.#ownerStreams.set(id, stream)
      }
      yield this.#record(recorded)
    } else if (stream === streams.server || BUSES.includes(categoryOf(stream)))
      yield this.#record({ ...recorded, endsAppend: true })
    else throw new BadLine(`record ${revision} of ${stream} has no place in this bundle`)
  }

  /** A sequence number holds its record's revision, so empty records take the places of those that are withheld. */
  *#narrowPublishing(recorded: RecordedEvent<PublishingEvent>, places: readonly number[] = []) {
    const { stream, revision, timeMs, event } = recorded
    const ofImport = { revision, timeMs, cause: 'import', endsAppend: true }
    if (!this.heads.has(stream) && revision > 0) {
      const cut = { type: 'StreamCut', stream, beforeRevision: revision, lastHash: '', lastTimeMs: 0 } as const
      this.heads.set(stream, { ...EMPTY_STREAM, revision: revision - 1 })
      yield this.#record({ ...ofImport, stream: streams.retention, event: cut })
    }
    for (let head; (head = this.heads.get(stream)) && head.revision < revision - 1;) {
      const empty = { type: 'DuplicatesSuppressed', duplicates: [] } as const
      yield this.#record({ ...ofImport, stream, timeMs: head.timeMs, event: empty })
    }

    let narrowed: PublishingEvent | PartOfPublish
    if (event.type === 'DuplicatesSuppressed')
      narrowed = { ...event, duplicates: event.duplicates.filter(({ sequence }) => this.#chosen.has(sequence)) }
    else {
      this.#chosen.add(revision, places)
      if (
        places.length === 0 ||
        places.join() !== this.#chosen.placesIn(revision).join() ||
        !event.entries[places.at(-1)!]
      )
        throw new BadLine(`record ${revision} of ${stream} has no events at those places`)
      for (const place of places) this.#checkIsInScope(event.entries[place]!, timeMs)
      const payloads = places.map((place) => event.payloads[place]!)
      narrowed = { ...event, entries: places.map((place) => event.entries[place]!), payloads, places }
      this.counts.busEvents += places.length
    }
    yield this.#record({ ...recorded, event: narrowed, endsAppend: true })
  }

  #checkIsInScope({ id, sourceRecord }: Entry, timeMs: number): void {
    const { eventId, ...period } = this.scope!
    this.#hasNamedEvent ||= id === eventId
    this.#subjectId ??= sourceRecord?.id ?? id
    const isInScope = eventId === undefined ? isInPeriod(period, timeMs) : this.#subjectId === (sourceRecord?.id ?? id)
    if (!isInScope) throw new BadLine(`the event ${id} ${NOT_AS_IN_HEADER}`)
  }

  #narrowFact(fact: DeliveryFact): DeliveryFact {
    const { subscriptionIds } = this.scope!
    const hasSequence = (sequence: number) => this.#chosen.has(sequence)
    if (fact.type === 'BusEventsMatched') {
      const matches = subscriptionIds.flatMap(
        (subscriberId) =>
          (selectFrom(fact, { subscriberId, hasSequence, hasAttempt: () => true }) as typeof fact).matches,
      )
      if (matches.some(({ subscriberId }) => !this.#ownerStreams.has(subscriberId)))
        throw new BadLine('the bundle has no settings of a subscription that its first line names')
      return { type: fact.type, beforeSequence: fact.beforeSequence, matches }
    }
    const { subscriberId } = fact
    const revisions = this.#ownerRevisions.get(this.#ownerStreams.get(subscriberId) ?? '')
    if (!revisions) throw new BadLine(`the bundle has no settings of the subscription ${subscriberId}`)
    // The owner's stream may have lost the records of a namesake, or of a rule's other targets.
    const renumbered = <Item extends { readonly revision: number }>(item: Item): Item => ({
      ...item,
      revision: Math.max(
        0,
        revisions.findLastIndex((revision) => revision <= item.revision),
      ),
    })
    const selected = selectFrom(fact, { subscriberId, hasSequence, hasAttempt: () => true })
    if (selected.type === 'DeliveryAttemptsSucceeded')
      return { ...selected, attempts: selected.attempts.map(renumbered) }
    if (selected.type === 'DeliveryAttemptsFailed') return { ...selected, attempts: selected.attempts.map(renumbered) }
    return 'revision' in selected ? renumbered(selected) : selected
  }

  #record({ stream, timeMs, cause, caller, node, event, endsAppend }: Original): BundledRecord {
    const head = this.heads.get(stream) ?? EMPTY_STREAM
    const revision = head.revision + 1
    const uncommitted = { stream, revision, timeMs, cause, caller, node, event, endsAppend }
    const record = toRecord(uncommitted, head.hash, FIXED_SALT)
    this.heads.set(stream, { revision, hash: record.hash, timeMs })
    this.isBetweenAppends = endsAppend
    this.latestMs = Math.max(this.latestMs, timeMs)
    return { ...record, stream, revision }
  }
}

const subscriptionsMadeBy = (event: DomainEvent): string[] => {
  if (event.type === 'RuleTargetsPut') return event.targets.map(({ subscriptionId }) => subscriptionId)
  return event.type === 'SubscriberCreated' || event.type === 'PipeCreated' ? [event.id] : []
}
