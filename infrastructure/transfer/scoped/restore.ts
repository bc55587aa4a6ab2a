import { PROOF_STREAM } from '../../../domain/aws-import/events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { EMPTY_STREAM } from '../../../projections/ledger/stream-heads.js'
import type { Watch } from '../../queries/sources.js'
import { toRecord } from '../../storage/event-store/record-format.js'
import type { LedgerWithProjections } from '../../storage/open-ledger.js'
import { Projector } from '../../storage/projector/projector.js'
import type { BundledRecord } from '../../bundles/bundle.js'
import { refusalAt, type FileDocument } from '../documents.js'
import { appendImported, catchUp, Loader } from '../loading.js'
import type { ImportedBundle } from '../restore.js'
import { BadLine, ScopedReader } from '../../bundles/scoped/reader.js'

/** Fills an empty ledger from a scoped bundle, and keeps the lines for `verify`. If it throws, discard the ledger. */
export const restoreScoped = async (
  { ledger, tables }: LedgerWithProjections,
  header: FileDocument,
  rest: AsyncIterable<FileDocument>,
  watch: Watch,
): Promise<ImportedBundle> => {
  const scratch = tables.scratch()
  const [reader, loader] = [new ScopedReader(scratch), new Loader(ledger)]
  const started = new Set<string>()
  /** A kept line waits here, so that it never parts the records of one append. */
  const pending: BundledRecord[] = []
  let proof = EMPTY_STREAM
  const take = async ({ value }: FileDocument): Promise<void> => {
    const [stream, revision, timeMs] = [PROOF_STREAM, proof.revision + 1, reader.latestMs]
    const event = { type: 'BundleLineKept', line: JSON.stringify(value) } as const
    const kept = toRecord({ stream, revision, timeMs, cause: 'import', event, endsAppend: true }, proof.hash)
    proof = { revision, timeMs, hash: kept.hash }
    pending.push({ ...kept, stream, revision })
    for (const record of reader.take(value)) {
      if (record.revision > 0 && !started.has(record.stream)) await ledger.startAt(record.stream, record.revision)
      started.add(record.stream)
      await loader.add(record)
    }
    if (reader.isBetweenAppends) for (const record of pending.splice(0)) await loader.add(record)
  }

  let last = header
  try {
    await take(header)
    for await (last of rest) await take(last)
  } catch (error) {
    throw error instanceof BadLine ? refusalAt(last, error.message) : error
  } finally {
    scratch.close()
  }
  if (!reader.digest) throw refusalAt(last, 'the bundle stops here without its end marker, so it was cut off')
  await loader.flush()

  const held = { type: 'LedgerImported', importedMs: Date.now() } as const
  await appendImported(ledger, [[streams.importState, held]], () => EMPTY_STREAM, reader.latestMs)
  await catchUp(new Projector(ledger, tables), ledger, watch)
  const { counts, digest } = reader
  return { kind: 'bundle', isScoped: true, records: counts.records, digest, connections: [], webhooks: [] }
}
