// Explains a bus event that was matched, from the records of its delivery.
import type { DeliveriesEnded, DeliveryEvent, Exhausted, FailedAttempt } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { iso } from '../context/time.js'
import { sentencesNotIn, by, plural, sentences } from '../context/wording.js'
import type { Attempt } from './answer.js'
import { attemptOf, outcomeOf, type Opening, settingsOf } from './attempts.js'
import type { EventContext, DeliveryRecord } from './event-context.js'
import { versionAt, type SubscriptionContext, archiveFedBy } from './subscription-context.js'
import { interruptionsOf } from './interruptions.js'
import { deadLetterSteps } from './dead-letters.js'
import { targetChanges } from './target-changes.js'
import { changeSteps, isBetween, type TimedEntry, type Finding } from './timeline.js'
import { isOpenAfter, verdictAfter } from './verdicts.js'
import { redrivabilityOf, attemptsLeftOut } from './undelivered.js'
import { attemptIn } from './wait-periods.js'
import { waitSteps } from './wait-steps.js'
import { waitsOf } from './waits.js'
import { versionThatSet, type SubscriptionVersion } from '../readers/subscriptions.js'
import { termsOf } from '../context/terms.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { calledArnsOf } from '../history/obstacles.js'
import { returnInWords } from './returns.js'

type Delivery = RecordedEvent<DeliveryEvent>

const versionDuring = (subscriptionContext: SubscriptionContext, { revision }: Delivery): SubscriptionVersion =>
  versionAt(
    subscriptionContext,
    subscriptionContext.inForce.findLast(({ recordRevision }) => recordRevision < revision)?.revision ?? 0,
  )

/** The last attempt, as the answer shows it and as it was recorded. */
type LastAttempt = Attempt & { readonly made: Partial<FailedAttempt> }

/** Names the Retry-After header if that alone ruled out another attempt. */
const ruledOutByTarget = (
  { ageMs = 0, retryAfter }: LastAttempt['made'],
  exhausted: Exhausted | undefined,
  subscription: Subscription,
) => {
  if (!retryAfter) return undefined
  const ageMaxMs = 1000 * subscription.retryPolicy.MaxEventAgeInSeconds
  const header = `Retry-After: ${retryAfter.value}`
  if (retryAfter.waitMs < 0) return `the target asked for no retry, with ${header}`
  return exhausted === 'MaximumEventAgeInSeconds' && ageMs <= ageMaxMs && ageMs + retryAfter.waitMs > ageMaxMs
    ? `the target's ${header} put the next attempt past the age limit (${termsOf(subscription).age} ${ageMaxMs / 1000})`
    : undefined
}

const givenUp = (
  { end, exhausted, queueArn }: DeliveriesEnded,
  subscription: Subscription,
  last?: LastAttempt,
): string => {
  const { MaxRetryAttempts, MaxEventAgeInSeconds } = subscription.retryPolicy
  const { retries, age, queue } = termsOf(subscription)
  const limit = {
    MaximumRetryAttempts: `its retries ran out (${retries} ${MaxRetryAttempts})`,
    MaximumEventAgeInSeconds: `${last ? 'another would have come too late' : subscription.pipe ? 'it had been in the stream for too long' : 'the rate limit held it back for too long'} (${age} ${MaxEventAgeInSeconds})`,
  }
  const why =
    (last && ruledOutByTarget(last.made, exhausted, subscription)) ??
    (exhausted ? limit[exhausted] : 'such a failure is not retried')
  return sentences(
    `${end === 'dropped' ? 'Dropped' : 'Dead-lettered'} ${last ? `after ${plural(last.number, 'attempt')}` : 'with no attempt'}, because ${why}.`,
    last && `On the last attempt, ${outcomeOf(last)}`,
    !queueArn && `There was no ${queue}.`,
  )
}

const endInWords = (
  subscriptionContext: SubscriptionContext,
  recorded: Delivery,
  ended: DeliveriesEnded,
  opening: Opening,
  last?: LastAttempt,
): string => {
  const version = versionDuring(subscriptionContext, recorded)
  const when = (cause: SubscriptionVersion | undefined) =>
    cause ? `${by(cause.last)} at ${iso(cause.last.timeMs)}` : ''
  switch (ended.end) {
    case 'dropped':
    case 'dead-lettered':
      return givenUp(ended, settingsOf(subscriptionContext, opening, version.last.revision), last)
    case 'expired':
      return "It left the bus's retention period before it could be delivered."
    case 'erased':
      return 'It was erased before it could be delivered.'
    case 'abandoned':
      return `Abandoned, because the ${termsOf(version.subscription).noun} was ${version.subscription.withdrawal ?? 'deleted'}${when(versionThatSet(subscriptionContext.versions, version, 'withdrawal'))}.`
    case 'returned':
      return returnInWords(subscriptionContext, version, last)
    case 'skipped': {
      const resume = subscriptionContext.versions.findLast(
        ({ last, resumesAtLatest }) => last.revision <= version.last.revision && resumesAtLatest,
      )
      return `Skipped, because the subscriber was resumed at LATEST${when(resume)}.`
    }
  }
}

