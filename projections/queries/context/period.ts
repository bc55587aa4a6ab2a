// The period of time that a query is about.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { iso, timeOf } from './time.js'

/** Both bounds are inclusive. */
export interface Period {
  readonly sinceMs?: number
  readonly untilMs?: number
}

export const isInPeriod = ({ sinceMs = 0, untilMs = Infinity }: Period, timeMs: number): boolean =>
  sinceMs <= timeMs && timeMs <= untilMs

/** Refuses a period that ends before it begins. `names` are the request's names for the two ends. */
export const validatePeriod = (
  period: Period,
  names: readonly [string, string] = ['since', 'until'],
): Result<Period> => {
  const { sinceMs, untilMs } = period
  return sinceMs !== undefined && untilMs !== undefined && sinceMs > untilMs
    ? refuse(
        'InvalidInput',
        `The window is empty: ${names[0]} (${iso(sinceMs)}) is later than ${names[1]} (${iso(untilMs)}).`,
      )
    : E.right(period)
}

export const periodOf = (asked: { since?: string; until?: string }, nowMs: number): Result<Period> => {
  const [sinceMs, untilMs] = [asked.since, asked.until].map((time) => (time ? timeOf(time, nowMs) : undefined))
  return validatePeriod({ sinceMs, untilMs })
}
