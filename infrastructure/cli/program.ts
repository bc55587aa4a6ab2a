// The command line's grammar. A command's own module is loaded only when it runs, which keeps `--help` quick.
import { createRequire } from 'node:module'
import { Command } from 'commander'
import type { ClientOptions } from './client.js'
import type { ListOptions } from './commands/list.js'
import type { LogOptions } from './commands/log.js'
import type { ResumeOptions } from './commands/pause-resume.js'
import type { PublishOptions } from './commands/publish.js'
import type { ServeOptions } from './commands/serve.js'
import type { SubscribeOptions } from './commands/subscribe.js'
import { checked, grammarOf, RESOURCE } from './grammar/common.js'
import { addConsole } from './grammar/console.js'
import { addEvents } from './grammar/events.js'
import { addExplain } from './grammar/explain.js'
import { addHistory } from './grammar/history.js'
import { addLogs } from './grammar/logs.js'
import { addRedrive } from './grammar/redrive.js'
import { addSimulate } from './grammar/simulate.js'
import { addTransfer } from './grammar/transfer.js'
import { addVerify } from './grammar/verify.js'
import { addWhatIf } from './grammar/what-if.js'
import { withoutSecretArguments } from './secret-arguments.js'
import { warn, type OutputOptions } from './terminal.js'

type CallOptions = ClientOptions & OutputOptions

const { version } = createRequire(import.meta.url)('ledgerbus/package.json') as { version: string }

const asPort = (text: string) =>
  Number(checked((port) => /^\d+$/.test(port) && Number(port) < 2 ** 16, 'a number from 0 to 65535')(text))
const asPosition = checked((each) => /^\d{1,18}$/.test(each), 'a position from the log')
const asOperation = checked((name) => /^[A-Z][A-Za-z]*$/.test(name), "an operation's name, such as ListEventBuses")

export const createProgram = (): Command => {
  const program = new Command('ledgerbus')
    .description("An event bus that can account for everything it did, with Amazon EventBridge's API.")
    .version(version)
    .exitOverride()
    .configureOutput({ writeErr: (text) => warn(withoutSecretArguments(text)) })

  const grammar = grammarOf(program)
  const { command, writing, reading } = grammar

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
    .action(async (options: ServeOptions) => (await import('./commands/serve.js')).serve(options))

  command('demo', 'run a short story on a real server, and leave its ledger to explore').action(
    async (options: OutputOptions) => (await import('./commands/demo.js')).demo(options),
  )

  writing('subscribe', "deliver a bus's events to a URL, making whatever is missing")
    .argument('<bus>', 'a name or an ARN')
    .argument('<url>', 'where to POST each event')
    .option('--filter <pattern>', "an event pattern for the event's data")
    .option('--name <name>', "the subscriber's name (default: made from the URL)")
    .action(async (bus: string, url: string, options: SubscribeOptions) =>
      (await import('./commands/subscribe.js')).subscribe(bus, url, options),
    )

  writing('publish', 'publish JSON Lines or a JSON array')
    .argument('<bus>', 'a name or an ARN')
    .argument('[file]', 'default: standard input')
    .option('--group <id>', 'the event group, within which a FIFO subscriber keeps order')
    .option('--source <source>', 'with --detail-type: publish each value as the detail of a PutEvents envelope')
    .option('--detail-type <type>', 'see --source')
    .action(async (bus: string, file: string | undefined, options: PublishOptions, self: Command) => {
      if ((options.source === undefined) !== (options.detailType === undefined))
        self.error('error: give both --source and --detail-type, or neither')
      await (await import('./commands/publish.js')).publish(bus, file, options)
    })

  writing('pause', 'stop delivering to a subscriber, and keep its events waiting')
    .argument('<subscriber>', RESOURCE)
    .action(async (subscriber: string, options: CallOptions) =>
      (await import('./commands/pause-resume.js')).pause(subscriber, options),
    )

  writing('resume', 'deliver to a paused subscriber again')
    .argument('<subscriber>', RESOURCE)
    .option('--latest', 'skip the events that are waiting')
    .action(async (subscriber: string, options: ResumeOptions) =>
      (await import('./commands/pause-resume.js')).resume(subscriber, options),
    )

  writing('call', 'call any operation of either API')
    .argument('<operation>', 'such as DescribeSubscriber', asOperation)
    .argument('[input]', 'JSON, or @FILE', '{}')
    .action(async (operation: string, input: string, options: CallOptions) =>
      (await import('./commands/call.js')).call(operation, input, options),
    )

  reading('list', 'list the buses, subscribers, event sources, API destinations and connections')
    .option('--region <region>', 'only this region (default: all)')
    .action(async (options: ListOptions) => (await import('./commands/list.js')).list(options))

  reading('log', 'print the raw domain events')
    .option('--stream <stream>', 'one stream, or a category such as subscriber or deliveries')
    .option('--after <position>', 'start after this position', asPosition)
    .option('--follow', 'wait at the end for more')
    .action(async (options: LogOptions) => (await import('./commands/log.js')).log(options))

  for (const add of [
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
  ])
    add(grammar)

  return program
}
