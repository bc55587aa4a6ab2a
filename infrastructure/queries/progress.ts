import type { EventStore } from '../storage/event-store/event-store.js'
import { createPause, type Watch } from './sources.js'

/** For a walk to the end of the ledger, to call with each position that it reaches. */
export const showingProgress = async (ledger: EventStore, watch: Watch) => {
  const last = await ledger.lastPosition()
  const pause = createPause(watch)
  // Retention may have dropped most positions, and a checkpoint may cover them.
  let first: bigint | undefined
  return (position: bigint): Promise<void> => {
    first ??= position
    if (first < last) watch.onProgress?.(Number(position - first), Number(last - first))
    return pause()
  }
}
