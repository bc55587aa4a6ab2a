import type { Command } from 'commander'
import type { EventsOptions } from '../commands/events.js'
import { among, asCount, asList, asTime, RESOURCE, type Grammar } from './common.js'

const verdicts = async () => (await import('../../../projections/queries/explain/verdicts.js')).VERDICTS

export const addEvents = ({ reading }: Grammar): void => {
  reading('events', 'search or follow the events of a bus')
    .argument('<bus>', 'a name or an ARN')
    .option('--contains <text>', 'only those with this text in their data, metadata or ids, in any letter case')
    .option('--where <pattern>', 'only those whose data matches this event pattern')
    .option('--since <time>', 'only those published at or after this time', asTime)
    .option('--until <time>', 'only those published at or before this time', asTime)
    .option('--group <id>', 'only those with this EventGroupId')
    .option('--subscriber <subscriber>', `show each one's verdict for this subscriber: ${RESOURCE}`)
    .option('--verdict <verdict>', 'only those with this verdict, such as filtered-out or dropped', asList)
    .option('--after <id>', 'start after the event with this id or sequence number')
    .option('--limit <count>', 'stop after this many', asCount)
    .option('--follow', 'wait for new events; give --since or --after to see earlier ones first')
    .hook('preAction', among('verdict', verdicts))
    .action(async (bus: string, options: EventsOptions, command: Command) => {
      if (options.verdict && options.subscriber === undefined) command.error('error: --verdict needs --subscriber')
      await (await import('../commands/events.js')).events(bus, options)
    })
}
