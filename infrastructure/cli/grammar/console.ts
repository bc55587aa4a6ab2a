import type { ConsoleOptions } from '../commands/console.js'
import { asPort, type Grammar } from './common.js'

export const addConsole = ({ command }: Grammar): void => {
  command('console', 'look at a ledger in a browser, read-only (a server has its own console at its port)')
    .option('--ledger <location>', 'a folder, a URL or an export file (default: .ledgerbus)')
    .option('--port <port>', '0 picks a free one (default: 4711)', asPort)
    .action(async (options: ConsoleOptions) => (await import('../commands/console.js')).consoleCommand(options))
}
