import type { RecordedEvent } from '@eventstore/db-client'
import type { Call } from './connection.js'
import { readEventsIn, settingsIn } from './streams.js'

/** Where an event is, in its stream and in `$all`. */
interface EventRef extends Pick<RecordedEvent, 'streamId' | 'revision' | 'id'> {
  readonly commit: bigint
}

/** Remembers the latest record that this process read or wrote. A server that lacks it has lost records. */
export class History {
  #latest: EventRef | undefined

  /** The ledger reaches at least this far. */
  get position(): bigint {
    return this.#latest?.commit ?? 0n
  }

  saw({ streamId, revision, id }: Omit<EventRef, 'commit'>, commit: bigint): void {
    if (commit > this.position) this.#latest = { streamId, revision, id, commit }
  }

  async isKept(call: Call): Promise<boolean> {
    if (!this.#latest) return true
    const { streamId, revision, id } = this.#latest
    const [event] = await readEventsIn(call, streamId, { fromRevision: revision, maxCount: 1 })
    if (event?.revision === revision) return event.id === id
    // Retention may have dropped it since.
    return Number((await settingsIn(call, streamId)).settings.$tb) > revision
  }
}
