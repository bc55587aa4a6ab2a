// The commands that call a running server's API.
import type { Command } from 'commander'
import type { ClientOptions } from '../client.js'
import type { ResumeOptions } from '../commands/pause-resume.js'
import type { PublishOptions } from '../commands/publish.js'
import type { SubscribeOptions } from '../commands/subscribe.js'
import type { OutputOptions } from '../terminal.js'
import { checked, RESOURCE, type Grammar } from './common.js'

type CallOptions = ClientOptions & OutputOptions

const asOperation = checked((name) => /^[A-Z][A-Za-z]*$/.test(name), "an operation's name, such as ListEventBuses")

export const addCalls = ({ writing }: Grammar): void => {
  writing('subscribe', "deliver a bus's events to a URL, making whatever is missing")
    .argument('<bus>', 'a name or an ARN')
    .argument('<url>', 'where to POST each event')
    .option('--filter <pattern>', "an event pattern for the event's data")
    .option('--name <name>', "the subscriber's name (default: made from the URL)")
    .action(async (bus: string, url: string, options: SubscribeOptions) =>
      (await import('../commands/subscribe.js')).subscribe(bus, url, options),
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
      await (await import('../commands/publish.js')).publish(bus, file, options)
    })

  writing('pause', 'stop delivering to a subscriber, and keep its events waiting')
    .argument('<subscriber>', RESOURCE)
    .action(async (subscriber: string, options: CallOptions) =>
      (await import('../commands/pause-resume.js')).pause(subscriber, options),
    )

  writing('resume', 'deliver to a paused subscriber again')
    .argument('<subscriber>', RESOURCE)
    .option('--latest', 'skip the events that are waiting')
    .action(async (subscriber: string, options: ResumeOptions) =>
      (await import('../commands/pause-resume.js')).resume(subscriber, options),
    )

  writing('call', 'call any operation of either API')
    .argument('<operation>', 'such as DescribeSubscriber', asOperation)
    .argument('[input]', 'JSON, or @FILE', '{}')
    .action(async (operation: string, input: string, options: CallOptions) =>
      (await import('../commands/call.js')).call(operation, input, options),
    )
}
