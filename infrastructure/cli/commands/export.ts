import { plural } from '../../../projections/queries/context/wording.js'
import { DEFAULT_LEDGER } from '../../storage/location.js'
import { exportLedger, type Exported } from '../../transfer/export.js'
import type { ScopeRequest } from '../../bundles/scoped/scope.js'
import { interruptibly } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'
import { digestIn } from './verify.js'

export interface ExportCommandOptions extends OutputOptions, ScopeRequest {
  readonly ledger?: string
  readonly force?: boolean
}

const exportInWords = ({ file, records, digest, isScoped }: Exported): Line[] => [
  [styled('bold', `Exported ${plural(records, 'record')} to ${file}.`)],
  isScoped
    ? "Of other events and subscribers it has hashes, and the ids, times and statuses in the records that they share. Give the auditor the whole ledger's digest apart from it."
    : "It holds every retained payload, and no connection's or webhook's secrets.",
  `Digest: ${digest}`,
  [styled('dim', `Next: ${suggestion({ ledger: 'NEW_FOLDER' }, 'import', file)}`)],
]

export const exportCommand = async (file: string, options: ExportCommandOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER, force, event, subscriber, since, until } = options
  const digest = await digestIn(options.digest)
  const exported = await interruptibly(`Interrupted: ${file} was not written.`, (watch) =>
    exportLedger(ledger, file, { ...watch, force, event, subscriber, since, until, digest }),
  )
  report(options, exported, ...exportInWords(exported))
}
