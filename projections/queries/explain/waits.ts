// Says what an event is waiting for now: its subscriber's obstacles, and its own place in the backlog.
import { windowEndMs } from '../../../domain/delivery/dispatcher/batch.js'
import { Eligibility } from '../../../domain/delivery/dispatcher/eligibility.js'
import { isMatchingReplay } from '../../../domain/delivery/progress.js'
import type { Delivery } from '../../../domain/delivery/view.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import { firstCalledArn, type Subscription } from '../../../domain/delivery/subscription.js'
import { busEventAt } from '../readers/bus-events.js'
import { subscriptionObstacles, type Obstacle } from '../history/obstacles.js'
import { COUNTED_MAX, turnsBefore } from '../readers/target-queues.js'
import { iso } from '../context/time.js'
import { plural, sentences } from '../context/wording.js'
import type { Wait } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import { settingsOf, type Opening } from './attempts.js'
import { itemOf, termsOf } from '../context/terms.js'
import { NO_LIMIT } from '../../../domain/aggregates/pipe/subscriptions.js'

/** An obstacle that is not listed here does not delay an event that the subscriber has already matched. */
const WAITS_UNDER: Partial<Record<Obstacle['code'], Wait['for']>> = {
  held: 'release',
  'server-down': 'server',
  stopped: 'resume',
  'no-destination': 'destination',
  'no-secrets': 'destination',
  unreachable: 'destination',
}

const waitUnder = ({ code, message: text, since, caller, resumed, connectionArn }: Obstacle): Wait[] => {
  if (resumed) return [{ for: 'propagation', text, since: resumed.time, caller: resumed.caller }]
  const cause = connectionArn === undefined ? WAITS_UNDER[code] : 'connection'
  return cause ? [{ for: cause, text, since, caller }] : []
}

/** Turns the subscriber's obstacles into waits. The target's obstacles hold no attempt back, but can make it fail. */
const obstacleWaits = async ({ context }: EventContext, { versions, progress }: SubscriptionContext) => {
  const obstacles = await subscriptionObstacles(context, versions, context.nowMs, progress?.revision)
  const waits = obstacles.flatMap(waitUnder)
  const only = (...causes: Wait['for'][]) => waits.filter((wait) => causes.includes(wait.for))
  return {
    server: only('release', 'server'),
    stop: only('resume', 'propagation'),
    target: only('connection', 'destination'),
  }
}

/** Lists the waits of a bus event that the subscriber's filters have not yet seen. */
export const waitsBeforeMatch = async (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  stage: 'matching' | 'replay',
): Promise<Wait[]> => {
  const { server, stop } = await obstacleWaits(eventContext, subscriptionContext)
  return stage === 'replay'
    ? [...server, ...stop, { for: stage, text: 'The replay has not reached it yet.' }]
    : [...server, { for: stage, text: 'It has not been matched yet.' }]
}

const groupWait = async (
  { context, bus, busEvent }: EventContext,
  { resource }: SubscriptionContext,
  sequence: number,
): Promise<Wait> => {
  const retry = context.projections.deliveries.backlogOf(resource.id).find(sequence)?.delivery.retry
  const eventId = (await busEventAt(context, bus, sequence))?.entry.id
  const until = retry && iso(retry.dueMs)
  const text = sentences(
    `It is behind ${itemOf(bus)} ${eventId ?? formatSequence(sequence)} in group ${busEvent.entry.groupId}.`,
    retry &&
      `That one has failed ${plural(retry.attemptsMade, 'attempt')} (${retry.lastCode}), and its next is due at ${until}.`,
  )
  return { for: 'group', text, eventId, until }
}

