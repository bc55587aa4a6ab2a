import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata, RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Decision, Result } from '../../domain/event-sourcing/refusal.js'
import type { Projections } from '../../projections/projections.js'
import type { Random } from '../support/random.js'
import type { Clock } from '../support/clock.js'
import type { Log } from '../support/log.js'
import type { Settings } from '../settings/settings.js'
import type { StoreOutages } from './store-outages.js'

/** What every part of the running bus works with. */
export interface Context {
  readonly clock: Clock
  readonly random: Random
  readonly log: Log
  readonly settings: Settings
  readonly projections: Projections
  readonly storeOutages: StoreOutages
  /**
   * Runs one decision on one stream. `decide` reads the projections, which hold the whole stream when it is
   * called, and is called again if another writer got in first. Resolves, with the time that `decide` was given
   * and the domain events bear, once they are synced and projected. Rejects if the ledger cannot be written.
   */
  transact(
    stream: string,
    origin: EventMetadata,
    decide: (nowMs: number) => Decision<DomainEvent>,
  ): Promise<Result<number>>
  /** Resolves once all that any node has recorded by now is projected. Nothing, if it always is. */
  catchUp(): Promise<void> | undefined
  /** Runs work with the same key one at a time, on whichever node. It guards a rule that spans streams. */
  withLock<A>(key: string, work: () => Promise<A>): Promise<A>
  /** Shuts out another node's first append to the stream, which may still be on its way. */
  fence(stream: string): Promise<void>
  /** Calls `listener` with each new domain event, once its whole append is projected. */
  onRecorded(listener: (recorded: RecordedEvent<DomainEvent>) => void): void
  /** The same, for those that another node appended. */
  onRecordedElsewhere(listener: (recorded: RecordedEvent<DomainEvent>) => void): void
  /**
   * Runs work that no caller waits for, logging a failure and trying again after a pause.
   * Shutting down waits for a try in progress and starts no other.
   */
  inBackground(what: string, work: () => Promise<unknown>): void
}
