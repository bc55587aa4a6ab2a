// Choosing bus events by what became of them for one subscriber.
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/streams.js'
import type { Known } from '../../directory.js'
import type { Evidence } from '../evidence.js'
import { verdictsFor, type Verdict } from '../explain/verdicts.js'
import { busIdOf } from '../naming.js'

export interface Judged {
  readonly busEvent: BusEvent
  readonly verdict?: Verdict
}

export type Judge = (busEvents: readonly BusEvent[]) => AsyncIterable<Judged> | Iterable<Judged>

export const unjudged: Judge = (busEvents) => busEvents.map((busEvent) => ({ busEvent }))

const isOpen = (verdict: Verdict | undefined): boolean => verdict === 'waiting' || verdict === 'retrying'

/** Gives the events that have one of the wanted verdicts now, or all of them if none is named. */
export const judgeNow = async (evidence: Evidence, subscriber: Known, wanted?: readonly Verdict[]): Promise<Judge> => {
  const verdictsOf = await verdictsFor(evidence, subscriber)
  return async function* (busEvents) {
    for (const [index, verdict] of (await verdictsOf(busEvents)).entries())
      if (wanted?.includes(verdict) ?? true) yield { busEvent: busEvents[index]!, verdict }
  }
}

/**
 * For a follower, which meets nearly every event while it is still waiting. It stays with an open delivery until that
 * has a wanted verdict or ends, so the rows keep their order and nothing has to be remembered.
 */
export const judgeInTime = async (
  evidence: Evidence,
  subscriber: Known,
  wanted?: readonly Verdict[],
): Promise<Judge> => {
  const verdictsOf = await verdictsFor(evidence, subscriber)
  const deliveries = streams.deliveries(busIdOf(subscriber))
  return async function* (busEvents) {
    for (let rest = busEvents; rest.length > 0;) {
      const { revision } = evidence.projections.streams.headOf(deliveries)
      let judged = 0
      for (const verdict of await verdictsOf(rest)) {
        if (wanted?.includes(verdict) ?? true) yield { busEvent: rest[judged]!, verdict }
        else if (isOpen(verdict)) break
        judged++
      }
      rest = rest.slice(judged)
      if (rest.length > 0) await evidence.waitFor(deliveries, revision + 1)
    }
  }
}
