import { unverifiedAmong, unverifiedInWords } from '../../../../../projections/queries/context/callers.js'
import type { HistoryEntry } from '../../../../../projections/queries/history/entries.js'
import type { RequestOf } from '../../../../queries/inspector.js'
import type { Watch } from '../../../../queries/sources.js'
import { Badge } from '../../parts/badge.js'
import { DamageBadge } from '../../parts/notices.js'
import { Card, Time } from '../../parts/layout.js'
import { linkWith } from '../../route.js'
import { rowsOf } from '../../server/api.js'
import { counted, escapeLines } from '../../words.js'

const CHANGES_MAX = 300
const REFUSALS_MAX = 20

/** An accepted call. Its number is also on its pin in the chart. */
export type Change = HistoryEntry & { readonly number: number }

/** A refusal has no number. */
type Listed = HistoryEntry & Partial<Change>

export interface History {
  /** The latest changes and refusals, each oldest first. */
  readonly changes: readonly Change[]
  readonly refusals: readonly HistoryEntry[]
  readonly omitted: number
}

export const loadHistory = async (request: RequestOf<'history'>, watch: Watch): Promise<History> => {
  const changes: Change[] = []
  const refusals: HistoryEntry[] = []
  let [number, omitted] = [0, 0]
  for await (const entry of rowsOf('history', request, watch)) {
    const kept = entry.refusal ? refusals : changes
    if (entry.refusal) refusals.push(entry)
    else changes.push({ ...entry, number: ++number })
    omitted += kept.splice(0, kept.length - (entry.refusal ? REFUSALS_MAX : CHANGES_MAX)).length
  }
  return { changes, refusals, omitted }
}

/** Returns the last change at or before a time. The server writes all times in one form, so they compare as text. */
export const changeAt = (changes: readonly Change[], at: string | undefined): Change | undefined =>
  at === undefined ? undefined : changes.findLast(({ time }) => time <= at)

export const hasSilentReset = ({ changes }: HistoryEntry): boolean => changes.some(({ silentReset }) => silentReset)

const RESUMES = { LATEST: 'Resumed, skipping its backlog', LAST_PROCESSED: 'Resumed with its backlog' }

const targetIdIn = (path: string): string | undefined => /^Targets\[(.*?)\]\./.exec(path)?.[1]

/** Words what a call did to a rule's targets, as in "Added target crm". */
const targetsInWords = (changes: HistoryEntry['changes']): string[] => {
  const verbFor = (id: string) => {
    const arn = changes.find(({ path }) => path === `Targets[${id}].Arn`)
    return !arn ? 'Changed' : arn.from === undefined ? 'Added' : arn.to === undefined ? 'Removed' : 'Replaced'
  }
  const ids = [...new Set(changes.flatMap(({ path }) => targetIdIn(path) ?? []))]
  return [...new Set(ids.map(verbFor))].map((verb) => {
    const alike = ids.filter((id) => verbFor(id) === verb)
    return `${verb} ${alike.length === 1 ? `target ${alike[0]}` : counted(alike.length, 'target')}`
  })
}

/** The page already says which resource it is, so this says what of it changed. */
const headlineOf = (entry: Listed): string => {
  const { number, imported, changes, redriven, dismissed, refusal, operation, resumePosition } = entry
  if (refusal) return `${operation} was refused`
  if (redriven !== undefined) return `Redrove ${counted(redriven, 'event')}`
  if (dismissed !== undefined) return `Dismissed ${counted(dismissed, 'undelivered event')}`
  if (entry.onAws) return operation
  if (number === 1) return imported ? 'Imported' : 'Created'
  const stateInWords = (to: unknown) => (resumePosition ? RESUMES[resumePosition] : `State ${String(to)}`)
  const blocks = changes
    .filter(({ path }) => targetIdIn(path) === undefined && path !== 'DesiredState')
    .map(({ path, to }) => (/^(Current)?State$/.test(path) ? stateInWords(to) : path.split(/[.[]/)[0]))
  return [...new Set(blocks), ...targetsInWords(changes)].join(', ') || operation
}

const Entry = ({ entry, isChosen, isLater }: { entry: Listed; isChosen: boolean; isLater: boolean }) => (
  <li>
    <a class="entry" href={linkWith({ at: entry.time })} aria-current={isChosen} title={entry.summary}>
      <span class={`pin ${entry.refusal ? 'bad' : hasSilentReset(entry) ? 'warn' : ''}`}>{entry.number ?? '!'}</span>
      <span>
        <span class="row">
          <strong>{escapeLines(headlineOf(entry))}</strong>
          {hasSilentReset(entry) && <Badge tone="warn">Silent reset</Badge>}
          <DamageBadge damage={entry.damage?.[0]} />
          {isLater && <Badge tone="quiet">Later</Badge>}
        </span>
        <span class="muted">
          <Time time={entry.time} /> · {escapeLines(entry.by)}
        </span>
        {entry.refusal && <span class="muted">{escapeLines(entry.refusal.message)}</span>}
      </span>
    </a>
  </li>
)

/** Calls on AWS were imported in no order, so the ledger's positions only break ties. */
const newestFirst = (a: Listed, b: Listed): number =>
  Date.parse(b.time) - Date.parse(a.time) ||
  (a.number && b.number ? b.number - a.number : Number(BigInt(b.position) - BigInt(a.position)))

/** `at` is the page's moment. The calls after it are listed too, so that a reader can go forward. */
export const HistoryCard = ({ history, at }: { history: History; at: string | undefined }) => {
  const { changes, refusals, omitted } = history
  const entries = [...changes, ...refusals].sort(newestFirst)
  const chosen = changeAt(changes, at)
  const unverified = unverifiedInWords(unverifiedAmong(entries.map(({ caller }) => caller)))
  return (
    <Card title="History">
      <ol class="history">
        {entries.map((entry) => (
          <Entry
            key={entry.position}
            entry={entry}
            isChosen={entry === chosen}
            isLater={at !== undefined && entry.time > at}
          />
        ))}
        {omitted > 0 && (
          <li class="padded muted">
            <code>ledgerbus history</code> has {counted(omitted, 'earlier call')}.
          </li>
        )}
      </ol>
      {unverified && <footer>{escapeLines(unverified)}</footer>}
    </Card>
  )
}
