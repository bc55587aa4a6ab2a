import { pino } from 'pino'
import { DEFAULT_REGION } from '../../domain/aws/arn.js'
import { listen } from './endpoints.js'
import { checkAddress } from '../api/http/http-server.js'
import { createIsolatedEvaluator } from '../jsonata/isolated-evaluator.js'
import { inspectorOver, rowsFrom, type Inspector } from '../queries/inspector.js'
import { escapeControls } from '../support/escape-controls.js'
import { DEFAULT_LEDGER } from '../storage/location.js'
import { openLogSink } from '../observability/log-file.js'
import { startRecovering } from './recovery.js'
import { systemRandom } from '../support/random.js'
import type { Log } from '../support/log.js'
import { startRuntime } from './runtime.js'
import { settingsFrom, type Settings } from '../settings/settings.js'
import { createSystemClock } from '../support/system-clock.js'
import { closeStorage, openStorage, type StorageOptions } from '../storage/open-storage.js'
import { startThreadedTransport } from '../delivery/targets/http/threaded-transport.js'

export interface ServerOptions extends Partial<Settings> {
  /** A folder for SQLite, `memory:`, `postgres://…` or `esdb://…`. */
  readonly ledger?: string
  /** For a ledger in KurrentDB: a folder for secrets, which every node shares. */
  readonly secrets?: string
  readonly host?: string
  /** The port to listen on. 0 picks a free one. */
  readonly port?: number
  /** Encrypts secrets: 32 bytes in Base64. The default is `LEDGERBUS_SECRETS_KEY`, or else a folder's own key. */
  readonly secretsKey?: string
  /** The default writes warnings and errors, such as dropped events, to standard error. */
  readonly log?: Log
}

export interface Server {
  /** What to give an SDK client as its `endpoint`. */
  readonly endpoint: string
  /** The investigations, on this server's ledger. */
  readonly inspector: Inspector
  /** Resolves with the cause if the bus can no longer work. It should then be closed. */
  readonly failure: Promise<unknown>
  /** Finishes the calls and attempts in flight, records them, and lets go of the ledger. */
  close(): Promise<void>
}

/** JSON leaves some controls as they are, and a warning may quote a target. */
const toTerminal = { write: (line: string) => void process.stderr.write(`${escapeControls(line.trimEnd())}\n`) }

const warningsOnly = (): Log => pino({ level: 'warn', timestamp: pino.stdTimeFunctions.isoTime }, toTerminal)

type RunOptions = Required<Pick<ServerOptions, 'ledger' | 'host' | 'port' | 'log'>> & StorageOptions

const startRun = async ({ ledger, secrets, secretsKey, host, port, log }: RunOptions, settings: Settings) => {
  const closers: (() => Promise<void>)[] = []
  const opened = <Part extends { close(): Promise<void> }>(part: Part): Part => {
    closers.push(() => part.close())
    return part
  }
  const closeAll = async (): Promise<void> => {
    const close = closers.pop()
    try {
      await close?.()
    } finally {
      if (close) await closeAll()
    }
  }

  try {
    const transport = opened(startThreadedTransport(settings))
    const storage = await openStorage(ledger, { secretsKey, secrets, log })
    closers.push(() => closeStorage(storage))
    const evaluator = opened(createIsolatedEvaluator())
    const ports = { ...storage, transport, evaluator, clock: createSystemClock(), random: systemRandom, log }
    const logSink = await openLogSink(settings.subscriberLog, ledger)
    await transport.ready
    const runtime = opened(await startRuntime({ ...ports, logSink }, settings))
    const { endpoint } = opened(await listen(runtime, { host, port }))
    // A failure of the tables is listed first, because it causes whatever else fails with it.
    const failure = Promise.race([storage.tables.failure ?? runtime.failure, runtime.failure, transport.failure])
    return { endpoint, runtime, failure, close: closeAll }
  } catch (error) {
    await closeAll()
    throw error
  }
}

/** Starts a bus in this process, serving both AWS protocols on one port. */
export const startServer = async (options: ServerOptions = {}): Promise<Server> => {
  const { ledger = DEFAULT_LEDGER, host = '127.0.0.1', port = 4710, log = warningsOnly(), ...rest } = options
  const { secretsKey = process.env.LEDGERBUS_SECRETS_KEY, secrets, ...chosen } = rest
  const settings = settingsFrom(chosen, ['ledger', 'host', 'port', 'log', 'secrets', 'secretsKey'])

  checkAddress({ host, port }, settings)

  const bus = await startRecovering<Awaited<ReturnType<typeof startRun>>>((previous) => {
    const samePort = previous ? Number(previous.endpoint.split(':').at(-1)) : port
    return startRun({ ledger, secrets, secretsKey, host, port: samePort, log }, settings)
  }, log)
  const caller = { account: settings.account, region: DEFAULT_REGION, keyLabel: 'library', verified: false }
  const inspector = inspectorOver((...question) =>
    rowsFrom(bus.current().runtime.sourcesFor({ ...caller, requestId: systemRandom.uuid() }))(...question),
  )
  let closing: Promise<void> | undefined
  return { endpoint: bus.current().endpoint, inspector, failure: bus.failure, close: () => (closing ??= bus.close()) }
}
