// Finds a server that can keep a session, and sets nothing on any that it tries.
import pg from 'pg'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address, Host } from './address.js'

/** Awaits the work, but closes the connection, and so fails the work, if nothing arrives on it for `timeoutMs`. */
export const withIdleTimeout = async <A>(
  { connection }: pg.Client,
  timeoutMs: number,
  work: Promise<A>,
): Promise<A> => {
  const bytesRead = () => ('bytesRead' in connection.stream ? connection.stream.bytesRead : 0)
  let lastBytesRead = bytesRead()
  let pendingCheck: NodeJS.Immediate | undefined
  const check = () => {
    if (bytesRead() === lastBytesRead)
      connection.stream.destroy(new Error(`no answer in ${Math.round(timeoutMs / 1000)} s`))
    lastBytesRead = bytesRead()
  }
  // If it was this process that stalled, the answer is waiting, and is read between the timer and the immediate.
  const timer = setInterval(() => (pendingCheck = setImmediate(check)), timeoutMs)
  try {
    return await work
  } finally {
    clearInterval(timer)
    clearImmediate(pendingCheck)
  }
}

const NO_PG_HBA_ENTRY = '28000'

export const destroy = (client: pg.Client): void => void client.connection.stream.destroy()

const connectToUrl = async (connectionString: string, timeoutMs: number): Promise<pg.Client> => {
  const client = new pg.Client({
    connectionString,
    fallback_application_name: 'ledgerbus',
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  })
  // The statement in progress, or the next one, fails with the same cause.
  client.on('error', () => undefined)
  try {
    await withIdleTimeout(client, timeoutMs, client.connect())
    return client
  } catch (error) {
    destroy(client)
    throw error
  }
}

const isTlsRefused = (error: unknown): boolean =>
  error instanceof pg.DatabaseError
    ? error.code === NO_PG_HBA_ENTRY
    : error instanceof Error && error.message.includes('does not support SSL')

const connectToHost = ({ url, plainUrl }: Host, timeoutMs: number): Promise<pg.Client> =>
  connectToUrl(url, timeoutMs).catch((error: unknown) => {
    if (plainUrl === undefined || !isTlsRefused(error)) throw error
    return connectToUrl(plainUrl, timeoutMs)
  })

/** The server process that runs the client's next statement. */
const backendOf = async (client: pg.Client, timeoutMs: number) => {
  const text = 'SELECT pg_backend_pid() AS pid, pg_is_in_recovery() AS "isStandby"'
  return (await withIdleTimeout(client, timeoutMs, client.query<{ pid: number; isStandby: boolean }>(text))).rows[0]!
}

/**
 * Detects a pooler that shares server processes between clients, since a pooler does not report its mode. In session
 * mode each client keeps one process to itself. Otherwise its process changes between statements, or serves a second
 * client too.
 */
const sharesBackend = async (client: pg.Client, pid: number, host: Host, timeoutMs: number): Promise<boolean> => {
  let other: pg.Client | undefined
  // A pool in session mode may have no process left for the second client.
  const pidOfOther = async () => {
    try {
      other ??= await connectToHost(host, timeoutMs)
      return (await backendOf(other, timeoutMs)).pid
    } catch {
      return undefined
    }
  }
  const hasMoved = async () => (await backendOf(client, timeoutMs)).pid !== pid
  try {
    // Other applications' statements can hide the sharing in any one round.
    for (let round = 0; round < 4; round++) {
      if (await hasMoved()) return true
      const otherPid = await pidOfOther()
      if (otherPid === pid || (await hasMoved())) return true
      if (otherPid === undefined) break
    }
    return false
  } finally {
    if (other) destroy(other)
  }
}

const checkServer = async (client: pg.Client, host: Host, { hosts, shown }: Address, timeoutMs: number) => {
  const { pid, isStandby } = await backendOf(client, timeoutMs)
  // Readers use the primary too, since connections to different hosts would disagree on where the ledger ends.
  if (isStandby && hosts.length > 1) throw new Error('the server is a standby')
  // A pooler gives its clients process ids of its own making.
  const isDirect = 'processID' in client && client.processID === pid
  if (!isDirect && (await sharesBackend(client, pid, host, timeoutMs)))
    throw new OperatorError(
      `The ledger at ${shown} is behind a pooler that shares server connections between clients, as PgBouncer does in transaction mode. ledgerbus keeps locks and settings on its connections. Connect directly, or give it a pool with pool_mode=session.`,
    )
}

/** Returns a function that connects to the first suitable host, starting with the one that last worked. */
export const createConnector = (address: Address, timeoutMs: number) => {
  let { hosts } = address
  return async (): Promise<pg.Client> => {
    const failures: unknown[] = []
    for (const host of hosts) {
      let client: pg.Client | undefined
      try {
        client = await connectToHost(host, timeoutMs)
        await checkServer(client, host, address, timeoutMs)
        hosts = [host, ...hosts.filter((each) => each !== host)]
        return client
      } catch (error) {
        if (client) destroy(client)
        if (error instanceof OperatorError || hosts.length === 1) throw error
        failures.push(error)
      }
    }
    throw new AggregateError(failures)
  }
}
