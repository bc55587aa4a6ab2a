// Laws about how deliveries end.
import { setsRetention } from '../../../domain/catalogue.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import { REDRIVABLE_ENDS } from '../../delivery/redrivable.js'
import { isWithdrawn, isRunning, type SubscriptionModel, type AppliedRevision } from '../model/subscription-model.js'
import type { Ended } from '../model/reference-model.js'
import { DAY_MS, law, OVERTAKING_MS, retainedFromSequence, theEvent, type LawContext } from '../law.js'
import { busEventOf } from '../model/published.js'

export const endsAtMostOnce = law({
  name: 'ends-at-most-once',
  statement:
    'Each attempt and end belongs to an open delivery, and only a redrive of a bad end opens another for the same event.',
  watch(context) {
    const { counts, notes } = context
    const redrivableOf = ({ subscription }: SubscriptionModel) => notes.dense<true>(`bad-ends/${subscription.id}`)
    const hasAgedOut = ({ subscription }: SubscriptionModel, sequence: number) =>
      sequence < retainedFromSequence(context, subscription.busId)
    return {
      record({ event }) {
        if (event.type !== 'DeliveriesDismissed') return undefined
        const model = context.referenceModel.subscriptions.get(event.subscriberId)
        if (!model) return 'dismisses events of a subscriber that there has never been'
        for (const sequence of event.sequences) {
          if (!hasAgedOut(model, sequence) && !redrivableOf(model).get(sequence))
            return `dismisses ${theEvent(sequence)}, whose delivery had not ended badly`
          redrivableOf(model).delete(sequence)
        }
        return undefined
      },
      orphaned({ model, sequence, event }) {
        if ('matches' in event) return `opens a delivery of ${theEvent(sequence)}, which had one open`
        counts.agedOutDecisions++
        const { open = 0 } = model.carried ?? {}
        return hasAgedOut(model, sequence) && open > 0 && model.carriedEnds <= open
          ? undefined
          : `gives an outcome for ${theEvent(sequence)}, which had no open delivery to that subscriber`
      },
      opened({ model, sequence, delivery }, { event }) {
        // A missed event has had no delivery, which a law of its own checks.
        if (event.type === 'DeliveriesRedriven' && event.missed) return undefined
        if (!delivery.redrive || hasAgedOut(model, sequence)) return undefined
        const failedFor = context.referenceModel.subscriptions.get(delivery.redrive.inheritedFrom ?? '') ?? model
        if (!redrivableOf(failedFor).get(sequence))
          return `redrives ${theEvent(sequence)}, whose delivery had not ended badly`
        return void redrivableOf(failedFor).delete(sequence)
      },
      tried: () => void counts.outcomes++,
      ended({ model, sequence, event }) {
        if (REDRIVABLE_ENDS.some((end) => end === event.end)) redrivableOf(model).set(sequence, true)
        return void counts.outcomes++
      },
    }
  },
})

/**
 * Returns whether any revision that could have ended the delivery passes the test. An end is decided some time after
 * the last attempt began, under whichever revision applies by then.
 */
export const hadApplied = ({ model, delivery }: Ended, test: (applied: AppliedRevision) => boolean): boolean =>
  model.hasApplied(delivery.failure?.revision ?? delivery.revision, test)

/** Like `hadApplied`, but it tests the settings that bound the delivery under each revision. */
export const hadSettings = (ended: Ended, test: (settings: Subscription) => boolean): boolean =>
  hadApplied(ended, (applied) => test(ended.model.settingsOf(ended.delivery, applied)))

const mayGiveUp = (ended: Ended, timeMs: number, ageOriginMs = ended.delivery.ingestedMs): boolean => {
  const { failure } = ended.delivery
  switch (ended.event.exhausted) {
    case 'MaximumRetryAttempts':
      return hadSettings(ended, ({ retryPolicy }) => (failure?.number ?? 0) > retryPolicy.MaxRetryAttempts)
    // After a failure, the target may have asked for a wait of any length.
    case 'MaximumEventAgeInSeconds':
      return (
        (failure && failure.retryAtMs === undefined) ||
        hadSettings(ended, ({ retryPolicy }) => timeMs - ageOriginMs > retryPolicy.MaxEventAgeInSeconds * 1000)
      )
    case undefined:
      return failure !== undefined && failure.retryAtMs === undefined
  }
}

