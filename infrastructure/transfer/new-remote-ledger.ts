// A remote store has no rename. So a bundle is checked whole in a local draft, then copied between two markers.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { streams } from '../../domain/event-sourcing/streams.js'
import { EMPTY_STREAM, type Head } from '../../projections/ledger/stream-heads.js'
import { closeLedger, openLedger, type LedgerWithProjections } from '../storage/open-ledger.js'
import { showingProgress, type Watch } from '../queries/sources.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { truncationsIn, pagesAfter } from '../storage/event-store/reading.js'
import { fromRecord, type UncommittedEvent } from '../storage/event-store/record-format.js'
import { connectTo, unfinishedImportIn } from '../storage/event-store/remote-ledger.js'
import type { Remote } from '../storage/location.js'
import { OperatorError } from '../support/operator-error.js'
import { claimNodeFolder } from '../storage/tables/node-folders.js'
import { appendImported, Loader } from './loading.js'

const ELSEWHERE = {
  postgres: 'Give a new schema, with ?schema=NAME.',
  kurrentdb: 'Give a new prefix, with ?prefix=NAME.',
}

async function* bundledIn(ledger: EventStore, watch: Watch): AsyncGenerator<StoredRecord, undefined> {
  const reached = await showingProgress(ledger, watch)
  for await (const page of pagesAfter(ledger, 0n)) {
    yield* page.filter(({ stream }) => stream !== streams.importState)
    await reached(page.at(-1)!.position)
  }
}

/** Returns the draft's records that the target lacks. Throws unless those that it has are the draft's first records. */
const remainderOf = async (draft: EventStore, target: EventStore, remote: Remote, watch: Watch) => {
  const due = bundledIn(draft, watch)
  for await (const { hash } of bundledIn(target, { signal: watch.signal }))
    if ((await due.next()).value?.hash !== hash)
      throw new OperatorError(
        `The ledger at ${remote.shown} has records that are not the bundle's, in its order. ${ELSEWHERE[remote.kind]}`,
      )
  return due
}

const copyInto = async (target: EventStore, draft: EventStore, remote: Remote, watch: Watch): Promise<void> => {
  const starts = new Map<string, number>()
  for await (const { event: cut } of truncationsIn(draft)) starts.set(cut.stream, cut.beforeRevision)
  for (const [stream, revision] of starts) await target.startAt(stream, revision)

  const loader = new Loader(target)
  for await (const record of await remainderOf(draft, target, remote, watch)) await loader.add(record)
  await loader.flush()
  if (!(await (await remainderOf(draft, target, remote, watch)).next()).done)
    throw new OperatorError(`Not every record reached ${remote.shown}. Import the same bundle again.`)
}

const firstOf = async (ledger: EventStore, stream: string) => fromRecord((await ledger.read(stream, 0, 1))[0]!)

const recordImportState = (
  target: EventStore,
  after: Head,
  { event, timeMs }: Pick<UncommittedEvent, 'event' | 'timeMs'>,
) => appendImported(target, [[streams.importState, event]], () => after, timeMs)

const withDraft = async <A>(remote: Remote, work: (draft: LedgerWithProjections) => Promise<A>): Promise<A> => {
  const { folder, release } = claimNodeFolder(remote)
  const draft = join(folder, 'import.unfinished')
  const discard = () => rmSync(draft, { recursive: true, force: true })
  try {
    discard()
    const opened = await openLedger(draft)
    return await work(opened).finally(() => closeLedger(opened))
  } finally {
    discard()
    release()
  }
}

/**
 * Creates a remote ledger: `fill` writes a local draft, which is then copied. If interrupted, only the same import can
 * open it.
 */
export const createRemoteLedgerFromDraft = async <Filled extends { readonly digest: string }>(
  remote: Remote,
  fill: (draft: LedgerWithProjections) => Promise<Filled>,
  watch: Watch,
): Promise<Filled> => {
  const target = await connectTo(remote, { alone: true })
  const refusal = (problem: string) =>
    new OperatorError(`The ledger at ${remote.shown} ${problem}. ${ELSEWHERE[remote.kind]}`)
  try {
    const unfinished = await unfinishedImportIn(target)
    if (unfinished === undefined && (await target.readAll(0n)).length > 0)
      throw refusal('is not empty, and a bundle is a whole ledger')

    return await withDraft(remote, async (draft) => {
      const filled = await fill(draft)
      const { digest } = filled
      if (unfinished === undefined) {
        const { timeMs } = fromRecord((await draft.ledger.readAll(0n))[0]!)
        await recordImportState(target, EMPTY_STREAM, { event: { type: 'ImportStarted', digest }, timeMs })
      } else if (unfinished !== digest) throw refusal('holds the unfinished import of another bundle')
      await copyInto(target, draft.ledger, remote, watch)
      await recordImportState(
        target,
        await firstOf(target, streams.importState),
        await firstOf(draft.ledger, streams.importState),
      )
      return filled
    })
  } finally {
    await target.close()
  }
}
