import { idOf } from '../../../domain/event-sourcing/streams.js'
import { digits, textKey } from '../../tables/tables.js'
import { law, retainedFromSequence, theEvent } from '../law.js'

const TRIES_MAX = 3

interface Unsettled {
  readonly sequence: number
  readonly queueArn: string
  /** A redriven event may fail again before its first dead letter is written. */
  readonly count: number
}

export const deadLettersAreSettled = law({
  name: 'dead-letters-are-settled',
  statement:
    'Each dead-lettered delivery is in one dead letter, which is written to its queue or lost, once and within three tries.',
  watch(context) {
    const unsettled = context.notes.paged<string, Unsettled>('letters')
    const keyOf = (subscriberId: string, sequence: number, queueArn: string) =>
      `${digits(sequence)}/${subscriberId}/${textKey(queueArn)}`

    return {
      record({ event, stream }) {
        if (event.type === 'DeliveriesEnded' && event.end === 'dead-lettered') {
          const { subscriberId, sequences, letters = [], queueArn = '' } = event
          const reported = letters.flatMap((letter) => letter.sequences)
          if (reported.toSorted().join() !== sequences.toSorted().join())
            return 'does not put each of its deliveries in one dead letter'
          for (const sequence of sequences) {
            const key = keyOf(subscriberId, sequence, queueArn)
            unsettled.set(key, { sequence, queueArn, count: (unsettled.get(key)?.count ?? 0) + 1 })
          }
        }
        if (event.type !== 'DeadLetterWritesTried') return undefined
        for (const { sequences, queueArn, number, outcome } of event.writes) {
          if (number + Number(outcome === 'retrying') > TRIES_MAX)
            return `tries a dead letter more than ${TRIES_MAX} times`
          for (const sequence of sequences) {
            const key = keyOf(event.subscriberId, sequence, queueArn)
            const due = unsettled.get(key)
            if (!due && sequence >= retainedFromSequence(context, idOf(stream)))
              return `writes to ${queueArn} of ${theEvent(sequence)}, though no such dead letter was open`
            if (!due || outcome === 'retrying') continue
            if (due.count > 1) unsettled.set(key, { ...due, count: due.count - 1 })
            else unsettled.delete(key)
          }
        }
        return undefined
      },
      finish() {
        const [, left] = (context.observations.drained && unsettled.scan({ limit: 1 })[0]) || []
        return (
          left && {
            cause: `The dead letter to ${left.queueArn} of ${theEvent(left.sequence)} is neither written nor lost.`,
          }
        )
      },
    }
  },
})
