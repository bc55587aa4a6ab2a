import { windowStartMs } from '../../publishing/retention.js'
import { uptimeMs } from '../../server/downtimes.js'
import type { UndeliveredEnd } from '../events.js'
import { failurePolicyOf } from '../failure-policy.js'
import { beforeAttempt, ERASED_END, forcedEnd, forcedReturn } from '../lifecycle.js'
import { isSending, runningMs, type SubscriptionProgress } from '../progress.js'
import type { Subscription } from '../subscription.js'
import { changeDueMs, type Delivery, type DeliveryView } from '../view.js'

/** Reads from the view what ../lifecycle.ts needs to know of one subscription's deliveries, such as the age of each. */
export class Eligibility {
  #superseded: Subscription | undefined

  constructor(
    /** The applied revision. */
    public subscription: Subscription,
    private readonly view: DeliveryView,
    private readonly propagationDelayMs: number,
    private readonly takenAtSequence = 0,
  ) {}

  get progress(): SubscriptionProgress {
    return this.view.progressOf(this.subscription.id)
  }

  /** Returns the subscription as that filter version has it. Every delivery keeps its transformer and parameters. */
  pinnedBy(filterVersion: number): Subscription {
    // A redrive may name a version that has yet to propagate.
    if (filterVersion >= this.subscription.filterVersion) return this.subscription
    if (this.#superseded?.filterVersion !== filterVersion)
      this.#superseded = this.view.pinnedBy(this.subscription.id, filterVersion)
    return this.#superseded
  }

  /** Returns the settings that apply to a delivery or a dead letter of that filter version. */
  settingsOf({ filterVersion = Infinity }: { readonly filterVersion?: number }): Subscription {
    return failurePolicyOf(this.subscription).keepsSettings ? this.pinnedBy(filterVersion) : this.subscription
  }

  /** Returns false from when a change is due until it is applied, so that nothing is sent after a stop has returned. */
  maySend(nowMs: number): boolean {
    const changes = this.view.pendingRevisionsOf(this.subscription.id)
    return isSending(this.progress) && !changes.some((change) => changeDueMs(change, this.propagationDelayMs) <= nowMs)
  }

  /** Returns how the delivery ends in place of its next attempt, or `undefined` if the attempt may be made. */
  endBeforeAttempt(delivery: Delivery, throttledMs: number, nowMs: number): UndeliveredEnd | undefined {
    return beforeAttempt(this.settingsOf(delivery), delivery, {
      forcedEnd: this.forcedEndOf(delivery, nowMs),
      // The age of an unthrottled first attempt does not matter, and nearly all attempts are such.
      ageMs: delivery.retry || throttledMs > 0 ? this.ageMs(delivery, nowMs) : 0,
      throttledMs,
      enabledMs: this.view.enabledMs,
    })
  }

  isErased(sequence: number): boolean {
    return this.view.isErased(this.subscription.busId, sequence)
  }

  forcedEndOf(delivery: Delivery, nowMs: number): UndeliveredEnd | undefined {
    if (this.isErased(delivery.sequence)) return ERASED_END
    const isPastRetention = this.#isPastRetention(delivery, nowMs)
    // A redriven record has already been acknowledged, so its source would not give it again.
    return this.subscription.pipe && !delivery.redrive
      ? forcedReturn(this.progress, delivery, isPastRetention, this.takenAtSequence)
      : forcedEnd(this.progress, delivery, isPastRetention)
  }

  #isPastRetention(delivery: Delivery, nowMs: number): boolean {
    const { ingestedMs, redrive } = delivery
    const retainedMs = this.retainedFromMs(nowMs)
    if (ingestedMs >= retainedMs) return false
    // A redrive gives an event that is kept as undelivered another retention period in which to be sent.
    return !(redrive && redrive.atMs >= retainedMs && this.view.keepsUndelivered(this.subscription, delivery, nowMs))
  }

  /** Bus events that were ingested before this have left the retention period. */
  retainedFromMs(nowMs: number): number {
    if (this.subscription.feedsArchive) return 0
    return windowStartMs(this.view.retentionOf(this.subscription.busId), this.view.timeline(), nowMs)
  }

  /**
   * Returns the age that the retry policy limits. A delivery in a backlog or a replay ages only from its first attempt,
   * and a live one does not age while it waits behind them.
   */
  ageMs({ sequence, ingestedMs, releasedMs = 0, retry }: Delivery, nowMs: number): number {
    if (retry) return this.runningMs(nowMs) - retry.ageOriginMs
    const { backlogBeforeSequence, backlogTriedMs } = this.progress
    if (sequence < backlogBeforeSequence) return 0
    return this.uptimeSince(Math.max(ingestedMs, releasedMs, backlogTriedMs), nowMs)
  }

  runningMs(nowMs: number): number {
    return runningMs(this.progress, this.view.timeline(), nowMs)
  }

  /** Returns how much longer a bus event of that time is retained. */
  retainedForMs(ingestedMs: number, nowMs: number): number {
    const ageMs = this.subscription.feedsArchive ? 0 : this.uptimeSince(ingestedMs, nowMs)
    return this.view.retentionOf(this.subscription.busId).periodMs - ageMs
  }

  uptimeSince(thenMs: number, nowMs: number): number {
    const timeline = this.view.timeline()
    return uptimeMs(timeline, nowMs) - uptimeMs(timeline, thenMs)
  }
}
