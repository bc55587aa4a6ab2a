// Tells the user when what a command promises cannot happen. The server works that out, in one place for all commands.
import type { Forecast, ForecastRequest } from '../../projections/queries/forecast/forecast.js'
import { Unanswerable, type Inspector } from '../queries/inspector.js'
import { OperatorError } from '../support/operator-error.js'
import { counted, report, warn, type Line, type OutputOptions } from './terminal.js'

const PATIENCE_MS = 5000
const INTERVAL_MS = 10_000

export interface Warning {
  readonly subscriber?: string
  readonly code: string
  readonly message: string
}

export type Outlook = Omit<Forecast, 'warnings'> & { readonly warnings: readonly Warning[] }

export const NO_WARNINGS: Outlook = { warnings: [], moreWarnings: 0, blocked: 0 }

/** The command's own work is already done, so a question that fails must not fail the command. */
export const forecastOf = async (inspector: Inspector, request: ForecastRequest): Promise<Outlook> => {
  const signal = AbortSignal.timeout(PATIENCE_MS)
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

/** For a command that may run for hours, such as a `publish` from a pipe. Each warning is said once. Returns how to stop. */
export const warnRegularly = (ask: () => Promise<Outlook>): (() => void) => {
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

/** Warnings are members of the JSON, or else lines on standard error. They do not change the exit status. */
export const reportWithWarnings = (options: OutputOptions, result: object, outlook: Outlook, ...words: Line[]) => {
  const { warnings, moreWarnings } = outlook
  report(options, { ...result, warnings, moreWarnings }, ...words)
  if (options.json) return
  for (const warning of warnings) warn(warningInWords(warning))
  if (moreWarnings > 0) warn(`and ${counted(moreWarnings, 'more warning')}`)
}
