// Decides how much of each record a scoped bundle shows. Whatever no rule here shows is withheld.
import { isDismissal, isIn, isOfDelivery, setsRetention, type DomainEvent } from '../../../domain/catalogue.js'
import type { RuleChange } from '../../../domain/aggregates/rule/events.js'
import type { Source } from '../../../domain/contents.js'
import { erasedPayload, type Payload } from '../../../domain/event-sourcing/erased.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Entry, PublishingEvent } from '../../../domain/publishing/events.js'
import { sequencesOfFact, type DeliveryFact } from '../../../domain/undelivered/copies.js'
import type { ResourceEntry } from '../../../projections/resources/directory.js'
import { iso } from '../../../projections/queries/context/time.js'
import type { StoredRecord } from '../../storage/event-store/event-store.js'
import { hashOfPayload } from '../../storage/event-store/payloads.js'
import { contentsIn, isOfFirstSchema } from '../../storage/event-store/record-format.js'
import { refusal, type ChosenEvents, type ResolvedScope } from './scope.js'

export type Disclosure =
  /** The body is shown, with these payloads. */
  | { readonly kind: 'shown'; readonly payloads: readonly Payload[]; readonly places?: readonly number[] }
  /** The record is withheld, and this much of it is given with no proof. */
  | { readonly kind: 'unproved'; readonly event: DomainEvent }
  | { readonly kind: 'withheld' }

const WITHHELD: Disclosure = { kind: 'withheld' }

/** A bus's other records name whoever subscribed to it, and the accounts that it is shared with. */
export const describesBus = (event: DomainEvent): boolean =>
  setsRetention(event) || ['BusActivated', 'BusDeleted', 'ClassicBusDeleted'].includes(event.type)

/** A name that is created again continues its stream, and may then be someone else's. */
const isInLifeOf = (resource: ResourceEntry, { stream, revision }: StoredRecord): boolean =>
  stream === resource.stream && revision >= resource.fromRevision && revision <= (resource.throughRevision ?? Infinity)

/** The members of an entry that are in its record's body, and name resources. */
const namesIn = ({ forwarded, ruleArns, missingBus }: Entry): string =>
  JSON.stringify([forwarded?.subscriberArn, forwarded?.busArns, ruleArns, missingBus])

export const oldRecordRefusal = ({ stream, revision, timeMs }: RecordedEvent<unknown>) =>
  refusal(
    `The bundle needs record ${revision} of ${stream}, from ${iso(timeMs)}. Release 0.1.0 wrote it, in a format that cannot hide what it says of other events or subscribers. Choose events from after the upgrade, or export the whole ledger.`,
  )

/** It must be given the ledger's records in order. */
export class Discloser {
  /** The chosen bus events that shared a call with another. A dead letter of one may quote that call's answer. */
  readonly #sharers = new Set<number>()
  readonly #subscriptionIds: ReadonlySet<string>
  readonly #owners: ReadonlyMap<string, readonly ResourceEntry[]>
  #awaitsMatch: boolean

  constructor(
    private readonly resolved: ResolvedScope,
    private readonly chosen: ChosenEvents,
  ) {
    const { owners, scope, sequence } = resolved
    this.#subscriptionIds = new Set(scope.subscriptionIds)
    this.#owners = new Map(owners.map(({ stream }) => [stream, owners.filter((each) => each.stream === stream)]))
    this.#awaitsMatch = sequence !== undefined
  }

