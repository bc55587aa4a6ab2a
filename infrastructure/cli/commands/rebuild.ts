import { DEFAULT_LEDGER } from '../../location.js'
import { OperatorError } from '../../operator-error.js'
import { rebuildProjections } from '../../transfer/rebuild.js'
import { catchInterruption } from '../interruption.js'
import { withProgressBar } from '../progress-bar.js'
import { counted, report, type OutputOptions } from '../terminal.js'

export interface RebuildOptions extends OutputOptions {
  readonly ledger?: string
}

export const rebuild = async (options: RebuildOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER } = options
  const signal = catchInterruption()
  const result = await withProgressBar((watch) => rebuildProjections(ledger, { ...watch, signal })).catch(
    (error: unknown) => {
      throw signal.aborted ? new OperatorError('Interrupted. The projections are as they were.') : error
    },
  )
  const { position, streams, folders } = result
  report(
    options,
    result,
    `Rebuilt the projections in ${folders.join(', ')} from ${counted(streams, 'stream')}, through position ${position}.`,
  )
}
