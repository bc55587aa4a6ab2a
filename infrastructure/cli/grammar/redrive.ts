import type { RedriveOptions } from '../commands/redrive.js'
import { among, asList, asTime, RESOURCE, type Grammar } from './common.js'

const ends = async () => (await import('../../../projections/delivery/redrivable.js')).REDRIVABLE_ENDS
const codes = async () => Object.keys((await import('../../../domain/targets/attempt-result.js')).ErrorCode.keys)

export const addRedrive = ({ reading }: Grammar): void => {
  const choosing = (name: string, description: string) =>
    reading(name, description)
      .argument('<subscriber>', RESOURCE)
      .option('--since <time>', 'only deliveries that ended at or after this time', asTime)
      .option('--until <time>', 'only deliveries that ended at or before this time', asTime)
      .option('--end <end>', 'only dead-lettered, dropped, expired or skipped ones (default: all but skipped)', asList)
      .option('--code <code>', 'only those whose last error had this code, such as THROTTLING', asList)
      .option('--id <id>', 'only the event with this id or sequence number', asList)
      .option('--dry-run', 'say which events would be chosen, and change nothing')
      .hook('preAction', among('end', ends))
      .hook('preAction', among('code', codes))

  choosing('redrive', 'deliver again what was dead-lettered, dropped or expired')
    .option('--ignore-filter', "also send events that the subscriber's filters now reject")
    .action(async (subscriber: string, options: RedriveOptions) =>
      (await import('../commands/redrive.js')).redrive(subscriber, options),
    )

  choosing('dismiss', 'let go of undelivered events, so that their subscriber is no longer failing').action(
    async (subscriber: string, options: RedriveOptions) =>
      (await import('../commands/redrive.js')).dismiss(subscriber, options),
  )
}
