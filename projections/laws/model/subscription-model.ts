// The laws keep their own model of each subscription. Delivery decides from the projections, so a law that read those
// would share their bugs.
import { failurePolicyOf } from '../../../domain/delivery/failure-policy.js'
import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { valuesOf, type Table, type Tables } from '../../tables/tables.js'

/** A subscription as one accepted command left it. */
export interface AcceptedRevision {
  readonly subscription: Subscription
  readonly creates: boolean
  readonly resumesAtLatest: boolean
  /** The stream, revision and time of the command's last record. */
  readonly stream: string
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

/** A revision of a subscription, and the period in which it applied. */
export interface AppliedRevision {
  readonly subscription: Subscription
  readonly revision: number
  readonly fromMs: number
  readonly untilMs?: number
  /** The subscription's total running time at `fromMs`. */
  readonly ranMs: number
  /** The last resume at LATEST so far. */
  readonly skip?: Skip
}

/** A delivery that has not ended. */
export interface OpenDelivery {
  readonly filterVersion: number
  readonly ingestedMs: number
  readonly group?: string
  /** It was matched while stopped, or from history, or was redriven. */
  readonly isBacklog: boolean
  /**
   * If it was redriven: the subscription's revision then, the last bus event matched by then, and the record's
   * revision.
   */
  readonly redrive?: {
    readonly revision: number
    readonly behindSequence: number
    readonly turn: number
    /** The subscription that it had ended for, if that is another. */
    readonly inheritedFrom?: string
  }
  /** The position of its latest record, and the revision that applied then. Whoever tries it next has read both. */
  readonly position: number
  readonly revision: number
  /** The largest batch that it may be in, since a batch that held it was split. */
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

export const isWithdrawn = ({ state }: Subscription): boolean => state === 'withdrawn'

/** A subscription that drains goes on running for the deliveries that it has. */
export const isRunning = ({ state, drains }: Subscription): boolean => state === 'running' || drains === true

export const covers = ({ fromMs, untilMs = Infinity }: AppliedRevision, timeMs: number): boolean =>
  fromMs <= timeMs && timeMs <= untilMs

/** The most open deliveries that are kept on the heap, for all subscriptions together. */
const ON_HEAP_MAX = 20_000

/**
 * One subscription's open deliveries. Most end within a few records, and a map is much quicker for those than a table.
 */
class OpenDeliveries {
  readonly #recent = new Map<number, OpenDelivery>()
  #hasOverflowed = false

  constructor(
    /** These two take what the heap has no room for. Retries come in no order, so they are kept apart. */
    private readonly untried: Table<number, OpenDelivery>,
    private readonly failed: Table<number, OpenDelivery>,
    private readonly heap: { openDeliveries: number },
  ) {}

  get anySequence(): number | undefined {
    const [sequence] = this.#recent.keys()
    return sequence ?? (this.untried.scan({ limit: 1 })[0] ?? this.failed.scan({ limit: 1 })[0])?.[0]
  }

  get(sequence: number): OpenDelivery | undefined {
    const delivery = this.#recent.get(sequence)
    return delivery || !this.#hasOverflowed ? delivery : (this.untried.get(sequence) ?? this.failed.get(sequence))
  }

  /** Adds a delivery, which must not be open already. */
  add(sequence: number, delivery: OpenDelivery): void {
    if (this.heap.openDeliveries < ON_HEAP_MAX) {
      this.heap.openDeliveries++
      this.#recent.set(sequence, delivery)
    } else {
      this.#hasOverflowed = true
      const table = delivery.failure ? this.failed : this.untried
      table.set(sequence, delivery)
    }
  }

  delete(sequence: number): void {
    if (this.#recent.delete(sequence)) this.heap.openDeliveries--
    else for (const table of [this.untried, this.failed]) table.delete(sequence)
  }
}

/** All that the reference model knows of one subscription. */
export class SubscriptionModel {
  /** The revisions that have been accepted and have not applied yet. */
  waiting: readonly AcceptedRevision[] = []
  applied: AppliedRevision | undefined
  liveFromSequence: number
  replayedBeforeSequence: number
  /** Counts the ends of deliveries whose matches were dropped. A snapshot says how many were open, but not which. */
  carriedEnds = 0
  readonly open: OpenDeliveries
  readonly #earlier: Table<number, AppliedRevision>
  readonly #pins: Table<number, Subscription>

  constructor(
    /** The subscription as its latest record left it. */
    public subscription: Subscription,
    readonly carried: SubscriptionProgress | undefined,
    notes: Tables,
    heap: { openDeliveries: number },
  ) {
    this.liveFromSequence = carried?.liveFromSequence ?? 0
    this.replayedBeforeSequence = carried?.replayedBeforeSequence ?? 0
    this.open = new OpenDeliveries(
      notes.dense(`untried/${subscription.id}`),
      notes.paged(`failed/${subscription.id}`),
      heap,
    )
    this.#earlier = notes.paged(`terms/${subscription.id}`)
    this.#pins = notes.paged(`pins/${subscription.id}`)
  }

  get isMatchingReplay(): boolean {
    return this.replayedBeforeSequence < this.liveFromSequence
  }

  begin(applied: AppliedRevision, earlierUntilMs = applied.fromMs): void {
    const earlier = this.applied
    this.applied = applied
    this.waiting = this.waiting.filter(({ revision }) => revision > applied.revision)
    if (!earlier) return
    this.#earlier.set(earlier.revision, { ...earlier, untilMs: earlierUntilMs })
    const { filterVersion } = earlier.subscription
    if (filterVersion < applied.subscription.filterVersion)
      this.#pins.set(filterVersion, { ...earlier.subscription, filters: [] })
  }

  appliedRevision(revision: number): AppliedRevision | undefined {
    return revision === this.applied?.revision ? this.applied : this.#earlier.get(revision)
  }

  /** Returns whether any applied revision, from that one on, passes the test. */
  hasApplied(fromRevision: number, test: (applied: AppliedRevision) => boolean): boolean {
    const { applied } = this
    if (!applied || applied.revision < fromRevision) return false
    return test(applied) || valuesOf(this.#earlier, { from: fromRevision }).some(test)
  }

  /** A superseded filter version keeps the transformer and parameters that it ended with. */
  pinnedBy(filterVersion: number, { subscription }: AppliedRevision): Subscription | undefined {
    return filterVersion < subscription.filterVersion ? this.#pins.get(filterVersion) : subscription
  }

  /** Returns the retry policy and the queue that bound a delivery while that revision applied. */
  settingsOf({ filterVersion }: OpenDelivery, applied: AppliedRevision): Subscription {
    const { subscription } = applied
    return (failurePolicyOf(subscription).keepsSettings && this.pinnedBy(filterVersion, applied)) || subscription
  }
}
