// Accounts for the time between the steps of a delivery, by giving each part of it to the cause that held it back.
import type { Period } from '../../../domain/targets/attempt-result.js'
import { WAIT_MIN_MS } from '../../../domain/delivery/delays.js'
import { exactDuration } from '../context/duration.js'
import { iso } from '../context/time.js'
import type { WaitCause } from './answer.js'
import type { EventContext, DeliveryRecord } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import type { TimedEntry } from './timeline.js'
import { isOpenAfter } from './verdicts.js'
import {
  attemptIn,
  groupPeriod,
  outagePeriods,
  periodsAfter,
  periodsBefore,
  stopPeriods,
  type WaitPeriod,
} from './wait-periods.js'

/** A wait comes after whatever else happened in the millisecond in which it began. */
const LAST_POSITION = 2n ** 63n

const until = (toMs: number, cause: WaitCause, words: string): WaitPeriod => ({ for: cause, fromMs: 0, toMs, words })

const MATCHING = until(Infinity, 'matching', 'to be matched against the filters.')
const REPLAY = until(Infinity, 'replay', 'for the replay to reach it.')
const REDRIVE = until(Infinity, 'redrive', 'to be redriven.')
const UNRECORDED = until(Infinity, 'unrecorded', 'for a cause that is not recorded.')
const AGED_OUT = until(Infinity, 'aged-out', 'in a period whose records have aged out.')
const ONGOING = until(Infinity, 'ongoing', 'so far. The cause is recorded with its next attempt or its end.')
const INTERRUPTED =
  'on a server or node that stopped delivering before it recorded the cause, or an attempt that it had under way.'

/** Gives each moment of the gap to the first period that covers it. The last period covers everything. */
const divide = (gap: Period, periods: readonly WaitPeriod[]): WaitPeriod[] => {
  const overlapping = periods.filter(({ fromMs, toMs }) => fromMs < gap.toMs && toMs > gap.fromMs)
  const parts: WaitPeriod[] = []
  for (let fromMs = gap.fromMs; fromMs < gap.toMs;) {
    const place = overlapping.findIndex((period) => period.fromMs <= fromMs && fromMs < period.toMs)
    const period = overlapping[place]!
    const starts = overlapping.slice(0, place).map((each) => each.fromMs)
    const toMs = Math.min(gap.toMs, period.toMs, ...starts.filter((startMs) => startMs > fromMs))
    const last = parts.at(-1)
    // Anything brief between two parts with one cause is left out, and they become one.
    if (last?.words === period.words && fromMs - last.toMs < WAIT_MIN_MS) parts[parts.length - 1] = { ...last, toMs }
    else if (toMs - fromMs >= WAIT_MIN_MS) parts.push({ ...period, fromMs, toMs })
    fromMs = toMs
  }
  return parts
}

const stepFor = ({ for: cause, fromMs, toMs, words, caller }: WaitPeriod): TimedEntry => {
  const durationMs = toMs - fromMs
  const text = `Waited ${exactDuration(durationMs)} ${words}`
  return [
    { timeMs: fromMs, position: LAST_POSITION },
    { type: 'wait', for: cause, durationMs, until: iso(toMs), text, caller },
  ]
}

/** The time that a record's step takes up in the timeline. */
const spanOf = ({ event, timeMs }: DeliveryRecord, sequence: number): Period => {
  const made = attemptIn(event, sequence)
  return made ? { fromMs: made.startedMs, toMs: made.startedMs + made.durationMs } : { fromMs: timeMs, toMs: timeMs }
}

const beforeMatch = (
  { resource }: SubscriptionContext,
  isReplay: boolean,
  common: readonly WaitPeriod[],
): WaitPeriod[] =>
  isReplay
    ? [until(resource.createdMs, 'subscriber', 'until the subscriber was created.'), ...common, REPLAY]
    : // A stopped subscriber's live events are matched all the same.
      [...common.filter((period) => period.for !== 'resume' && period.for !== 'propagation'), MATCHING]

/** Makes the wait steps of an event that has yet to be matched. */
export const waitStepsBeforeMatch = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  stage: 'matching' | 'replay',
): TimedEntry[] => {
  const common = [...outagePeriods(eventContext), ...stopPeriods(eventContext, subscriptionContext)]
  const gap = { fromMs: eventContext.busEvent.ingestedMs, toMs: eventContext.context.nowMs }
  return divide(gap, beforeMatch(subscriptionContext, stage === 'replay', common)).map(stepFor)
}

/**
 * Makes the wait steps from the publish until the delivery's end, or until now. `interruptions` are its restarts and
 * takeovers, at each of which a process lost what it had not yet recorded.
 */
export const waitSteps = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly DeliveryRecord[],
  interruptions: readonly TimedEntry[],
): TimedEntry[] => {
  const {
    busEvent: { sequence, ingestedMs },
    context: { nowMs, projections },
  } = eventContext
  const common = [...outagePeriods(eventContext), ...stopPeriods(eventContext, subscriptionContext)]

  const periodsBetween = (previous: DeliveryRecord | undefined, next: DeliveryRecord | undefined, gap: Period) => {
    if (next?.event.type === 'DeliveriesRedriven') return [REDRIVE]
    if (!previous) return beforeMatch(subscriptionContext, next?.event.type === 'HistoryMatched', common)
    const certain = [...common, ...periodsAfter(previous, sequence)]
    if (!next) {
      const isBehind = projections.deliveries.backlogOf(subscriptionContext.resource.id).isBehind(sequence)
      return [...certain, isBehind ? groupPeriod(eventContext, Infinity) : ONGOING]
    }
    const numberIn = ({ event }: DeliveryRecord) => attemptIn(event, sequence)?.number ?? 0
    // Retention copies only some attempts, and `next` says nothing of the waits before the others.
    if (numberIn(next) > numberIn(previous) + 1) return [...certain, AGED_OUT]
    const lostMs = interruptions.map(([{ timeMs }]) => timeMs).filter((timeMs) => timeMs <= gap.toMs)
    const recorded = periodsBefore(eventContext, subscriptionContext, next.event)
    return [
      ...certain,
      ...recorded.filter((period) => period.for === 'group'),
      until(Math.max(0, ...lostMs), 'interruption', INTERRUPTED),
      // A node records when its start ended. It began at the restart or takeover, whose record may have aged out.
      ...recorded.filter((period) => period.for !== 'start' || lostMs.some((timeMs) => timeMs >= gap.fromMs)),
      previous.isCopy ? AGED_OUT : UNRECORDED,
    ]
  }

  const nexts = isOpenAfter(records.at(-1)!) ? [...records, undefined] : records
  return nexts.flatMap((next, index) => {
    const previous = records[index - 1]
    const gap = {
      fromMs: previous ? spanOf(previous, sequence).toMs : ingestedMs,
      toMs: next ? spanOf(next, sequence).fromMs : nowMs,
    }
    return gap.toMs - gap.fromMs < WAIT_MIN_MS ? [] : divide(gap, periodsBetween(previous, next, gap)).map(stepFor)
  })
}
