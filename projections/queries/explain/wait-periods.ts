// The periods in which something is known to have held a delivery back. They may overlap each other and its attempts.
import type { Period } from '../../../domain/targets/attempt-result.js'
import { DELAY_CAUSES, type DelayCause } from '../../../domain/delivery/delays.js'
import type { DeliveryEvent, FailedAttempt, SucceededAttempt } from '../../../domain/delivery/events.js'
import { backoffMs } from '../../../domain/delivery/retry.js'
import type { Caller, RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { resumeInWords, stopObstacle } from '../history/obstacles.js'
import { resourceByArn } from '../context/resolve-name.js'
import type { WaitCause } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import { itemOf, termsOf } from '../context/terms.js'
import { firstCalledArn } from '../../../domain/delivery/subscription.js'
import { ERASED } from '../../../domain/event-sourcing/erased.js'

export interface WaitPeriod extends Period {
  readonly for: WaitCause
  /** It continues the words "Waited 9 s". */
  readonly words: string
  readonly caller?: Caller
}

type Made = SucceededAttempt & Partial<FailedAttempt>

export const attemptIn = (event: DeliveryEvent, sequence: number): Made | undefined =>
  'attempts' in event ? event.attempts.find((each) => each.sequence === sequence) : undefined

const OUTAGE_WORDS = {
  release: 'for a release',
  server: 'for the server',
  'store-outage': 'for the store',
  clock: 'unobserved',
}

export const outagePeriods = ({ outages, bus }: EventContext): WaitPeriod[] =>
  outages.map(({ cause, fromMs, toMs, message }) => ({
    for: cause,
    fromMs,
    toMs,
    words: `${OUTAGE_WORDS[cause]}. ${message} That time does not count towards the ${itemOf(bus)}'s age.`,
  }))

/** When delivery applied a revision. Once that record has aged out, the time of the call is used instead. */
const appliedMs = (
  { context }: EventContext,
  { resource, progress }: SubscriptionContext,
  { revision, timeMs }: RecordedEvent<unknown>,
): number =>
  revision > (progress?.revision ?? -1)
    ? Infinity
    : (context.projections.recordIndex.appliedTo(resource.id).find((each) => each.revision === revision)?.timeMs ??
      timeMs)

export const stopPeriods = (eventContext: EventContext, subscriptionContext: SubscriptionContext): WaitPeriod[] => {
  const { versions } = subscriptionContext
  const turns = versions.filter(
    ({ subscription }, index) => subscription.isPaused !== (versions[index - 1]?.subscription.isPaused ?? false),
  )
  return turns.flatMap((version, index): WaitPeriod[] => {
    if (!version.subscription.isPaused) return []
    const resume = turns[index + 1]
    const toMs = resume ? appliedMs(eventContext, subscriptionContext, resume.last) : Infinity
    if (toMs < eventContext.busEvent.ingestedMs) return []
    const fromMs = appliedMs(eventContext, subscriptionContext, version.last)
    const { message, caller } = stopObstacle(version)
    const stop: WaitPeriod = { for: 'resume', fromMs, toMs, words: `for a resume. ${message}`, caller }
    if (!resume) return [stop]
    const words = `for the resume to propagate. ${resumeInWords(resume)}`
    const resumedMs = Math.max(fromMs, resume.sinceMs)
    return [{ for: 'propagation', fromMs: resumedMs, toMs, words, caller: resume.last.caller }, stop]
  })
}

const retryPeriods = ({ number, startedMs, durationMs, retryAtMs, retryAfter }: Made): WaitPeriod[] => {
  const fromMs = startedMs + durationMs
  if (retryAtMs === undefined) return []
  const period = { fromMs, toMs: retryAtMs }
  if (retryAfter?.waitMs === retryAtMs - fromMs)
    return [{ ...period, for: 'retry-after', words: `as the target asked, with Retry-After: ${retryAfter.value}.` }]
  // Release 0.1.0 did not record the header, but nothing else makes a wait longer than the longest back-off.
  return retryAtMs - fromMs > backoffMs(number, 1)
    ? [{ ...period, for: 'retry-after', words: 'as the target asked with Retry-After, whose value is not recorded.' }]
    : [{ ...period, for: 'retry', words: `for the retry that follows attempt ${number}.` }]
}

const DELAY_WORDS: Readonly<Record<Exclude<DelayCause, 'rate-limit'>, string>> = {
  handover: 'while its node was stopping, was handing the bus over, or had no lease.',
  'target-down': 'for its turn among calls, of which fewer were made at once because the target seemed to be down.',
  turn: 'for its turn among calls, because as many were in flight as are allowed.',
  memory: 'for room in the memory that the node has for calls (bytesInFlightMax).',
  batch: 'for its batch to fill, or for the batch window to end.',
  preparation:
    "while the subscriber's requests were prepared, which is reading events, evaluating expressions and getting credentials.",
  recall: 'for a call that was withdrawn before it left.',
  replay: 'for the replay to catch up.',
  start: 'for delivery to begin on a server that had just started, or a node that had just taken the bus over.',
  store: 'for the store to write a record.',
  stall: 'for a server or node that was frozen, or too busy to run its timers.',
  backlog: 'in a backlog that several causes held back in turn. Which they were is not recorded.',
}

const delayInWords = ({ context }: EventContext, { latest }: SubscriptionContext, cause: DelayCause): string => {
  const { noun, item } = termsOf(latest.subscription)
  if (cause !== 'rate-limit') return DELAY_WORDS[cause].replace('subscriber', noun).replace('event', item)
  const destination = resourceByArn(context.projections, firstCalledArn(latest.subscription))
  return `for its turn at the rate limit of ${destination?.name ?? 'the target'}.`
}

export const groupPeriod = ({ bus, busEvent }: EventContext, toMs: number): WaitPeriod => ({
  for: 'group',
  fromMs: 0,
  toMs,
  words: `behind earlier ${itemOf(bus)}s in group ${busEvent.entry.groupId ?? ERASED}.`,
})

/** Lists the waits that led up to an attempt or an end, as its record gives them. The most specific comes first. */
export const periodsBefore = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  event: DeliveryEvent,
): WaitPeriod[] => {
  if (!('attempts' in event) && event.type !== 'DeliveriesEnded') return []
  const { sequence } = eventContext.busEvent
  const [, releasedMs] = event.behindUntil?.find(([each]) => each === sequence) ?? []
  const token = attemptIn(event, sequence)?.tokenWait
  // An erasure ends a waiting delivery at once, so all that is left is to record that.
  const isErased = event.type === 'DeliveriesEnded' && event.end === 'erased'
  const erasure = isErased ? eventContext.context.projections.erasures.of(eventContext.bus.id, sequence) : undefined
  return [
    ...(releasedMs === undefined ? [] : [groupPeriod(eventContext, releasedMs)]),
    ...(token ? [{ ...token, for: 'token', words: "for the connection's OAuth token." } as const] : []),
    ...DELAY_CAUSES.flatMap((cause) =>
      (event.delays ?? [])
        .filter((delay) => delay.cause === cause)
        .map(({ fromMs, toMs }) => ({
          for: cause,
          fromMs,
          toMs,
          words: delayInWords(eventContext, subscriptionContext, cause),
        })),
    ),
    ...(erasure ? [{ for: 'store', fromMs: erasure.timeMs, toMs: Infinity, words: DELAY_WORDS.store } as const] : []),
  ]
}

/** Lists the waits that followed an attempt, as its record gives them. */
export const periodsAfter = ({ event, timeMs }: RecordedEvent<DeliveryEvent>, sequence: number): WaitPeriod[] => {
  const made = attemptIn(event, sequence)
  if (!made) return []
  return [...retryPeriods(made), { for: 'store', fromMs: made.startedMs, toMs: timeMs, words: DELAY_WORDS.store }]
}
