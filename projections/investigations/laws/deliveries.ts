import { isOfDelivery } from '../../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../../domain/delivery/events.js'
import { formatSequence, sequenceAt } from '../../../domain/publishing/sequence.js'
import { idOf, streams } from '../../../domain/streams.js'
import { breachIn, type Bench, law, type Watcher } from './law.js'

type Outcome = Extract<DeliveryEvent, { type: `DeliveryAttempts${string}` | 'DeliveriesEnded' }>

const theEvent = (sequence: number): string => `the event with sequence number ${formatSequence(sequence)}`

const watch = ({ projections, counts }: Bench): Watcher => {
  /** By subscriber, how many have ended of the deliveries whose matches a cut dropped. */
  const carriedEnds = new Map<string, number>()

  /** The cut says how many such deliveries were open, though not which. */
  const takeCarried = ({ subscriberId, type }: Outcome): boolean => {
    const ended = carriedEnds.get(subscriberId) ?? 0
    if (type !== 'DeliveryAttemptsFailed') carriedEnds.set(subscriberId, ended + 1)
    return ended < (projections.streams.carriedProgressOf(subscriberId)?.open ?? 0)
  }

  const outcomeProblem = (event: Outcome, retainedFrom: number): string | undefined => {
    const backlog = projections.deliveries.backlogOf(event.subscriberId)
    const seen = new Set<number>()
    for (const [index, sequence] of sequencesIn(event).entries()) {
      const delivery = seen.has(sequence) ? undefined : backlog.find(sequence)?.delivery
      seen.add(sequence)
      if (!delivery && !(sequence < retainedFrom && takeCarried(event)))
        return `gives an outcome for ${theEvent(sequence)}, which had no open delivery to that subscriber`
      counts[delivery ? 'outcomes' : 'agedOutDecisions']++
      const made = delivery?.retry?.attemptsMade ?? 0
      const number = 'attempts' in event ? event.attempts[index]?.number : undefined
      if (delivery && number !== undefined && number !== made + 1)
        return `gives attempt ${number} at ${theEvent(sequence)}, where attempt ${made + 1} was next`
    }
    return undefined
  }

  const problemOf = (event: DeliveryEvent, retainedFrom: number): string | undefined => {
    if ('attempts' in event || 'end' in event) return outcomeProblem(event, retainedFrom)
    if (event.type !== 'DeliveriesRedriven') return undefined
    const unfit = sequencesIn(event).find(
      (sequence) => sequence >= retainedFrom && !projections.badEnds.of(event.subscriberId, sequence),
    )
    return unfit === undefined ? undefined : `redrives ${theEvent(unfit)}, whose delivery had not ended badly`
  }

  return {
    record(recorded) {
      if (!isOfDelivery(recorded)) return undefined
      const { beforeRevision } = projections.streams.cutOf(streams.busEvents(idOf(recorded.stream)))
      const problem = problemOf(recorded.event, sequenceAt(beforeRevision))
      return problem === undefined ? undefined : breachIn(recorded, problem)
    },
  }
}

export const endsAtMostOnce = law({
  name: 'ends-at-most-once',
  statement:
    'Each attempt and end belongs to an open delivery, and only a redrive of a bad end opens another for the same event.',
  watch,
})
