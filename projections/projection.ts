import type { Category, DomainEvent, EventOf } from '../domain/catalogue.js'
import type { RecordedEvent } from '../domain/event-sourcing/recorded.js'
import type { StreamCut } from '../domain/stream-truncation.js'
import type { BusEventsKept } from '../domain/undelivered/events.js'

/**
 * A projection folds domain events into tables that are quick to query: a read model.
 *
 * It keeps all its state in the `Tables` that it is given, and reads no clock. The projector gives it each domain event
 * once, in order, and saves the tables together with a checkpoint. So the tables can be deleted at any time, and a
 * rebuild from the ledger makes them again. `resources/filter-changes.ts` is a short example.
 */
export interface Projection {
  readonly name: string
  /** A handler for each category of stream that the projection reads. */
  readonly on: { readonly [C in Category]?: (recorded: RecordedEvent<EventOf<C>>) => void }
  /** A handler for the streams of every other category. */
  readonly onAny?: (recorded: RecordedEvent<DomainEvent>) => void
  /** Deletes whatever refers to the records that retention has just dropped from the start of a stream. */
  readonly truncate?: (truncation: Truncation) => void
  /** Restores the snapshot in a truncation. A rebuild cannot read dropped records, so it starts with all of these. */
  readonly startFrom?: (truncation: StreamCut) => void
  /** Restores a copy that retention made of undelivered bus events. A rebuild takes these after the truncations. */
  readonly startFromCopy?: (copy: RecordedEvent<BusEventsKept>) => void
}

/** A truncation, which drops a stream's records from `fromRevision` up to `beforeRevision`. */
export interface Truncation extends StreamCut {
  readonly category: string
  readonly fromRevision: number
}

/** Checks that an object is a projection, and keeps the types of the queries that it has besides. */
export const projection = <P extends Projection>(definition: P): P => definition
