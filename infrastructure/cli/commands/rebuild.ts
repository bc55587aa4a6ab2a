import { plural } from '../../../projections/queries/context/wording.js'
import { DEFAULT_LEDGER } from '../../storage/location.js'
import { rebuildProjections } from '../../transfer/rebuild.js'
import { interruptibly } from '../long-work.js'
import { report, type OutputOptions } from '../terminal.js'

export interface RebuildOptions extends OutputOptions {
  readonly ledger?: string
}

export const rebuild = async (options: RebuildOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER } = options
  const result = await interruptibly('Interrupted. The projections are as they were.', (watch) =>
    rebuildProjections(ledger, watch),
  )
  const { position, streams, folders } = result
  report(
    options,
    result,
    `Rebuilt the projections in ${folders.join(', ')} from ${plural(streams, 'stream')}, through position ${position}.`,
  )
}
