import type { ServeOptions } from '../commands/serve.js'
import type { OutputOptions } from '../terminal.js'
import { asPort, type Grammar } from './common.js'

export const addServe = ({ command }: Grammar): void => {
  command('serve', 'run the bus')
    .option('--ledger <location>', 'a folder, memory:, postgres://… or esdb://… (default: .ledgerbus)')
    .option('--secrets <folder>', 'with esdb://: a folder for secrets, which every node shares')
    .option('--host <host>', 'beyond loopback it needs access keys (default: 127.0.0.1)')
    .option('--port <port>', '0 picks a free one (default: 4710)', asPort)
    .option('--config <file>', 'settings, as JSON')
    .option(
      '--subscriber-log <file>',
      "append subscribers' log records to this (default: a file in the ledger's folder)",
    )
    .option('--allow-local-targets', 'let API destinations use plain HTTP, and loopback and private addresses')
    .option('--keep-alive', 'reuse connections to API destinations')
    .option('--retry-every-status', "retry an API destination's statuses that AWS treats as permanent failures")
    .option('--release-imported', 'let an imported ledger deliver, from now on')
    .action(async (options: ServeOptions) => (await import('../commands/serve.js')).serve(options))

  command('demo', 'run a short story on a real server, and leave its ledger to explore').action(
    async (options: OutputOptions) => (await import('../commands/demo.js')).demo(options),
  )
}
