// Which archived events a replay covers, and what it makes of each.
import type { BusEvent } from '../../publishing/bus-event.js'
import { classicSubmission } from '../../publishing/classic-submission.js'
import { splitEnvelope } from '../../publishing/envelope.js'
import type { Submission } from '../../publishing/submission.js'
import type { Replay } from './state.js'
import { isErased } from '../../event-sourcing/erased.js'

export const covers = ({ startMs, endMs, beforeSequence }: Replay, { entry, payload }: BusEvent): boolean => {
  const { timeMs, sequence } = entry.archived!
  return timeMs >= startMs && timeMs < endMs && sequence < beforeSequence && !isErased(payload)
}

/** A replayed event is a new bus event with the old `time`. An empty list of rules does not narrow anything. */
export const submitReplayed = ({ id, name, ruleArns }: Replay, { entry, payload, sequence }: BusEvent): Submission => {
  const { head, timeMs, detail } = splitEnvelope(payload)
  const { 'detail-type': detailType, source, account, time, region, resources } = head
  const text = detail.toString()
  return classicSubmission(
    { detailType, source, account, time, region, replayName: name, resources },
    { text, value: JSON.parse(text) },
    {
      ruleArns: ruleArns?.length ? ruleArns : undefined,
      replayed: { replayId: id, eventId: entry.id, sequence, timeMs },
    },
  )
}
