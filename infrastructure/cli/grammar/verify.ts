import type { RebuildOptions } from '../commands/rebuild.js'
import type { VerifyOptions } from '../commands/verify.js'
import type { Grammar } from './common.js'

export const addVerify = ({ command, reading }: Grammar): void => {
  reading('verify', 'check the hashes, derive the decisions again, and print a digest to keep')
    .option('--digest <digest>', 'also check that the ledger has only grown since this digest, or the one in @FILE')
    .action(async (options: VerifyOptions) => (await import('../commands/verify.js')).verify(options))

  command('rebuild', 'make the projections anew from a ledger that is not in use')
    .option('--ledger <location>', 'a folder or a URL (default: .ledgerbus)')
    .action(async (options: RebuildOptions) => (await import('../commands/rebuild.js')).rebuild(options))
}
