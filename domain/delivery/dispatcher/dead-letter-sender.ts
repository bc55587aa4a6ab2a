import type { AttemptResult } from '../../targets/attempt-result.js'
import type { DeadLetterAttempt } from '../events.js'
import { backoffMs } from '../retry.js'
import type { PendingDeadLetters, PendingDeadLetter } from '../view.js'
import type { PendingEvents } from './pending-events.js'
import type { Eligibility } from './eligibility.js'

const TRIES_MAX = 3
const AT_ONCE_MAX = 32
/** An open letter holds back retention, so a queue that is slower than the failures may not keep it for ever. */
const PATIENCE_MS = 86_400_000
const OVERDUE = { code: 'THROTTLING', message: 'The letter waited a day for its turn.' } as const

export interface DeadLetterResult {
  /** One for each message that the letter made. */
  readonly messages: readonly { readonly sequences: readonly number[]; readonly result: AttemptResult }[]
  /** In [0, 1). */
  readonly jitter: number
}

/** Takes one subscriber's dead letters to their queue, a few at a time. No delivery waits for it. */
export class DeadLetterSender {
  /** Being written, or with an outcome that is not yet recorded. */
  readonly #taken = new Set<string>()
  /** No letter that could be taken is due before this. */
  dueMs = 0

  constructor(
    private readonly letters: PendingDeadLetters,
    private readonly standing: Eligibility,
    private readonly outcomes: PendingEvents,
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

  /** The letters to write now. */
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
      if (this.standing.uptimeSince(letter.endedMs, nowMs) < PATIENCE_MS) wanted.push(letter)
      else this.#note(letter, { sequences: letter.sequences, outcome: 'lost', ...OVERDUE })
    }
    return wanted
  }

  finish(letter: PendingDeadLetter, tried: DeadLetterResult | undefined, nowMs: number): void {
    if (!tried) return this.release(letter.id)
    const number = letter.triesMade + 1
    const afterFailure =
      number < TRIES_MAX
        ? ({ outcome: 'retrying', retryAtMs: nowMs + backoffMs(number, tried.jitter) } as const)
        : ({ outcome: 'lost' } as const)
    for (const { sequences, result } of tried.messages) {
      const { failure, targetRequestId } = result
      const outcome = failure && { ...afterFailure, code: failure.code, message: failure.message }
      this.#note(letter, { sequences, targetRequestId, ...(outcome ?? { outcome: 'written' }) })
    }
  }

  #note(
    { id, queueArn, triesMade }: PendingDeadLetter,
    write: Omit<DeadLetterAttempt, 'letterId' | 'queueArn' | 'number'>,
  ): void {
    this.outcomes.tried({ letterId: id, queueArn, number: triesMade + 1, ...write })
  }
}
