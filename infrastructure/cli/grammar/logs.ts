import { Option } from 'commander'
import type { LogsOptions } from '../commands/logs.js'
import { asCount, asTime, RESOURCE, type Grammar } from './common.js'

export const addLogs = ({ reading }: Grammar): void => {
  const instead = "in place of the resource's setting"
  reading('logs', "print a subscriber's or a webhook's log records, as JSON Lines")
    .argument('<resource>', RESOURCE)
    .addOption(new Option('--level <level>', instead).choices(['ERROR', 'INFO']))
    .addOption(new Option('--include-payload <when>', instead).choices(['ON_ERROR_ONLY', 'FULL']))
    .option('--since <time>', 'only those at or after this time', asTime)
    .option('--until <time>', 'only those at or before this time', asTime)
    .option('--limit <count>', 'stop after this many', asCount)
    .option('--follow', 'wait at the end for more')
    .action(async (resource: string, options: LogsOptions) =>
      (await import('../commands/logs.js')).logs(resource, options),
    )
}
