// Explains a bus event for which no delivery was opened.
import { observationIn } from '../readers/versions.js'
import { iso } from '../context/time.js'
import { by, sentences } from '../context/wording.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import { findingsOf } from './misses.js'
import { passes, nonDeliveryReasonOf, type NotSubscribedReason, type FilterTest } from './why-not-matched.js'
import { changeSteps, type TimedEntry, type Finding } from './timeline.js'
import { waitStepsBeforeMatch } from './wait-steps.js'
import { waitsBeforeMatch } from './waits.js'
import { versionThatSet, type SubscriptionVersion } from '../readers/subscriptions.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { termsOf } from '../context/terms.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

/** Says why an event that is only for certain rules was not for this one. */
export const notAddressedInWords = ({ entry: { missingBus, scheduled, ruleArns = [] } }: BusEvent): string => {
  if (missingBus !== undefined) return `The event was sent to the bus ${missingBus}, which did not exist.`
  const rules = ruleArns.map((arn) => parseResourceArn(arn).name).join(', ')
  return scheduled
    ? `The event came from the schedule of ${rules}, and goes to that rule alone.`
    : `The event came from a replay whose FilterArns name only ${rules}.`
}

/** `inForce` is the version that applied to the event, where the reason depends on one. */
const absenceFinding = (
  { busEvent, explainFilters }: EventContext,
  subscriptionContext: SubscriptionContext,
  absence: NotSubscribedReason,
  inForce = subscriptionContext.latest,
): Finding => {
  const { latest, versions, resource } = subscriptionContext
  const { replay } = latest.subscription
  const { noun } = termsOf(latest.subscription)
  const createdMs = observationIn(latest.last)?.createdMs ?? resource.createdMs
  const withdrawal = versionThatSet(versions, latest, 'withdrawal')
  const withdrawn = `${latest.subscription.withdrawal}${by(withdrawal.last)} at ${iso(withdrawal.last.timeMs)}`
  const [creation = latest] = versions
  const because = (reason: string, cause: SubscriptionVersion = creation): Finding => ({
    verdict: 'not-subscribed',
    reason,
    absence,
    steps: changeSteps(subscriptionContext, resource.imported ? latest : cause),
  })
  switch (absence) {
    case 'created-later':
      return because(
        resource.ownerId
          ? `The target was added to the rule at ${iso(createdMs)}, after the event was published.`
          : `The subscriber was created at ${iso(createdMs)}, after the event was published, and starts at LATEST.`,
      )
    case 'disabled': {
      const cause = versionThatSet(versions, inForce, 'isMatching')
      const [finding] = findingsOf(explainFilters(inForce.subscription.filters, 'LIVE', false), false)
      const otherwise = passes({ version: inForce, deliveryType: 'LIVE' }, busEvent)
        ? 'It would otherwise have matched, and a disabled rule keeps no backlog.'
        : sentences('It would not have matched anyway.', finding)
      // A target's versions begin when it was added, which may be after the rule was disabled.
      const when = cause.creates ? '' : `${by(cause.last)} at ${iso(cause.last.timeMs)}`
      const disabled = `The rule was disabled${when}, before the event was published.`
      return because(sentences(disabled, !isErased(busEvent.payload) && otherwise), cause)
    }
    case 'schedule-only':
      return because(
        `The rule had a schedule, ${inForce.subscription.schedule}, and no pattern, so no published event triggers it.`,
        versionThatSet(versions, inForce, 'isScheduleOnly'),
      )
    case 'missing-bus':
    case 'other-schedule':
    case 'not-in-replay':
      return { verdict: 'not-subscribed', reason: notAddressedInWords(busEvent), absence, steps: [] }
    case 'provisioning':
      return because('The subscriber was still waiting for private connectivity, and so matched nothing.')
    case 'deleted':
    case 'revoked':
    case 'removed':
    case 'replaced':
      return because(
        `The ${noun} was ${withdrawn}, before the ${latest.subscription.pipe ? 'record was read' : 'event was published'}.`,
        withdrawal,
      )
    case 'before-replay':
      return because(`The event was published before the subscriber's replay starts, at ${iso(replay?.startMs ?? 0)}.`)
    case 'after-replay':
      return because(`The event was published after the subscriber's replay ends, at ${iso(replay?.endMs ?? 0)}.`)
    case 'replay-cut-short':
      return because(`The subscriber was ${withdrawn}, before its replay reached the event.`, withdrawal)
    case 'aged-out':
      return because("The event had left the bus's retention period when the replay reached it.")
  }
}

