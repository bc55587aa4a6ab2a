// These three are shares of the time limit.
/** What an evaluation may take for nothing. An ordinary one takes a thirtieth of this. */
const ALLOWANCE = 0.001
/** Expressions are slow while they owe more than this. A pause of the whole machine is soon paid off. */
const DEBT_ALLOWED = 0.1
/** No more is owed than this, so that being quick again tells before long. */
const DEBT_MAX = 1
/** A debt that has not grown for this long is forgiven. */
const MEMORY_MS = 60_000

/** Tells slow expressions from the rest by the time that they have taken beyond an allowance for each evaluation. */
export class Slowness {
  readonly #debts = new Map<string, { owed: number; readonly forgiveness: NodeJS.Timeout }>()

  constructor(private readonly timeLimitMs: number) {}

  isSlow(key: string): boolean {
    return this.#debts.size > 0 && (this.#debts.get(key)?.owed ?? 0) > DEBT_ALLOWED
  }

  /** No number of quick evaluations makes up for one that reached the limit. */
  charge(key: string, tookMs: number): void {
    const excess = tookMs < this.timeLimitMs ? tookMs / this.timeLimitMs - ALLOWANCE : Infinity
    const debt = this.#debts.get(key)
    if (debt) {
      const owed = debt.owed + excess
      debt.owed = owed === Infinity ? owed : Math.min(owed, DEBT_MAX)
      if (excess > 0) debt.forgiveness.refresh()
      else if (owed <= 0) this.#forgive(key)
    } else if (excess > 0) {
      this.#debts.set(key, { owed: excess, forgiveness: setTimeout(() => this.#forgive(key), MEMORY_MS).unref() })
    }
  }

  clear(): void {
    for (const key of this.#debts.keys()) this.#forgive(key)
  }

  #forgive(key: string): void {
    clearTimeout(this.#debts.get(key)?.forgiveness)
    this.#debts.delete(key)
  }
}
