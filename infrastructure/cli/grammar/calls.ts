// The commands that call a running server's API.
import { InvalidArgumentError, type Command } from 'commander'
import type { ClientOptions } from '../client.js'
import type { ResumeOptions } from '../commands/pause-resume.js'
import type { PublishOptions } from '../commands/publish.js'
import type { SubscribeOptions } from '../commands/subscribe.js'
import type { OutputOptions } from '../terminal.js'
import { asWholeNumber, checked, RESOURCE, type Grammar } from './common.js'

type CallOptions = ClientOptions & OutputOptions

const asOperation = checked((name) => /^[A-Z][A-Za-z]*$/.test(name), "an operation's name, such as ListEventBuses")

const UNITS_IN_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 }

/** Reads a time such as `90s` or `2h` as a whole number of `unit`, which is also the unit of a bare number. */
const asDuration = (unit: string, min: number, max: number, expected: string) => (text: string) => {
  const [, amount, given] = /^(\d+)([smhd])?$/.exec(text) ?? []
  const count = (Number(amount) * UNITS_IN_SECONDS[given ?? unit]!) / UNITS_IN_SECONDS[unit]!
  if (!Number.isInteger(count) || count < min || count > max) throw new InvalidArgumentError(`Give ${expected}.`)
  return count
}

const asSeconds = asDuration('s', 60, 86_400, 'a time from 60s to 24h, such as 90s, 10m or 2h')
const asDays = asDuration('d', 1, 365, 'a whole number of days from 1 to 365')

export const addCalls = ({ writing }: Grammar): void => {
  writing('subscribe', "deliver a bus's events to a URL, making whatever is missing")
    .argument('<bus>', 'a name or an ARN')
    .argument('<url>', 'where to POST each event')
    .option('--filter <pattern>', "an event pattern for the event's data")
    .option('--name <name>', "the subscriber's name (default: made from the URL)")
    .option('--retries <count>', 'how often to retry a failed event (default when new: 185)', asWholeNumber(0, 185))
    .option('--max-age <time>', 'for how long to try an event, from 60s to 24h (default when new: 24h)', asSeconds)
    .option('--retry-every-status', 'retry a 404, a redirect and any other status (default when new)')
    .option('--no-retry-every-status', 'give an event up at a status that AWS treats as a permanent failure')
    .option('--retention <days>', 'how long the bus keeps events (default when new: 7)', asDays)
    .option('--keep-undelivered', 'keep undelivered events beyond that period')
    .option('--no-keep-undelivered', 'delete undelivered events when that period ends')
    .option('--force', 'shorten the retention even if that deletes waiting or undelivered events')
    .option('--rate <count>', 'the most requests in a second (default when new: 300)', asWholeNumber(1, 999_999_999))
    .option('--replace-secrets', "give the existing subscriber this URL's query and password, and add no other")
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
