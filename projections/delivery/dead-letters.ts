import type { DeliveriesEnded, DeadLetterAttempt } from '../../domain/delivery/events.js'
import type { PendingDeadLetter } from '../../domain/delivery/view.js'
import { digits, entriesOf, valuesOf, type Tables } from '../tables/tables.js'
import { ERASED } from '../../domain/event-sourcing/erased.js'

const dueKey = ({ dueMs, id }: PendingDeadLetter): string => `${digits(dueMs)}/${id}`

/** One subscriber's dead letters that are neither written nor lost. */
export const createDeadLetters = (tables: Tables, subscriberId: string) => {
  /** An id starts with the letter's lowest sequence number. */
  const letters = tables.paged<string, PendingDeadLetter>(`letters/${subscriberId}`)
  const due = tables.paged<string, string>(`letters-due/${subscriberId}`)

  const put = (letter: PendingDeadLetter): void => {
    letters.set(letter.id, letter)
    due.set(dueKey(letter), letter.id)
  }

  return {
    next: (limit: number) => valuesOf(due, { limit }).flatMap((id) => letters.get(id) ?? []),
    oldest: (): PendingDeadLetter | undefined => valuesOf(letters, { limit: 1 })[0],

    /** Returns the lowest sequence number, from that one on, that is in a pending dead letter, or Infinity. */
    firstSequenceFrom(from: number): number {
      let first = Infinity
      for (const [id, { sequences }] of entriesOf(letters)) {
        if (parseInt(id) >= first) break
        for (const sequence of sequences) if (sequence >= from) first = Math.min(first, sequence)
      }
      return first
    },

    open({ letters = [], queueArn, code, exhausted }: DeliveriesEnded, revision: number, endedMs: number): void {
      if (queueArn === undefined || code === undefined) return
      for (const letter of letters) {
        const id = `${digits(Math.min(...letter.sequences))}/${revision}`
        put({ ...letter, id, queueArn, code, exhausted, endedMs, triesMade: 0, dueMs: endedMs })
      }
    },

    /** Takes the last answer's words out of the dead letters of those bus events. */
    eraseAnswers(sequences: ReadonlySet<number>): void {
      for (const [id, letter] of entriesOf(letters))
        if (letter.sequences.some((sequence) => sequences.has(sequence)))
          letters.set(id, { ...letter, message: ERASED, targetRequestId: undefined })
    },

    note({ letterId, sequences, number, retryAtMs }: DeadLetterAttempt): void {
      const letter = letters.get(letterId)
      // A rebuild reads the writes of dead letters whose first record retention has dropped.
      if (!letter) return
      letters.delete(letterId)
      due.delete(dueKey(letter))
      if (retryAtMs !== undefined) return put({ ...letter, triesMade: number, dueMs: retryAtMs })
      const left = letter.sequences.filter((sequence) => !sequences.includes(sequence))
      if (left.length > 0) put({ ...letter, sequences: left })
    },
  }
}
