import { OperatorError } from '../../../support/operator-error.js'
import type { Log } from '../../../support/log.js'
import { createFollowers } from '../followers.js'
import { HistoryLost } from '../history-lost.js'
import type { EventStore, StoredRecord } from '../event-store.js'
import { addressOf } from './address.js'
import { createAppender } from './appender.js'
import { Unavailable } from './explain.js'
import * as Records from './records.js'
import { lockLedger, findLedger, listen, updateRoutines } from './schema.js'
import { createSession, type Query, type Statement } from './session.js'
import { Tail } from './tail.js'

interface PostgresStoreOptions {
  /** Reads an existing ledger, beside its writers if it has any. */
  readonly readOnly?: boolean
  /** Refuses a ledger that another writer has open, and keeps other writers out. */
  readonly alone?: boolean
  readonly log?: Log
  /** How long a write may go unanswered before the server counts as unavailable. Reads wait longer. */
  readonly timeoutMs?: number
  /** How often an idle connection is checked, and a lost one reopened. */
  readonly heartbeatMs?: number
}

/** Opens the event store in one schema of a PostgreSQL database. It may have any number of writers and readers. */
export const openPostgresStore = async (url: string, options: PostgresStoreOptions = {}): Promise<EventStore> => {
  const { readOnly = false, alone = false, log, heartbeatMs = 500 } = options
  // Only a server has callers who are better off with a quick refusal.
  const { timeoutMs = readOnly || alone ? 10_000 : 2000 } = options
  const address = addressOf(url)
  const tail = new Tail()
  let isOpen = false
  let closing: Promise<void> | undefined
  let lost: HistoryLost | undefined

  /** Fails the store for good. Lost records stay lost, even if other nodes make the ledger as long as it was. */
  const giveUp = (error: HistoryLost): never => {
    lost ??= error
    followers.wake()
    throw lost
  }

  const checked =
    (query: Query): Query =>
    <Row extends object>(statement: Statement) =>
      lost
        ? Promise.reject(lost)
        : query<Row>(statement).catch((error: unknown) => {
            if (error instanceof HistoryLost) giveUp(error)
            throw error
          })

  const reach = (position: bigint): bigint => {
    if (tail.reach(position)) followers.wake()
    return position
  }

  const lastPosition = async (query: Query): Promise<bigint> =>
    reach((await Records.lastPosition(checked(query), tail.seen)) ?? giveUp(new HistoryLost(address.shown)))

  // The connection that writes holds the advisory lock, so that nothing is written without it. It also listens, so the
  // notification of this process's own append arrives with its answer.
  const main = createSession(address, {
    timeoutMs,
    async onConnect(query) {
      await findLedger(query, address, !readOnly && !isOpen)
      if (!readOnly) await lockLedger(query, address, alone)
      await lastPosition(query)
      if (!readOnly) await updateRoutines(query, address)
      await listen(query, address)
    },
    onNotification: (payload) => /^\d+$/.test(payload) && tail.hear(BigInt(payload)) && followers.wake(),
  })
  const reader = createSession(address, { timeoutMs: 2.5 * timeoutMs, onConnect: lastPosition })
  // Every API call waits for the last position, which should not wait for a page or a commit.
  const probe = createSession(address, { timeoutMs })

  const readAll = async (afterPosition: bigint) => {
    const page = await Records.readAll(checked(reader.query), tail.seen, afterPosition)
    // An empty page means either the end of the ledger or lost records, and only this call tells which.
    if (page.length === 0) await lastPosition(reader.query)
    tail.saw(page.at(-1))
    reach(page.at(-1)?.position ?? 0n)
    return page
  }

  const nextPage = async (afterPosition: bigint): Promise<StoredRecord[]> => {
    if (lost) throw lost
    if (!tail.mayGoPast(afterPosition)) return []
    // The notification of this process's own commit can arrive before its answer.
    if (!tail.isOwn(afterPosition + 1n)) await appender.committed()
    if (tail.isOwn(afterPosition + 1n)) return tail.ownAfter(afterPosition)
    return readAll(afterPosition).catch((error: unknown) => {
      if (error instanceof Unavailable || closing) return []
      throw error
    })
  }
  const followers = createFollowers(nextPage, heartbeatMs)

  const write: Query = (statement) =>
    readOnly
      ? Promise.reject(new OperatorError(`The ledger at ${address.shown} is open read-only.`))
      : checked(main.query)(statement)

  const appender = createAppender(async (group) => {
    const { results, stored, position } = await Records.appendAll(write, tail.seen, group)
    tail.wrote(stored)
    reach(position)
    return results
  })

  // A heartbeat is needed because notifications are lost with their connection, and a dead one is noticed only on use.
  let heartbeat: NodeJS.Timeout | undefined
  let isUnavailable = false
  const sendHeartbeat = async () => {
    try {
      await lastPosition(main.query)
      if (isUnavailable) log?.info({}, 'The ledger is back')
      isUnavailable = false
    } catch (error) {
      if (!isUnavailable && !closing && !lost) log?.warn({ cause: (error as Error).message }, 'The ledger is away')
      isUnavailable = true
    }
    if (!closing) heartbeat = setTimeout(() => void sendHeartbeat(), heartbeatMs).unref()
  }

  await lastPosition(main.query)
  isOpen = true
  heartbeat = setTimeout(() => void sendHeartbeat(), heartbeatMs).unref()

  return {
    append: (stream, expectedRevision, records) =>
      closing
        ? Promise.reject(new Error('The ledger is closed.'))
        : appender.append({ stream, expectedRevision, records }),
    read: (...range) => Records.read(checked(reader.query), ...range),
    readAll,
    lastPosition: () => lastPosition(probe.query),
    follow: followers.follow,

    async dropPrefix(stream, beforeRevision) {
      tail.dropped(stream, beforeRevision)
      // Appends carry on between the steps.
      while (await Records.dropSome(write, tail.seen, stream, beforeRevision));
    },

    async erasePayloads(erasures) {
      for (const erasure of erasures) await Records.erasePayloads(write, erasure)
      tail.forgetAll()
    },

    // VACUUM FULL would stop every node for as long as it takes to copy the ledger, so it is left to the operator.
    purge: () =>
      Promise.resolve({
        caveats: [],
        remains: [
          `PostgreSQL keeps the old rows in its files until you run VACUUM FULL ${address.schema}.records, and in its write-ahead log until that is recycled. Its standbys and archived logs have them too.`,
        ],
      }),

    startAt: (stream, revision) => Records.startAt(write, tail.seen, stream, revision),

    close() {
      followers.end()
      clearTimeout(heartbeat)
      return (closing ??= appender
        .drained()
        .then(async () => void (await Promise.all([main, reader, probe].map((session) => session.close())))))
    },
  }
}
