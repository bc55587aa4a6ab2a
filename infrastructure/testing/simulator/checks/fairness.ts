// Checks that no delivery was given up for another's failures or for the store's. These are not laws, because a ledger
// from an earlier release may break them and still be a true record.
import type { DomainEvent } from '../../../../domain/catalogue.js'
import type { DeliveriesEnded, FailedAttempt, SucceededAttempt } from '../../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { MINUTE_MS, SECOND_MS } from '../../../../domain/support/time.js'
import type { Violation, World } from '../world.js'

type Attempt = SucceededAttempt & Partial<FailedAttempt>

/** No retry policy allows less. */
const AGE_LIMIT_MIN_MS = MINUTE_MS
/** How long a node may take to notice that the store is away. */
const NOTICE_MS = 8 * SECOND_MS

const isRefusalOfBatch = (attempt: Attempt | undefined): attempt is Attempt =>
  attempt?.status === 400 && attempt.batch !== undefined

/** Returns a delivery's age, less the time in which its retry was due and the store was known to be away. */
const fairAgeMs = ({ storeOutages }: World, failed: Attempt, timeMs: number): number => {
  const { ageMs = 0, startedMs, durationMs, retryAtMs = 0 } = failed
  const awayMs = storeOutages
    .map(({ fromMs, toMs }) => Math.min(toMs, timeMs) - Math.max(fromMs, retryAtMs) - NOTICE_MS)
    .reduce((sum, spanMs) => sum + Math.max(0, spanMs), 0)
  return ageMs + timeMs - (startedMs + durationMs) - awayMs
}

export const checkFairness = (world: World, records: readonly RecordedEvent<DomainEvent>[]): Violation | undefined => {
  const targets = new Map<string, string>()
  const lastAttempts = new Map<string, Attempt>()
  const retries: { targetArn?: string; stream: string; startedMs: number; recordedMs: number }[] = []

  const unfairEnd = (ended: DeliveriesEnded, last: Attempt | undefined, { stream, timeMs }: RecordedEvent<unknown>) => {
    const targetArn = targets.get(ended.subscriberId)
    if (!last) {
      const tookItsTurn = (retry: (typeof retries)[number]) =>
        retry.targetArn === targetArn &&
        retry.stream === stream &&
        retry.recordedMs < timeMs &&
        retry.startedMs > timeMs - AGE_LIMIT_MIN_MS
      return retries.some(tookItsTurn)
        ? { check: 'retries-cost-no-first-attempt', problem: 'was given up untried while retries used the rate' }
        : undefined
    }
    const isUnsplit =
      last.retryAtMs === undefined
        ? last.status === 500 && last.batch
        : (last.splitInto ?? last.awaitsSplit) && ended.exhausted === 'MaximumEventAgeInSeconds'
    if (isUnsplit)
      return { check: 'batches-are-split-before-giving-up', problem: 'was given up for the failure of a whole batch' }
    if (last.retryAtMs === undefined)
      return isRefusalOfBatch(last)
        ? { check: 'refused-batches-cost-no-retry', problem: 'was given up for the refusal of a whole batch' }
        : undefined
    // One that failed in a batch may have waited for its group since, with no need of the store.
    const isTooOld = ended.exhausted === 'MaximumEventAgeInSeconds' && !last.batch
    return isTooOld && fairAgeMs(world, last, timeMs) < AGE_LIMIT_MIN_MS
      ? { check: 'store-outages-age-nothing', problem: 'grew too old while the store was away' }
      : undefined
  }

  const violation = (check: string, delivery: string, problem: string): Violation => ({
    check,
    message: `The delivery of ${delivery} ${problem}.`,
  })

  for (const recorded of records) {
    const { event, stream, timeMs } = recorded
    if (event.type === 'SubscriberCreated') targets.set(event.id, event.targetArn)
    if (event.type === 'RuleTargetsPut')
      for (const { subscriptionId, target } of event.targets) targets.set(subscriptionId, target.Arn)
    if (!('subscriberId' in event)) continue
    const nameOf = (sequence: number) => `sequence number ${sequence} to subscriber ${event.subscriberId}`
    for (const attempt of 'attempts' in event ? event.attempts : []) {
      const { sequence, number, startedMs } = attempt
      const last = lastAttempts.get(nameOf(sequence))
      if (isRefusalOfBatch(last) && number > last.number)
        return violation('refused-batches-cost-no-retry', nameOf(sequence), 'lost a retry to the refusal of a batch')
      lastAttempts.set(nameOf(sequence), attempt)
      if (number > 1)
        retries.push({ targetArn: targets.get(event.subscriberId), stream, startedMs, recordedMs: timeMs })
    }
    if (event.type !== 'DeliveriesEnded') continue
    for (const delivery of event.sequences.map(nameOf)) {
      const isGivenUp = event.end === 'dropped' || event.end === 'dead-lettered'
      const unfair = isGivenUp ? unfairEnd(event, lastAttempts.get(delivery), recorded) : undefined
      if (unfair) return violation(unfair.check, delivery, unfair.problem)
      lastAttempts.delete(delivery)
    }
  }
  return undefined
}
