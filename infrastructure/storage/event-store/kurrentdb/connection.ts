import {
  AccessDeniedError,
  MaxAppendSizeExceededError,
  NotLeaderError,
  StreamDeletedError,
  type BaseOptions,
  type EventStoreDBClient,
} from '@eventstore/db-client'
import { setTimeout as sleep } from 'node:timers/promises'
import { OperatorError } from '../../../support/operator-error.js'
import type { Log } from '../../../support/log.js'
import { HistoryLost } from '../history-lost.js'
import type { Address } from './address.js'
import { createClient, type Client } from './client.js'
import type { History } from './history.js'

/** The server could not be reached, or did not answer in time. An append that failed so may still have been written. */
export class Unavailable extends OperatorError {
  constructor({ server }: Address, cause: unknown) {
    super(
      `KurrentDB at ${server} is not answering: ${(cause instanceof Error && cause.message) || 'it is busy, or not ready'}`,
    )
  }
}

/** Returns an error for the operator if retrying cannot cure the failure, and `undefined` if it may. */
const lastingFailure = (error: unknown, { server, prefix, options }: Address): OperatorError | undefined => {
  if (error instanceof OperatorError) return error
  if (error instanceof AccessDeniedError)
    return new OperatorError(
      `KurrentDB at ${server} denied access. Check the user and password in the URL` +
        `${options.get('tls') === 'false' ? ', which are not sent with tls=false' : ''}. The user must be able to read ` +
        `$all, as $admins can, and to read, write and delete the streams that begin with ${prefix}.`,
    )
  if (error instanceof MaxAppendSizeExceededError)
    return new OperatorError(
      `KurrentDB at ${server} takes only ${error.maxAppendSize} bytes in one append. ` +
        'Raise its MaxAppendSize setting, which ledgerbus needs to be at least 1048576.',
    )
  if (error instanceof StreamDeletedError)
    return new OperatorError(`The stream ${error.streamName} was deleted from KurrentDB at ${server}.`, {
      cause: error,
    })
  return undefined
}

/** How long a call may go without any response. It is then retried for almost as long again. */
export const TIMEOUT_MS = 1000
/** The server allows a commit 2 s by default, and does not answer a resend until the first is replicated. */
const WRITE_TIMEOUT_FACTOR = 2.5
/** Discovery and a handshake may take longer than one caller waits, so a new client is left to finish them. */
const CONNECTING_MAX_MS = 10_000
const PAUSE_MAX_MS = 250
const TIMED_OUT = new Error('it timed out')

export interface Call {
  readonly api: EventStoreDBClient
  readonly options: BaseOptions
  /** Restarts the timer. */
  readonly progressed: () => void
}

interface Session extends Client {
  readonly startedMs: number
  readonly interrupters: Set<(cause: unknown) => void>
  /** Whether the server has been seen to have the ledger's history since the client last connected to it. */
  isChecked: boolean
}

/** Wraps the client with a timeout on every call, retries, and a new client after a failure. */
export class Connection {
  readonly #options: BaseOptions
  #session: Session | undefined
  #isUnavailable = false
  #isClosed = false
  #lost: HistoryLost | undefined
  /** How long a write may go without an answer. */
  readonly writeTimeoutMs: number

  constructor(
    private readonly address: Address,
    private readonly log: Log | undefined,
    private readonly timeoutMs: number,
    private readonly history: History,
  ) {
    this.writeTimeoutMs = WRITE_TIMEOUT_FACTOR * timeoutMs
    // A follower's reads may be stale, and callers must read their own writes.
    this.#options = { requiresLeader: true, credentials: address.credentials }
  }

