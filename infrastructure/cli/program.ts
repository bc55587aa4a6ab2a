// The command line's grammar. A command's own module is loaded only when it runs, which keeps `--help` quick.
import { createRequire } from 'node:module'
import { Command } from 'commander'
import { addCalls } from './grammar/calls.js'
import { grammarOf } from './grammar/common.js'
import { addConsole } from './grammar/console.js'
import { addContents } from './grammar/contents.js'
import { addEvents } from './grammar/events.js'
import { addExplain } from './grammar/explain.js'
import { addHistory } from './grammar/history.js'
import { addLogs } from './grammar/logs.js'
import { addRedrive } from './grammar/redrive.js'
import { addServe } from './grammar/serve.js'
import { addSimulate } from './grammar/simulate.js'
import { addTransfer } from './grammar/transfer.js'
import { addVerify } from './grammar/verify.js'
import { addWhatIf } from './grammar/what-if.js'
import { withoutSecretArguments } from './secret-arguments.js'
import { warn } from './terminal.js'

const { version } = createRequire(import.meta.url)('ledgerbus/package.json') as { version: string }

/** In the order of `--help`. */
const COMMANDS = [
  addServe,
  addCalls,
  addContents,
  addConsole,
  addEvents,
  addExplain,
  addHistory,
  addLogs,
  addWhatIf,
  addRedrive,
  addVerify,
  addTransfer,
  addSimulate,
]

export const createProgram = (): Command => {
  const program = new Command('ledgerbus')
    .description("An event bus that can account for everything it did, with Amazon EventBridge's API.")
    .version(version)
    .exitOverride()
    .configureOutput({ writeErr: (text) => warn(withoutSecretArguments(text)) })

  const grammar = grammarOf(program)

  for (const add of COMMANDS) add(grammar)
  return program
}
