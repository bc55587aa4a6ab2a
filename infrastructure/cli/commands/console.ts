import { once } from 'node:events'
import { CONSOLE_PATH } from '../../console/pages.js'
import { openConsole } from '../../console/read-only.js'
import { DEFAULT_LEDGER, withoutPasswords } from '../../storage/location.js'
import { catchInterruption, withProgressBar } from '../long-work.js'
import { createServerLog } from '../server-log.js'
import { report, type OutputOptions } from '../terminal.js'

/** The port after the server's, so that both can run. It is fixed, so that a link still works the next time. */
const DEFAULT_PORT = 4711

export interface ConsoleOptions extends OutputOptions {
  readonly ledger?: string
  readonly port?: number
}

export const consoleCommand = async (options: ConsoleOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER, port = DEFAULT_PORT } = options
  const log = createServerLog()
  // Signals are caught from the start, so that the temporary copy of an export is always removed.
  const signal = catchInterruption()
  const interrupted = once(signal, 'abort')
  const server = await withProgressBar((watch) => openConsole(ledger, port, log, { ...watch, signal })).catch(
    (error: unknown) => {
      if (!signal.aborted) throw error
    },
  )
  if (!server) return
  const url = server.endpoint + CONSOLE_PATH
  report(options, { url }, `The console on ${withoutPasswords(ledger)} is at ${url}`, 'It only reads. Ctrl-C stops it.')
  await interrupted
  await server.close()
}
