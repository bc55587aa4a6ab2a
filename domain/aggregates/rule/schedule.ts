// When a rule's schedule is due, and the event that it then publishes.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import { classicSubmission } from '../../publishing/classic-submission.js'
import type { Submission } from '../../publishing/submission.js'
import { latestInstant, nextInstant, parseSchedule, type Schedule } from '../../schedule/expression.js'
import { isoSeconds } from '../../support/iso-time.js'
import { isEnabled, type Rule } from './state.js'

const schedules = new WeakMap<Rule, Schedule>()

/** Returns the rule's schedule, unless it has none or is disabled. It throws if a stored expression does not parse. */
const scheduleOf = (rule: Rule): Schedule | undefined => {
  if (rule.schedule === undefined || !isEnabled(rule)) return undefined
  if (!schedules.has(rule)) {
    const parsed = parseSchedule(rule.schedule)
    if (E.isLeft(parsed)) throw new Error(`The stored schedule of ${rule.arn} is not valid: ${parsed.left}`)
    schedules.set(rule, parsed.right)
  }
  return schedules.get(rule)
}

/** Every rule of a bus is asked whenever one of them fires, and searching a cron expression is slow. */
const nextDue = new WeakMap<Rule, { readonly firedMs: number; readonly dueMs: number }>()

/** Returns when the rule is next due, or Infinity. `firedMs` is the last instant that it fired for. */
export const nextDueMs = (rule: Rule, firedMs: number): number => {
  const known = nextDue.get(rule)
  if (known?.firedMs === firedMs) return known.dueMs
  const schedule = scheduleOf(rule)
  const dueMs = (schedule && nextInstant(schedule, rule.scheduledSinceMs, firedMs)) ?? Infinity
  nextDue.set(rule, { firedMs, dueMs })
  return dueMs
}

/** Returns the rule's event if it is due. Of several instants that are due, as after downtime, only the latest fires. */
export const submitScheduled = (rule: Rule, firedMs: number, nowMs: number): Submission | undefined => {
  if (nextDueMs(rule, firedMs) > nowMs) return undefined
  const schedule = scheduleOf(rule)
  const dueMs = schedule && latestInstant(schedule, rule.scheduledSinceMs, firedMs, nowMs)
  if (dueMs === undefined) return undefined
  const { account, region } = parseArn(rule.arn)
  const time = isoSeconds(new Date(dueMs))
  return classicSubmission(
    { detailType: 'Scheduled Event', source: 'aws.events', account, time, region, resources: [rule.arn] },
    { text: '{}', value: {} },
    { ruleArns: [rule.arn], scheduled: { dueMs } },
  )
}
