import { plural } from '../../../projections/queries/context/wording.js'
import type { Erased, EraseRequest } from '../../../projections/queries/erasure/erase.js'
import { OperatorError } from '../../support/operator-error.js'
import { EXIT } from '../failures.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface EraseOptions extends ReadOptions, OutputOptions, Omit<EraseRequest, 'bus' | 'ids'> {
  readonly id?: string[]
}

const outcomeOf = ({ bus, dryRun, selected, copies, isComplete }: Erased): string => {
  if (selected === 0 && !dryRun && !isComplete)
    return `No more events fit, but the last erasure on ${bus} is still not complete.`
  if (selected === 0) return `There is nothing to erase: no event of ${bus} or its archives fits.`
  const events = `${plural(selected, 'event')} of ${bus}${copies > 0 ? ` and ${copies === 1 ? '1 copy' : `${copies} copies`}` : ''}`
  if (dryRun) return `This would erase ${events}. Nothing was changed.`
  return isComplete ? `Erased ${events}.` : `The erasure of ${events} is recorded, but it is not complete.`
}

export const erasedInWords = (answer: Erased): Line[] => [
  [styled('bold', outcomeOf(answer))],
  ...answer.examples.map((eventId) => [styled('dim', `  ${eventId}`)]),
  ...answer.remains.map((sentence) => [styled('red', sentence)]),
  ...answer.notes,
]

export const erase = async (bus: string, options: EraseOptions): Promise<void> => {
  const { id: ids, contains, where, reason, dryRun, vacuum } = options
  if (options.ledger !== undefined && !dryRun)
    throw new OperatorError(
      'Only a running server can erase. Give its --endpoint in place of --ledger, or add --dry-run.',
    )
  const request = { bus, ids, contains, where, reason, dryRun, vacuum }
  const answer = await inspect(options, (inspector, watch) => inspector.erase(request, watch))
  report(options, answer, ...erasedInWords(answer))
  if (!answer.dryRun && !answer.isComplete) process.exitCode = EXIT.failure
}
