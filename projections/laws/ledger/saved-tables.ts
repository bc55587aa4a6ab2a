import { excerptOf } from '../../../domain/support/excerpt.js'
import { canonicalJson, sameJson } from '../../../domain/support/json/canonical.js'
import { DEDUPLICATION_WINDOW_MS } from '../../../domain/publishing/publish.js'
import type { Head } from '../../ledger/stream-heads.js'
import { entriesOf, type Key, type Table } from '../../tables/tables.js'
import { violationIn, law, type Violation } from '../law.js'

const SHOWN_LENGTH = 200
const HEADS = 'heads'

export interface ReadableTables {
  names(): string[]
  table(name: string): Pick<Table<Key, unknown>, 'get' | 'scan'>
}

type Entry = readonly [Key, unknown]

function* entriesIn(tables: ReadableTables, name: string, counts: (entry: Entry) => boolean): Generator<Entry, void> {
  for (const entry of entriesOf(tables.table(name))) if (counts(entry)) yield entry
}

/** Deduplication keys are forgotten a few at a time, so those past their window linger differently in a rebuild. */
const mattersIn = (name: string, nowMs: number): ((entry: Entry) => boolean) => {
  if (!/^(originals|keys)\//.test(name)) return () => true
  return ([, value]) => {
    const { timeMs, ingestedMs = timeMs } = (value ?? {}) as { timeMs?: number; ingestedMs?: number }
    return ingestedMs === undefined || ingestedMs > nowMs - DEDUPLICATION_WINDOW_MS
  }
}

/**
 * A rebuild cannot read what is erased, and these members derive from it: when the delivery ahead in a group ended, and
 * the words of an answer. So does the count of the events that a rule without targets matched.
 */
const FROM_CONTENTS = new Set(['releasedMs', 'lastMessage', 'lastRequestId', 'message', 'targetRequestId'])
const withoutContents = (value: unknown): unknown =>
  JSON.parse(JSON.stringify(value, (name, member: unknown) => (FROM_CONTENTS.has(name) ? undefined : member)))
const isOfContents = ([key]: Entry): boolean => String(key).includes(' untargeted ')

/** Shows both values, starting just before the first difference. */
const contrasted = (saved: unknown, rebuilt: unknown): string => {
  const [a = '', b = ''] = [saved, rebuilt].map((value) => (value === undefined ? 'nothing' : canonicalJson(value)))
  let common = 0
  while (common < a.length && a[common] === b[common]) common++
  const from = Math.max(0, common - SHOWN_LENGTH / 2)
  const shown = (text: string) => excerptOf(text, SHOWN_LENGTH, from)
  return `${shown(a)}, where the ledger gives ${shown(b)}`
}

const mismatchAt = (name: string, key: Key, saved: unknown, rebuilt: unknown): Violation => {
  const stream = String(key)
  const { revision: seen = -1, hash } = (saved ?? {}) as Partial<Head>
  const { revision = -1, hash: actual } = (rebuilt ?? {}) as Partial<Head>
  // Only the saved stream heads can show that a stream was once longer, or ended differently.
  const otherwise = 'unless the projections were edited or belong to another ledger'
  if (name === HEADS && seen > revision)
    return violationIn(
      { stream, revision: revision + 1 },
      `was projected and has since been deleted or moved, ${otherwise}`,
    )
  if (name === HEADS && seen === revision && hash !== actual)
    return violationIn({ stream, revision }, `or one before it has been rewritten since it was projected, ${otherwise}`)
  return {
    cause: `The saved projections are wrong: under ${key} in the table ${name} they hold ${contrasted(saved, rebuilt)}.`,
  }
}

/** Compares saved projections with a rebuild that has reached the same record, entry by entry. */
export const compareSavedTables = async (
  saved: ReadableTables,
  rebuilt: ReadableTables,
  { latestMs, hasErasures }: { readonly latestMs: number; readonly hasErasures: boolean },
  onEntry: () => Promise<void>,
): Promise<Violation | undefined> => {
  for (const name of new Set([HEADS, ...rebuilt.names(), ...saved.names()])) {
    const matters = mattersIn(name, latestMs)
    const counts = (entry: Entry) => matters(entry) && !(hasErasures && isOfContents(entry))
    const [theirs, ours] = [entriesIn(saved, name, counts), entriesIn(rebuilt, name, counts)]
    for (;;) {
      const a = theirs.next().value ?? undefined
      const b = ours.next().value ?? undefined
      if (a && (!b || a[0] < b[0])) return mismatchAt(name, a[0], a[1], undefined)
      if (!b) break
      if (a?.[0] !== b[0]) return mismatchAt(name, b[0], undefined, b[1])
      const differs = JSON.stringify(a[1]) !== JSON.stringify(b[1]) && !sameJson(a[1], b[1])
      if (differs && !(hasErasures && sameJson(withoutContents(a[1]), withoutContents(b[1]))))
        return mismatchAt(name, a[0], a[1], b[1])
      await onEntry()
    }
  }
  return undefined
}

export const rebuildEqualsLive = law({
  name: 'rebuild-equals-live',
  statement:
    "A server's projections equal a rebuild from the ledger at the same position, apart from deduplication keys past their window and what derives from erased contents.",
  needs: 'projections',
})
