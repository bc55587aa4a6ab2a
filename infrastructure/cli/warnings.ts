// Warns the user when events cannot be delivered. The server's `forecast` query works that out for every command.
import type { Forecast, ForecastRequest } from '../../projections/queries/forecast/forecast.js'
import { plural } from '../../projections/queries/context/wording.js'
import { Unanswerable, type Inspector } from '../queries/inspector.js'
import { OperatorError } from '../support/operator-error.js'
import { report, warn, type Line, type OutputOptions } from './terminal.js'

const TIMEOUT_MS = 5000
const INTERVAL_MS = 10_000

export interface Warning {
  readonly subscriber?: string
  readonly code: string
  readonly message: string
}

export type DeliveryWarnings = Omit<Forecast, 'warnings'> & { readonly warnings: readonly Warning[] }

export const NO_WARNINGS: DeliveryWarnings = { warnings: [], moreWarnings: 0, blocked: 0 }

/** Asks the server for warnings. The command's own work is already done, so a failed query only adds a warning. */
export const forecastOf = async (inspector: Inspector, request: ForecastRequest): Promise<DeliveryWarnings> => {
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  try {
    return await inspector.forecast(request, { signal })
  } catch (error) {
    if (!signal.aborted && !(error instanceof OperatorError)) throw error
    // A key may be allowed to publish to a bus that it cannot see.
    if (error instanceof Unanswerable && ['AccessDenied', 'ResourceNotFound'].includes(error.code)) return NO_WARNINGS
    const cause = signal.aborted ? 'The server did not answer in time.' : (error as Error).message
    const message = `Whether the events can be delivered was not checked. ${cause}`
    return { ...NO_WARNINGS, warnings: [{ code: 'unchecked', message }] }
  }
}

const warningInWords = ({ subscriber, message }: Warning): string =>
  `Warning: ${subscriber === undefined ? '' : `${subscriber}: `}${message}`

/**
 * Polls for warnings during a long command, such as a `publish` from a pipe, and prints each once. Returns a function
 * that stops the polling.
 */
export const warnRegularly = (ask: () => Promise<DeliveryWarnings>): (() => void) => {
  const said = new Set<string>()
  const check = async (): Promise<void> => {
    for (const warning of (await ask()).warnings) {
      const key = `${warning.subscriber} ${warning.code}`
      if (!said.has(key)) warn(warningInWords(warning))
      said.add(key)
    }
  }
  const timer = setInterval(() => void check(), INTERVAL_MS)
  return () => clearInterval(timer)
}

/** Prints a result with its warnings, as JSON members or on standard error. They do not change the exit status. */
export const reportWithWarnings = (
  options: OutputOptions,
  result: object,
  forecast: DeliveryWarnings,
  ...words: Line[]
) => {
  const { warnings, moreWarnings } = forecast
  report(options, { ...result, warnings, moreWarnings }, ...words)
  if (options.json) return
  for (const warning of warnings) warn(warningInWords(warning))
  if (moreWarnings > 0) warn(`and ${plural(moreWarnings, 'more warning')}`)
}
