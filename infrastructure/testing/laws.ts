import type { LawName } from '../../projections/laws/laws.js'
import type { Observations } from '../../projections/laws/observations.js'
import { createInlineEvaluator } from '../jsonata/inline-evaluator.js'
import { checkLaws as checkSources, type LawCheckResult } from '../queries/laws.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { createMemoryStore } from '../storage/event-store/memory-store.js'
import { optionsOf } from './arguments.js'

export { LAWS, type LawName } from '../../projections/laws/laws.js'
export type { Received } from '../../projections/laws/observations.js'
export type { LawCheckResult } from '../queries/laws.js'

/** The observations that a test can supply: what the targets received, and whether delivery has finished. */
export type Witness = Pick<Observations, 'received' | 'drained'>

const isList: (value: unknown) => boolean = Array.isArray

/** Loads records into a memory store without checks. A missing or misplaced record then fails its successor's hash. */
const ledgerOf = async (records: readonly StoredRecord[]): Promise<EventStore> => {
  const ledger = createMemoryStore()
  const revisions = new Map<string, number>()
  for (const record of records) {
    const { stream } = record
    if (!revisions.has(stream)) await ledger.startAt(stream, record.revision)
    const revision = revisions.get(stream) ?? record.revision - 1
    await ledger.append(stream, revision, [record])
    revisions.set(stream, revision + 1)
  }
  return ledger
}

/** Checks a whole ledger, as a test bus's `records()` returns it, against all the laws or those that are named. */
export const checkLaws = async (
  records: readonly StoredRecord[],
  observations?: Witness,
  laws?: readonly LawName[],
): Promise<LawCheckResult> => {
  if (!isList(records)) throw new TypeError("checkLaws takes a ledger's records, such as await bus.records().")
  const evaluator = createInlineEvaluator({ countsSteps: true })
  const evaluate = evaluator.evaluate.bind(evaluator)
  // The time affects only how `explain` words a wait, which no law reads.
  const result = await checkSources(
    { ledger: await ledgerOf(records), evaluate, nowMs: () => 0 },
    optionsOf(observations, ['received', 'drained']),
    laws,
  )
  const { firstBad } = result
  if (firstBad?.position === undefined) return result
  // The copy's positions count from 1, with no gaps.
  return { ...result, firstBad: { ...firstBad, position: String(records[Number(firstBad.position) - 1]?.position) } }
}
