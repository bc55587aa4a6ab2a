import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata, RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Decision, Result } from '../../domain/event-sourcing/refusal.js'
import type { Projections } from '../../projections/projections.js'
import type { Random } from '../support/random.js'
import type { Clock } from '../support/clock.js'
import type { Log } from '../support/log.js'
import type { Settings } from '../settings/settings.js'
import type { StoreOutages } from './store-outages.js'

/** The services that every part of a running server uses. */
export interface Context {
  readonly clock: Clock
  readonly random: Random
  readonly log: Log
  readonly settings: Settings
  readonly projections: Projections
  readonly storeOutages: StoreOutages
  /**
   * Runs one command on one stream, through the `CommandHandler`. `decide` reads the projections, which hold the whole
   * stream when it is called, and is called again after a conflict. Resolves with the time of the domain events once
   * they are durable and projected. Rejects if the ledger cannot be written.
   */
  transact(
    stream: string,
    origin: EventMetadata,
    decide: (nowMs: number) => Decision<DomainEvent>,
  ): Promise<Result<number>>
  /** Resolves once all that any node has recorded by now is projected. A sole node returns `undefined`. */
  catchUp(): Promise<void> | undefined
  /** Runs work under a lock that all nodes respect. It guards an invariant that spans streams. */
  withLock<A>(key: string, work: () => Promise<A>): Promise<A>
  /** Closes a stream that has no record yet against another node's first append, which may still be on its way. */
  fence(stream: string): Promise<void>
  /** Calls `listener` with each new domain event, once its whole append is projected. */
  onRecorded(listener: (recorded: RecordedEvent<DomainEvent>) => void): void
  /** Works like `onRecorded`, but only for the domain events that another node appended. */
  onRecordedElsewhere(listener: (recorded: RecordedEvent<DomainEvent>) => void): void
  /**
   * Runs work that no caller waits for, logging a failure and trying again after a pause.
   * Shutting down waits for a try in progress and starts no other.
   */
  inBackground(what: string, work: () => Promise<unknown>): void
}
