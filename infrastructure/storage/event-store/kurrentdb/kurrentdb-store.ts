import { setMaxListeners } from 'node:events'
import type { Log } from '../../../support/log.js'
import { untilAnyAborts } from '../../../support/signals.js'
import { namesUnder, parseAddress } from './address.js'
import { All } from './all.js'
import { Connection, TIMEOUT_MS } from './connection.js'
import { Drops } from './drops.js'
import { follow } from './following.js'
import { openFormat } from './format.js'
import { History } from './history.js'
import { Parts } from './parts.js'
import { Records } from './records.js'
import { Writer } from './writer.js'
import type { EventStore } from '../event-store.js'
import { orClose } from '../../../support/errors.js'

export interface KurrentStoreOptions {
  /** Reads an existing ledger, and writes nothing. */
  readonly readOnly?: boolean
  readonly log?: Log
  /** A stream whose appends do not wait for those of the others, and so may overtake them. */
  readonly urgentStream?: string
  /** How long the server may be silent during a read. The read fails after about twice that. Writes wait longer. */
  readonly timeoutMs?: number
}

/** Opens the event store at an `esdb://` URL. It may have any number of writers and readers. */
export const openKurrentStore = async (
  url: string,
  { readOnly = false, log, urgentStream, timeoutMs = TIMEOUT_MS }: KurrentStoreOptions = {},
): Promise<EventStore> => {
  const address = parseAddress(url)
  const names = namesUnder(address.prefix)
  const history = new History()
  const connection = new Connection(address, log, timeoutMs, history)
  const drops = new Drops(connection, names.drops)
  const parts = new Parts(connection, names)
  const records = new Records(connection, names, drops, parts, history)
  const newWriter = () => new Writer(connection, names, drops, parts, records, history)
  const [usual, urgent] = [newWriter(), newWriter()]
  const writerOf = (stream: string) => (stream === urgentStream ? urgent : usual)

  const format = await orClose(connection, () => openFormat(connection, names.format, address, readOnly))
  const all = new All(connection, records, drops, history, format)
  // A user who may not read $all is told now, since a follower would only keep trying.
  await orClose(connection, () => all.lastPosition())

  const closed = new AbortController()
  // Each follower listens to it.
  setMaxListeners(0, closed.signal)
  let closing: Promise<void> | undefined
  const writing = <A>(write: () => Promise<A>): Promise<A> =>
    closing || readOnly ? Promise.reject(new Error(`The ledger is ${closing ? 'closed' : 'read-only'}.`)) : write()

  return {
    append: (stream, expectedRevision, newRecords) =>
      writing(() => writerOf(stream).append(stream, expectedRevision, newRecords)),
    read: (stream, fromRevision, limit) => records.read(stream, fromRevision, limit),
    readAll: (afterPosition) => all.read(afterPosition),
    lastPosition: () => all.lastPosition(),
    follow: (afterPosition, signal) =>
      untilAnyAborts([signal, closed.signal], (either) =>
        follow({ connection, names, drops, records, all, log }, afterPosition, either),
      ),
    dropPrefix: (stream, beforeRevision) => writing(() => writerOf(stream).dropPrefix(stream, beforeRevision)),
    startAt: (stream, revision) => writing(() => writerOf(stream).startAt(stream, revision)),
    close() {
      closed.abort()
      return (closing ??= Promise.all([usual.finish(), urgent.finish()]).then(() => connection.close()))
    },
  }
}
