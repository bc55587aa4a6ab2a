import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { OperatorError } from '../../operator-error.js'
import { startServer } from '../../server.js'
import { createNarrator } from '../demo/narrator.js'
import { startReceiver } from '../demo/receiver.js'
import { tellStory } from '../demo/story.js'
import { createRemoteInspector } from '../../remote/remote-inspector.js'
import { print, report, type OutputOptions } from '../terminal.js'

const DEMO_FOLDER = '.ledgerbus-demo'
/** The story takes about a second. This only keeps a demo that has gone wrong from hanging. */
const PATIENCE_MS = 30_000

/** Each run has a numbered folder of its own, so nothing is ever deleted. */
const makeLedgerFolder = (): string => {
  for (let run = 1; ; run++) {
    const folder = join(DEMO_FOLDER, String(run))
    try {
      if (mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined) return folder
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException
      if (code !== 'EEXIST') throw new OperatorError(`Cannot make a folder for the demo: ${message}.`, { cause })
    }
  }
}

export const demo = async (options: OutputOptions): Promise<void> => {
  const say = options.json ? () => undefined : print
  const ledger = makeLedgerFolder()
  const server = await startServer({ ledger, port: 0, allowLocalTargets: true })
  const receiver = await startReceiver()
  const log = createRemoteInspector(server.endpoint).log({ follow: true }, { signal: AbortSignal.timeout(PATIENCE_MS) })
  const entries = log[Symbol.asyncIterator]()
  try {
    say(`A real server is at ${server.endpoint}, and delivers to a real receiver at ${receiver.url.href}.`)
    await tellStory(server.endpoint, receiver, createNarrator(entries, receiver, say))
  } finally {
    await entries.return?.()
    await server.close()
    await receiver.close()
  }
  report(
    options,
    { ledger, received: receiver.receipts },
    '',
    'Both have stopped, and the ledger remains. Look at it (from a clone, with npx in front):',
    '',
    `  ledgerbus list --ledger ${ledger}`,
    `  ledgerbus log --ledger ${ledger} --stream subscriber`,
    `  ledgerbus log --ledger ${ledger} --stream deliveries`,
  )
}
