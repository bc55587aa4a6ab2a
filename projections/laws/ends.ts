// How deliveries end.
import { formatSequence } from '../../domain/publishing/sequence.js'
import { REDRIVABLE_ENDS } from '../delivery/redrivable.js'
import { isGone, isRunning, type SubscriptionModel, type AppliedRevision } from './model/subscription-model.js'
import type { Ended } from './model/model.js'
import { law, OVERTAKING_MS, retainedFromSequence, theEvent, type LawContext } from './law.js'

const DAY_MS = 86_400_000

export const endsAtMostOnce = law({
  name: 'ends-at-most-once',
  statement:
    'Each attempt and end belongs to an open delivery, and only a redrive of a bad end opens another for the same event.',
  watch(bench) {
    const { counts, notes } = bench
    const badEndsOf = ({ subscriber }: SubscriptionModel) => notes.dense<true>(`bad-ends/${subscriber.id}`)
    const hasAgedOut = ({ subscriber }: SubscriptionModel, sequence: number) =>
      sequence < retainedFromSequence(bench, subscriber.busId)
    return {
      record({ event }) {
        if (event.type !== 'DeliveriesDismissed') return undefined
        const subscriptionModel = bench.referenceModel.subscriptionModels.get(event.subscriberId)
        if (!subscriptionModel) return 'dismisses events of a subscriber that there has never been'
        for (const sequence of event.sequences) {
          if (!hasAgedOut(subscriptionModel, sequence) && !badEndsOf(subscriptionModel).get(sequence))
            return `dismisses ${theEvent(sequence)}, whose delivery had not ended badly`
          badEndsOf(subscriptionModel).delete(sequence)
        }
        return undefined
      },
      strayed({ subscriptionModel, sequence, event }) {
        if ('matches' in event) return `opens a delivery of ${theEvent(sequence)}, which had one open`
        counts.agedOutDecisions++
        const { open = 0 } = subscriptionModel.carried ?? {}
        return hasAgedOut(subscriptionModel, sequence) && open > 0 && subscriptionModel.carriedEnds <= open
          ? undefined
          : `gives an outcome for ${theEvent(sequence)}, which had no open delivery to that subscriber`
      },
      opened({ subscriptionModel, sequence, openDelivery }) {
        if (!openDelivery.redrive || hasAgedOut(subscriptionModel, sequence)) return undefined
        if (!badEndsOf(subscriptionModel).get(sequence))
          return `redrives ${theEvent(sequence)}, whose delivery had not ended badly`
        return void badEndsOf(subscriptionModel).delete(sequence)
      },
      tried: () => void counts.outcomes++,
      ended({ subscriptionModel, sequence, event }) {
        if (REDRIVABLE_ENDS.some((end) => end === event.end)) badEndsOf(subscriptionModel).set(sequence, true)
        return void counts.outcomes++
      },
    }
  },
})

/** An end is decided some time after the delivery's last attempt began, under whatever revision is then in force. */
export const hadTerm = (
  { subscriptionModel, openDelivery }: Ended,
  test: (term: AppliedRevision) => boolean,
): boolean => subscriptionModel.hasTerm(openDelivery.failure?.revision ?? openDelivery.revision, test)

const mayGiveUp = (ended: Ended, timeMs: number): boolean => {
  const { failure, ingestedMs } = ended.openDelivery
  switch (ended.event.exhausted) {
    case 'MaximumRetryAttempts':
      return hadTerm(ended, ({ subscriber }) => (failure?.number ?? 0) > subscriber.retryPolicy.MaxRetryAttempts)
    // After a failure, the target may have asked for a wait of any length.
    case 'MaximumEventAgeInSeconds':
      return (
        (failure && failure.retryAtMs === undefined) ||
        hadTerm(ended, ({ subscriber }) => timeMs - ingestedMs > subscriber.retryPolicy.MaxEventAgeInSeconds * 1000)
      )
    case undefined:
      return failure !== undefined && failure.retryAtMs === undefined
  }
}

export const endsHaveCause = law({
  name: 'ends-have-cause',
  statement:
    'A delivery is given up only at a limit of the retry policy or a final failure, expires only past retention, and is abandoned only by a delete or revoke.',
  watch({ referenceModel }) {
    /** By bus, each retention period that it has had. */
    const periods = new Map<string, { readonly periodMs: number; untilMs: number }[]>()
    /** A node may have ended a delivery during the store's last outage, and recorded that only afterwards. */
    let lastOutageMs = 0
    const hasExpired = ({ subscriptionModel, openDelivery }: Ended, timeMs: number) =>
      periods
        .get(subscriptionModel.subscriber.busId)
        ?.some(
          ({ periodMs, untilMs }) =>
            referenceModel.uptimeMs(openDelivery.ingestedMs, Math.min(timeMs, untilMs)) + lastOutageMs > periodMs,
        )

    const hasCause = (ended: Ended, timeMs: number) => {
      const { end } = ended.event
      if (end === 'abandoned') return hadTerm(ended, ({ subscriber }) => isGone(subscriber))
      // Skipping has a law of its own.
      return end === 'expired' ? hasExpired(ended, timeMs) : end === 'skipped' || mayGiveUp(ended, timeMs)
    }

    return {
      record({ event, timeMs }) {
        if (event.type === 'StoreOutageEnded') lastOutageMs = event.toMs - event.fromMs
        if (event.type !== 'BusCreated' && event.type !== 'BusRetentionChanged') return undefined
        const earlier = periods.get(event.id) ?? []
        const last = earlier.at(-1)
        if (last) last.untilMs = Math.max(timeMs, referenceModel.latestMs) + OVERTAKING_MS
        return void periods.set(event.id, [...earlier, { periodMs: event.retentionDays * DAY_MS, untilMs: Infinity }])
      },
      ended: (ended, { timeMs }) =>
        hasCause(ended, timeMs) ? undefined : `has ${theEvent(ended.sequence)} ${ended.event.end} without cause`,
    }
  },
})

const unfinishedOf = ({ projections }: LawContext, subscriptionModel: SubscriptionModel): string | undefined => {
  const { subscriber, waiting, open, carried, carriedEnds } = subscriptionModel
  const { deliveries, deliveryView } = projections
  if (waiting.length > 0) return 'has a change that has not applied'
  if (deliveries.matchedBeforeSequence(subscriber.busId) < deliveryView.publishedBeforeSequence(subscriber.busId))
    return 'is on a bus with events that have not been matched'
  if (!isRunning(subscriber) && !isGone(subscriber)) return undefined
  if (isRunning(subscriber) && subscriptionModel.isMatchingHistory) return 'has history that has not been matched'
  const sequence = open.anySequence
  if (sequence !== undefined) return `has a delivery that has not ended, of sequence number ${formatSequence(sequence)}`
  return carriedEnds < (carried?.open ?? 0) ? 'has a delivery that has not ended, of an event that aged out' : undefined
}

export const everythingEnds = law({
  name: 'everything-ends',
  statement: 'Once faults stop, every event is matched and every delivery ends, unless its subscriber is stopped.',
  needs: 'drained',
  watch: (bench) => ({
    finish() {
      for (const subscriptionModel of bench.referenceModel.subscriptionModels.values()) {
        const unfinished = unfinishedOf(bench, subscriptionModel)
        if (unfinished) return { cause: `${subscriptionModel.subscriber.arn} ${unfinished}.` }
      }
      return undefined
    },
  }),
})
