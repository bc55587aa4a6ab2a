import type { Redrive, RedriveRequest } from '../../../projections/investigations/redrive.js'
import { OperatorError } from '../../operator-error.js'
import { inspect, type ReadOptions } from '../inspect.js'
import { suggestion, type Source } from '../suggestion.js'
import { counted, report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface RedriveOptions extends ReadOptions, OutputOptions, Pick<RedriveRequest, 'since' | 'until' | 'dryRun'> {
  readonly end?: RedriveRequest['ends']
  readonly code?: string[]
  readonly id?: string[]
}

const causeOf = ({ end, code }: { end: string; code?: string }): string => (code ? `${end} after ${code}` : end)

export const redriveInWords = (
  { subscriber, reference, dryRun, selected, causes, examples, passedOver, stopped }: Redrive,
  source: Source = {},
): Line[] => {
  const events = counted(selected, 'event')
  const outcome = dryRun
    ? `${events} would be delivered to ${subscriber} again. Nothing was sent.`
    : `${events} will be delivered to ${subscriber} again.`
  return [
    [
      styled(
        'bold',
        selected === 0
          ? `There is nothing to redrive for ${subscriber}: no retained event that fits was left dead-lettered, dropped or skipped.`
          : outcome,
      ),
    ],
    ...(stopped && selected > 0 ? ['It is stopped, so they wait until it is resumed.'] : []),
    ...causes.map((cause) => `  ${cause.count} ${causeOf(cause)}`),
    ...(dryRun ? examples : []).map((example): Line => [
      styled('dim', `  ${example.eventId}  ${causeOf(example)} at ${example.endedAt}`),
    ]),
    ...passedOver.map(
      (id) =>
        `Passed over ${id}. To see where it stands: ${suggestion(source, 'explain', id, '--subscriber', reference)}`,
    ),
  ]
}

export const redrive = async (subscriber: string, options: RedriveOptions): Promise<void> => {
  const { since, until, end: ends, code: codes, id: ids, dryRun } = options
  if (options.ledger !== undefined && !dryRun)
    throw new OperatorError(
      'Only a running server can redrive. Give its --endpoint in place of --ledger, or add --dry-run.',
    )
  const answer = await inspect(options, (inspector, watch) =>
    inspector.redrive({ subscriber, since, until, ends, codes, ids, dryRun }, watch),
  )
  report(options, answer, ...redriveInWords(answer, options))
}
