import { DEFAULT_LEDGER } from '../../location.js'
import { OperatorError } from '../../operator-error.js'
import { exportLedger, type Exported } from '../../transfer/export.js'
import { catchInterruption } from '../interruption.js'
import { withProgressBar } from '../progress-bar.js'
import { counted, report, styled, type Line, type OutputOptions } from '../terminal.js'
import { suggestion } from './suggestion.js'

export interface ExportCommandOptions extends OutputOptions {
  readonly ledger?: string
  readonly force?: boolean
}

export const exportInWords = ({ file, records, digest }: Exported): Line[] => [
  [styled('bold', `Exported ${counted(records, 'record')} to ${file}.`)],
  "It holds every retained payload, and no connection's or webhook's secrets.",
  `Digest: ${digest}`,
  [styled('dim', `Next: ${suggestion({ ledger: 'NEW_FOLDER' }, 'import', file)}`)],
]

export const exportCommand = async (file: string, options: ExportCommandOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER, force } = options
  // So that the unfinished file is removed.
  const signal = catchInterruption()
  const exported = await withProgressBar((watch) => exportLedger(ledger, file, { ...watch, signal, force })).catch(
    (error: unknown) => {
      throw signal.aborted ? new OperatorError(`Interrupted: ${file} was not written.`) : error
    },
  )
  report(options, exported, ...exportInWords(exported))
}