export const endsHaveCause = law({
  name: 'ends-have-cause',
  statement:
    'A delivery is given up only at a limit of the retry policy or a final failure, expires only past retention, is abandoned only by a delete or revoke, and ends as erased only if its event is.',
  watch(context) {
    const { referenceModel } = context
    /** By bus, each retention period that it has had. */
    const periods = new Map<string, { readonly periodMs: number; untilMs: number }[]>()
    /** A node may have ended a delivery during the store's last outage, and recorded that only afterwards. */
    let lastOutageMs = 0
    const hasExpired = ({ model, delivery }: Ended, timeMs: number) =>
      periods
        .get(model.subscription.busId)
        ?.some(
          ({ periodMs, untilMs }) =>
            referenceModel.uptimeMs(delivery.ingestedMs, Math.min(timeMs, untilMs)) + lastOutageMs > periodMs,
        )

    const hasCause = (ended: Ended, timeMs: number) => {
      const { end } = ended.event
      if (end === 'abandoned') return hadApplied(ended, ({ subscription }) => isWithdrawn(subscription))
      if (end === 'erased') return context.projections.erasures.isErased(ended.model.subscription.busId, ended.sequence)
      // A pipe's source still has a record that is returned, so that needs no cause.
      if (end === 'returned') return ended.model.subscription.pipe !== undefined && !ended.delivery.redrive
      // Skipping has a law of its own.
      return end === 'expired' ? hasExpired(ended, timeMs) : end === 'skipped' || mayGiveUp(ended, timeMs)
    }

    return {
      record({ event, timeMs }) {
        if (event.type === 'StoreOutageEnded') lastOutageMs = event.toMs - event.fromMs
        if (!setsRetention(event)) return undefined
        const earlier = periods.get(event.id) ?? []
        const last = earlier.at(-1)
        if (last) last.untilMs = Math.max(timeMs, referenceModel.latestMs) + OVERTAKING_MS
        return void periods.set(event.id, [...earlier, { periodMs: event.retentionDays * DAY_MS, untilMs: Infinity }])
      },
      ended(ended, { timeMs }) {
        if (hasCause(ended, timeMs)) return undefined
        const problem = `has ${theEvent(ended.sequence)} ${ended.event.end} without cause`
        if (!ended.model.subscription.pipe || !ended.event.exhausted) return problem
        // A stream's record ages from its arrival in the stream.
        return busEventOf(context, ended).then((busEvent) =>
          mayGiveUp(ended, timeMs, busEvent?.entry.sourceRecord?.arrivedMs ?? 0) ? undefined : problem,
        )
      },
    }
  },
})

const unfinishedOf = ({ projections }: LawContext, model: SubscriptionModel): string | undefined => {
  const { subscription, waiting, open, carried, carriedEnds } = model
  const { deliveries, deliveryView } = projections
  if (waiting.length > 0) return 'has a change that has not applied'
  if (deliveries.matchedBeforeSequence(subscription.busId) < deliveryView.publishedBeforeSequence(subscription.busId))
    return 'is on a bus with events that have not been matched'
  if (!isRunning(subscription) && !isWithdrawn(subscription)) return undefined
  if (isRunning(subscription) && model.isMatchingReplay) return 'has history that has not been matched'
  const sequence = open.anySequence
  if (sequence !== undefined) return `has a delivery that has not ended, of sequence number ${formatSequence(sequence)}`
  return carriedEnds < (carried?.open ?? 0) ? 'has a delivery that has not ended, of an event that aged out' : undefined
}

export const everythingEnds = law({
  name: 'everything-ends',
  statement: 'Once faults stop, every event is matched and every delivery ends, unless its subscriber is stopped.',
  needs: 'drained',
  watch: (context) => ({
    finish() {
      for (const model of context.referenceModel.subscriptions.values()) {
        const unfinished = unfinishedOf(context, model)
        if (unfinished) return { cause: `${model.subscription.arn} ${unfinished}.` }
      }
      return undefined
    },
  }),
})
