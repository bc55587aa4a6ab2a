import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { inspectServer } from '../../client/server-inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { startServer } from '../../server/server.js'
import { leaveIncident, tellIncident, tellStory } from '../demo/story.js'
import { createDemoOutput } from '../demo/output.js'
import { startReceiver } from '../demo/receiver.js'
import { openShop } from '../demo/shop.js'
import { suggestion } from '../suggestion.js'
import { print, report, warn, type OutputOptions } from '../terminal.js'

const DEMO_FOLDER = '.ledgerbus-demo'
/** The story takes about a second. This only keeps a demo that has gone wrong from hanging. */
const TIMEOUT_MS = 30_000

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
  // Warnings are not logged, because the demo reports the dropped orders itself.
  const log = { info: () => undefined, warn: () => undefined, error: (_: object, message: string) => warn(message) }
  // The receiver is on this machine, where a proxy would not find it.
  process.env.no_proxy = '*'
  const server = await startServer({ ledger, port: 0, allowLocalTargets: true, log })
  const receiver = await startReceiver()
  const inspector = inspectServer(server.endpoint)
  const entries = inspector.log({ follow: true }, { signal: AbortSignal.timeout(TIMEOUT_MS) })[Symbol.asyncIterator]()
  const output = createDemoOutput(entries, receiver, say)
  let eventId
  try {
    say(`A real server is at ${server.endpoint}, and delivers to a real receiver at ${receiver.url.href}.`)
    const shop = await openShop(server.endpoint, receiver.url)
    await tellStory(shop, receiver, output)
    eventId = await tellIncident(shop, inspector, output)
    await leaveIncident(shop, receiver, output)
  } finally {
    await entries.return?.()
    await server.close()
    await receiver.close()
  }
  const commands = [
    ['explain', eventId],
    ['events', 'orders', '--subscriber', 'review'],
    ['show', 'review'],
    ['verify'],
  ]
  report(
    options,
    { ledger, received: receiver.receipts },
    '',
    'Both have stopped, and the ledger remains. Look at it (from a clone, with npx in front):',
    '',
    ...commands.map((words) => `  ${suggestion({ ledger }, ...words)}`),
    '',
    `Or see it all in a browser: ${suggestion({ ledger }, 'console')}`,
  )
}
