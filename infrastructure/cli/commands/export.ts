import { plural } from '../../../projections/queries/context/wording.js'
import { DEFAULT_LEDGER } from '../../storage/location.js'
import { exportLedger, type Exported } from '../../transfer/export.js'
import { interruptibly } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface ExportCommandOptions extends OutputOptions {
  readonly ledger?: string
  readonly force?: boolean
}

const exportInWords = ({ file, records, digest }: Exported): Line[] => [
  [styled('bold', `Exported ${plural(records, 'record')} to ${file}.`)],
  "It holds every retained payload, and no connection's or webhook's secrets.",
  `Digest: ${digest}`,
  [styled('dim', `Next: ${suggestion({ ledger: 'NEW_FOLDER' }, 'import', file)}`)],
]

export const exportCommand = async (file: string, options: ExportCommandOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER, force } = options
  const exported = await interruptibly(`Interrupted: ${file} was not written.`, (watch) =>
    exportLedger(ledger, file, { ...watch, force }),
  )
  report(options, exported, ...exportInWords(exported))
}
