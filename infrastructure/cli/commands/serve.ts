import { once } from 'node:events'
import { setFlagsFromString } from 'node:v8'
import { OperatorError } from '../../support/operator-error.js'
import { startServer, type ServerOptions } from '../../server/server.js'
import { EXIT } from '../failures.js'
import { catchInterruption } from '../long-work.js'
import { createServerLog } from '../server-log.js'
import { report, type OutputOptions } from '../terminal.js'

export interface ServeOptions
  extends
    OutputOptions,
    Pick<
      ServerOptions,
      | 'ledger'
      | 'secrets'
      | 'host'
      | 'port'
      | 'allowLocalTargets'
      | 'keepAlive'
      | 'retryEveryStatus'
      | 'releaseImported'
      | 'subscriberLog'
    > {
  readonly config?: string
}

/** Left alone, V8 lets a busy heap reach four times what is live, along with the buffers that its garbage holds. */
const HEAP_GROWTH = '--heap-growing-percent=100'

export const serve = async ({ config, json, ...flags }: ServeOptions): Promise<void> => {
  const configured = config === undefined ? {} : await (await import('../config.js')).readConfig(config)
  const log = createServerLog()
  const interruption = catchInterruption()
  const interrupted = once(interruption, 'abort')

  const server = await startServer({ ...configured, ...flags, log })
  // The flag is set only now, because changing one invalidates the compiled code that Node ships for its own modules.
  setFlagsFromString(HEAP_GROWTH)
  const { endpoint } = server
  const message = `listening on ${endpoint}`
  report({ json }, { endpoint, message }, `ledgerbus is ${message}`)

  const failed = server.failure.then((err) => {
    process.exitCode = EXIT.failure
    log.error(err instanceof OperatorError ? { cause: err.message } : { err }, 'The bus has failed, and is stopping')
  })
  await Promise.race([interrupted, failed])
  if (interruption.aborted) log.info({ signal: String(interruption.reason) }, 'Stopping after the work in flight')
  await server.close()
}
