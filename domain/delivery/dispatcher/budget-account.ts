import { Holding, type ByteBudget } from '../byte-budget.js'
import type { PendingAttempt, Preparation } from '../call.js'
import type { Delivery } from '../view.js'
import { weightOf } from './batch.js'

/** Reserves and releases one subscription's share of the node's memory budget. */
export class BudgetAccount {
  /** How many bytes the last `ask` was granted, or `undefined` if there was no room. */
  grantedBytes: number | undefined = 0
  /** When the subscription last stopped waiting for room, or Infinity while it waits. */
  waitEndedMs = 0
  readonly #holding: Holding
  /** The size of a delivery that was prepared and found no room. The next to be picked is allowed as much. */
  #discardedBytes = 0
  #unrecordedBytes = 0

  constructor(
    subscriberId: string,
    private readonly budget: ByteBudget,
  ) {
    this.#holding = new Holding(subscriberId)
  }

  get areOthersWaiting(): boolean {
    return this.budget.hasQueue
  }

  /** Asks for room for a delivery. Its size shows only once it is prepared, so this is an estimate. */
  ask({ bytesMax = 0 }: Delivery, likelyBytes: number): boolean {
    const bytes = Math.max(bytesMax, likelyBytes, this.#discardedBytes)
    const isGranted = this.budget.tryAdd(this.#holding, bytes)
    this.grantedBytes = isGranted ? bytes : undefined
    return isGranted
  }

  /**
   * Replaces the estimate with the true size. If that is much larger and does not fit, it releases all and returns
   * false.
   */
  keep(pending: PendingAttempt, prepared: Preparation): boolean {
    const bytes = weightOf(prepared) + (prepared.keptBytes ?? 0)
    const isKept = bytes <= pending.heldBytes || this.budget.mayKeep(this.#holding, pending.heldBytes, bytes)
    if (!isKept) this.#discardedBytes = Math.max(this.#discardedBytes, bytes)
    else if (pending.heldBytes >= this.#discardedBytes) this.#discardedBytes = 0
    this.#resize(pending, isKept ? bytes : 0)
    return isKept
  }

  release(pending: Pick<PendingAttempt, 'heldBytes'>): void {
    this.#resize(pending, 0)
  }

  /** An expression's output stays in memory, and in the budget, until its attempt is recorded. */
  countUnrecorded(bytes: number): void {
    this.budget.adjust(this.#holding, Math.max(0, bytes) - this.#unrecordedBytes)
    this.#unrecordedBytes = Math.max(0, bytes)
  }

  #resize(pending: Pick<PendingAttempt, 'heldBytes'>, bytes: number): void {
    this.budget.adjust(this.#holding, bytes - pending.heldBytes)
    pending.heldBytes = bytes
  }
}