const describedFinding = (
  { busEvent, explainFilters }: EventContext,
  subscriptionContext: SubscriptionContext,
  { version, deliveryType }: FilterTest,
): Finding => {
  const { subscription, last } = version
  const filters = explainFilters(subscription.filters, deliveryType)
  const findings = findingsOf(filters)
  const modifiedMs = observationIn(last)?.modifiedMs
  const caveat =
    modifiedMs === undefined
      ? 'Its filters may have been different when the event was published.'
      : modifiedMs > busEvent.ingestedMs &&
        `It was modified at ${iso(modifiedMs)}, after the event was published, so its filters may have been different then.`
  const steps = changeSteps(subscriptionContext, version)
  if (passes({ version, deliveryType }, busEvent)) {
    const reason = 'It passes the filters as they were described. Whether it was delivered was not seen.'
    return { verdict: 'matched', reason: sentences(reason, caveat), steps }
  }
  const reason = sentences('It does not pass the filters as they were described.', findings[0], caveat)
  return { verdict: 'filtered-out', reason, miss: { filters, findings }, steps }
}

const missFinding = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  test: FilterTest,
): Finding => {
  const { busEvent, published, explainFilters } = eventContext
  const { version, deliveryType, timeMs } = test
  const { filterVersion } = version.subscription
  const { hasFilterVersions, rematch, owner } = termsOf(version.subscription)
  const filters = explainFilters(version.subscription.filters, deliveryType, hasFilterVersions)
  // A rule's target also gets a new filter version when only its own settings change.
  const changes = subscriptionContext.versions.filter(({ subscription }, index, all) => {
    const before = all[index - 1]?.subscription
    return before?.filterVersion !== subscription.filterVersion && !sameJson(before?.filters, subscription.filters)
  })
  const later = changes.filter(({ last }) => last.revision > version.last.revision)
  const nameOf = ({ subscription, last }: SubscriptionVersion): string =>
    hasFilterVersions
      ? `Version ${subscription.filterVersion}`
      : `The ${owner} as it was ${subscription.pipe ? 'updated' : 'put'} at ${iso(last.timeMs)}`
  const [next, newest] = [later[0], later.at(-1)]
  const latest = newest && {
    filterVersion: newest.subscription.filterVersion,
    matches: passes({ version: newest, deliveryType }, busEvent),
  }
  const findings = findingsOf(filters, hasFilterVersions)
  if (filters.length === 0)
    findings.push('No match is recorded, yet the event passes those filters; "ledgerbus verify" checks the ledger.')
  const hadNotPropagated = next && deliveryType === 'LIVE' && next.last.position < published.position
  const propagation =
    hadNotPropagated &&
    (hasFilterVersions
      ? `${nameOf(next)} had been accepted at ${iso(next.last.timeMs)}, but had yet to propagate.`
      : `${nameOf(next)} had yet to propagate.`)
  const today =
    newest &&
    (latest?.matches
      ? `${nameOf(newest)} would match it, but ${version.subscription.pipe ? 'a record' : 'an event'} is matched only once: ${rematch}.`
      : `${nameOf(newest)} would not match it either.`)

  const patterns = version.subscription.pipe
    ? `The pipe's filter${filters.length > 1 ? 's' : ''}`
    : "The rule's pattern"
  const tested = hasFilterVersions ? `Filter version ${filterVersion}` : patterns
  const text = `${tested} did not match it${deliveryType === 'REPLAY' ? ', in a replay' : ''}.`
  const moment = timeMs === undefined ? published : { timeMs, position: version.last.position }
  const origin = changes.findLast(({ last }) => last.revision <= version.last.revision)!
  const shownChanges = new Set([origin, next ?? origin, newest ?? origin])
  return {
    verdict: 'filtered-out',
    reason: sentences(text, findings[0], propagation),
    filterVersion,
    miss: {
      filters,
      latest,
      findings: [...findings, ...[propagation, today].filter((each) => typeof each === 'string')],
    },
    steps: [
      ...[...shownChanges].flatMap((each) => changeSteps(subscriptionContext, each)),
      [moment, { type: 'not-matched', text }] satisfies TimedEntry,
    ],
  }
}

export const noDeliveryFinding = async (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
): Promise<Finding> => {
  const why = nonDeliveryReasonOf(
    eventContext.context,
    subscriptionContext,
    eventContext.busEvent,
    eventContext.readPosition,
  )
  if (why.verdict === 'not-subscribed')
    return absenceFinding(eventContext, subscriptionContext, why.absence, why.version)
  if (why.verdict !== 'waiting' && isErased(eventContext.busEvent.payload))
    return {
      verdict: why.verdict,
      reason: 'No match is recorded. Its contents are erased, so the filters cannot be tried again.',
      steps: [],
    }
  if (why.verdict !== 'waiting')
    return subscriptionContext.resource.imported
      ? describedFinding(eventContext, subscriptionContext, why)
      : missFinding(eventContext, subscriptionContext, why)
  const waits = await waitsBeforeMatch(eventContext, subscriptionContext, why.for)
  const changes = subscriptionContext.versions.filter(({ last }) => last.position > eventContext.published.position)
  return {
    verdict: 'waiting',
    reason: sentences(...waits.map(({ text }) => text)),
    waits,
    steps: [
      ...changes.flatMap((version) => changeSteps(subscriptionContext, version)),
      ...waitStepsBeforeMatch(eventContext, subscriptionContext, why.for),
    ],
  }
}
