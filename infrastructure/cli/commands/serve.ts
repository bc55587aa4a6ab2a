import { once } from 'node:events'
import { setFlagsFromString } from 'node:v8'
import { OperatorError } from '../../support/operator-error.js'
import { startServer, type ServerOptions } from '../../server/server.js'
import { regionOf } from '../client.js'
import { EXIT } from '../failures.js'
import { catchInterruption } from '../long-work.js'
import { parametersIn, type ParameterOptions } from '../options/common.js'
import { createServerLog } from '../server-log.js'
import { report, type OutputOptions } from '../terminal.js'

export interface ServeOptions
  extends
    OutputOptions,
    ParameterOptions,
    Pick<
      ServerOptions,
      | 'ledger'
      | 'secrets'
      | 'host'
      | 'port'
      | 'region'
      | 'allowLocalTargets'
      | 'keepAlive'
      | 'retryEveryStatus'
      | 'releaseImported'
      | 'subscriberLog'
    > {
  readonly config?: string
  readonly template?: readonly string[]
  readonly allowDestination?: readonly string[]
}

/** Left alone, V8 lets a busy heap reach four times what is live, along with the buffers that its garbage holds. */
const HEAP_GROWTH = '--heap-growing-percent=100'

/** Adds the flags about templates to what the file says. */
const templateSettings = (configured: ServerOptions, options: ServeOptions): ServerOptions => {
  const { template = [], allowDestination = [] } = options
  // A program that publishes from the same shell uses that region. A file's own resources stay where they are.
  const followsShell = template.length > 0 && !configured.resources
  return {
    templates: [...(configured.templates ?? []), ...template],
    parameters: { ...configured.parameters, ...parametersIn(options) },
    allowDestinations: [...(configured.allowDestinations ?? []), ...allowDestination],
    region: options.region ?? configured.region ?? (followsShell ? regionOf({}) : undefined),
  }
}

export const serve = async (options: ServeOptions): Promise<void> => {
  const { config, json, template, allowDestination, parameter, parameterFromEnv, stack, ...flags } = options
  const configured = config === undefined ? {} : await (await import('../config.js')).readConfig(config)
  const log = createServerLog()
  const interruption = catchInterruption()
  const interrupted = once(interruption, 'abort')

  const server = await startServer({ ...configured, ...flags, ...templateSettings(configured, options), log })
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
