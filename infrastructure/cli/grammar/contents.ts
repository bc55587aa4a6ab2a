// The commands that print what a ledger holds.
import type { ListOptions } from '../commands/list.js'
import type { LogOptions } from '../commands/log.js'
import { checked, type Grammar } from './common.js'

const asPosition = checked((each) => /^\d{1,18}$/.test(each), 'a position from the log')

export const addContents = ({ reading }: Grammar): void => {
  reading('list', 'list the buses, subscribers, event sources, API destinations and connections')
    .option('--region <region>', 'only this region (default: all)')
    .action(async (options: ListOptions) => (await import('../commands/list.js')).list(options))

  reading('log', 'print the raw domain events')
    .option('--stream <stream>', 'one stream, or a category such as subscriber or deliveries')
    .option('--after <position>', 'start after this position', asPosition)
    .option('--follow', 'wait at the end for more')
    .action(async (options: LogOptions) => (await import('../commands/log.js')).log(options))
}
