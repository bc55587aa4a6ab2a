import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import { decideImport, type ImportPlan, type ExistingState } from '../../domain/aws-import/decide.js'
import type { SubscriberObserved } from '../../domain/aws-import/events.js'
import { readImportDocuments, type ImportDocument } from '../../domain/aws-import/documents.js'
import { isIn } from '../../domain/catalogue.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { fullNameOf } from '../../projections/queries/context/resolve-name.js'
import { readStream } from '../../projections/ledger/read-stream.js'
import type { Projections } from '../../projections/projections.js'
import type { LedgerWithProjections } from '../storage/open-ledger.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { readerOf } from '../storage/event-store/reading.js'
import { OperatorError } from '../support/operator-error.js'
import { Projector } from '../storage/projector/projector.js'
import { RecordLine } from './bundle.js'
import { placeOf, refusalAt, type FileDocument } from './documents.js'
import { appendImported, catchUp } from './loading.js'
import { isBundle } from './restore.js'

export interface ImportedEvidence {
  readonly kind: 'evidence'
  /** One for each Describe. `name` is `BUS/NAME`. */
  readonly subscribers: readonly (ImportPlan['subscribers'][number] & { readonly name: string })[]
  readonly events?: NonNullable<ImportPlan['events']> & { readonly bus: string }
  /** What was read but not kept, in sentences. */
  readonly warnings: readonly string[]
}

interface Gathered {
  readonly importDocuments: readonly ImportDocument[]
  readonly warnings: readonly string[]
}

const ONE_IMPORT = { importDocumentsMax: 500_000, lengthMax: 2 ** 30 }

/** Reads every document into memory, so that they can be put in order and nothing is written until all are read. */
export const gather = async (
  first: FileDocument,
  rest: AsyncIterable<FileDocument>,
  { importDocumentsMax, lengthMax } = ONE_IMPORT,
): Promise<Gathered> => {
  const importDocuments: ImportDocument[] = []
  const warnings: string[] = []
  let length = 0
  const take = (document: FileDocument) => {
    if (isBundle(document)) throw refusalAt(document, 'a bundle starts here, and a bundle is imported alone')
    if (RecordLine.is(document.value))
      throw refusalAt(document, 'this is part of a bundle that has lost its first line')
    const read = readImportDocuments(document)
    if (E.isLeft(read)) throw refusalAt(document, read.left)
    length += document.text.length
    if (importDocuments.length + read.right.length > importDocumentsMax || length > lengthMax)
      throw refusalAt(
        document,
        `one import takes at most ${importDocumentsMax} events and Describes, and ${lengthMax} bytes. Import them in parts, oldest first`,
      )
    for (const importDocument of read.right) {
      importDocuments.push(importDocument)
      if (importDocument.kind === 'described' && importDocument.unknownMembers.length > 0)
        warnings.push(
          `${placeOf(document)}: this release does not know ${importDocument.unknownMembers.join(', ')}, so its answers take no account of that.`,
        )
    }
  }
  take(first)
  for await (const document of rest) take(document)
  return { importDocuments, warnings }
}

const readExistingState = async (
  ledger: EventStore,
  { directory, recordIndex }: Projections,
): Promise<ExistingState> => {
  const resources = directory.all()
  const observations = new Map<string, SubscriberObserved[]>()
  for (const { id } of resources.filter(({ kind, imported }) => imported && kind === 'subscriber'))
    for await (const recorded of readStream(readerOf(ledger), streams.observed(id)))
      if (isIn('observed', recorded)) observations.set(id, [...(observations.get(id) ?? []), recorded.event])
  return {
    resources,
    observationsOf: (subscriberId) => observations.get(subscriberId) ?? [],
    busIdOfCaptured: (eventId) => recordIndex.captured(eventId)?.busId,
  }
}

export const importFromAws = async (
  { ledger, tables }: LedgerWithProjections,
  gathered: Gathered,
  bus: string | undefined,
  watch: Watch,
): Promise<ImportedEvidence> => {
  const projector = new Projector(ledger, tables)
  const projections = await catchUp(projector, ledger, watch)
  const plan = decideImport(gathered.importDocuments, bus, await readExistingState(ledger, projections))
  if (E.isLeft(plan)) throw new OperatorError(`Nothing was imported. ${plan.left.message}`)
  const { appends, events } = plan.right
  await appendImported(ledger, appends, projections.streams.headOf, Date.now())
  await catchUp(projector, ledger, watch)

  const subscribers = plan.right.subscribers.map((each) => ({
    name: fullNameOf({ ...each, name: parseResourceArn(each.arn).name }),
    ...each,
  }))
  const warnings = [
    ...gathered.warnings,
    ...subscribers
      .filter(({ outcome }) => outcome === 'outdated')
      .map(({ name }) => `A Describe of ${name} was left out, because the ledger has a later one.`),
    ...(events?.elsewhere
      ? [`The ledger has ${events.elsewhere} of these events on another bus, where they stay.`]
      : []),
  ]
  return {
    kind: 'evidence',
    subscribers,
    events: events && { bus: parseResourceArn(events.busArn).name, ...events },
    warnings,
  }
}
