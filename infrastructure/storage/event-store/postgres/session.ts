import type pg from 'pg'
import type { Address } from './address.js'
import { createConnector, destroy, withIdleTimeout } from './connect.js'
import { explain } from './explain.js'

export interface Statement extends pg.QueryConfig<unknown[]> {
  /** Overrides the session's timeout for this statement. */
  readonly timeoutMs?: number
}

export type Query = <Row extends object>(statement: Statement) => Promise<Row[]>

interface SessionOptions {
  /** How long the server may send nothing before it counts as unavailable. */
  readonly timeoutMs: number
  /** Runs first on each new connection. */
  readonly onConnect?: (query: Query) => Promise<unknown>
  readonly onNotification?: (payload: string) => void
}

/** The session settings that the statements rely on, whatever the server's or the role's defaults are. */
const settingsFor = ({ schema }: Address, timeoutMs: number) => `
SET search_path = "${schema}";
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
-- A statement that the client has given up on should not stay queued for a lock.
SET lock_timeout = ${Math.round(0.9 * timeoutMs)};
-- The server lets go of a node that has vanished or stopped reading.
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;
-- A plan is made once, perhaps while the tables are empty, and every statement has an index.
SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off`

/**
 * Creates a session: one connection, opened on demand, that runs statements in order. A failure closes it and fails the
 * queued statements too, so that none waits a second time for an unavailable server, or takes effect out of order.
 */
export const createSession = (address: Address, { timeoutMs, onConnect, onNotification }: SessionOptions) => {
  const newClient = createConnector(address, timeoutMs)
  let client: pg.Client | undefined
  let queue: Promise<unknown> = Promise.resolve()
  let isClosed = false

  const queryOn =
    (on: pg.Client): Query =>
    async <Row extends object>(statement: Statement) =>
      (await withIdleTimeout(on, statement.timeoutMs ?? timeoutMs, on.query<Row>(statement))).rows

  const discard = (which: pg.Client | undefined) => {
    if (!which || which !== client) return
    client = undefined
    destroy(which)
  }

  const connect = async (): Promise<pg.Client> => {
    const made = await newClient()
    client = made
    made.on('error', () => discard(made)).on('notification', ({ payload = '' }) => onNotification?.(payload))
    await queryOn(made)({ text: settingsFor(address, timeoutMs) })
    await onConnect?.(queryOn(made))
    return made
  }

  const query: Query = <Row extends object>(statement: Statement) => {
    if (isClosed) return Promise.reject(new Error('The ledger is closed.'))
    const answer = queue.then(async () => {
      try {
        return await queryOn(client ?? (await connect()))<Row>(statement)
      } catch (error) {
        discard(client)
        queue = Promise.resolve()
        throw explain(error, address)
      }
    })
    queue = answer
    return answer
  }

  const close = async (): Promise<void> => {
    isClosed = true
    await queue.catch(() => undefined)
    const last = client
    client = undefined
    if (last) await withIdleTimeout(last, timeoutMs, last.end())
  }

  return { query, close }
}
