import { randomUUID } from 'node:crypto'
import { existsSync, realpathSync, statSync } from 'node:fs'
import { rename, rm, writeFile } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { openLedgerToRead } from '../storage/open-ledger.js'
import { isSystemError } from '../support/errors.js'
import { syncFolder } from '../support/folders.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { ledgerFileIn } from '../storage/event-store/sqlite/folder.js'
import { OperatorError } from '../support/operator-error.js'
import { lineOf, BUNDLE_VERSION, toLine } from '../bundles/bundle.js'
import { Chains } from '../bundles/chains.js'
import type { ScopeRequest } from '../bundles/scoped/scope.js'
import { Overtaken, walkLedger, type Written } from './walk.js'

const TRIES_MAX = 5

/** With `event` or `subscriber`, the bundle shows only that, and proves it against the whole ledger's digest. */
export interface ExportOptions extends Watch, ScopeRequest {
  /** Replaces the file if there is one. */
  readonly force?: boolean
}

export interface Exported extends Written {
  readonly file: string
  readonly bytes: number
  readonly isScoped?: true
}

async function* bundleOf(ledger: EventStore, watch: Watch): AsyncGenerator<string, Written> {
  const chains = new Chains()
  yield lineOf({ bundle: 'ledgerbus', version: BUNDLE_VERSION, exportedAt: new Date() })
  for await (const { cuts, records } of walkLedger(ledger, await ledger.lastPosition(), chains, watch))
    yield [...cuts.map((cut) => ({ cut })), ...records.map(([record]) => toLine(record))].map(lineOf).join('')
  const end = chains.totals()
  yield lineOf({ end })
  return { records: end.records, digest: end.digest }
}

const checkReplaceable = (file: string, force: boolean): void => {
  const existing = statSync(file, { throwIfNoEntry: false })
  if (existing && !existing.isFile()) throw new OperatorError(`${file} is not a regular file. Give a file to write.`)
  if (existing && !force)
    throw new OperatorError(`${file} already exists. Give another name, or --force to replace it.`)
}

/** Writes a bundle under another name first, so that it appears whole or not at all. */
const writeAtomically = async (
  file: string,
  force: boolean,
  textOf: () => AsyncGenerator<string, Written>,
): Promise<Exported> => {
  for (let tries = 1; ; tries++) {
    const draft = `${file}.${randomUUID().slice(0, 8)}.unfinished`
    let written!: Written
    async function* text() {
      written = yield* textOf()
    }
    try {
      checkReplaceable(file, force)
      await writeFile(draft, text(), { flag: 'wx', mode: 0o600, flush: true })
      checkReplaceable(file, force)
      await rename(draft, file)
      syncFolder(dirname(file))
      const { records, digest } = written
      return { file, records, bytes: statSync(file).size, digest }
    } catch (error) {
      await rm(draft).catch(() => undefined)
      if (error instanceof Overtaken && tries < TRIES_MAX) continue
      if (!isSystemError(error)) throw error
      throw new OperatorError(`Cannot write ${file}: ${error.message.replace(draft, file)}.`, { cause: error })
    }
  }
}

/** Writes a whole ledger to a bundle file. */
export const writeBundle = (ledger: EventStore, file: string, options: ExportOptions = {}): Promise<Exported> =>
  writeAtomically(file, options.force ?? false, () => bundleOf(ledger, options))

/** A scope is found with the projections, which the export of a whole ledger need not load. */
const writeScopedBundle = async (location: string, file: string, options: ExportOptions): Promise<Exported> => {
  const { scopedBundleOf } = await import('./scoped/write.js')
  const inspector = await (await import('../queries/ledger-inspector.js')).inspectLedger(location)
  const textOf = () => scopedBundleOf(inspector.sources, options, options)
  const exported = await writeAtomically(file, options.force ?? false, textOf).finally(() => inspector.close())
  return { ...exported, isScoped: true }
}

/** Tells whether the file is one of any ledger's own, by whatever path its folder is reached. */
const isLedgersOwn = (file: string): boolean => {
  const folder = existsSync(dirname(file)) ? realpathSync(dirname(file)) : dirname(file)
  const hasLedger = (each: string) => existsSync(ledgerFileIn(each))
  return (
    (hasLedger(folder) && /^(ledger\.(db|lock)|projections\.db)/i.test(basename(file))) ||
    (basename(folder) === 'secrets' && hasLedger(dirname(folder)))
  )
}

/** Writes the ledger in a folder or at a URL to a bundle, also while a server is writing to it. */
export const exportLedger = async (location: string, file: string, options: ExportOptions = {}): Promise<Exported> => {
  if (isLedgersOwn(file)) throw new OperatorError(`${file} belongs to a ledger. Give another name.`)
  const { event, subscriber, since, until, digest } = options
  if ((event ?? subscriber ?? since ?? until ?? digest) !== undefined) return writeScopedBundle(location, file, options)
  const ledger = await openLedgerToRead(location)
  return writeBundle(ledger, file, options).finally(() => ledger.close())
}