  disclose(record: StoredRecord, recorded: RecordedEvent<DomainEvent>): Disclosure {
    const { bus } = this.resolved
    const { stream, event } = recorded
    const whole: Disclosure = { kind: 'shown', payloads: record.payloads }
    // Later records of the first schema could not be withheld, so an early one is not tied to its chain.
    const asSetting: Disclosure = isOfFirstSchema(record) ? { kind: 'unproved', event } : whole

    if (stream === streams.server) return whole
    if (this.#owners.get(stream)?.some((owner) => isInLifeOf(owner, record)))
      return isIn('rule', recorded) ? this.#ofRule(recorded.event, whole) : whole
    if (isInLifeOf(bus, record)) return describesBus(event) ? asSetting : WITHHELD
    if (stream === streams.busEvents(bus.id) && isIn('events', recorded)) return this.#ofPublishing(record, recorded)
    if (stream !== streams.deliveries(bus.id) || !(isOfDelivery(recorded) || isDismissal(recorded))) return WITHHELD
    if (event.type === 'SubscriberRevisionApplied')
      return this.#subscriptionIds.has(event.subscriberId) ? asSetting : WITHHELD
    return this.#concernsScope(recorded.event)
      ? { kind: 'shown', payloads: this.#payloadsOf(record, recorded) }
      : WITHHELD
  }

  #ofRule(event: RuleChange, whole: Disclosure): Disclosure {
    if (event.type === 'RuleTargetsRemoved')
      return event.subscriptionIds.some((id) => this.#subscriptionIds.has(id)) ? whole : WITHHELD
    if (event.type !== 'RuleTargetsPut') return whole
    const targets = event.targets.filter(({ subscriptionId }) => this.#subscriptionIds.has(subscriptionId))
    if (targets.length === event.targets.length) return whole
    // A target that replaces one in the scope is out of it, so only the removal is told.
    const subscriptionIds = event.targets.flatMap(({ replaces = '' }) =>
      this.#subscriptionIds.has(replaces) ? replaces : [],
    )
    if (targets.length > 0) return { kind: 'unproved', event: { ...event, targets } }
    return subscriptionIds.length > 0
      ? { kind: 'unproved', event: { type: 'RuleTargetsRemoved', arn: event.arn, subscriptionIds } }
      : WITHHELD
  }

  #ofPublishing(record: StoredRecord, recorded: RecordedEvent<PublishingEvent>): Disclosure {
    const { event, revision, stream } = recorded
    if (event.type === 'DuplicatesSuppressed')
      return event.duplicates.some(({ sequence }) => this.chosen.has(sequence))
        ? { kind: 'shown', payloads: this.#payloadsOf(record, recorded) }
        : WITHHELD
    const places = this.chosen.placesIn(revision)
    if (places.length === 0) return WITHHELD
    const ownNames = new Set(places.map((place) => namesIn(event.entries[place]!)))
    if (!event.entries.every((entry) => ownNames.has(namesIn(entry))))
      throw refusal(`Record ${revision} of ${stream} names the buses or rules of other events that were sent with it.`)
    return { kind: 'shown', payloads: this.#payloadsOf(record, recorded), places }
  }

  #concernsScope(fact: DeliveryFact): boolean {
    const isChosen = (sequence: number) => this.chosen.has(sequence)
    if (fact.type !== 'BusEventsMatched')
      return this.#subscriptionIds.has(fact.subscriberId) && sequencesOfFact(fact).some(isChosen)
    if (this.#awaitsMatch && fact.beforeSequence > this.resolved.sequence!) {
      this.#awaitsMatch = false
      return true
    }
    return fact.matches.some((match) => this.#subscriptionIds.has(match.subscriberId) && match.sequences.some(isChosen))
  }

  /** Replaces each payload that could derive from another bus event by its hash, without its size. */
  #payloadsOf(record: StoredRecord, recorded: RecordedEvent<DomainEvent>): Payload[] {
    const { isSalted, parts, sources } = contentsIn(record)
    const mixedCalls = this.#mixedCallsIn(recorded.event, sources)
    const isOwn = (source: Source): boolean =>
      source.kind === 'event'
        ? this.chosen.has(source.sequence) && !mixedCalls.has(source.call)
        : source.kind === 'quote' && source.sequences.every((each) => this.chosen.has(each) && !this.#sharers.has(each))
    // A part with several sources is the same for each of them.
    const hidden = new Set(parts.filter((part) => !part.sources.some(isOwn)).map(({ index }) => index))
    if (hidden.size > 0 && !isSalted) throw oldRecordRefusal(recorded)
    return record.payloads.map((each, index) => (hidden.has(index) ? erasedPayload(hashOfPayload(each), 0) : each))
  }

  /** Returns the calls that carried a bus event that is not chosen, or that this record does not list. */
  #mixedCallsIn(event: DomainEvent, sources: readonly Source[]): ReadonlySet<string | undefined> {
    if (!('attempts' in event)) return new Set()
    const chosenByCall = new Map<string, Set<number>>()
    for (const source of sources)
      if (source.kind === 'event' && source.call && this.chosen.has(source.sequence))
        chosenByCall.set(source.call, (chosenByCall.get(source.call) ?? new Set<number>()).add(source.sequence))

    const mixed = new Set<string>()
    for (const [call, sequences] of chosenByCall) {
      const sizes = event.attempts.flatMap(({ sequence, batch }) =>
        sequences.has(sequence) && batch ? batch.size : [],
      )
      if (sizes.every((size) => size === sequences.size)) continue
      mixed.add(call)
      for (const sequence of sequences) this.#sharers.add(sequence)
    }
    return mixed
  }
}
