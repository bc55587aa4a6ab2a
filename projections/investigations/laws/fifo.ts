import { digits, startingWith, textKey } from '../../tables.js'
import type { Step } from './chronicle.js'
import type { Career } from './career.js'
import { law, theEvent } from './law.js'

interface InLine {
  readonly sequence: number
  /** When the last attempt ahead of it finished. */
  readonly freeMs?: number
}

const lineOf = (group: string): string => `${textKey(group)}/`

const placeOf = ({ sequence, docket: { redrive } }: Step): string =>
  redrive ? `${digits(redrive.behindSequence)}+${digits(redrive.turn)}+${digits(sequence)}` : digits(sequence)

export const fifoOrderHolds = law({
  name: 'fifo-order-holds',
  statement:
    'A FIFO subscriber tries an event only once all earlier events of its group have ended, and a redriven event goes to the back.',
  watch({ notes }) {
    const linesOf = ({ subscriber }: Career) => notes.paged<string, InLine>(`lines/${subscriber.id}`)
    const firstIn = (career: Career, line: string) => linesOf(career).scan({ ...startingWith(line), limit: 1 })[0]

    const leave = (step: Step, finishedMs?: number): undefined => {
      const { career, docket } = step
      if (docket.group === undefined) return
      const line = lineOf(docket.group)
      linesOf(career).delete(line + placeOf(step))
      const next = finishedMs === undefined ? undefined : firstIn(career, line)
      if (next) linesOf(career).set(next[0], { ...next[1], freeMs: finishedMs })
    }

    return {
      opened(step) {
        const { career, sequence, docket } = step
        if (docket.group !== undefined) linesOf(career).set(lineOf(docket.group) + placeOf(step), { sequence })
        return undefined
      },
      tried(tried) {
        const { career, sequence, docket, attempt, event } = tried
        if (docket.group === undefined) return undefined
        if (career.isMatchingHistory && sequence >= career.liveFromSequence)
          return `tries ${theEvent(sequence)} before the history that goes ahead of it has been matched`
        const [, first] = firstIn(career, lineOf(docket.group)) ?? []
        if (first && first.sequence !== sequence)
          return `tries ${theEvent(sequence)} ahead of ${theEvent(first.sequence)}, which is before it in its group`
        if (attempt.startedMs < (first?.freeMs ?? 0))
          return `tries ${theEvent(sequence)} while the one before it in its group was still being sent`
        return event.type === 'DeliveryAttemptsSucceeded'
          ? leave(tried, attempt.startedMs + attempt.durationMs)
          : undefined
      },
      ended: (ended) => leave(ended, ended.docket.failure?.finishedMs),
    }
  },
})
