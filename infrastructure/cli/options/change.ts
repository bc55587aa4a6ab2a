// The options of the commands that change or remove what exists, and of those that set up webhooks.
import { Option } from 'commander'
import {
  asDuration,
  asPair,
  asRepeated,
  asSeconds,
  asTime,
  asWholeNumber,
  lazily,
  RESOURCE,
  type CommandFactories,
} from './common.js'

const asOverlap = asDuration('s', 0, 14 * 86_400, 'a time from 0 to 14d, such as 10m or 48h')

export const addChanges = ({ reading, writing }: CommandFactories): void => {
  reading('update', 'change single fields of a subscriber, a rule or a pipe, after showing the what-if')
    .argument('<subscriber>', RESOURCE)
    .argument('[file]', 'in place of fields: the request that what-if took')
    .option('--filter <pattern>', "the event pattern for the event's data")
    .option('--retries <count>', 'how often to retry a failed event', asWholeNumber(0, 185))
    .option('--max-age <time>', 'for how long to try an event, from 60s to 24h', asSeconds)
    .option('--set <field=value>', 'any field, named as history names it; may be repeated', asPair)
    .option('--unset <field>', 'remove a field, or give it its default; may be repeated', asRepeated)
    .option('--if-match <etag>', 'fail if it has changed since the what-if or dry run that printed this')
    .option('--allow-resets', 'apply a file even if that resets fields which it leaves out')
    .option('--check', 'change nothing, and exit with status 1, unless the what-if is harmless')
    .option('--dry-run', 'show the what-if, and change nothing')
    .option('--since <time>', 'try it only on events published at or after this time', asTime)
    .option('--until <time>', 'try it only on events published at or before this time', asTime)
    .action(lazily(async () => (await import('../commands/update.js')).update))

  writing('unsubscribe', 'delete a subscriber, and what subscribe made for it alone')
    .argument('<subscriber>', RESOURCE)
    .option('--dry-run', 'say what would be removed, and change nothing')
    .option('--force', 'go ahead even if events are waiting')
    .action(lazily(async () => (await import('../commands/unsubscribe.js')).unsubscribe))

  reading('erase', "erase events' contents from the ledger, with their copies")
    .argument('<bus>', 'a bus, an archive or a pipe')
    .option('--id <id>', 'an event id or a sequence number; may be repeated', asRepeated)
    .addOption(new Option('--contains <text>', 'the events that have this text, in any letter case').conflicts('id'))
    .addOption(
      new Option('--where <pattern>', 'the events whose data matches this pattern').conflicts(['id', 'contains']),
    )
    .requiredOption('--reason <text>', 'why; it is kept for ever, so name no person')
    .option('--vacuum', 'also write a SQLite file of over 32 MiB anew, which pauses the server')
    .option('--dry-run', 'say what would be erased, and change nothing')
    .hook('preAction', (self) => {
      const { id, contains, where } = self.opts()
      if ((id ?? contains ?? where) === undefined) self.error('error: give --id, --contains or --where')
    })
    .action(lazily(async () => (await import('../commands/erase.js')).erase))

  writing('replay', "send past events again, to a subscriber's target or from an archive")
    .argument('<source>', 'a subscriber or an archive')
    .option('--since <time>', 'the start of the period', asTime)
    .addOption(new Option('--all', 'start with the oldest event that is kept').conflicts('since'))
    .option('--until <time>', 'the end of the period (default: now)', asTime)
    .option('--rule <rule>', 'for an archive: only this rule gets the events; may be repeated', asRepeated)
    .option('--name <name>', "the replay's name (default: made from the source and the time)")
    .hook('preAction', (self) => {
      if (!self.opts().all && self.opts().since === undefined) self.error('error: give --since or --all')
    })
    .action(lazily(async () => (await import('../commands/replay.js')).replay))

  writing('rotate', "sign a subscriber's requests with a new secret, and print it")
    .argument('<subscriber>', `${RESOURCE}, or an API destination`)
    .option('--overlap <time>', 'for how long the old secret signs too; 0 ends it now (default: 24h)', asOverlap)
    .action(lazily(async () => (await import('../commands/rotate.js')).rotate))

  writing('receive', "put a provider's webhooks on a bus, making whatever is missing")
    .argument('<bus>', 'a name or an ARN')
    .addOption(
      new Option('--from <provider>', 'who sends them')
        .choices(['github', 'stripe', 'shopify', 'standard-webhooks'])
        .makeOptionMandatory(),
    )
    .option('--name <name>', "the event source's name (default: the provider's)")
    .option('--secret-from-env <variable>', "the environment variable that holds the provider's secret")
    .addOption(new Option('--secret-file <file>', 'a file that holds it, or /dev/stdin').conflicts('secretFromEnv'))
    .action(lazily(async () => (await import('../commands/receive.js')).receive))
}
