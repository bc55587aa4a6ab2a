import { existsSync } from 'node:fs'
import {
  closeLedger,
  openLedger,
  openRemoteLedgerWithProjections,
  type LedgerWithProjections,
} from '../storage/open-ledger.js'
import type { Watch } from '../queries/sources.js'
import { ledgerFileIn } from '../storage/event-store/sqlite/folder.js'
import { locateDurable } from '../storage/location.js'
import { OperatorError } from '../support/operator-error.js'
import { importFromAws, type ImportedEvidence } from './aws-import.js'
import { documentsIn } from './documents.js'
import { Gathered } from './gather.js'
import { createLedgerAtomically } from './new-ledger.js'
import { createRemoteLedgerFromDraft } from './new-remote-ledger.js'
import { isBundle, restore, type ImportedBundle } from './restore.js'

export interface ImportOptions extends Watch {
  /** The bus on AWS that captured events are from: its ARN, or its name once it is known. */
  readonly bus?: string
}

export type Imported = ImportedBundle | ImportedEvidence

/** Imports one bundle, or any number of files and folders of evidence from AWS, into a ledger that no server has open. */
export const importInto = async (
  location: string,
  files: readonly string[],
  options: ImportOptions = {},
): Promise<Imported> => {
  const place = locateDurable(location)
  const nothing = new OperatorError(`There is nothing to import in ${files.join(', ')}.`)
  const documents = documentsIn(files, options)
  const gathered = new Gathered()
  try {
    const first = await documents.next()
    if (first.done) throw nothing
    if (isBundle(first.value) && options.bus !== undefined)
      throw new OperatorError('A bundle is imported whole. --bus is only for events that were captured on AWS.')
    if (isBundle(first.value)) {
      const fill = (draft: LedgerWithProjections) => restore(draft, first.value, documents, options)
      if (place.kind === 'folder') return await createLedgerAtomically(place.folder, fill)
      return await createRemoteLedgerFromDraft(place, fill, options)
    }

    gathered.take(first.value)
    for await (const document of documents) gathered.take(document)
    gathered.endPart()
    if (gathered.count === 0) throw new OperatorError([nothing.message, ...gathered.warnings].join(' '))
    const add = (opened: LedgerWithProjections) => importFromAws(opened, gathered, options.bus, options)
    if (place.kind === 'folder' && !existsSync(ledgerFileIn(place.folder)))
      return await createLedgerAtomically(place.folder, add)
    const opened = await (place.kind === 'folder'
      ? openLedger(place.folder)
      : openRemoteLedgerWithProjections(place, { alone: true }))
    return await add(opened).finally(() => closeLedger(opened))
  } finally {
    gathered.discard()
    await documents.return(undefined)
  }
}
