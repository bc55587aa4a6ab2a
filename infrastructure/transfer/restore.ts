import * as E from 'fp-ts/lib/Either.js'
import { isIn } from '../../domain/catalogue.js'
import { secretRefs } from '../../domain/aggregates/connection/state.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { EMPTY_STREAM } from '../../projections/ledger/stream-heads.js'
import type { LedgerWithProjections } from '../storage/open-ledger.js'
import type { Watch } from '../queries/sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { Projector } from '../storage/projector/projector.js'
import {
  BUNDLE_VERSION,
  READABLE_VERSIONS,
  CutLine,
  truncationOf,
  EndLine,
  fromLine,
  Header,
  RecordLine,
  type Cut,
  type Totals,
} from '../bundles/bundle.js'
import { Chains } from '../bundles/chains.js'
import { refusalAt, type FileDocument } from './documents.js'
import { appendImported, catchUp, Loader } from './loading.js'
import { restoreScoped } from './scoped/restore.js'

export interface ImportedBundle {
  readonly kind: 'bundle'
  /** It held one event or one subscriber's period. The copy can be read, and never changed or released. */
  readonly isScoped?: true
  readonly records: number
  /** The digest that the export printed. */
  readonly digest: string
  /** The names of the connections whose secrets stayed behind. */
  readonly connections: readonly string[]
  /** The names of the webhooks, which refuse every request until they have a credential again. */
  readonly webhooks: readonly string[]
  /** The names of the signed API destinations, if there are any. They are sent nothing until they have secrets again. */
  readonly signedDestinations?: readonly string[]
}

/** Checks a bundle's lines in turn, and loads their records. */
class BundleReader {
  totals: Totals | undefined
  latestMs = 0
  readonly #chains = new Chains()
  readonly #loader: Loader
  /** The truncations that the opening lines claim, and those that the retention stream records. */
  readonly #cuts = { claimed: new Map<string, Cut>(), recorded: new Map<string, Cut>() }

  constructor(private readonly ledger: EventStore) {
    this.#loader = new Loader(ledger)
  }

  /** Resolves with what is wrong with the line, if anything. */
  async take(line: unknown): Promise<string | undefined> {
    if (this.totals) return 'there is more after the end marker. A bundle is imported alone'
    if (RecordLine.is(line)) return this.#takeRecord(line)
    if (CutLine.is(line)) return this.#takeCut(truncationOf(line.cut))
    if (EndLine.is(line)) return this.#takeEnd(line.end)
    return 'this is not a record, a cut or the end marker'
  }

  async #takeCut(cut: Cut): Promise<string | undefined> {
    const { stream, beforeRevision } = cut
    if (!Number.isSafeInteger(beforeRevision) || beforeRevision < 1 || this.#chains.nextRevisionOf(stream) > 0)
      return `${stream} cannot start at revision ${beforeRevision} here`
    this.#cuts.claimed.set(stream, cut)
    this.#chains.startFrom(cut)
    await this.ledger.startAt(stream, beforeRevision)
    return undefined
  }

  async #takeRecord(line: RecordLine): Promise<string | undefined> {
    const record = fromLine(line)
    const name = `record ${record.revision} of ${record.stream}`
    const checked = this.#chains.extend(record)
    if (E.isLeft(checked)) return `${name} ${checked.left}`
    const recorded = checked.right
    if (isIn('custody', recorded)) return `${name} describes one copy of a ledger, and has no place in a bundle`
    if (isIn('retention', recorded)) this.#cuts.recorded.set(recorded.event.stream, truncationOf(recorded.event))
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    await this.#loader.add(record)
    return undefined
  }

  /** The digest is made afresh and not compared, so that a bundle outlives a change in how digests are written. */
  async #takeEnd({ records, orderHash }: Totals): Promise<string | undefined> {
    const found = this.#chains.totals()
    if (found.records !== records) return `the end marker counts ${records} records, and there are ${found.records}`
    if (found.orderHash !== orderHash) return 'the records are not those that were exported, or not in their order'
    if (!sameJson(Object.fromEntries(this.#cuts.claimed), Object.fromEntries(this.#cuts.recorded)))
      return 'the cuts at the start of the bundle are not those that its retention stream records'
    await this.#loader.flush()
    this.totals = found
    return undefined
  }
}

const namesOf = (resources: readonly { name: string }[]): string[] => resources.map(({ name }) => name)

export const isBundle = ({ value }: FileDocument): boolean => Header.is(value)

/** Fills an empty ledger from a bundle, with delivery disabled. If it throws, the ledger must be discarded. */
export const restore = async (
  { ledger, tables }: LedgerWithProjections,
  header: FileDocument,
  rest: AsyncIterable<FileDocument>,
  watch: Watch,
): Promise<ImportedBundle> => {
  if (!Header.is(header.value) || !READABLE_VERSIONS.includes(header.value.version))
    throw refusalAt(header, `this release reads only bundles up to version ${BUNDLE_VERSION}. Upgrade ledgerbus`)
  if ('scope' in header.value) return restoreScoped({ ledger, tables }, header, rest, watch)
  const reader = new BundleReader(ledger)
  let last = header
  for await (last of rest) {
    const problem = await reader.take(last.value)
    if (problem) throw refusalAt(last, problem)
  }
  if (!reader.totals) throw refusalAt(last, 'the bundle stops here without its end marker, so it was cut off')

  const held = { type: 'LedgerImported', importedMs: Date.now() } as const
  await appendImported(ledger, [[streams.importState, held]], () => EMPTY_STREAM, reader.latestMs)
  const { apiDestinations, connections, eventSources } = await catchUp(new Projector(ledger, tables), ledger, watch)
  const { records, digest } = reader.totals
  const withSecrets = connections.all().filter((connection) => secretRefs(connection).length > 0)
  const webhooks = eventSources.all().filter(({ webhook, revoked }) => webhook && !revoked)
  const signed = apiDestinations.all().filter(({ signingSecretRefs }) => signingSecretRefs)
  return {
    kind: 'bundle',
    records,
    digest,
    connections: namesOf(withSecrets),
    webhooks: namesOf(webhooks),
    ...(signed.length > 0 && { signedDestinations: namesOf(signed) }),
  }
}
