import * as E from 'fp-ts/lib/Either.js'
import { randomUUID } from 'node:crypto'
import { existsSync, realpathSync, statSync } from 'node:fs'
import { rename, rm, writeFile } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { streams } from '../../domain/event-sourcing/streams.js'
import { openLedgerToRead } from '../storage/open-ledger.js'
import { isSystemError } from '../support/errors.js'
import { syncFolder } from '../support/folders.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { truncationsIn } from '../storage/event-store/reading.js'
import { damaged } from '../storage/event-store/record-format.js'
import { ledgerFileIn } from '../storage/event-store/sqlite/folder.js'
import { OperatorError } from '../support/operator-error.js'
import { BUNDLE_VERSION, truncationOf, toLine, type Cut } from './bundle.js'
import { Chains } from './chains.js'

const TRIES_MAX = 5

export interface ExportOptions extends Watch {
  /** Replaces the file if there is one. */
  readonly force?: boolean
}

export interface Exported {
  readonly file: string
  readonly records: number
  readonly bytes: number
  /** What `verify` prints for the ledger as it was exported. */
  readonly digest: string
}

/** Retention dropped records that the export had yet to reach. */
class Overtaken extends OperatorError {}

const lineOf = (value: object): string => `${JSON.stringify(value)}\n`

/** Returns a function that yields the truncations recorded since its last call. */
const watchTruncations = (ledger: EventStore) => {
  let from = 0
  return async function* (through?: bigint): AsyncGenerator<Cut> {
    for await (const recorded of truncationsIn(ledger, from)) {
      if (through !== undefined && recorded.position > through) return
      from = recorded.revision + 1
      yield truncationOf(recorded.event)
    }
  }
}

/** Yields the ledger as it stands at the first read. It holds no lock or snapshot, so it never delays a server. */
async function* bundleOf(ledger: EventStore, chains: Chains, { signal, onProgress }: Watch): AsyncGenerator<string> {
  const through = await ledger.lastPosition()
  const newTruncations = watchTruncations(ledger)
  const cuts = new Map<string, Cut>()
  for await (const cut of newTruncations(through)) cuts.set(cut.stream, cut)

  yield lineOf({ bundle: 'ledgerbus', version: BUNDLE_VERSION, exportedAt: new Date() })
  for (const cut of cuts.values()) {
    chains.startFrom(cut)
    yield lineOf({ cut })
  }
  for (let after = 0n; after < through;) {
    signal?.throwIfAborted()
    onProgress?.(Number(after), Number(through))
    const page = await ledger.readAll(after)
    // A truncation is recorded before anything is dropped, so a page that lacks records is always caught here.
    for await (const { stream, beforeRevision } of newTruncations())
      if (beforeRevision > chains.nextRevisionOf(stream))
        throw new Overtaken('Retention kept dropping records before they could be exported. Try again.')
    let text = ''
    for (const record of page) {
      const isTruncated = record.revision < (cuts.get(record.stream)?.beforeRevision ?? 0)
      if (record.position > through || record.stream === streams.importState || isTruncated) continue
      const checked = chains.extend(record)
      if (E.isLeft(checked)) throw damaged(record, checked.left)
      text += lineOf(toLine(record))
    }
    yield text
    after = page.at(-1)?.position ?? through
  }
  yield lineOf({ end: chains.totals() })
}

const checkReplaceable = (file: string, force: boolean): void => {
  const existing = statSync(file, { throwIfNoEntry: false })
  if (existing && !existing.isFile()) throw new OperatorError(`${file} is not a regular file. Give a file to write.`)
  if (existing && !force)
    throw new OperatorError(`${file} already exists. Give another name, or --force to replace it.`)
}

/** Writes a ledger to a bundle file. It is written under another name first, so it appears whole or not at all. */
export const writeBundle = async (ledger: EventStore, file: string, options: ExportOptions = {}): Promise<Exported> => {
  const { force = false } = options
  for (let tries = 1; ; tries++) {
    const draft = `${file}.${randomUUID().slice(0, 8)}.unfinished`
    const chains = new Chains()
    try {
      checkReplaceable(file, force)
      await writeFile(draft, bundleOf(ledger, chains, options), { flag: 'wx', mode: 0o600, flush: true })
      checkReplaceable(file, force)
      await rename(draft, file)
      syncFolder(dirname(file))
      const { records, digest } = chains.totals()
      return { file, records, bytes: statSync(file).size, digest }
    } catch (error) {
      await rm(draft).catch(() => undefined)
      if (error instanceof Overtaken && tries < TRIES_MAX) continue
      if (!isSystemError(error)) throw error
      throw new OperatorError(`Cannot write ${file}: ${error.message.replace(draft, file)}.`, { cause: error })
    }
  }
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
export const exportLedger = async (location: string, file: string, options?: ExportOptions): Promise<Exported> => {
  if (isLedgersOwn(file)) throw new OperatorError(`${file} belongs to a ledger. Give another name.`)
  const ledger = await openLedgerToRead(location)
  return writeBundle(ledger, file, options).finally(() => ledger.close())
}
