// Explains what became of the dead letters that include a bus event.
import type { DeliveryEvent, DeadLetterAttempt } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { iso } from '../context/time.js'
import { plural, sentences, withFullStop } from '../context/wording.js'
import { itemOf } from '../context/terms.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import { isAfter, type TimedEntry } from './timeline.js'

const inWords = (
  { queueArn, sequences, number, outcome, code, message, retryAtMs }: DeadLetterAttempt,
  item: string,
): string => {
  const others = sequences.length > 1 ? `, which also tells of ${plural(sequences.length - 1, `other ${item}`)},` : ''
  if (outcome === 'written') return `Its dead letter${others} was written to ${queueArn}.`
  return sentences(
    `Its dead letter${others} could not be written to ${queueArn} on try ${number} (${code}).`,
    message && withFullStop(message),
    retryAtMs === undefined ? 'The letter is lost.' : `The next try is due at ${iso(retryAtMs)}.`,
  )
}

/** Lists the attempts to write the dead letter. `status` is set if the `final` record dead-lettered the event. */
export const deadLetterSteps = (
  { deadLetterWrites, busEvent }: EventContext,
  { resource }: SubscriptionContext,
  final: RecordedEvent<DeliveryEvent>,
): { steps: TimedEntry[]; status?: string } => {
  const steps = deadLetterWrites.flatMap((recorded): TimedEntry[] => {
    const { event } = recorded
    const writes = 'writes' in event && event.subscriberId === resource.id ? event.writes : []
    return writes
      .filter(({ sequences }) => sequences.includes(busEvent.sequence))
      .map((write) => {
        const { queueArn, number, outcome, code, message, sequences } = write
        const text = inWords(write, itemOf(resource))
        return [
          recorded,
          { type: 'dead-letter', text, queueArn, number, outcome, code, message, events: sequences.length },
        ]
      })
  })
  const queueArn = final.event.type === 'DeliveriesEnded' ? final.event.queueArn : undefined
  if (queueArn === undefined) return { steps }
  const latest = steps.findLast(([moment]) => isAfter(moment, final))
  return { steps, status: latest?.[1].text ?? `Its dead letter has yet to be written to ${queueArn}.` }
}
