// The fate of a bus event that was matched, told from the records of its delivery.
import type { DeliveriesEnded, DeliveryEvent, Exhausted, FailedAttempt } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { SubscriptionRevision } from '../readers/subscriber-history.js'
import { iso } from '../context/time.js'
import { beyond, by, plural, sentences } from '../context/wording.js'
import type { Attempt } from './answer.js'
import { attemptOf, outcomeOf, type Opening } from './attempts.js'
import type { EventContext, DeliveryRecord } from './event-context.js'
import {
  subscriptionRevisionAt,
  subscriptionRevisionThatSet,
  type SubscriptionContext,
} from './subscription-context.js'
import { interruptionsOf } from './interruptions.js'
import { letterSteps } from './letters.js'
import { targetChanges } from './target-changes.js'
import { changing, isBetween, type Dated, type Finding } from './timeline.js'
import { isOpenAfter, verdictAfter } from './verdicts.js'
import { afterTheEnd, attemptsLeftOut } from './undelivered.js'
import { attemptIn } from './wait-periods.js'
import { waitSteps } from './wait-steps.js'
import { waitsOf } from './waits.js'

type Delivery = RecordedEvent<DeliveryEvent>

const subscriptionRevisionDuring = (
  subscriptionContext: SubscriptionContext,
  { revision }: Delivery,
): SubscriptionRevision =>
  subscriptionRevisionAt(
    subscriptionContext,
    subscriptionContext.inForce.findLast(({ recordRevision }) => recordRevision < revision)?.revision ?? 0,
  )

/** The last attempt, as it is told and as it was recorded. */
type Last = Attempt & { readonly made: Partial<FailedAttempt> }

/** Names the header if it was enough, by itself, to rule out another attempt. */
const ruledOutByTarget = (
  { ageMs = 0, retryAfter }: Last['made'],
  exhausted: Exhausted | undefined,
  ageMaxMs: number,
) => {
  if (!retryAfter) return undefined
  const header = `Retry-After: ${retryAfter.value}`
  if (retryAfter.waitMs < 0) return `the target asked for no retry, with ${header}`
  return exhausted === 'MaximumEventAgeInSeconds' && ageMs <= ageMaxMs && ageMs + retryAfter.waitMs > ageMaxMs
    ? `the target's ${header} put the next attempt past the age limit (MaxEventAgeInSeconds ${ageMaxMs / 1000})`
    : undefined
}

const givenUp = (
  { end, exhausted, queueArn }: DeliveriesEnded,
  { subscriber }: SubscriptionRevision,
  last?: Last,
): string => {
  const { MaxRetryAttempts, MaxEventAgeInSeconds } = subscriber.retryPolicy
  const limit = {
    MaximumRetryAttempts: `its retries ran out (MaxRetryAttempts ${MaxRetryAttempts})`,
    MaximumEventAgeInSeconds: `${last ? 'another would have come too late' : 'the rate limit held it back for too long'} (MaxEventAgeInSeconds ${MaxEventAgeInSeconds})`,
  }
  const why =
    (last && ruledOutByTarget(last.made, exhausted, 1000 * MaxEventAgeInSeconds)) ??
    (exhausted ? limit[exhausted] : 'such a failure is not retried')
  return sentences(
    `${end === 'dropped' ? 'Dropped' : 'Dead-lettered'} ${last ? `after ${plural(last.number, 'attempt')}` : 'with no attempt'}, because ${why}.`,
    last && `On the last attempt, ${outcomeOf(last)}`,
    !queueArn && 'There was no on-failure destination.',
  )
}

const endInWords = (
  subscriptionContext: SubscriptionContext,
  recorded: Delivery,
  ended: DeliveriesEnded,
  last?: Last,
): string => {
  const subscriptionRevision = subscriptionRevisionDuring(subscriptionContext, recorded)
  const when = (cause: SubscriptionRevision | undefined) =>
    cause ? `${by(cause.last)} at ${iso(cause.last.timeMs)}` : ''
  switch (ended.end) {
    case 'dropped':
    case 'dead-lettered':
      return givenUp(ended, subscriptionRevision, last)
    case 'expired':
      return "It left the bus's retention period before it could be delivered."
    case 'abandoned':
      return `Abandoned, because the subscriber was ${subscriptionRevision.subscriber.revoked ? 'revoked' : 'deleted'}${when(subscriptionRevisionThatSet(subscriptionContext, subscriptionRevision, ({ revoked, deleted }) => revoked || deleted))}.`
    case 'skipped': {
      const resume = subscriptionContext.subscriptionRevisions.findLast(
        ({ last, events }) =>
          last.revision <= subscriptionRevision.last.revision &&
          events.some((event) => 'position' in event && event.position === 'LATEST'),
      )
      return `Skipped, because the subscriber was resumed at LATEST${when(resume)}.`
    }
  }
}

