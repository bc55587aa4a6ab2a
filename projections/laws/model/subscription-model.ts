// The laws keep their own account of each subscriber. Delivery decides from the projections, so a law that read those
// would share their faults.
import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { TransformConfig } from '../../../domain/targets/transform/rendering.js'
import { valuesOf, type Table, type Tables } from '../../tables/tables.js'
import { OpenDeliverys } from './open-deliveries.js'

/** One accepted call on a subscriber. */
export interface AcceptedCall {
  readonly before?: Subscriber
  readonly subscriber: Subscriber
  readonly events: readonly SubscriberChange[]
  /** Of its last record. */
  readonly revision: number
  readonly timeMs: number
  /** The sequence number of the first bus event after it, or of the first retained one if that is higher. */
  readonly atSequence: number
}

/** A resume at LATEST: its place among bus events, and its revision. */
interface Skip {
  readonly beforeSequence: number
  readonly revision: number
}

/** A revision of a subscriber, and when it was in force. */
export interface AppliedRevision {
  readonly subscriber: Subscriber
  readonly revision: number
  readonly fromMs: number
  readonly untilMs?: number
  /** How long the subscriber had run by `fromMs`. */
  readonly ranMs: number
  /** The last so far. */
  readonly skip?: Skip
}

/** An open delivery. */
export interface OpenDelivery {
  readonly filterVersion: number
  readonly ingestedMs: number
  readonly group?: string
  /** It was matched while stopped, or from history, or was redriven. */
  readonly isBacklog: boolean
  /** The subscriber's revision then, the last bus event matched by then, and the record's revision. */
  readonly redrive?: { readonly revision: number; readonly behindSequence: number; readonly turn: number }
  /** The position of its latest record, and the revision then in force. Whoever tries it next has read both. */
  readonly position: number
  readonly revision: number
  /** The most that its calls may carry, since a batch that held it was split. */
  readonly splitInto?: number
  /** Its last failed attempt, other than one whose batch was split. */
  readonly failure?: {
    readonly number: number
    readonly revision: number
    readonly startedMs: number
    readonly finishedMs: number
    readonly retryAtMs?: number
  }
}

export const isGone = ({ deleted, revoked }: Subscriber): boolean => deleted || revoked

export const isRunning = (subscriber: Subscriber): boolean =>
  subscriber.state === 'RUNNING' && !subscriber.provisioning && !isGone(subscriber)

export const covers = ({ fromMs, untilMs = Infinity }: AppliedRevision, timeMs: number): boolean =>
  fromMs <= timeMs && timeMs <= untilMs

export class SubscriptionModel {
  /** Accepted, and not yet in force. */
  waiting: readonly AcceptedCall[] = []
  term: AppliedRevision | undefined
  liveFromSequence: number
  replayedBeforeSequence: number
  /** Ends of deliveries whose matches a cut dropped. It says how many were open, though not which. */
  carriedEnds = 0
  readonly open: OpenDeliverys
  readonly #earlier: Table<number, AppliedRevision>
  readonly #pins: Table<number, TransformConfig>

  constructor(
    /** As its latest record left it. */
    public subscriber: Subscriber,
    readonly carried: SubscriptionProgress | undefined,
    notes: Tables,
    heap: { openDeliverys: number },
  ) {
    this.liveFromSequence = carried?.liveFromSequence ?? 0
    this.replayedBeforeSequence = carried?.replayedBeforeSequence ?? 0
    this.open = new OpenDeliverys(notes.dense(`untried/${subscriber.id}`), notes.paged(`failed/${subscriber.id}`), heap)
    this.#earlier = notes.paged(`terms/${subscriber.id}`)
    this.#pins = notes.paged(`pins/${subscriber.id}`)
  }

  get isMatchingHistory(): boolean {
    return this.replayedBeforeSequence < this.liveFromSequence
  }

  begin(term: AppliedRevision, earlierUntilMs = term.fromMs): void {
    const earlier = this.term
    this.term = term
    this.waiting = this.waiting.filter(({ revision }) => revision > term.revision)
    if (!earlier) return
    this.#earlier.set(earlier.revision, { ...earlier, untilMs: earlierUntilMs })
    const { filterVersion, transformer, parameters } = earlier.subscriber
    if (filterVersion < term.subscriber.filterVersion) this.#pins.set(filterVersion, { transformer, parameters })
  }

  termOf(revision: number): AppliedRevision | undefined {
    return revision === this.term?.revision ? this.term : this.#earlier.get(revision)
  }

  /** Whether any of its terms from that revision on passes the test. */
  hasTerm(fromRevision: number, test: (term: AppliedRevision) => boolean): boolean {
    const { term } = this
    if (!term || term.revision < fromRevision) return false
    return test(term) || valuesOf(this.#earlier, { from: fromRevision }).some(test)
  }

  /** A superseded filter version keeps the transformer and parameters that it ended with. */
  pinnedBy(filterVersion: number, { subscriber }: AppliedRevision): TransformConfig | undefined {
    return filterVersion < subscriber.filterVersion ? this.#pins.get(filterVersion) : subscriber
  }
}
