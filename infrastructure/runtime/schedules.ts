import { nextDueMs, submitScheduled } from '../../domain/aggregates/rule/schedule.js'
import type { Rule } from '../../domain/aggregates/rule/state.js'
import { parseArn } from '../../domain/aws/arn.js'
import { isIn } from '../../domain/catalogue.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { publishOwn } from '../../domain/publishing/publish.js'
import type { Context } from './context.js'
import { recordOrFail } from './record-or-fail.js'

type Bus = Pick<Rule, 'busId' | 'busArn'>

/**
 * Fires the rules' schedules from now on, with one timer for each bus. Every node does so: what is due is decided from
 * the bus's own stream, so the node whose append loses decides again and finds nothing to do.
 */
export const startSchedules = (context: Context): void => {
  const { clock, projections, random } = context
  const { firedMsOf } = projections.sourcePositions
  const timers = new Map<string, () => void>()

  const scheduledOn = ({ busArn }: Bus) => projections.rules.onBus(busArn).filter(({ schedule }) => schedule)

  const setTimer = (bus: Bus): void => {
    timers.get(bus.busId)?.()
    timers.delete(bus.busId)
    const dueMs = scheduledOn(bus).reduce((first, rule) => Math.min(first, nextDueMs(rule, firedMsOf(rule))), Infinity)
    const onDue = () => context.inBackground(`firing the schedules of ${bus.busArn}`, () => fire(bus))
    if (dueMs < Infinity) timers.set(bus.busId, clock.at(dueMs, onDue))
  }

  const fire = async (bus: Bus): Promise<void> => {
    await context.catchUp()
    const { account } = parseArn(bus.busArn)
    await recordOrFail(context, streams.busEvents(bus.busId), { cause: 'schedule' }, (nowMs) => {
      const due = scheduledOn(bus).flatMap((rule) => submitScheduled(rule, firedMsOf(rule), nowMs) ?? [])
      return publishOwn(due, { account, nowMs, uuid: () => random.uuid() })
    })
    setTimer(bus)
  }

  // A rule that loses its schedule needs nothing: at worst its bus's timer goes off once with nothing due.
  context.onRecorded((recorded) => {
    const rule = recorded.endsAppend && isIn('rule', recorded) && projections.rules.byArn(recorded.event.arn)
    if (rule && rule.schedule) setTimer(rule)
  })
  const scheduled = projections.rules.all().filter(({ schedule }) => schedule)
  for (const bus of new Map(scheduled.map((rule) => [rule.busId, rule])).values()) setTimer(bus)
}
