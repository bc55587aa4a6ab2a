import type { Inspector } from '../queries/inspector.js'
import type { Watch } from '../queries/sources.js'
import { withProgressBar } from './progress-bar.js'

export interface ReadOptions {
  readonly endpoint: string
  readonly ledger?: string
}

/** Gives a command the ledger that it was pointed at, or else the server, and a watch that shows long work. */
export const inspect = <A>(
  { ledger, endpoint }: ReadOptions,
  ask: (inspector: Inspector, watch: Watch) => Promise<A>,
): Promise<A> =>
  withProgressBar(async (watch) => {
    if (ledger === undefined) return ask((await import('../client/server-inspector.js')).inspectServer(endpoint), watch)
    const opened = await (await import('../queries/ledger-inspector.js')).inspectLedger(ledger)
    return ask(opened, watch).finally(() => opened.close())
  })