const turnWait = (eventContext: EventContext, { resource, latest }: SubscriptionContext): Wait => {
  const { projections, nowMs } = eventContext.context
  const ahead = projections.deliveries.backlogOf(resource.id).ready(eventContext.busEvent.sequence, COUNTED_MAX).length
  const destination = projections.apiDestinations.byArn(firstCalledArn(latest.subscription))
  const queue =
    ahead > 0 && `is behind ${ahead === COUNTED_MAX ? 'at least ' : ''}${plural(ahead, `other ${itemOf(resource)}`)}`
  const limit = destination && `the rate limit of ${destination.name}, ${destination.ratePerSecond} a second`
  const others = destination
    ? eventContext.queuesAt(destination.arn).filter(({ subscriberId }) => subscriberId !== resource.id)
    : []
  const { fewest, most } = turnsBefore(ahead, others)
  if (destination && most >= destination.ratePerSecond) {
    const after = (turns: number) => iso(nowMs + Math.floor((1000 * turns) / destination.ratePerSecond))
    const until = after(fewest)
    const sharing =
      others.length > 0 && `takes turns with ${plural(others.length, `other ${termsOf(latest.subscription).noun}`)}`
    const when =
      sharing && ahead < COUNTED_MAX ? `between about ${until} and ${after(most + 1)}` : `at about ${until} or later`
    const text = `It ${[queue, sharing].filter(Boolean).join(' and ')} at ${limit}, so its turn should come ${when}.`
    return { for: 'rate-limit', text, until }
  }
  const state = `in flight or waiting its turn${limit ? ` at ${limit}` : ''}`
  return { for: 'turn', text: queue ? `It ${queue}, ${state}.` : `It is ${state}.` }
}

/** The batch window is that of the oldest delivery that is ready, which opened the batch. */
const batchWaits = (
  { context: { projections, nowMs } }: EventContext,
  { id, batching }: Subscription,
  delivery: Delivery,
): Wait[] => {
  const ready = projections.deliveries.backlogOf(id).ready(Infinity, batching.MaxBatchSize)
  const untilMs = windowEndMs(ready[0] ?? delivery, batching)
  if (delivery.retry || untilMs <= nowMs || ready.length === batching.MaxBatchSize) return []
  const until = iso(untilMs)
  return [
    {
      for: 'batch',
      text: `It waits for its batch to reach ${batching.MaxBatchSize} events, or for the window to end at ${until}.`,
      until,
    },
  ]
}

const retryWait = (
  { context }: EventContext,
  { attemptsMade, dueMs }: NonNullable<Delivery['retry']>,
  { retryPolicy, feedsArchive }: Subscription,
): Wait => {
  const limit =
    feedsArchive || retryPolicy.MaxRetryAttempts === NO_LIMIT
      ? ''
      : ` of at most ${Math.max(retryPolicy.MaxRetryAttempts, attemptsMade) + 1}`
  const attempt = `Attempt ${attemptsMade + 1}${limit}`
  return {
    for: 'retry',
    text: `${attempt} ${dueMs > context.nowMs ? 'is' : 'fell'} due at ${iso(dueMs)}.`,
    until: iso(dueMs),
  }
}

/** Lists the waits of an open delivery, the most pressing first. */
export const waitsOf = async (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  opening: Opening,
): Promise<Wait[]> => {
  const { projections, nowMs } = eventContext.context
  const { id } = subscriptionContext.resource
  const { server, stop, target } = await obstacleWaits(eventContext, subscriptionContext)
  const subscriber = projections.deliveries.appliedSubscription(id)
  const open = subscriber && projections.deliveries.backlogOf(id).find(eventContext.busEvent.sequence)
  if (!open) return [{ for: 'end', text: 'It ended while this answer was being made. Ask again.' }]
  const { delivery, behindSequence } = open
  const eligibility = new Eligibility(subscriber, projections.deliveryView, 0)
  const forcedEnd = eligibility.forcedEndOf(delivery, nowMs)
  if (forcedEnd) return [...server, { for: 'end', text: `It is about to be recorded as ${forcedEnd.end}.` }]

  const waits = [...server, ...stop]
  if (isMatchingReplay(eligibility.progress) && delivery.sequence >= subscriptionContext.liveFromSequence)
    waits.push({ for: 'replay', text: 'Live events wait until the replay has caught up.' })
  const head =
    behindSequence === undefined ? delivery : projections.deliveries.backlogOf(id).find(behindSequence)?.delivery
  // If the head of its FIFO group waits for a batch, this event is in that batch too.
  const forBatch = waits.length === 0 && head ? batchWaits(eventContext, subscriber, head) : []
  waits.push(...forBatch)
  if (behindSequence !== undefined && forBatch.length === 0)
    waits.push(await groupWait(eventContext, subscriptionContext, behindSequence))
  waits.push(...target)
  const settings = settingsOf(subscriptionContext, opening, eligibility.progress.revision)
  if (delivery.retry) waits.push(retryWait(eventContext, delivery.retry, settings))
  return waits.length > 0 ? waits : [turnWait(eventContext, subscriptionContext)]
}
