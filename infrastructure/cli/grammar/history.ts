import { Option } from 'commander'
import { KINDS } from '../../../projections/queries/context/kinds.js'
import type { DiffOptions } from '../commands/diff.js'
import type { HistoryOptions } from '../commands/history.js'
import type { ShowOptions } from '../commands/show.js'
import { asTime, RESOURCE, type Grammar } from './common.js'

export const addHistory = ({ reading }: Grammar): void => {
  const ofAnyKind = (name: string, description: string) =>
    reading(name, description).addOption(new Option('--kind <kind>', 'only a resource of this kind').choices(KINDS))

  ofAnyKind('history', 'who changed what, when, and what it reset')
    .argument('[resource]', `${RESOURCE}; default: all of them`)
    .option('--since <time>', 'only at or after this time', asTime)
    .option('--until <time>', 'only at or before this time', asTime)
    .option('--by <caller>', 'only by this access key, account or request id, or by "server"')
    .action(async (resource: string | undefined, options: HistoryOptions) =>
      (await import('../commands/history.js')).history(resource, options),
    )

  ofAnyKind('show', 'a resource as it is, or as it was')
    .argument('<resource>', RESOURCE)
    .option('--at <time>', 'default: now', asTime)
    .action(async (resource: string, options: ShowOptions) =>
      (await import('../commands/show.js')).show(resource, options),
    )

  ofAnyKind('diff', 'compare a resource at two times, field by field')
    .argument('<resource>', RESOURCE)
    .requiredOption('--from <time>', 'the earlier time', asTime)
    .option('--to <time>', 'default: now', asTime)
    .action(async (resource: string, options: DiffOptions) =>
      (await import('../commands/diff.js')).diff(resource, options),
    )
}
