// Detects records that have changed since they were written. An answer that rests on one says so, without `verify`.
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { QueryContext } from '../context/query.js'
import type { Revisions } from '../../ledger/read-stream.js'

export interface Damage {
  readonly stream: string
  readonly revision: number
  /** An altered record can be read, but does not match its hash. */
  readonly problem: 'altered' | 'unreadable'
  readonly summary: string
}

export interface MaybeDamaged {
  /** The first few damaged records that the answer rests on, if there are any. */
  readonly damage?: readonly Damage[]
}

export const damageMember = (damage: readonly Damage[]): MaybeDamaged => (damage.length > 0 ? { damage } : {})

/** Takes the place of a domain event that cannot be decoded. */
export interface Unreadable {
  readonly type: 'Unreadable'
  readonly storedType: string
  /** The record's body, as the store has it. */
  readonly text: string
  readonly payloads?: readonly Uint8Array[]
}

export type Checked = RecordedEvent<DomainEvent | Unreadable> & { readonly damage?: Damage }

export interface CheckableQueryContext extends QueryContext {
  /** Like `read`, but marks what is damaged. `verify` has no need of it, since it checks each record as it goes. */
  readChecked?(...range: Parameters<QueryContext['read']>): Promise<Checked[]>
}

/** A ledger may be damaged throughout, and `verify` is there to list it all. */
const REPORTED_MAX = 20

export interface HashChecks {
  /** A context whose `read` checks each record against its hash. */
  readonly context: QueryContext
  /** Gives the damage of a record that was read, or of a copy that was read in its place. */
  readonly damageOf: (recorded: Pick<Checked, 'position'>) => Damage | undefined
  /** The first few damaged records that have been read. */
  readonly found: () => Damage[]
  /** The damaged records that have been read in that part of a stream. */
  readonly foundIn: (stream: string, revisions: Revisions) => Damage[]
}

/**
 * Wraps a context so that its reads check hashes and collect the damage. A listing can continue past an unreadable
 * record, so it sets `givesUnreadable`. Any other query would draw a wrong conclusion from the gap, so by default the
 * read rejects, as an unchecked one does.
 */
export const withHashChecks = (context: CheckableQueryContext, { givesUnreadable = false } = {}): HashChecks => {
  const damaged = new Map<bigint, Damage>()
  const read: QueryContext['read'] = async (...range) => {
    const page: Checked[] = await (context.readChecked?.(...range) ?? context.read(...range))
    for (const { position, damage } of page) {
      if (damage?.problem === 'unreadable' && !givesUnreadable) return context.read(...range)
      if (damage) damaged.set(position, damage)
    }
    // Readers pass over a type that they do not know.
    return page as RecordedEvent<DomainEvent>[]
  }
  return {
    context: { ...context, read },
    damageOf: ({ position }) => damaged.get(position),
    found: () => [...damaged.values()].slice(0, REPORTED_MAX),
    foundIn: (stream, { from, below }) =>
      [...damaged.values()].filter((each) => each.stream === stream && each.revision >= from && each.revision < below),
  }
}
