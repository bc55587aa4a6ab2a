import type { Log } from '../../support/log.js'

const WARNING_INTERVAL_MS = 10_000

/** Logs the requests that are refused for overload, since they are in neither the ledger nor the metrics. */
export const createOverloadWarning = (log: Log): ((cause: string) => void) => {
  let quietUntilMs = 0
  let refused = 0
  return (cause) => {
    refused++
    if (performance.now() < quietUntilMs) return
    quietUntilMs = performance.now() + WARNING_INTERVAL_MS
    log.warn({ cause, refusedSinceStart: refused }, 'The server is overloaded, and is turning requests away')
  }
}
