// Collects the violations that a verification finds, and leaves out those that may only follow from an earlier one.
// Most laws check one decision, so the records after a violation can still be checked. Some guard what the other laws
// build on, such as which events a subscriber was given. After one of those is broken, only the hashes of that
// subscriber's or that bus's records are checked.
import { parseResourceArn } from '../../domain/aws/arn.js'
import { opensLog, type DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { RecordRef } from './law.js'
import type { LawViolation, LawName } from './laws.js'
import type { AcceptedRevision } from './model/subscription-model.js'
import { partNameOf } from './digest.js'

const FINDINGS_MAX = 100

/** After a violation of one of these, no law is checked for that bus, or for that subscriber. */
const UNDERMINES: Partial<Record<LawName, 'bus' | 'subscriber'>> = {
  'hashes-chain': 'bus',
  'causes-come-first': 'bus',
  'only-aged-records-go': 'bus',
  'updates-apply-in-place': 'bus',
  'update-keeps-position': 'bus',
  'matches-follow-filters': 'bus',
  'only-holder-records': 'bus',
  'takeover-follows-release': 'bus',
  'omitted-is-kept': 'subscriber',
  'supplied-is-replaced': 'subscriber',
  'resubmission-is-free': 'subscriber',
  'ends-at-most-once': 'subscriber',
}

const OF_A_BUS = ['events', 'deliveries', 'undelivered']
/** No law about another stream reads these. */
const SELF_CONTAINED = ['refusals', 'declarations', 'offers', 'source', 'captured', 'observed', 'evidence']

/** The scope of the records that every bus depends on, such as the server's timeline or a destination's rate. */
const WHOLE_LEDGER = 'ledger'

export interface Found extends LawViolation {
  /** How many later records break the same law for the same subscriber, or in the same stream. */
  repeats?: number
}

export class Findings {
  readonly all: Found[] = []
  /** Whether more were found than `all` may hold. */
  isFull = false
  /** The streams that are no longer checked. A bus's deliveries stream stands for the whole bus. */
  readonly #unchecked = new Set<string>()
  readonly #blamed = new Set<string>()
  readonly #bySubject = new Map<string, Found>()
  /** Maps the stream of a bus, or of an owner of subscriptions, to the bus's deliveries stream. */
  readonly #buses = new Map<string, string>()
  /** Maps a subscription's id to its owner's stream. */
  readonly #owners = new Map<string, string>()
  readonly #ownerStreams = new Set<string>()
  /** Maps a truncation's revision to the stream that it truncates. */
  readonly #truncatedStreams = new Map<number, string>()
  #lastRepeated: string | undefined

  /** Whether checking has stopped for the whole ledger, and not just for some bus or subscriber. */
  get checksNothing(): boolean {
    return this.#unchecked.has(WHOLE_LEDGER)
  }

  /** The streams for which checking stopped after a violation. */
  get unchecked(): string[] {
    return [...this.#unchecked]
  }

  /** Notes which bus a stream belongs to, and which stream a truncation is of. */
  note({ event, stream, revision }: RecordedEvent<DomainEvent>): void {
    if (event.type === 'SubscriberCreated') this.#buses.set(stream, streams.deliveries(event.busId))
    if (opensLog(event)) this.#buses.set(stream, streams.deliveries(event.id))
    if (event.type === 'StreamCut') this.#truncatedStreams.set(revision, event.stream)
  }

  noteSubscription({ subscription, stream }: AcceptedRevision): void {
    this.#owners.set(subscription.id, stream)
    this.#ownerStreams.add(stream)
    this.#buses.set(stream, streams.deliveries(subscription.busId))
  }

  /** Returns whether that record can still be checked. */
  canCheck(place: RecordRef): boolean {
    const unchecked = this.#unchecked
    return unchecked.size === 0 || !(unchecked.has(WHOLE_LEDGER) || unchecked.has(this.#scopeOf(place)))
  }

  /** `current` is the record that was being read, which need not be the one to blame. */
  add(violation: LawViolation | undefined, current?: RecordedEvent<DomainEvent>): void {
    if (!violation) return
    const { law, record } = violation
    if (!record && law === 'hashes-chain') return void this.#keep(violation)
    if (!record || law === 'digest-still-holds' || law === 'rebuild-equals-live') return this.#addMismatch(violation)

    const subject = this.#subjectOf(record, current)
    const scope = this.#scopeOf(record)
    const isConsequence = law !== 'hashes-chain' && this.#follows(law, record, subject)
    if (UNDERMINES[law]) this.#unchecked.add(UNDERMINES[law] === 'bus' ? scope : subject)

    const place = `${record.stream} ${record.revision}`
    if (isConsequence || this.#blamed.has(place)) return
    // Each damaged record is reported separately.
    const earlier = law === 'hashes-chain' ? undefined : this.#bySubject.get(`${law} ${subject}`)
    if (earlier && this.#lastRepeated !== place) earlier.repeats = (earlier.repeats ?? 0) + 1
    this.#lastRepeated = place
    if (earlier) return
    this.#blamed.add(place)
    this.#bySubject.set(`${law} ${subject}`, this.#keep(violation))
  }

  /** Returns the stream of the owner whose subscription a record is about, or else the record's own stream. */
  #subjectOf({ stream }: RecordRef, current: RecordedEvent<DomainEvent> | undefined): string {
    if (current?.stream !== stream) return stream
    const { event } = current
    if ('subscriberId' in event) return this.#owners.get(event.subscriberId) ?? streams.subscriber(event.subscriberId)
    const isOfSubscriber = event.type === 'CallRefused' && event.resource?.includes(':subscriber/')
    return isOfSubscriber ? streams.subscriber(parseResourceArn(event.resource ?? '').id) : stream
  }

  #follows(law: LawName, record: RecordRef, subject: string): boolean {
    if (!this.canCheck(record) || !this.canCheck({ ...record, stream: subject }) || this.#unchecked.has(subject))
      return true
    // One record holds the matches of all of a bus's subscribers, and one truncation holds their totals.
    const scope = this.#scopeOf(record)
    const isShared =
      UNDERMINES[law] === 'bus' && categoryOf(subject) !== 'subscriber' && !this.#ownerStreams.has(subject)
    return isShared && this.unchecked.some((each) => this.#buses.get(each) === scope)
  }

  /**
   * Reports a difference from a digest or from saved projections, unless an earlier violation explains it. Only a
   * violation in the same part explains a digest's difference.
   */
  #addMismatch(violation: LawViolation): void {
    const partOf = ({ record }: LawViolation) => record && partNameOf(record.stream)
    const part = violation.law === 'digest-still-holds' ? partOf(violation) : undefined
    if (!this.all.some((each) => part === undefined || partOf(each) === part)) this.#keep(violation)
  }

  #keep(violation: LawViolation): Found {
    const found = { ...violation }
    if (this.all.length < FINDINGS_MAX) this.all.push(found)
    else this.isFull = true
    return found
  }

  #scopeOf({ stream: own, revision }: RecordRef): string {
    const stream = (own === streams.retention && this.#truncatedStreams.get(revision)) || own
    const category = categoryOf(stream)
    if (OF_A_BUS.includes(category)) return streams.deliveries(idOf(stream))
    return this.#buses.get(stream) ?? (SELF_CONTAINED.includes(category) ? stream : WHOLE_LEDGER)
  }
}
