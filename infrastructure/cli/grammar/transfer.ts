import type { ExportCommandOptions } from '../commands/export.js'
import type { ImportCommandOptions } from '../commands/import.js'
import type { Grammar } from './common.js'

export const addTransfer = ({ command }: Grammar): void => {
  command('export', 'write a ledger to a bundle, without its secrets')
    .argument('<file>', 'the bundle to write, as JSON Lines')
    .option('--ledger <location>', 'a folder or a URL, with or without a server (default: .ledgerbus)')
    .option('--force', 'replace the file if there is one')
    .action(async (file: string, options: ExportCommandOptions) =>
      (await import('../commands/export.js')).exportCommand(file, options),
    )

  command('import', 'make a ledger from a bundle, or add evidence from AWS to one')
    .argument('<file...>', 'one bundle; or DescribeSubscriber output and events captured WITH_METADATA')
    .option('--ledger <location>', 'a folder or a URL that no server has open (default: .ledgerbus)')
    .option('--bus <bus>', 'the ARN or name of the bus that captured events are from, if that is in doubt')
    .action(async (files: string[], options: ImportCommandOptions) =>
      (await import('../commands/import.js')).importCommand(files, options),
    )
}