/** `records` is not empty. */
export const deliveryFinding = async (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly DeliveryRecord[],
): Promise<Finding> => {
  const { sequence } = eventContext.busEvent
  const steps: Dated[] = []
  let opening: Opening = { filterVersion: 1, deliveryType: 'LIVE', isRedrive: false }
  let filterVersion: number | undefined
  let last: Last | undefined
  let outcome = ''

  for (const recorded of records) {
    const { event, position, caller } = recorded
    if ('matches' in event) {
      const match = event.matches.find(
        (each) => each.subscriberId === subscriptionContext.known.id && each.sequences.includes(sequence),
      )
      const isRedrive = event.type === 'DeliveriesRedriven'
      const deliveryType = event.type === 'BusEventsMatched' ? 'LIVE' : 'REPLAY'
      opening = { filterVersion: match?.filterVersion ?? 1, deliveryType, isRedrive }
      filterVersion ??= opening.filterVersion
      last = undefined
      outcome = isRedrive
        ? `Redriven${by(recorded)}.`
        : `Matched by filter version ${filterVersion}${deliveryType === 'REPLAY' ? ', in a replay' : ''}.`
      steps.push([recorded, { type: isRedrive ? 'redriven' : 'matched', text: outcome, caller }])
    } else if ('attempts' in event) {
      const made = attemptIn(event, sequence)
      if (!made) continue
      const told = attemptOf(eventContext, subscriptionContext, opening, event, made)
      const attempt = { ...told, text: sentences(told.text, attemptsLeftOut(last, told)) }
      last = { ...attempt, made }
      outcome = attempt.code
        ? `Attempt ${made.number} failed: ${outcomeOf(attempt)}`
        : `Delivered at ${iso(made.startedMs + made.durationMs)}, on attempt ${made.number}${opening.isRedrive ? ' of a redrive' : ''}: ${outcomeOf(attempt)}`
      steps.push([{ timeMs: made.startedMs, position }, attempt])
    } else if (event.type === 'DeliveriesEnded') {
      const { end, code, exhausted, queueArn } = event
      outcome = endInWords(subscriptionContext, recorded, event, last)
      steps.push([recorded, { type: 'ended', text: outcome, end, code, exhausted, queueArn }])
    }
  }

  const final = records.at(-1)!
  const end = isOpenAfter(final) ? undefined : final
  const waits = end ? undefined : await waitsOf(eventContext, subscriptionContext)
  const interruptions = interruptionsOf(eventContext, subscriptionContext, records)
  const maybeSent = interruptions.some(([, step]) => 'maybeSent' in step && step.maybeSent)
  const actedEarlier =
    !(last?.mayHaveActed && outcome.includes(outcomeOf(last))) &&
    steps.some(([, step]) => step.type === 'attempt' && step.mayHaveActed)
  const letters = letterSteps(eventContext, subscriptionContext, final)
  const afterwards = afterTheEnd(eventContext, subscriptionContext)
  // What was accepted before the publish matters too if it had yet to propagate, or if it stopped the subscriber.
  const matched = subscriptionRevisionDuring(subscriptionContext, records[0]!)
  const stop =
    matched.subscriber.state === 'STOPPED'
      ? subscriptionRevisionThatSet(subscriptionContext, matched, ({ state }) => state)
      : undefined
  const changes = subscriptionContext.subscriptionRevisions.filter(
    (subscriptionRevision) =>
      subscriptionRevision === stop ||
      isBetween(subscriptionRevision.last, eventContext.published, end) ||
      isBetween(subscriptionRevision.last, matched.last, eventContext.published),
  )
  return {
    verdict: verdictAfter(final.event),
    reason: sentences(
      (end || last) && outcome,
      letters.standing,
      afterwards.standing,
      ...(waits ?? []).flatMap(({ text }) => beyond(outcome, text)),
      actedEarlier && 'An earlier attempt got no answer, so the target may have acted on that one.',
      maybeSent &&
        'It was open across a crash or a lapsed lease, so the target may also have had a request that is not recorded.',
    ),
    filterVersion,
    waits,
    maybeSentUnrecorded: maybeSent || undefined,
    redrivableUntil: afterwards.redrivableUntil,
    steps: [
      ...steps,
      ...interruptions,
      ...waitSteps(eventContext, subscriptionContext, records, interruptions),
      ...letters.steps,
      ...afterwards.steps,
      ...changes.flatMap((subscriptionRevision) => changing(subscriptionContext, subscriptionRevision)),
      ...(await targetChanges(eventContext, subscriptionContext.latest.subscriber.targetArn, end)),
    ],
  }
}
