// Reads a ledger for an export, and checks every hash on the way.
import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { PROOF_STREAM } from '../../domain/aws-import/events.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { truncationsIn } from '../storage/event-store/reading.js'
import { damaged } from '../storage/event-store/record-format.js'
import { OperatorError } from '../support/operator-error.js'
import { truncationOf, type Cut } from '../bundles/bundle.js'
import type { Chains } from '../bundles/chains.js'

/** Retention dropped records that the export had yet to reach. */
export class Overtaken extends OperatorError {}

export interface Written {
  readonly records: number
  /** What `verify` prints for the ledger as it was exported. */
  readonly digest: string
}

/** The first page has every truncation, and no record. */
interface Page {
  readonly cuts: readonly Cut[]
  readonly records: readonly (readonly [StoredRecord, RecordedEvent<DomainEvent>])[]
}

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

/** Yields the ledger as it stood at that position. It holds no lock or snapshot, so it never delays a server. */
export async function* walkLedger(
  ledger: EventStore,
  through: bigint,
  chains: Chains,
  { signal, onProgress }: Watch,
): AsyncGenerator<Page> {
  const newTruncations = watchTruncations(ledger)
  const cuts = new Map<string, Cut>()
  for await (const cut of newTruncations(through)) cuts.set(cut.stream, cut)
  for (const cut of cuts.values()) chains.startFrom(cut)
  yield { cuts: [...cuts.values()], records: [] }

  for (let after = 0n; after < through;) {
    signal?.throwIfAborted()
    onProgress?.(Number(after), Number(through))
    const page = await ledger.readAll(after)
    // A truncation is recorded before anything is dropped, so a page that lacks records is always caught here.
    for await (const { stream, beforeRevision } of newTruncations())
      if (beforeRevision > chains.nextRevisionOf(stream))
        throw new Overtaken('Retention kept dropping records before they could be exported. Try again.')
    const records: [StoredRecord, RecordedEvent<DomainEvent>][] = []
    for (const record of page) {
      if (record.stream === PROOF_STREAM)
        throw new OperatorError('This ledger was made from a scoped bundle, and is not whole. Pass on that bundle.')
      const isTruncated = record.revision < (cuts.get(record.stream)?.beforeRevision ?? 0)
      if (record.position > through || record.stream === streams.importState || isTruncated) continue
      const checked = chains.extend(record)
      if (E.isLeft(checked)) throw damaged(record, checked.left)
      records.push([record, checked.right])
    }
    yield { cuts: [], records }
    after = page.at(-1)?.position ?? through
  }
}
