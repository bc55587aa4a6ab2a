// Opens a ledger in PostgreSQL or KurrentDB, the stores that nodes can share.
import { renewalPauseMs } from '../../../domain/server/cluster/members.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Remote } from '../location.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Log } from '../../support/log.js'
import type { EventStore } from './event-store.js'
import { fromRecord } from './record-format.js'
import { orClose } from '../../support/errors.js'

export interface RemoteOptions {
  readonly readOnly?: boolean
  /** Refuses a ledger that a node has open. */
  readonly alone?: boolean
  readonly log?: Log
}

/** Throws if a node is running. KurrentDB has no locks, so this listens for a lease renewal. */
const checkQuiet = async (ledger: EventStore, { shown }: Remote): Promise<void> => {
  if ((await ledger.read(streams.nodes, 0, 1)).length === 0) return
  // Settings bring the whole API with them, which a command that only reads can do without.
  const { DEFAULT_SETTINGS } = await import('../../settings/settings.js')
  const after = await ledger.lastPosition()
  for await (const page of ledger.follow(after, AbortSignal.timeout(2 * renewalPauseMs(DEFAULT_SETTINGS.leaseMs))))
    if (page.length > 0)
      throw new OperatorError(`The ledger at ${shown} is in use by another ledgerbus. Stop every node first.`)
}

/** Connects to a remote ledger, even one whose import is unfinished. */
export const connectTo = async (remote: Remote, options: RemoteOptions): Promise<EventStore> => {
  if (remote.kind === 'postgres')
    return (await import('./postgres/postgres-store.js')).openPostgresStore(remote.url, options)
  const { alone, ...rest } = options
  // Lease renewals must not queue behind the appends of many buses. An import, though, needs every record in order.
  const urgentStream = alone ? undefined : streams.nodes
  const ledger = await (
    await import('./kurrentdb/kurrentdb-store.js')
  ).openKurrentStore(remote.url, { ...rest, urgentStream })
  if (alone) await orClose(ledger, () => checkQuiet(ledger, remote))
  return ledger
}

/** Returns the bundle's digest if an import has begun and not ended. */
export const unfinishedImportIn = async (ledger: EventStore): Promise<string | undefined> => {
  const event = (await ledger.read(streams.importState, 0, 2)).map(fromRecord).at(-1)?.event
  return event?.type === 'ImportStarted' ? event.digest : undefined
}

export const openRemoteLedger = async (remote: Remote, options: RemoteOptions): Promise<EventStore> => {
  const ledger = await connectTo(remote, options)
  return orClose(ledger, async () => {
    if ((await unfinishedImportIn(ledger)) === undefined) return ledger
    throw new OperatorError(
      `The ledger at ${remote.shown} is not whole: its import is running or was interrupted. Import the same bundle again to finish it.`,
    )
  })
}
