import type { PendingAttempt, Preparation } from '../call.js'
import type { Subscription } from '../subscription.js'
import { placeOf, type Delivery } from '../view.js'

/**
 * Returns when a delivery stops waiting for others to share its call. One that has been in a call has waited already.
 */
export const windowEndMs = (
  { ingestedMs, retry, batchSizeMax }: Delivery,
  { MaxBatchWindowInSeconds }: Subscription['batching'],
): number => (retry || batchSizeMax || MaxBatchWindowInSeconds === 0 ? 0 : ingestedMs + MaxBatchWindowInSeconds * 1000)

/** Returns the bytes that an attempt counts against its target's limit for a call. */
export const weightOf = ({ bytes, extraBytes }: Preparation): number => bytes + extraBytes

/**
 * A call has one set of parameters, which go with the filter version. The parts of a split batch take in no others. A
 * stream's batch is of one shard, and takes in no others when it is retried.
 */
export const mayShareCall = ({ pipe }: Subscription, a: Delivery, b: Delivery): boolean =>
  a.filterVersion === b.filterVersion &&
  a.batchSizeMax === b.batchSizeMax &&
  (!pipe?.isStream || (a.group === b.group && a.retry?.attemptsMade === b.retry?.attemptsMade))

/** A pending attempt in its batch. If `prepared` is `undefined` after preparation, the delivery is put back. */
export interface BatchEntry<Prepared extends Preparation> extends PendingAttempt {
  readonly batch: Batch<Prepared>
  prepared: Prepared | undefined
}

/** Batches start with this shared array, because a first push allocates room for many and most batches hold one. */
const NO_ENTRIES: never[] = []

const byPlace = (a: PendingAttempt, b: PendingAttempt): number => (placeOf(a.delivery) < placeOf(b.delivery) ? -1 : 1)

/** The attempts that are meant for one call, from when the first is picked until the call is made. */
export class Batch<Prepared extends Preparation> {
  entries: BatchEntry<Prepared>[] = NO_ENTRIES
  unpreparedCount = 0
  /** The size of the entries that are prepared so far. */
  bytes = 0

  constructor(
    /** How many times its batcher had put back all its batches when this one began. */
    readonly generation: number,
  ) {}

  add({ subscription, pinned, delivery, deliveryType, heldBytes }: PendingAttempt): BatchEntry<Prepared> {
    const entry = { subscription, pinned, delivery, deliveryType, heldBytes, batch: this, prepared: undefined }
    this.unpreparedCount++
    if (this.entries === NO_ENTRIES) this.entries = [entry]
    else this.entries.push(entry)
    return entry
  }

  setPrepared(entry: BatchEntry<Prepared>, prepared: Prepared | undefined): void {
    this.unpreparedCount--
    entry.prepared = prepared
    if (prepared) this.bytes += weightOf(prepared)
  }

  /**
   * Visits the entries in publish order, passing what was prepared for each that goes in the call. It passes
   * `undefined` for those past the byte limit, and for those behind one of their group that will not reach the target.
   * An entry that is too large by itself goes alone, to be refused.
   */
  pack(bytesMax: number, visit: (pending: BatchEntry<Prepared>, going: Prepared | undefined) => void): void {
    let heldUpGroups: Set<string> | undefined
    let bytes = 0
    let isEmpty = true
    for (const entry of this.entries.sort(byPlace)) {
      const { group } = entry.delivery
      const prepared = group !== undefined && heldUpGroups?.has(group) ? undefined : entry.prepared
      if (prepared) bytes += weightOf(prepared)
      const going = isEmpty || bytes <= bytesMax ? prepared : undefined
      if (going && !going.failure) isEmpty = false
      else if (group !== undefined) (heldUpGroups ??= new Set()).add(group)
      visit(entry, going)
    }
  }
}
