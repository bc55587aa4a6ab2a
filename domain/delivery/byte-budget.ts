/** The part of the budget that only small calls may use, so that large ones cannot make them wait. */
const RESERVE_SHARE = 1 / 8
/** A subscription's calls are small while they hold no more than this part of the budget. */
const SMALL_SHARE = 1 / 512

/** What one subscription holds of its node's budget. Only the budget changes it. */
export class Holding {
  bytes = 0
  /** The part of `bytes` that is in the reserve. */
  reservedBytes = 0
  /** The size of the delivery that it is waiting to prepare. */
  wantedBytes = 0

  constructor(readonly subscriberId: string) {}
}

/**
 * Bounds the bytes that a node's deliveries hold from when they are picked until their outcomes are recorded.
 *
 * While more than half of the budget is in use, each subscription may hold an equal share, or one delivery if that is
 * larger. Those that find no room wait in a queue, and are admitted in order.
 */
export class ByteBudget {
  #bytes = 0
  #reservedBytes = 0
  readonly #holders = new Set<Holding>()
  readonly #queue = new Set<Holding>()
  /** The holding that has just left the queue, and so need not wait behind it. */
  #admitted: Holding | undefined

  constructor(private readonly bytesMax: number) {}

  get hasQueue(): boolean {
    return this.#queue.size > 0
  }

  /** Adds the bytes to the holding if they fit. Otherwise the holding waits: in the queue, or for its own calls to end. */
  tryAdd(holding: Holding, bytes: number): boolean {
    if (this.#exceedsShare(holding, bytes)) return false
    if ((this.hasQueue && holding !== this.#admitted) || !this.#fits(bytes)) {
      if (!this.#fitsReserve(holding, bytes)) {
        holding.wantedBytes = bytes
        this.#queue.add(holding)
        return false
      }
      holding.reservedBytes += bytes
      this.#reservedBytes += bytes
    }
    this.adjust(holding, bytes)
    return true
  }

  /** Adds bytes that are already in memory, whether or not they fit. A negative number releases some. */
  adjust(holding: Holding, bytes: number): void {
    if (bytes === 0) return
    if (holding.bytes === 0) this.#holders.add(holding)
    holding.bytes += bytes
    this.#bytes += bytes
    if (holding.bytes === 0) this.#holders.delete(holding)
    const unreserved = Math.min(holding.reservedBytes, Math.max(0, -bytes))
    holding.reservedBytes -= unreserved
    this.#reservedBytes -= unreserved
  }

  /** Whether a delivery that proved larger than its estimate may be kept. An expression can make 10 MiB of anything. */
  mayKeep(holding: Holding, estimate: number, actual: number): boolean {
    const excess = actual - estimate
    if (excess <= Math.max(estimate, this.bytesMax * SMALL_SHARE)) return true
    return holding.bytes + excess <= this.bytesMax / 2 && this.#bytes + excess <= this.bytesMax
  }

  /**
   * Removes and returns the first in the queue, if there is now room for it. It may add bytes until the next `admit`.
   */
  admit(): Holding | undefined {
    this.#admitted = undefined
    if (!this.hasQueue) return undefined
    const [first] = this.#queue
    if (this.#fits(first!.wantedBytes) && this.#queue.delete(first!)) this.#admitted = first
    return this.#admitted
  }

  /** A share is counted as though one more subscription were active, which leaves room for the next. */
  #exceedsShare({ bytes: heldBytes }: Holding, bytes: number): boolean {
    if (heldBytes === 0 || (!this.hasQueue && this.#bytes + bytes <= this.bytesMax / 2)) return false
    return heldBytes + bytes > this.bytesMax / (this.#holders.size + this.#queue.size + 1)
  }

  /** A delivery that is larger than the budget goes alone. */
  #fits(bytes: number): boolean {
    const usedBytes = this.#bytes - this.#reservedBytes
    return usedBytes === 0 || usedBytes + bytes <= this.bytesMax * (1 - RESERVE_SHARE)
  }

  #fitsReserve({ bytes: heldBytes }: Holding, bytes: number): boolean {
    const { bytesMax } = this
    return heldBytes + bytes <= bytesMax * SMALL_SHARE && this.#reservedBytes + bytes <= bytesMax * RESERVE_SHARE
  }
}
