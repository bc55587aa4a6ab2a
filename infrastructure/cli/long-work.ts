// Runs a command's long work: with a progress bar, interruptibly, or against a ledger or a server.
import type { SingleBar } from 'cli-progress'
import { createRequire } from 'node:module'
import type { Inspector } from '../queries/inspector.js'
import type { Watch } from '../queries/sources.js'
import { OperatorError } from '../support/operator-error.js'
import { beforeOutput } from './terminal.js'

/** Work that finishes sooner than this shows no bar. */
const BAR_DELAY_MS = 300

const createBar = (): SingleBar => {
  const bars = createRequire(import.meta.url)('cli-progress') as typeof import('cli-progress')
  return new bars.SingleBar(
    { format: '{bar} {percentage}%', clearOnComplete: true, linewrap: true },
    bars.Presets.shades_classic,
  )
}

/** Shows a bar on standard error, if that is a terminal, whenever the work has gone a while without printing. */
export const withProgressBar = async <A>(work: (watch: Watch) => Promise<A>): Promise<A> => {
  if (!process.stderr.isTTY) return work({})
  let bar: SingleBar | undefined
  let quietSinceMs = performance.now()
  const clear = (): void => {
    bar?.stop()
    bar = undefined
    quietSinceMs = performance.now()
  }
  const onProgress = (done: number, total: number): void => {
    if (done >= total) return clear()
    if (!bar && performance.now() - quietSinceMs > BAR_DELAY_MS) (bar = createBar()).start(total, done)
    bar?.setTotal(total)
    bar?.update(done)
  }
  beforeOutput.add(clear)
  try {
    return await work({ onProgress })
  } finally {
    clear()
    beforeOutput.delete(clear)
  }
}

/**
 * Returns a signal that SIGTERM and SIGINT abort, instead of ending the process. A second one changes nothing, because
 * a Ctrl-C under `npm run` arrives twice.
 */
export const catchInterruption = (): AbortSignal => {
  const controller = new AbortController()
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => controller.abort(signal))
  return controller.signal
}

/** Runs work that cleans up after itself if it is interrupted, and then fails with the given message. */
export const interruptibly = async <A>(interruptedMessage: string, work: (watch: Watch) => Promise<A>): Promise<A> => {
  const signal = catchInterruption()
  try {
    return await withProgressBar((watch) => work({ ...watch, signal }))
  } catch (error) {
    throw signal.aborted ? new OperatorError(interruptedMessage) : error
  }
}

export interface ReadOptions {
  readonly endpoint: string
  readonly ledger?: string
}

/** Runs queries against the ledger that `--ledger` names, or else against the server, with a progress bar. */
export const inspect = <A>(
  { ledger, endpoint }: ReadOptions,
  ask: (inspector: Inspector, watch: Watch) => Promise<A>,
): Promise<A> =>
  withProgressBar(async (watch) => {
    if (ledger === undefined) return ask((await import('../client/server-inspector.js')).inspectServer(endpoint), watch)
    const opened = await (await import('../queries/ledger-inspector.js')).inspectLedger(ledger)
    return ask(opened, watch).finally(() => opened.close())
  })
