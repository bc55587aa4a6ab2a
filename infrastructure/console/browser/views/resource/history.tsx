import type { HistoryEntry } from '../../../../../projections/investigations/history/entries.js'
import { timeOf } from '../../../../../projections/investigations/time.js'
import { Badge } from '../../parts/badge.js'
import { Card, Time } from '../../parts/layout.js'
import { Answered } from '../../parts/states.js'
import { linkWith } from '../../route.js'
import { rowsOf } from '../../server/questions.js'
import { useLoaded, type Asked } from '../../server/use-answer.js'
import { counted, spelledOut } from '../../words.js'

const CHANGES_MAX = 300
const REFUSALS_MAX = 20

/** Its number is on its pin in the chart. */
export type Change = HistoryEntry & { readonly number: number }

/** A refusal has no number. */
type Listed = HistoryEntry & Partial<Change>

interface History {
  /** The last of each, oldest first. */
  readonly changes: readonly Change[]
  readonly refusals: readonly HistoryEntry[]
  readonly omitted: number
}

export const useHistory = (resource: string) =>
  useLoaded<History>(
    resource,
    async (watch) => {
      const changes: Change[] = []
      const refusals: HistoryEntry[] = []
      let [number, omitted] = [0, 0]
      for await (const entry of rowsOf('history', { resource }, watch)) {
        const kept = entry.refusal ? refusals : changes
        if (entry.refusal) refusals.push(entry)
        else changes.push({ ...entry, number: ++number })
        omitted += kept.splice(0, kept.length - (entry.refusal ? REFUSALS_MAX : CHANGES_MAX)).length
      }
      return { changes, refusals, omitted }
    },
    { isLive: true },
  )

/** The last change by that time. */
export const changeAt = (changes: readonly Change[], at: string | undefined): Change | undefined =>
  at === undefined ? changes.at(-1) : changes.findLast(({ time }) => Date.parse(time) <= timeOf(at, Date.now()))

export const hasSilentReset = ({ changes }: HistoryEntry): boolean => changes.some(({ silentReset }) => silentReset)

/** The page already says which resource it is, so this says what of it changed. */
const headlineOf = ({ number, imported, changes, redriven, dismissed, refusal, operation }: Listed): string => {
  if (refusal) return `${operation} was refused`
  if (redriven !== undefined) return `Redrove ${counted(redriven, 'event')}`
  if (dismissed !== undefined) return `Dismissed ${counted(dismissed, 'undelivered event')}`
  if (number === 1) return imported ? 'Imported' : 'Created'
  const blocks = changes.map(({ path, to }) => (path === 'State' ? `State ${String(to)}` : path.split(/[.[]/)[0]))
  return [...new Set(blocks)].join(', ') || operation
}

const Entry = ({ entry, isChosen }: { entry: Listed; isChosen: boolean }) => (
  <li>
    <a class="entry" href={linkWith({ at: entry.time })} aria-current={isChosen} title={entry.summary}>
      <span class={`pin ${entry.refusal ? 'bad' : hasSilentReset(entry) ? 'warn' : ''}`}>{entry.number ?? '!'}</span>
      <span>
        <span class="row">
          <strong>{headlineOf(entry)}</strong>
          {hasSilentReset(entry) && <Badge tone="warn">Silent reset</Badge>}
        </span>
        <span class="muted">
          <Time time={entry.time} /> · {entry.by}
        </span>
        {entry.refusal && <span class="muted">{spelledOut(entry.refusal.message)}</span>}
      </span>
    </a>
  </li>
)

export const HistoryCard = ({ asked, at }: { asked: Asked<History>; at: string | undefined }) => (
  <Card title="History">
    <Answered asked={asked}>
      {({ changes, refusals, omitted }) => (
        <ol class="history">
          {[...changes, ...refusals]
            .sort((a, b) => Number(BigInt(b.position) - BigInt(a.position)))
            .map((entry) => (
              <Entry key={entry.position} entry={entry} isChosen={entry === changeAt(changes, at)} />
            ))}
          {omitted > 0 && (
            <li class="padded muted">
              <code>ledgerbus history</code> has {counted(omitted, 'earlier call')}.
            </li>
          )}
        </ol>
      )}
    </Answered>
  </Card>
)
