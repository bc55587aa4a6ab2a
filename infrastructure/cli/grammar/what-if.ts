import { EXAMPLES_MAX, EXAMPLES_USUAL } from '../../../projections/queries/what-if/examples.js'
import type { WhatIfOptions } from '../commands/what-if.js'
import { asTime, asWholeNumber, RESOURCE, type Grammar } from './common.js'

export const addWhatIf = ({ reading }: Grammar): void => {
  reading('what-if', 'try an UpdateSubscriber request on retained events, changing nothing')
    .argument('<subscriber>', RESOURCE)
    .argument('<file>', 'the request as JSON, with or without its SubscriberArn')
    .option('--since <time>', 'only events published at or after this time', asTime)
    .option('--until <time>', 'only events published at or before this time', asTime)
    .option(
      '--examples <count>',
      `how many events to show of each kind (default: ${EXAMPLES_USUAL})`,
      asWholeNumber(0, EXAMPLES_MAX),
    )
    .option('--check', 'exit with status 1 on a refusal, a silent reset or any difference')
    .action(async (subscriber: string, file: string, options: WhatIfOptions) =>
      (await import('../commands/what-if.js')).whatIf(subscriber, file, options),
    )
}
