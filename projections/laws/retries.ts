// The retry policy, and what a target may ask of it.
import { covers, type SubscriptionModel } from './model/subscription-model.js'
import type { Step, Tried } from './model/model.js'
import { hadTerm } from './ends.js'
import { iso, law, theEvent } from './law.js'
import type { Received } from './observations.js'

export const latestSettingsApply = law({
  name: 'latest-settings-apply',
  statement:
    'Each attempt is made under the revision in force when it starts, and so with the latest role, retry, batch and log settings, and what is given up goes to the latest on-failure destination.',
  watch: () => ({
    tried: ({ sequence, openDelivery, attempt, term }) =>
      term && term.revision >= openDelivery.revision && covers(term, attempt.startedMs)
        ? undefined
        : `tries ${theEvent(sequence)} under revision ${attempt.revision}, which was not in force`,
    ended(ended) {
      const { end, queueArn } = ended.event
      if (end === 'skipped' || end === 'expired' || end === 'abandoned') return undefined
      const hasQueue = queueArn !== undefined
      return hasQueue === (end !== 'dropped') &&
        hadTerm(ended, ({ subscriber }) => subscriber.onFailureArn === queueArn)
        ? undefined
        : `has ${theEvent(ended.sequence)} ${end}, which is not what the on-failure destination in force called for`
    },
  }),
})

export const attemptsWithinLimit = law({
  name: 'attempts-within-limit',
  statement:
    "A delivery's attempts are numbered in turn, and at most `MaxRetryAttempts` follow the first. One whose batch is split is made again under its number.",
  watch: () => ({
    tried({ sequence, openDelivery, attempt: { number }, term }) {
      const next = (openDelivery.failure?.number ?? 0) + 1
      if (number !== next) return `gives attempt ${number} at ${theEvent(sequence)}, where attempt ${next} was next`
      const retriesMax = term?.subscriber.retryPolicy.MaxRetryAttempts ?? Infinity
      return number - 1 > retriesMax
        ? `gives attempt ${number} at ${theEvent(sequence)}, where MaxRetryAttempts was ${retriesMax}`
        : undefined
    },
  }),
})

/** Delivery times a stop by its record, which may overtake that of an attempt that had already failed. */
const AGE_LEEWAY_MS = 1000