  /** Repeats `work` until it succeeds or time is up. It must be safe to repeat, and resolve with any refusal it expects. */
  async call<A>(work: (call: Call) => Promise<A>, timeoutMs = this.timeoutMs): Promise<A> {
    const lastTryMs = performance.now() + 1.5 * timeoutMs
    for (let tries = 1; ; tries++) {
      const session = this.#currentSession()
      try {
        if (!session.isChecked) await this.#checkHistory(session)
        const result = await this.#timed(session, timeoutMs, work)
        if (this.#isUnavailable) this.log?.info({ server: this.address.server }, 'KurrentDB is answering again')
        this.#isUnavailable = false
        return result
      } catch (error) {
        const lasting = lastingFailure(error, this.address)
        if (lasting) throw lasting
        const isConnecting = !session.isConnected() && performance.now() - session.startedMs < CONNECTING_MAX_MS
        // After NotLeaderError it is this client that knows where the leader is.
        if (!(error instanceof NotLeaderError) && !(error === TIMED_OUT && isConnecting)) void this.#end(session, error)
        const pauseMs = Math.min(10 * 2 ** tries, PAUSE_MAX_MS)
        // There is always a second try, because it may have been this process that stalled.
        if (tries > 1 && performance.now() + pauseMs > lastTryMs) throw this.#giveUp(error)
        await sleep(pauseMs)
      }
    }
  }

  /** Works like `call`, with the longer timeout of a write. */
  write<A>(work: (call: Call) => Promise<A>): Promise<A> {
    return this.call(work, this.writeTimeoutMs)
  }

  /** Refuses every call from now on, and gives the reason. */
  loseHistory(): HistoryLost {
    this.#lost ??= new HistoryLost(this.address.server)
    if (this.#session) void this.#end(this.#session, this.#lost)
    return this.#lost
  }

  /**
   * Checks that the server still has the latest record seen. An append's condition covers only its own stream, so the
   * server cannot check this. But a restore stops the server and ends every connection, so checking each new one before
   * its first use is enough.
   */
  async #checkHistory(session: Session): Promise<void> {
    if (!(await this.#timed(session, this.timeoutMs, (call) => this.history.isKept(call)))) throw this.loseHistory()
    if (session.isChecked) return
    session.isChecked = true
    session.onceDisconnected(() => (session.isChecked = false))
  }

  /** Closes the client. Its calls are failed first, because closing would end them as if they were complete. */
  async #end(session: Session, cause: unknown): Promise<void> {
    if (this.#session !== session) return
    this.#session = undefined
    for (const interrupt of session.interrupters) interrupt(cause)
    await session.end()
  }

  #currentSession(): Session {
    if (this.#isClosed) throw new Error('The ledger is closed.')
    if (this.#lost) throw this.#lost
    return (this.#session ??= {
      ...createClient(this.address),
      startedMs: performance.now(),
      interrupters: new Set(),
      isChecked: false,
    })
  }

  async #timed<A>({ api, interrupters }: Session, timeoutMs: number, work: (call: Call) => Promise<A>): Promise<A> {
    let interrupt!: (cause: unknown) => void
    const interrupted = new Promise<never>((_, reject) => interrupters.add((interrupt = reject)))
    let pendingCheck: NodeJS.Immediate | undefined
    // An answer that came while this process was busy is read before the immediate runs.
    const timer = setTimeout(() => (pendingCheck = setImmediate(interrupt, TIMED_OUT)), timeoutMs)
    const progressed = () => {
      clearImmediate(pendingCheck)
      timer.refresh()
    }
    try {
      return await Promise.race([interrupted, work({ api, options: this.#options, progressed })])
    } finally {
      clearTimeout(timer)
      interrupters.delete(interrupt)
    }
  }

  #giveUp(cause: unknown): Unavailable {
    const unavailable = new Unavailable(this.address, cause)
    if (!this.#isUnavailable) this.log?.warn({ server: this.address.server }, unavailable.message)
    this.#isUnavailable = true
    return unavailable
  }

  async close(): Promise<void> {
    this.#isClosed = true
    if (this.#session) await this.#end(this.#session, new OperatorError('The ledger is closed.'))
  }
}
