import type { Inspector } from '../inspection/inspector.js'

export interface ReadOptions {
  readonly endpoint: string
  readonly ledger?: string
}

/** Gives a command that only reads the ledger that it was pointed at, or else the server. */
export const inspect = async <A>({ ledger, endpoint }: ReadOptions, ask: (inspector: Inspector) => Promise<A>) =>
  ledger === undefined
    ? ask((await import('./remote-inspector.js')).createRemoteInspector(endpoint))
    : (await import('../inspection/folder-inspector.js')).inspectFolder(ledger, ask)