/** Builds the verdict, the reason and the timeline of one delivery. `records` must not be empty. */
export const deliveryFinding = async (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly DeliveryRecord[],
): Promise<Finding> => {
  const { sequence } = eventContext.busEvent
  const steps: TimedEntry[] = []
  let opening: Opening = { filterVersion: 1, deliveryType: 'LIVE', isRedrive: false }
  let filterVersion: number | undefined
  let last: LastAttempt | undefined
  let outcome = ''

  for (const recorded of records) {
    const { event, position, caller } = recorded
    if ('matches' in event) {
      const match = event.matches.find(
        (each) => each.subscriberId === subscriptionContext.resource.id && each.sequences.includes(sequence),
      )
      const isRedrive = event.type === 'DeliveriesRedriven'
      const deliveryType = event.type === 'BusEventsMatched' ? 'LIVE' : 'REPLAY'
      opening = { filterVersion: match?.filterVersion ?? 1, deliveryType, isRedrive }
      filterVersion ??= opening.filterVersion
      last = undefined
      const { hasFilterVersions, owner } = termsOf(subscriptionContext.latest.subscription)
      outcome = isRedrive
        ? `Redriven${by(recorded)}${event.missed ? ', because it had never been matched and the filters now match it' : ''}.`
        : `Matched by ${hasFilterVersions ? `filter version ${filterVersion}` : `the ${owner}`}${deliveryType === 'REPLAY' ? ', in a replay' : ''}.`
      if (isRedrive && event.missed)
        steps.push([eventContext.published, { type: 'not-matched', text: 'It was not matched at the time.' }])
      steps.push([recorded, { type: isRedrive ? 'redriven' : 'matched', text: outcome, caller }])
    } else if ('attempts' in event) {
      const made = attemptIn(event, sequence)
      if (!made) continue
      const described = attemptOf(eventContext, subscriptionContext, opening, event, made)
      const attempt = { ...described, text: sentences(described.text, attemptsLeftOut(last, described)) }
      last = { ...attempt, made }
      outcome = attempt.code
        ? `Attempt ${made.number} failed: ${outcomeOf(attempt)}`
        : `${attempt.enrichment?.recordCount === 0 ? 'Dropped by the enrichment' : 'Delivered'} at ${iso(made.startedMs + made.durationMs)}, on attempt ${made.number}${opening.isRedrive ? ' of a redrive' : ''}: ${outcomeOf(attempt)}`
      const archive = !attempt.code && archiveFedBy(subscriptionContext)
      if (archive) outcome = `Archived in ${archive} at ${iso(made.startedMs + made.durationMs)}.`
      steps.push([{ timeMs: made.startedMs, position }, attempt])
    } else if (event.type === 'DeliveriesEnded') {
      const { end, code, exhausted, queueArn } = event
      outcome = endInWords(subscriptionContext, recorded, event, opening, last)
      steps.push([recorded, { type: 'ended', text: outcome, end, code, exhausted, queueArn }])
    }
  }

  const final = records.at(-1)!
  const end = isOpenAfter(final) ? undefined : final
  const waits = end ? undefined : await waitsOf(eventContext, subscriptionContext, opening)
  const interruptions = interruptionsOf(eventContext, subscriptionContext, records)
  const maybeSent = interruptions.some(([, step]) => 'maybeSent' in step && step.maybeSent)
  const actedEarlier =
    !(last?.mayHaveActed && outcome.includes(outcomeOf(last))) &&
    steps.some(([, step]) => step.type === 'attempt' && step.mayHaveActed)
  const deadLetters = deadLetterSteps(eventContext, subscriptionContext, final)
  const redrivability = redrivabilityOf(eventContext, subscriptionContext)
  // A change from before the publish matters too if it had yet to propagate, or if it stopped the subscriber.
  const matched = versionDuring(subscriptionContext, records[0]!)
  const stop = matched.subscription.isPaused && versionThatSet(subscriptionContext.versions, matched, 'isPaused')
  const changes = subscriptionContext.versions.filter(
    (version) =>
      version === stop ||
      isBetween(version.last, eventContext.published, end) ||
      isBetween(version.last, matched.last, eventContext.published),
  )
  const called = calledArnsOf(
    matched.subscription.pipe ? matched.subscription : subscriptionContext.latest.subscription,
  )
  return {
    verdict: verdictAfter(final.event, sequence),
    reason: sentences(
      (end || last) && outcome,
      deadLetters.status,
      redrivability.status,
      ...(waits ?? []).flatMap(({ text }) => sentencesNotIn(outcome, text)),
      actedEarlier && 'An earlier attempt got no answer, so the target may have acted on that one.',
      maybeSent &&
        'It was open across a crash or a lapsed lease, so the target may also have had a request that is not recorded.',
    ),
    filterVersion,
    waits,
    maybeSentUnrecorded: maybeSent || undefined,
    redrivableUntil: redrivability.redrivableUntil,
    steps: [
      ...steps,
      ...interruptions,
      ...waitSteps(eventContext, subscriptionContext, records, interruptions),
      ...deadLetters.steps,
      ...redrivability.steps,
      ...changes.flatMap((version) => changeSteps(subscriptionContext, version)),
      ...(await Promise.all(called.map((arn) => targetChanges(eventContext, arn, end)))).flat(),
    ],
  }
}
