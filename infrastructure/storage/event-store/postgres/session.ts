import type pg from 'pg'
import type { Address } from './address.js'
import { createConnector, cut, unlessSilent } from './connect.js'
import { explain } from './explain.js'

export interface Statement extends pg.QueryConfig<unknown[]> {
  /** How long the server may say nothing, if not for the session's usual time. */
  readonly patienceMs?: number
}

export type Query = <Row extends object>(statement: Statement) => Promise<Row[]>

interface SessionOptions {
  /** How long the server may say nothing before it counts as away. */
  readonly patienceMs: number
  /** Runs first on each new connection. */
  readonly greet?: (query: Query) => Promise<unknown>
  readonly onNotification?: (payload: string) => void
}

/** Whatever the server's or the role's defaults are, the statements rely on these. */
const settingsFor = ({ schema }: Address, patienceMs: number) => `
SET search_path = "${schema}";
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
-- A statement that the client has given up on should not stay queued for a lock.
SET lock_timeout = ${Math.round(0.9 * patienceMs)};
-- The server lets go of a node that has vanished or stopped reading.
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;
-- A plan is made once, perhaps while the tables are empty, and every statement has an index.
SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off`

/**
 * One connection, made when it is needed, that runs statements in turn. A failure ends it, and fails the statements
 * that were queued too: none of them waits a second time for a server that is away, or takes effect out of order.
 */
export const createSession = (address: Address, { patienceMs, greet, onNotification }: SessionOptions) => {
  const newClient = createConnector(address, patienceMs)
  let client: pg.Client | undefined
  let queue: Promise<unknown> = Promise.resolve()
  let isClosed = false

  const queryOn =
    (on: pg.Client): Query =>
    async <Row extends object>(statement: Statement) =>
      (await unlessSilent(on, statement.patienceMs ?? patienceMs, on.query<Row>(statement))).rows

  const discard = (which: pg.Client | undefined) => {
    if (!which || which !== client) return
    client = undefined
    cut(which)
  }

  const connect = async (): Promise<pg.Client> => {
    const made = await newClient()
    client = made
    made.on('error', () => discard(made)).on('notification', ({ payload = '' }) => onNotification?.(payload))
    await queryOn(made)({ text: settingsFor(address, patienceMs) })
    await greet?.(queryOn(made))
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
    if (last) await unlessSilent(last, patienceMs, last.end())
  }

  return { query, close }
}
