import { digits, startingWith, textKey } from '../../tables/tables.js'
import type { SubscriptionModel } from '../model/subscription-model.js'
import type { Step, Tried } from '../model/reference-model.js'
import { violationIn, law, theEvent, type Violation, type RecordRef } from '../law.js'

interface GroupMember {
  readonly sequence: number
  /** When its last attempt started. */
  readonly triedMs?: number
  /** The last attempt of the delivery that was ahead of it. */
  readonly after?: { readonly startedMs: number; readonly finishedMs: number }
}

const groupKeyOf = ({ delivery }: Step): string => `${textKey(delivery.group ?? '')}/`

const placeInGroup = (step: Step): string => {
  const { redrive } = step.delivery
  const behind = redrive ? `${digits(redrive.behindSequence)}+${digits(redrive.turn)}+` : ''
  return behind + digits(step.sequence)
}

export const fifoOrderHolds = law({
  name: 'fifo-order-holds',
  statement:
    'A FIFO subscriber tries an event only once all earlier events of its group have ended or are in the same call, and a redriven event goes to the back.',
  watch({ notes }) {
    const groupsOf = ({ subscription }: SubscriptionModel) =>
      notes.paged<string, GroupMember>(`groups/${subscription.id}`)
    /**
     * Each group's last attempt in a call. A call's successes are recorded before its failures, so it is checked after
     * both.
     */
    const batched = new Map<string, { tried: Tried; record: RecordRef }>()
    let isAppendOver = true
    /** Caches the last lookup, because each step is looked up several times in a row. */
    let last: { step: Step; groupKey: string; key: string } | undefined

    const placeOf = (step: Step) => {
      if (last?.step === step) return last
      const groupKey = groupKeyOf(step)
      return (last = { step, groupKey, key: groupKey + placeInGroup(step) })
    }

    const overtaking = (tried: Tried, isInCall: (ahead: GroupMember) => boolean, limit: number): string | undefined => {
      const { groupKey, key } = placeOf(tried)
      const ahead = groupsOf(tried.model).scan({ from: groupKey, below: key, limit })
      const [, passed] = ahead.find(([, each]) => !isInCall(each)) ?? []
      return passed && `tries ${theEvent(tried.sequence)} ahead of ${theEvent(passed.sequence)}, of the same group`
    }

    const checkBatched = (): Violation | undefined => {
      for (const { tried, record } of batched.values()) {
        const problem = overtaking(tried, ({ triedMs }) => triedMs === tried.attempt.startedMs, Infinity)
        if (problem) return violationIn(record, problem)
      }
      return void batched.clear()
    }

    const leave = (step: Step, after: GroupMember['after']): undefined => {
      if (step.delivery.group === undefined) return
      const groups = groupsOf(step.model)
      const { groupKey, key } = placeOf(step)
      groups.delete(key)
      const [next] = after ? groups.scan({ from: key, below: startingWith(groupKey).below, limit: 1 }) : []
      if (next) groups.set(next[0], { sequence: next[1].sequence, triedMs: next[1].triedMs, after })
    }

    return {
      record({ endsAppend }) {
        const violation = isAppendOver ? checkBatched() : undefined
        isAppendOver = endsAppend
        return violation
      },
      opened(step) {
        if (step.delivery.group !== undefined) groupsOf(step.model).set(placeOf(step).key, { sequence: step.sequence })
        return undefined
      },
      tried(tried, record) {
        const { model, sequence, delivery, attempt, event, applied } = tried
        if (delivery.group === undefined) return undefined
        if (model.isMatchingReplay && sequence >= model.liveFromSequence)
          return `tries ${theEvent(sequence)} before the history that goes ahead of it has been matched`
        const { startedMs, durationMs } = attempt
        const mayShareCall = (applied?.subscription.batching.MaxBatchSize ?? 1) > 1
        if (mayShareCall) batched.set(`${model.subscription.id} ${delivery.group} ${startedMs}`, { tried, record })
        const problem = mayShareCall ? undefined : overtaking(tried, () => false, 1)
        if (problem) return problem
        const { after } = groupsOf(model).get(placeOf(tried).key) ?? {}
        if (after && startedMs < after.finishedMs && !(mayShareCall && startedMs === after.startedMs))
          return `tries ${theEvent(sequence)} while the one before it in its group was still being sent`
        if (event.type === 'DeliveryAttemptsSucceeded')
          return leave(tried, { startedMs, finishedMs: startedMs + durationMs })
        return void groupsOf(model).set(placeOf(tried).key, { sequence, triedMs: startedMs })
      },
      ended: (ended) => leave(ended, ended.delivery.failure),
      finish: checkBatched,
    }
  },
})
