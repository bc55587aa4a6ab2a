import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../domain/aws/shape.js'
import { refuse } from '../../domain/event-sourcing/refusal.js'
import type { Query } from '../../projections/queries/context/query.js'
import { readDigest, type DigestPart } from '../../projections/laws/digest.js'
import { verificationOf, type Verification } from '../../projections/laws/verification.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { pagesAfter, truncationsIn } from '../storage/event-store/reading.js'
import { isOfScopedBundle, verifyScoped } from './verify-scoped.js'
import { Verifier } from './verifier.js'
import type { RawQueryContext } from './registry.js'
import { LAW_NAMES } from './laws.js'
import { createPause, showingProgress } from './sources.js'

const TRIES_MAX = 8

const VerifyRequest = structure(
  {},
  {
    /** A digest from an earlier verification or export. */
    digest: text(),
  },
)
type VerifyRequest = t.TypeOf<typeof VerifyRequest>

/** Tells whether retention has meanwhile dropped records that the verifier had not read, or may have needed again. */
const wasOvertaken = async (ledger: EventStore, { audit, cutCount }: Verifier, ok: boolean): Promise<boolean> => {
  const { headOf } = audit.projections.streams
  for await (const { event: cut } of truncationsIn(ledger, cutCount))
    if (!ok || cut.beforeRevision - 1 > headOf(cut.stream).revision) return true
  return false
}

/** Tells whether an erasure was recorded after that position. The verifier may have seen its effect and not its record. */
const wasErasedAfter = async (ledger: EventStore, position: bigint): Promise<boolean> => {
  for await (const page of pagesAfter(ledger, position))
    if (page.some(({ type }) => type === 'BusEventsErased')) return true
  return false
}

const verifyOnce = async ({ sources, watch }: RawQueryContext, digest: DigestPart[] | undefined) => {
  const { ledger } = sources
  const tables = sources.savedTables()
  // The snapshot comes first, so that the ledger is sure to reach it.
  const saved = tables.snapshot()
  const [scratch, notes] = [tables.scratch(), tables.scratch()]
  try {
    const startedAt = await ledger.lastPosition().catch(() => 0n)
    const verifier = new Verifier(sources, {
      laws: LAW_NAMES,
      observations: { projections: saved, digest },
      scratch,
      notes,
      pause: createPause(watch),
      reached: await showingProgress(ledger, watch),
    })
    const answer = verificationOf(verifier.audit, {
      findings: await verifier.run(),
      isCutShort: verifier.isCutShort,
      uncheckedLaws: verifier.uncheckedLaws,
      againstDigest: digest !== undefined,
      projectionEntries: verifier.projectionEntries,
      nowMs: verifier.nowMs,
    })
    const isOvertaken =
      (await wasOvertaken(ledger, verifier, answer.ok).catch(() => false)) ||
      (!answer.ok && (await wasErasedAfter(ledger, startedAt).catch(() => false)))
    return { answer, isOvertaken }
  } finally {
    for (const each of [saved, scratch, notes]) each.close()
  }
}

/** The query that verifies the ledger as it is when asked. It trusts no projection, so it needs none. */
export const verify: Query<VerifyRequest, Verification, RawQueryContext> = {
  request: VerifyRequest,
  async ask(records, { digest }) {
    const keptDigest = digest === undefined ? E.right(undefined) : readDigest(digest)
    if (E.isLeft(keptDigest)) return keptDigest
    if (await isOfScopedBundle(records.sources.ledger))
      return verifyScoped(records.sources, keptDigest.right, records.watch)
    let earlierCause
    for (let tries = 0; tries < TRIES_MAX; tries++) {
      const { answer, isOvertaken } = await verifyOnce(records, keptDigest.right)
      // A violation that repeats is real, because dropped records would not affect two tries in the same way.
      if (!isOvertaken || (answer.firstBad && answer.firstBad.cause === earlierCause)) return E.right(answer)
      earlierCause = answer.firstBad?.cause
    }
    return refuse('InvalidState', 'Retention kept dropping records while they were being checked. Try again.')
  },
}
