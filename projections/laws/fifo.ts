import { digits, startingWith, textKey } from '../tables/tables.js'
import type { Career } from './model/subscription-model.js'
import type { Step, Tried } from './model/model.js'
import { breachIn, law, theEvent, type Breach, type Place } from './law.js'

interface InLine {
  readonly sequence: number
  /** When its last attempt started. */
  readonly triedMs?: number
  /** The last attempt at the one that was ahead of it. */
  readonly after?: { readonly startedMs: number; readonly finishedMs: number }
}

const lineOf = ({ docket }: Step): string => `${textKey(docket.group ?? '')}/`

const placeInLine = (step: Step): string => {
  const { redrive } = step.docket
  const behind = redrive ? `${digits(redrive.behindSequence)}+${digits(redrive.turn)}+` : ''
  return behind + digits(step.sequence)
}

export const fifoOrderHolds = law({
  name: 'fifo-order-holds',
  statement:
    'A FIFO subscriber tries an event only once all earlier events of its group have ended or are in the same call, and a redriven event goes to the back.',
  watch({ notes }) {
    const linesOf = ({ subscriber }: Career) => notes.paged<string, InLine>(`lines/${subscriber.id}`)
    /** The last of each group in a call. Its successes are recorded before its failures, so it is judged after both. */
    const batched = new Map<string, { tried: Tried; record: Place }>()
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
      const ahead = linesOf(tried.career).scan({ from: line, below: key, limit })
      const [, passed] = ahead.find(([, each]) => !isInCall(each)) ?? []
      return passed && `tries ${theEvent(tried.sequence)} ahead of ${theEvent(passed.sequence)}, of the same group`
    }

    const judgeBatched = (): Breach | undefined => {
      for (const { tried, record } of batched.values()) {
        const problem = overtaking(tried, ({ triedMs }) => triedMs === tried.attempt.startedMs, Infinity)
        if (problem) return breachIn(record, problem)
      }
      return void batched.clear()
    }

    const leave = (step: Step, after: InLine['after']): undefined => {
      if (step.docket.group === undefined) return
      const lines = linesOf(step.career)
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
        if (step.docket.group !== undefined) linesOf(step.career).set(placeOf(step).key, { sequence: step.sequence })
        return undefined
      },
      tried(tried, record) {
        const { career, sequence, docket, attempt, event, term } = tried
        if (docket.group === undefined) return undefined
        if (career.isMatchingHistory && sequence >= career.liveFromSequence)
          return `tries ${theEvent(sequence)} before the history that goes ahead of it has been matched`
        const { startedMs, durationMs } = attempt
        const mayShareCall = (term?.subscriber.batching.MaxBatchSize ?? 1) > 1
        if (mayShareCall) batched.set(`${career.subscriber.id} ${docket.group} ${startedMs}`, { tried, record })
        const problem = mayShareCall ? undefined : overtaking(tried, () => false, 1)
        if (problem) return problem
        const { after } = linesOf(career).get(placeOf(tried).key) ?? {}
        if (after && startedMs < after.finishedMs && !(mayShareCall && startedMs === after.startedMs))
          return `tries ${theEvent(sequence)} while the one before it in its group was still being sent`
        if (event.type === 'DeliveryAttemptsSucceeded')
          return leave(tried, { startedMs, finishedMs: startedMs + durationMs })
        return void linesOf(career).set(placeOf(tried).key, { sequence, triedMs: startedMs })
      },
      ended: (ended) => leave(ended, ended.docket.failure),
      finish: judgeBatched,
    }
  },
})
