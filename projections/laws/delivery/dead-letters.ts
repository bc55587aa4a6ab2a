import { idOf } from '../../../domain/event-sourcing/streams.js'
import { digits, textKey } from '../../tables/tables.js'
import { law, retainedFromSequence, theEvent } from '../law.js'

const TRIES_MAX = 3

interface Owed {
  readonly sequence: number
  readonly queueArn: string
  /** A redriven event may fail again before its first letter is written. */
  readonly letters: number
}

export const deadLettersAreSettled = law({
  name: 'dead-letters-are-settled',
  statement:
    'Each dead-lettered delivery is in one letter, which is written to its queue or lost, once and within three tries.',
  watch(context) {
    const owed = context.notes.paged<string, Owed>('letters')
    const keyOf = (subscriberId: string, sequence: number, queueArn: string) =>
      `${digits(sequence)}/${subscriberId}/${textKey(queueArn)}`

    return {
      record({ event, stream }) {
        if (event.type === 'DeliveriesEnded' && event.end === 'dead-lettered') {
          const { subscriberId, sequences, letters = [], queueArn = '' } = event
          const told = letters.flatMap((letter) => letter.sequences)
          if (told.toSorted().join() !== sequences.toSorted().join())
            return 'does not put each of its deliveries in one letter'
          for (const sequence of sequences) {
            const key = keyOf(subscriberId, sequence, queueArn)
            owed.set(key, { sequence, queueArn, letters: (owed.get(key)?.letters ?? 0) + 1 })
          }
        }
        if (event.type !== 'DeadLetterWritesTried') return undefined
        for (const { sequences, queueArn, number, outcome } of event.writes) {
          if (number + Number(outcome === 'retrying') > TRIES_MAX) return `tries a letter more than ${TRIES_MAX} times`
          for (const sequence of sequences) {
            const key = keyOf(event.subscriberId, sequence, queueArn)
            const due = owed.get(key)
            if (!due && sequence >= retainedFromSequence(context, idOf(stream)))
              return `writes to ${queueArn} of ${theEvent(sequence)}, though no such letter was open`
            if (!due || outcome === 'retrying') continue
            if (due.letters > 1) owed.set(key, { ...due, letters: due.letters - 1 })
            else owed.delete(key)
          }
        }
        return undefined
      },
      finish() {
        const [, left] = (context.observations.drained && owed.scan({ limit: 1 })[0]) || []
        return (
          left && { cause: `The letter to ${left.queueArn} of ${theEvent(left.sequence)} is neither written nor lost.` }
        )
      },
    }
  },
})
