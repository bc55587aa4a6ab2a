// Laws about the retry policy and `Retry-After`.
import { covers, type SubscriptionModel } from '../model/subscription-model.js'
import type { Step, Tried } from '../model/reference-model.js'
import { hadSettings } from './ends.js'
import { iso, law, theEvent } from '../law.js'
import type { Received } from '../observations.js'

export const latestSettingsApply = law({
  name: 'latest-settings-apply',
  statement:
    'Each attempt is made under the revision in force when it starts, and so with the latest role, retry, batch and log settings, and what is given up goes to the latest on-failure destination. A delivery of a rule keeps the settings of its match.',
  watch: () => ({
    tried: ({ sequence, delivery, attempt, applied }) =>
      applied && applied.revision >= delivery.revision && covers(applied, attempt.startedMs)
        ? undefined
        : `tries ${theEvent(sequence)} under revision ${attempt.revision}, which was not in force`,
    ended(ended) {
      const { end, queueArn } = ended.event
      if (end === 'skipped' || end === 'expired' || end === 'abandoned' || end === 'returned' || end === 'erased')
        return undefined
      const hasQueue = queueArn !== undefined
      return hasQueue === (end !== 'dropped') && hadSettings(ended, ({ onFailureArn }) => onFailureArn === queueArn)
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
    tried({ model, sequence, delivery, attempt: { number }, applied }) {
      const next = (delivery.failure?.number ?? 0) + 1
      if (number !== next) return `gives attempt ${number} at ${theEvent(sequence)}, where attempt ${next} was next`
      const retriesMax = applied ? model.settingsOf(delivery, applied).retryPolicy.MaxRetryAttempts : Infinity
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
    /** For each delivery that has failed, the subscription's running time when the delivery's age was zero. */
    const ageOriginsOf = ({ subscription }: SubscriptionModel) =>
      notes.paged<number, number>(`births/${subscription.id}`)
    /** The failed deliveries whose last call was a batch that was split, or was about to be. */
    const sharedOf = ({ subscription }: SubscriptionModel) =>
      notes.paged<number, true>(`shared-failures/${subscription.id}`)
    let releasedMs = 0
    /** Which bus events have been in a backlog, and when the last wait behind one, or behind a group, ended. */
    const queues = new Map<SubscriptionModel, { backlogBeforeSequence: number; movedMs: number }>()
    const queueOf = (model: SubscriptionModel) => {
      let queue = queues.get(model)
      if (queue) return queue
      const { backlogBeforeSequence = 0, backlogTriedMs: movedMs = 0 } = model.carried ?? {}
      queues.set(model, (queue = { backlogBeforeSequence, movedMs }))
      return queue
    }
    const holdUp = (model: SubscriptionModel, beforeSequence: number): void => {
      const queue = queueOf(model)
      queue.backlogBeforeSequence = Math.max(queue.backlogBeforeSequence, beforeSequence)
    }
    const close = ({ model, sequence, delivery }: Step, timeMs: number): undefined => {
      if (delivery.group !== undefined) queueOf(model).movedMs = timeMs
      if (delivery.failure) ageOriginsOf(model).delete(sequence)
      if (delivery.failure || delivery.splitInto) sharedOf(model).delete(sequence)
    }

    const ageAtFirst = ({ model, sequence, delivery, applied, attempt: { startedMs } }: Tried): number => {
      const queue = queueOf(model)
      if (sequence < queue.backlogBeforeSequence) queue.movedMs = Math.max(queue.movedMs, startedMs)
      // It may have joined the batch of those it waited behind, or retention may have dropped their ends.
      if (delivery.group !== undefined && (model.carried || applied?.subscription.batching.MaxBatchSize !== 1)) return 0
      const sinceMs = Math.max(delivery.ingestedMs, queue.movedMs)
      return sinceMs < startedMs ? referenceModel.uptimeMs(sinceMs, startedMs) : 0
    }

    return {
      record({ event, timeMs }) {
        if (event.type === 'LedgerReleased') releasedMs = timeMs
        if (event.type !== 'SubscriberRevisionApplied') return undefined
        const model = referenceModel.subscriptions.get(event.subscriberId)
        if (model && model.applied?.subscription.state !== 'running') holdUp(model, event.fromSequence)
        return undefined
      },
      opened: ({ model, sequence, delivery }) => void (delivery.redrive && holdUp(model, sequence + 1)),
      tried(tried, { timeMs }) {
        const { model, sequence, delivery, attempt, applied, event } = tried
        const hasFailed = event.type === 'DeliveryAttemptsFailed'
        if (!delivery.failure) {
          // This is the common case: a first attempt that succeeds, with nothing waiting behind it.
          if (!hasFailed && delivery.group === undefined && sequence >= queueOf(model).backlogBeforeSequence)
            return undefined
          // The ledger does not show how long the node waited for memory, so the attempt's recorded age is trusted.
          const ageMs = Math.min(ageAtFirst(tried), attempt.waitedForMemory ? (attempt.ageMs ?? 0) : Infinity)
          if (hasFailed && applied)
            ageOriginsOf(model).set(sequence, referenceModel.ranMs(applied, attempt.startedMs) - ageMs)
        } else if (applied && delivery.failure.finishedMs > releasedMs && !sharedOf(model).get(sequence)) {
          const ageMs =
            referenceModel.ranMs(applied, attempt.startedMs) - (ageOriginsOf(model).get(sequence) ?? Infinity)
          const { MaxEventAgeInSeconds: limit } = model.settingsOf(delivery, applied).retryPolicy
          if (ageMs > limit * 1000 + AGE_LEEWAY_MS)
            return `retries ${theEvent(sequence)} at an age of ${ageMs} ms, where MaxEventAgeInSeconds was ${limit}`
        }
        if (!hasFailed) return close(tried, timeMs)
        if (attempt.splitInto !== undefined || (attempt.awaitsSplit && attempt.batch))
          sharedOf(model).set(sequence, true)
        else sharedOf(model).delete(sequence)
        return undefined
      },
      ended: (ended, { timeMs }) => close(ended, timeMs),
    }
  },
})

/** Returns the time that `Retry-After` asked for, or Infinity if the target asked for no retry at all. */
const askedUntilMs = ({ retryAfter = '', at }: Received): number => {
  const text = String(retryAfter).trim()
  if (/^-?\d+$/.test(text)) return Number(text) < 0 ? Infinity : at + Number(text) * 1000
  return (/^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$/.test(text) && Date.parse(text)) || 0
}

export const retryAfterIsHonoured = law({
  name: 'retry-after-is-honoured',
  statement:
    'No retry starts before the time that its failure set, which is no sooner than `Retry-After` asked, and none follows a negative one or another final failure.',
  watch: ({ receivedRequests }) => ({
    tried(tried) {
      const { sequence, delivery, attempt } = tried
      const { startedMs, retryAtMs } = attempt
      const dueMs = delivery.failure ? (delivery.failure.retryAtMs ?? Infinity) : 0
      if (startedMs < dueMs)
        return `retries ${theEvent(sequence)} ${dueMs === Infinity ? 'after a final failure' : `before ${iso(dueMs)}`}`
      if (retryAtMs === undefined) return undefined
      const requests = receivedRequests.of(tried)
      return requests.length > 0 && requests.every((request) => retryAtMs < askedUntilMs(request))
        ? `plans a retry of ${theEvent(sequence)} for ${iso(retryAtMs)}, against Retry-After: ${requests[0]?.retryAfter}`
        : undefined
    },
  }),
})
