// Finds a server that can keep a session, and sets nothing on any that it tries.
import pg from 'pg'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address, Host } from './address.js'

/** Cuts the connection, which fails the work, once nothing has arrived on it for that long. */
export const unlessSilent = async <A>({ connection }: pg.Client, patienceMs: number, work: Promise<A>): Promise<A> => {
  const bytesRead = () => ('bytesRead' in connection.stream ? connection.stream.bytesRead : 0)
  let heard = bytesRead()
  let verdict: NodeJS.Immediate | undefined
  const judge = () => {
    if (bytesRead() === heard) connection.stream.destroy(new Error(`no answer in ${Math.round(patienceMs / 1000)} s`))
    heard = bytesRead()
  }
  // If it was this process that stalled, the answer is waiting, and is read between the timer and the immediate.
  const timer = setInterval(() => (verdict = setImmediate(judge)), patienceMs)
  try {
    return await work
  } finally {
    clearInterval(timer)
    clearImmediate(verdict)
  }
}

const NO_PG_HBA_ENTRY = '28000'

export const cut = (client: pg.Client): void => void client.connection.stream.destroy()

const connectToUrl = async (connectionString: string, patienceMs: number): Promise<pg.Client> => {
  const client = new pg.Client({
    connectionString,
    fallback_application_name: 'ledgerbus',
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  })
  // The statement in progress, or the next one, fails with the same cause.
  client.on('error', () => undefined)
  try {
    await unlessSilent(client, patienceMs, client.connect())
    return client
  } catch (error) {
    cut(client)
    throw error
  }
}

const isTlsRefused = (error: unknown): boolean =>
  error instanceof pg.DatabaseError
    ? error.code === NO_PG_HBA_ENTRY
    : error instanceof Error && error.message.includes('does not support SSL')

const connectToHost = ({ url, plainUrl }: Host, patienceMs: number): Promise<pg.Client> =>
  connectToUrl(url, patienceMs).catch((error: unknown) => {
    if (plainUrl === undefined || !isTlsRefused(error)) throw error
    return connectToUrl(plainUrl, patienceMs)
  })

/** The server process that runs the client's next statement. */
const backendOf = async (client: pg.Client, patienceMs: number) => {
  const text = 'SELECT pg_backend_pid() AS pid, pg_is_in_recovery() AS "isStandby"'
  return (await unlessSilent(client, patienceMs, client.query<{ pid: number; isStandby: boolean }>(text))).rows[0]!
}

/**
 * A pooler does not say which mode it is in. In session mode each client keeps a server process to itself. In the other
 * modes a client's process changes between statements, or serves a second client too.
 */
const sharesBackend = async (client: pg.Client, pid: number, host: Host, patienceMs: number): Promise<boolean> => {
  let other: pg.Client | undefined
  // A pool in session mode may have no process left for the second client.
  const pidOfOther = async () => {
    try {
      other ??= await connectToHost(host, patienceMs)
      return (await backendOf(other, patienceMs)).pid
    } catch {
      return undefined
    }
  }
  const hasMoved = async () => (await backendOf(client, patienceMs)).pid !== pid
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
    if (other) cut(other)
  }
}

const checkServer = async (client: pg.Client, host: Host, { hosts, shown }: Address, patienceMs: number) => {
  const { pid, isStandby } = await backendOf(client, patienceMs)
  // Readers use the primary too, since connections to different hosts would disagree on where the ledger ends.
  if (isStandby && hosts.length > 1) throw new Error('the server is a standby')
  // A pooler gives its clients process ids of its own making.
  const isDirect = 'processID' in client && client.processID === pid
  if (!isDirect && (await sharesBackend(client, pid, host, patienceMs)))
    throw new OperatorError(
      `The ledger at ${shown} is behind a pooler that shares server connections between clients, as PgBouncer does in transaction mode. ledgerbus keeps locks and settings on its connections. Connect directly, or give it a pool with pool_mode=session.`,
    )
}

/** Each call gives a new connection to the first host that will do, beginning with the one that did last. */
export const createConnector = (address: Address, patienceMs: number) => {
  let { hosts } = address
  return async (): Promise<pg.Client> => {
    const failures: unknown[] = []
    for (const host of hosts) {
      let client: pg.Client | undefined
      try {
        client = await connectToHost(host, patienceMs)
        await checkServer(client, host, address, patienceMs)
        hosts = [host, ...hosts.filter((each) => each !== host)]
        return client
      } catch (error) {
        if (client) cut(client)
        if (error instanceof OperatorError || hosts.length === 1) throw error
        failures.push(error)
      }
    }
    throw new AggregateError(failures)
  }
}