export const ageWithinLimit = law({
  name: 'age-within-limit',
  statement:
    'No retry starts once a delivery is older than `MaxEventAgeInSeconds`, not counting time spent stopped, with no server or no store, or behind a backlog or its group. Exempt is the next attempt after an import, or after a batch failed whole.',
  watch({ referenceModel, notes }) {
    /** Of deliveries that have failed: how long the subscriber had run when their age was zero. */
    const birthsOf = ({ subscriber }: SubscriptionModel) => notes.paged<number, number>(`births/${subscriber.id}`)
    /** Of deliveries that have failed: whether the last call was of a batch that was split, or was yet to be. */
    const sharedOf = ({ subscriber }: SubscriptionModel) =>
      notes.paged<number, true>(`shared-failures/${subscriber.id}`)
    let releasedMs = 0
    /** Which bus events have been in a backlog, and when the last wait behind one, or behind a group, ended. */
    const queues = new Map<SubscriptionModel, { backlogBeforeSequence: number; movedMs: number }>()
    const queueOf = (subscriptionModel: SubscriptionModel) => {
      let queue = queues.get(subscriptionModel)
      if (queue) return queue
      const { backlogBeforeSequence = 0, backlogTriedMs: movedMs = 0 } = subscriptionModel.carried ?? {}
      queues.set(subscriptionModel, (queue = { backlogBeforeSequence, movedMs }))
      return queue
    }
    const holdUp = (subscriptionModel: SubscriptionModel, beforeSequence: number): void => {
      const queue = queueOf(subscriptionModel)
      queue.backlogBeforeSequence = Math.max(queue.backlogBeforeSequence, beforeSequence)
    }
    const close = ({ subscriptionModel, sequence, openDelivery }: Step, timeMs: number): undefined => {
      if (openDelivery.group !== undefined) queueOf(subscriptionModel).movedMs = timeMs
      if (openDelivery.failure) birthsOf(subscriptionModel).delete(sequence)
      if (openDelivery.failure || openDelivery.splitInto) sharedOf(subscriptionModel).delete(sequence)
    }

    const ageAtFirst = ({ subscriptionModel, sequence, openDelivery, term, attempt: { startedMs } }: Tried): number => {
      const queue = queueOf(subscriptionModel)
      if (sequence < queue.backlogBeforeSequence) queue.movedMs = Math.max(queue.movedMs, startedMs)
      // It may have joined the batch of those it waited behind, or a cut may have dropped their ends.
      if (
        openDelivery.group !== undefined &&
        (subscriptionModel.carried || term?.subscriber.batching.MaxBatchSize !== 1)
      )
        return 0
      const sinceMs = Math.max(openDelivery.ingestedMs, queue.movedMs)
      return sinceMs < startedMs ? referenceModel.uptimeMs(sinceMs, startedMs) : 0
    }

    return {
      record({ event, timeMs }) {
        if (event.type === 'LedgerReleased') releasedMs = timeMs
        if (event.type !== 'SubscriberRevisionApplied') return undefined
        const subscriptionModel = referenceModel.subscriptionModels.get(event.subscriberId)
        if (
          subscriptionModel &&
          (subscriptionModel.term?.subscriber.state !== 'RUNNING' || subscriptionModel.term.subscriber.provisioning)
        )
          holdUp(subscriptionModel, event.fromSequence)
        return undefined
      },
      opened: ({ subscriptionModel, sequence, openDelivery }) =>
        void (openDelivery.redrive && holdUp(subscriptionModel, sequence + 1)),
      tried(tried, { timeMs }) {
        const { subscriptionModel, sequence, openDelivery, attempt, term, event } = tried
        const hasFailed = event.type === 'DeliveryAttemptsFailed'
        if (!openDelivery.failure) {
          // Nearly every attempt: a first that succeeds, and that nothing waited behind.
          if (
            !hasFailed &&
            openDelivery.group === undefined &&
            sequence >= queueOf(subscriptionModel).backlogBeforeSequence
          )
            return undefined
          // The ledger does not show how long the node had no memory for it, so the attempt's own account stands.
          const ageMs = Math.min(ageAtFirst(tried), attempt.waitedForMemory ? (attempt.ageMs ?? 0) : Infinity)
          if (hasFailed && term)
            birthsOf(subscriptionModel).set(sequence, referenceModel.ranMs(term, attempt.startedMs) - ageMs)
        } else if (term && openDelivery.failure.finishedMs > releasedMs && !sharedOf(subscriptionModel).get(sequence)) {
          const ageMs =
            referenceModel.ranMs(term, attempt.startedMs) - (birthsOf(subscriptionModel).get(sequence) ?? Infinity)
          const { MaxEventAgeInSeconds: limit } = term.subscriber.retryPolicy
          if (ageMs > limit * 1000 + AGE_LEEWAY_MS)
            return `retries ${theEvent(sequence)} at an age of ${ageMs} ms, where MaxEventAgeInSeconds was ${limit}`
        }
        if (!hasFailed) return close(tried, timeMs)
        if (attempt.splitInto !== undefined || (attempt.awaitsSplit && attempt.batch))
          sharedOf(subscriptionModel).set(sequence, true)
        else sharedOf(subscriptionModel).delete(sequence)
        return undefined
      },
      ended: (ended, { timeMs }) => close(ended, timeMs),
    }
  },
})

/** Infinity if the target asked for no retry at all. */
const askedUntilMs = ({ retryAfter = '', at }: Received): number => {
  const text = String(retryAfter).trim()
  if (/^-?\d+$/.test(text)) return Number(text) < 0 ? Infinity : at + Number(text) * 1000
  return (/^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$/.test(text) && Date.parse(text)) || 0
}

export const retryAfterIsHonoured = law({
  name: 'retry-after-is-honoured',
  statement:
    'No retry starts before the time that its failure set, which is no sooner than `Retry-After` asked, and none follows a negative one or another final failure.',
  watch: ({ receipts }) => ({
    tried(tried) {
      const { sequence, openDelivery, attempt } = tried
      const { startedMs, retryAtMs } = attempt
      const dueMs = openDelivery.failure ? (openDelivery.failure.retryAtMs ?? Infinity) : 0
      if (startedMs < dueMs)
        return `retries ${theEvent(sequence)} ${dueMs === Infinity ? 'after a final failure' : `before ${iso(dueMs)}`}`
      if (retryAtMs === undefined) return undefined
      const requests = receipts.of(tried)
      return requests.length > 0 && requests.every((request) => retryAtMs < askedUntilMs(request))
        ? `plans a retry of ${theEvent(sequence)} for ${iso(retryAtMs)}, against Retry-After: ${requests[0]?.retryAfter}`
        : undefined
    },
  }),
})
