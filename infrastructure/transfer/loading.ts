// Writes to a ledger that no server has open.
import type { DomainEvent } from '../../domain/catalogue.js'
import type { Projections } from '../../projections/projections.js'
import type { Head } from '../../projections/ledger/stream-heads.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { weightOf } from '../storage/event-store/page.js'
import { toRecord } from '../storage/event-store/record-format.js'
import { OperatorError } from '../support/operator-error.js'
import type { Projector } from '../storage/projector/projector.js'
import type { BundledRecord } from '../bundles/bundle.js'

const BATCH_BYTES = 8 * 1024 * 1024

/** Appends records in batches, each of which the store can commit with one sync. */
export class Loader {
  #batch: BundledRecord[] = []
  #bytes = 0

  constructor(private readonly ledger: EventStore) {}

  async add(record: BundledRecord): Promise<void> {
    this.#batch.push(record)
    this.#bytes += weightOf(record)
    if (this.#bytes >= BATCH_BYTES) await this.flush()
  }

  async flush(): Promise<void> {
    const appends = this.#batch
      .splice(0)
      .map((record) => this.ledger.append(record.stream, record.revision - 1, [record]))
    this.#bytes = 0
    if ((await Promise.all(appends)).some(({ kind }) => kind === 'conflict'))
      throw new OperatorError('Something else wrote to the ledger during the import.')
  }
}

/** Appends imported domain events. Each is an append of its own, so a crash between two leaves a valid ledger. */
export const appendImported = async (
  ledger: EventStore,
  appends: readonly (readonly [stream: string, event: DomainEvent])[],
  headOf: (stream: string) => Head,
  nowMs: number,
): Promise<void> => {
  const loader = new Loader(ledger)
  const heads = new Map<string, Head>()
  for (const [stream, event] of appends) {
    const head = heads.get(stream) ?? headOf(stream)
    const [revision, timeMs] = [head.revision + 1, Math.max(nowMs, head.timeMs)]
    const record = toRecord({ stream, revision, timeMs, cause: 'import', event, endsAppend: true }, head.hash)
    await loader.add({ ...record, stream, revision })
    heads.set(stream, { ...head, revision, timeMs, hash: record.hash })
  }
  await loader.flush()
}

export const catchUp = async (projector: Projector, ledger: EventStore, watch: Watch): Promise<Projections> => {
  const last = Number(await ledger.lastPosition())
  await projector.catchUp((position) => watch.onProgress?.(Number(position), last))
  return projector.projections
}
