import type { RedriveOptions } from '../commands/redrive.js'
import { among, asList, asTime, RESOURCE, type Grammar } from './common.js'

const ends = async () => (await import('../../../projections/bad-ends.js')).BAD_ENDS
const codes = async () => Object.keys((await import('../../../domain/delivery/attempt.js')).ErrorCode.keys)

export const addRedrive = ({ reading }: Grammar): void => {
  reading('redrive', 'deliver again what was dead-lettered, dropped or skipped')
    .argument('<subscriber>', RESOURCE)
    .option('--since <time>', 'only deliveries that ended at or after this time', asTime)
    .option('--until <time>', 'only deliveries that ended at or before this time', asTime)
    .option('--end <end>', 'only dead-lettered, dropped or skipped ones', asList)
    .option('--code <code>', 'only those whose last error had this code, such as THROTTLING', asList)
    .option('--id <id>', 'only the event with this id or sequence number', asList)
    .option('--dry-run', 'say what would be sent, and send nothing')
    .hook('preAction', among('end', ends))
    .hook('preAction', among('code', codes))
    .action(async (subscriber: string, options: RedriveOptions) =>
      (await import('../commands/redrive.js')).redrive(subscriber, options),
    )
}
