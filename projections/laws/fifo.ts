import { digits, startingWith, textKey } from '../tables/tables.js'
import type { SubscriptionModel } from './model/subscription-model.js'
import type { Step, Tried } from './model/model.js'
import { violationIn, law, theEvent, type Violation, type RecordRef } from './law.js'

interface InLine {
  readonly sequence: number
  /** When its last attempt started. */
  readonly triedMs?: number
  /** The last attempt at the one that was ahead of it. */
  readonly after?: { readonly startedMs: number; readonly finishedMs: number }
}

const lineOf = ({ openDelivery }: Step): string => `${textKey(openDelivery.group ?? '')}/`

const placeInLine = (step: Step): string => {
  const { redrive } = step.openDelivery
  const behind = redrive ? `${digits(redrive.behindSequence)}+${digits(redrive.turn)}+` : ''
  return behind + digits(step.sequence)
}

export const fifoOrderHolds = law({
  name: 'fifo-order-holds',
  statement:
    'A FIFO subscriber tries an event only once all earlier events of its group have ended or are in the same call, and a redriven event goes to the back.',
  watch({ notes }) {
    const linesOf = ({ subscriber }: SubscriptionModel) => notes.paged<string, InLine>(`lines/${subscriber.id}`)
    /** The last of each group in a call. Its successes are recorded before its failures, so it is judged after both. */
    const batched = new Map<string, { tried: Tried; record: RecordRef }>()
    let isAppendOver = true
    /** Each step is looked up several times running. */
    let last: { step: Step; line: string; key: string } | undefined

    const placeOf = (step: Step) => {
      if (last?.step === step) return last
      const line = lineOf(step)
      return (last = { step, line, key: line + placeInLine(step) })
    }

    const overtaking = (tried: Tried, isInCall: (ahead: InLine) => boolean, limit: number): string | undefined => {
      const { line, key } = placeOf(tried)
      const ahead = linesOf(tried.subscriptionModel).scan({ from: line, below: key, limit })
      const [, passed] = ahead.find(([, each]) => !isInCall(each)) ?? []
      return passed && `tries ${theEvent(tried.sequence)} ahead of ${theEvent(passed.sequence)}, of the same group`
    }

    const judgeBatched = (): Violation | undefined => {
      for (const { tried, record } of batched.values()) {
        const problem = overtaking(tried, ({ triedMs }) => triedMs === tried.attempt.startedMs, Infinity)
        if (problem) return violationIn(record, problem)
      }
      return void batched.clear()
    }

    const leave = (step: Step, after: InLine['after']): undefined => {
      if (step.openDelivery.group === undefined) return
      const lines = linesOf(step.subscriptionModel)
      const { line, key } = placeOf(step)
      lines.delete(key)
      const [next] = after ? lines.scan({ from: key, below: startingWith(line).below, limit: 1 }) : []
      if (next) lines.set(next[0], { sequence: next[1].sequence, triedMs: next[1].triedMs, after })
    }

    return {
      record({ endsAppend }) {
        const breach = isAppendOver ? judgeBatched() : undefined
        isAppendOver = endsAppend
        return breach
      },
      opened(step) {
        if (step.openDelivery.group !== undefined)
          linesOf(step.subscriptionModel).set(placeOf(step).key, { sequence: step.sequence })
        return undefined
      },
      tried(tried, record) {
        const { subscriptionModel, sequence, openDelivery, attempt, event, term } = tried
        if (openDelivery.group === undefined) return undefined
        if (subscriptionModel.isMatchingHistory && sequence >= subscriptionModel.liveFromSequence)
          return `tries ${theEvent(sequence)} before the history that goes ahead of it has been matched`
        const { startedMs, durationMs } = attempt
        const mayShareCall = (term?.subscriber.batching.MaxBatchSize ?? 1) > 1
        if (mayShareCall)
          batched.set(`${subscriptionModel.subscriber.id} ${openDelivery.group} ${startedMs}`, { tried, record })
        const problem = mayShareCall ? undefined : overtaking(tried, () => false, 1)
        if (problem) return problem
        const { after } = linesOf(subscriptionModel).get(placeOf(tried).key) ?? {}
        if (after && startedMs < after.finishedMs && !(mayShareCall && startedMs === after.startedMs))
          return `tries ${theEvent(sequence)} while the one before it in its group was still being sent`
        if (event.type === 'DeliveryAttemptsSucceeded')
          return leave(tried, { startedMs, finishedMs: startedMs + durationMs })
        return void linesOf(subscriptionModel).set(placeOf(tried).key, { sequence, triedMs: startedMs })
      },
      ended: (ended) => leave(ended, ended.openDelivery.failure),
      finish: judgeBatched,
    }
  },
})
