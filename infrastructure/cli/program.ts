// Assembles the command line from options/. A command's module is loaded only when it runs, to keep `--help` quick.
import { createRequire } from 'node:module'
import { Command } from 'commander'
import { addCalls, addMaintenance, addRedrive, addServe } from './options/operate.js'
import { addChanges } from './options/change.js'
import { commandFactories } from './options/common.js'
import { addInvestigations } from './options/investigate.js'
import { NOTES } from './options/notes.js'
import { withoutSecretArguments } from './secret-arguments.js'
import { warn } from './terminal.js'

const { version } = createRequire(import.meta.url)('ledgerbus/package.json') as { version: string }

/** The commands, in the order in which `--help` lists them. */
const COMMANDS = [addServe, addCalls, addChanges, addInvestigations, addRedrive, addMaintenance]

export const createProgram = (): Command => {
  const program = new Command('ledgerbus')
    .description("An event bus that can account for everything it did, with Amazon EventBridge's API.")
    .version(version)
    .exitOverride()
    .configureOutput({ writeErr: (text) => warn(withoutSecretArguments(text)) })

  const factories = commandFactories(program)

  for (const add of COMMANDS) add(factories)
  for (const command of program.commands) command.addHelpText('after', NOTES[command.name()] ?? '')
  return program
}
