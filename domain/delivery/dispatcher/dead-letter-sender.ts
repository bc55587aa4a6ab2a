import type { AttemptResult } from '../../targets/attempt-result.js'
import type { DeadLetterAttempt } from '../events.js'
import { afterDeadLetterAttempt, beforeDeadLetterAttempt, ERASED_LETTER } from '../lifecycle.js'
import type { PendingDeadLetters, PendingDeadLetter } from '../view.js'
import type { PendingEvents } from './pending-events.js'
import type { Eligibility } from './eligibility.js'

const AT_ONCE_MAX = 32

/** What came of sending one dead letter. */
export interface DeadLetterResult {
  /** One for each message that the letter made. */
  readonly messages: readonly { readonly sequences: readonly number[]; readonly result: AttemptResult }[]
  /** A random number in [0, 1). */
  readonly jitter: number
}

/** Sends one subscription's dead letters to their queue, a few at a time. No delivery waits for it. */
export class DeadLetterSender {
  /** The ids of the dead letters that are being sent, or whose outcome is not yet recorded. */
  readonly #taken = new Set<string>()
  /** No letter that could be taken is due before this. */
  dueMs = 0

  constructor(
    private readonly letters: PendingDeadLetters,
    private readonly eligibility: Eligibility,
    private readonly pendingEvents: PendingEvents,
  ) {}

  get isBusy(): boolean {
    return this.#taken.size > 0
  }

  expectLetters(): void {
    this.dueMs = 0
  }

  release(letterId: string): void {
    this.#taken.delete(letterId)
    this.expectLetters()
  }

  /** Takes and returns the dead letters to send now. */
  take(nowMs: number): PendingDeadLetter[] {
    if (nowMs < this.dueMs) return []
    const free = this.letters
      .next(AT_ONCE_MAX)
      .filter(({ id }) => !this.#taken.has(id))
      .slice(0, AT_ONCE_MAX - this.#taken.size)
    this.dueMs = free.find(({ dueMs }) => dueMs > nowMs)?.dueMs ?? Infinity
    const wanted: PendingDeadLetter[] = []
    for (const letter of free.filter(({ dueMs }) => dueMs <= nowMs)) {
      this.#taken.add(letter.id)
      const overdue = beforeDeadLetterAttempt(this.eligibility.uptimeSince(letter.endedMs, nowMs))
      const erased = letter.sequences.filter((sequence) => this.eligibility.isErased(sequence))
      if (erased.length > 0) this.#note(letter, { sequences: erased, ...ERASED_LETTER })
      else if (overdue) this.#note(letter, { sequences: letter.sequences, ...overdue })
      else wanted.push(letter)
    }
    return wanted
  }

  finish(letter: PendingDeadLetter, { messages, jitter }: DeadLetterResult, nowMs: number): void {
    for (const { sequences, result } of messages) {
      const outcome = afterDeadLetterAttempt(result, letter.triesMade + 1, jitter, nowMs)
      this.#note(letter, { sequences, targetRequestId: result.targetRequestId, ...outcome })
    }
  }

  #note(
    { id, queueArn, triesMade }: PendingDeadLetter,
    write: Omit<DeadLetterAttempt, 'letterId' | 'queueArn' | 'number'>,
  ): void {
    this.pendingEvents.tried({ letterId: id, queueArn, number: triesMade + 1, ...write })
  }
}
