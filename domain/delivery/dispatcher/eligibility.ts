import { windowStartMs } from '../../publishing/retention.js'
import { uptimeMs } from '../../server/timeline.js'
import type { Subscriber } from '../../aggregates/subscriber/state.js'
import type { UndeliveredEnd } from '../events.js'
import { runningMs, type SubscriptionProgress } from '../progress.js'
import { giveUp, limitReached } from '../retry.js'
import { changeDueMs, type Delivery, type DeliveryView } from '../view.js'

/** The rules that say whether one subscriber's deliveries may still be tried, and how old each is. */
export class Eligibility {
  constructor(
    /** As delivery knows it. */
    public subscriber: Subscriber,
    private readonly view: DeliveryView,
    private readonly propagationDelayMs: number,
  ) {}

  get progress(): SubscriptionProgress {
    return this.view.progressOf(this.subscriber.id)
  }

  /** False from the moment a change is due until it is in force, so that nothing is sent after a stop returns. */
  maySend(nowMs: number): boolean {
    const changes = this.view.changesOf(this.subscriber.id)
    return (
      this.progress.state === 'running' &&
      !changes.some((change) => changeDueMs(change, this.propagationDelayMs) <= nowMs)
    )
  }

  /** How a delivery must end whatever the target would say, if it must. */
  forcedEndOf(delivery: Delivery, nowMs: number): UndeliveredEnd | undefined {
    const { sequence, redrive } = delivery
    const { state, skipsBeforeSequence, skipsBeforeRevision } = this.progress
    if (state === 'withdrawn') return { end: 'abandoned' }
    if (redrive ? redrive.revision < skipsBeforeRevision : sequence < skipsBeforeSequence) return { end: 'skipped' }
    const retainedMs = this.retainedFromMs(nowMs)
    if (delivery.ingestedMs >= retainedMs) return undefined
    // A redrive gives an event that is kept as undelivered another retention period in which to be sent.
    const isSpared =
      redrive && redrive.atMs >= retainedMs && this.view.keepsUndelivered(this.subscriber, delivery, nowMs)
    return isSpared ? undefined : { end: 'expired' }
  }

  /** Bus events that were ingested before this have left the retention period. */
  retainedFromMs(nowMs: number): number {
    return windowStartMs(this.view.retentionOf(this.subscriber.busId), this.view.timeline(), nowMs)
  }

  /**
   * The policy may have changed since a retry was planned. Only the rate limit, which has held the subscriber back for
   * `throttledMs`, can cost a first attempt. Age does not cost the next attempt of a delivery that may have failed for
   * another event of its batch, or that last failed before an import and may since have waited for its secrets.
   */
  exhaustionOf(delivery: Delivery, throttledMs: number, nowMs: number): UndeliveredEnd | undefined {
    const { retry } = delivery
    if (!retry && throttledMs === 0) return undefined
    const isOwedAttempt = retry && (retry.mayBeInnocent || retry.failedMs <= (this.view.releasedMs ?? 0))
    const ageMs = isOwedAttempt ? 0 : Math.min(this.ageMs(delivery, nowMs), retry ? Infinity : throttledMs)
    const exhausted = limitReached(this.subscriber, retry?.attemptsMade ?? 0, ageMs)
    return exhausted && giveUp(this.subscriber, retry?.lastCode ?? 'THROTTLING', exhausted)
  }

  /** A backlog or a replay ages only from its first attempt, and waiting behind one ages nothing. */
  ageMs({ sequence, ingestedMs, releasedMs = 0, retry }: Delivery, nowMs: number): number {
    if (retry) return this.runningMs(nowMs) - retry.ageOriginMs
    const { backlogBeforeSequence, backlogTriedMs } = this.progress
    if (sequence < backlogBeforeSequence) return 0
    return this.uptimeSince(Math.max(ingestedMs, releasedMs, backlogTriedMs), nowMs)
  }

  runningMs(nowMs: number): number {
    return runningMs(this.progress, this.view.timeline(), nowMs)
  }

  /** How much longer a bus event of that time is retained. */
  retainedForMs(ingestedMs: number, nowMs: number): number {
    return this.view.retentionOf(this.subscriber.busId).periodMs - this.uptimeSince(ingestedMs, nowMs)
  }

  uptimeSince(thenMs: number, nowMs: number): number {
    const timeline = this.view.timeline()
    return uptimeMs(timeline, nowMs) - uptimeMs(timeline, thenMs)
  }
}
