import { join } from 'node:path'
import { LAYOUT_VERSION } from '../../projections/projections.js'
import { openLedgerToRead } from '../storage/open-ledger.js'
import type { Evaluator } from '../jsonata/evaluator.js'
import { readingAhead } from '../storage/event-store/sqlite/reading-ahead.js'
import { locateDurable } from '../storage/location.js'
import { OperatorError } from '../support/operator-error.js'
import { Projector } from '../storage/projector/projector.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'
import { newestProjections } from '../storage/tables/node-folders.js'
import { createOverlay, type Overlay } from '../storage/tables/overlay.js'
import { openScratchTables } from '../storage/tables/sqlite-tables.js'
import { openSnapshot } from '../storage/tables/sqlite/snapshot.js'
import { PROJECTIONS_FILE, UnreadableSnapshot } from '../storage/tables/table-store.js'
import { createInspector, type Inspector } from './inspector.js'
import { createPause, showingProgress, type QueryPorts, type Watch } from './sources.js'

/** How long a snapshot may keep a server from emptying its write-ahead log. */
const SNAPSHOT_LEASE_MS = 10_000

/**
 * Opens the ledger in a folder or at a URL for queries, even while servers use it. It reads their saved projections in
 * place, and projects what came after the checkpoint into an overlay, so it changes nothing.
 */
export const inspectLedger = async (
  location: string,
): Promise<Inspector & { readonly sources: QueryPorts; close(): Promise<void> }> => {
  const opened = await openLedgerToRead(location)
  const place = locateDurable(location)
  const ledger = place.kind === 'folder' ? readingAhead(opened, location) : opened
  const closing = new AbortController()
  let evaluator: Promise<Evaluator> | undefined
  let tables: Overlay | undefined
  let projector: Projector | undefined
  let lease: NodeJS.Timeout | undefined

  const savedTables = (): Overlay => {
    if (tables) return tables
    const file = place.kind === 'folder' ? join(location, PROJECTIONS_FILE) : newestProjections(place)
    const overlay = createOverlay(() => openSnapshot(file, LAYOUT_VERSION), openScratchTables())
    const openedAt = ledger.lastPosition().catch(() => undefined)
    // A fresh snapshot would not do: the log is emptied only at a moment when nobody reads it.
    const detachIfInUse = async () => {
      if ((await ledger.lastPosition()) === (await openedAt)) return
      clearInterval(lease)
      await overlay.detach(createPause(closing))
    }
    // A failure here is ignored, because it also fails the next query that it matters to.
    lease = setInterval(() => void detachIfInUse().catch(() => undefined), SNAPSHOT_LEASE_MS).unref()
    return (tables = overlay)
  }

  const withLock = createKeyedMutex()
  const projections = (watch: Watch) =>
    withLock('', async () => {
      const catchUp = async () => {
        projector ??= new Projector(ledger, savedTables())
        await projector.catchUp(await showingProgress(ledger, watch))
        return projector.projections
      }
      return catchUp().catch((error: unknown) => {
        if (!(error instanceof UnreadableSnapshot)) throw error
        savedTables().clear()
        projector = undefined
        return catchUp()
      })
    })

  const sources: QueryPorts = {
    ledger,
    projections,
    savedTables,
    async evaluate(evaluation) {
      evaluator ??= import('../jsonata/isolated-evaluator.js').then((loaded) => loaded.createIsolatedEvaluator())
      return (await evaluator).evaluate(evaluation)
    },
    nowMs: () => Math.max(Date.now(), projector?.latestMs ?? 0),
    async waitFor(stream, revision, { signal = new AbortController().signal }) {
      const hasIt = async () => (await projections({ signal })).streams.headOf(stream).revision >= revision
      if (await hasIt()) return
      // Following every stream keeps the projections current, so they never need a record that retention has since
      // dropped.
      for await (const page of ledger.follow(projector?.position ?? 0n, signal))
        if (page.length > 0 && (await hasIt())) return
      signal.throwIfAborted()
      throw new OperatorError('The ledger was closed.')
    },
  }

  return {
    ...createInspector(sources),
    sources,
    async close() {
      closing.abort()
      clearInterval(lease)
      tables?.close()
      await Promise.all([(await evaluator)?.close(), ledger.close()])
    },
  }
}
