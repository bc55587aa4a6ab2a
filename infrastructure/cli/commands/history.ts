import { isUnverified, unverifiedAmong, unverifiedInWords } from '../../../projections/queries/context/callers.js'
import { changeInWords, type FieldChange } from '../../../projections/queries/history/changes.js'
import type { HistoryEntry } from '../../../projections/queries/history/entries.js'
import type { HistoryRequest } from '../../../projections/queries/history/history.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { collect } from '../../queries/inspector.js'
import { damageLines, printEach, styled, type Line, type OutputOptions, type Styled } from '../terminal.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion, type Source } from '../suggestion.js'

export interface HistoryOptions extends ReadOptions, OutputOptions, Omit<HistoryRequest, 'resource'> {}

const INDENT = ' '.repeat(4)

export const changeStyled = (change: FieldChange): string | Styled =>
  change.silentReset ? styled('yellow', changeInWords(change)) : changeInWords(change)

const resets = ({ changes }: HistoryEntry): boolean => changes.some(({ silentReset }) => silentReset)

/** Every field changes at a creation, and `show` lists them better. */
const isCreation = ({ changes }: HistoryEntry): boolean =>
  changes.some(({ path }) => ['Name', 'ArchiveName', 'ReplayName'].includes(path))

const entryInWords = (entry: HistoryEntry, verifiedNames: ReadonlySet<string>): Line[] => {
  const { time, changes, refusal, caller, by } = entry
  // One sentence covers the unverified names, except one that an access key also has.
  const isAmbiguous = isUnverified(caller) && verifiedNames.has(by)
  const summary = isAmbiguous ? `${entry.summary} This caller was not verified.` : entry.summary
  const unrecorded = refusal?.unrecorded
  return [
    [styled('dim', time), '  ', refusal ? styled('red', summary) : summary],
    ...damageLines(entry, INDENT),
    ...(isCreation(entry) ? [] : changes).map((change) => [INDENT, changeStyled(change)]),
    ...(refusal ? [INDENT + refusal.message] : []),
    ...(unrecorded ? [`${INDENT}Before it, ${plural(unrecorded, 'refusal')} came too fast to be recorded.`] : []),
  ]
}

const headlineOf = (entries: readonly HistoryEntry[], { resource, kind, since, until, by }: HistoryRequest): string => {
  const scope = [
    (resource ?? kind) && ` for ${resource ?? `any ${kind}`}`,
    by && ` by ${by}`,
    since && ` since ${since}`,
    until && ` until ${until}`,
  ].join('')
  if (entries.length === 0) return `No change or refused call is on record${scope}.`
  const refused = entries.filter(({ refusal }) => refusal).length
  const silent = entries.filter(resets).length
  return (
    `${plural(entries.length - refused, 'change')}${refused > 0 ? ` and ${plural(refused, 'refused call')}` : ''}${scope}.` +
    (silent > 0 ? ` ${plural(silent, 'update')} silently reset a field.` : '')
  )
}

export const historyInWords = (
  entries: readonly HistoryEntry[],
  request: HistoryRequest = {},
  source: Source = {},
): Line[] => {
  const notable = entries.findLast(resets) ?? entries.findLast(({ refusal }) => !refusal)
  const next =
    notable?.reference &&
    notable.kind &&
    suggestion(source, 'show', notable.reference, '--kind', notable.kind, '--at', notable.time)
  const verifiedNames = new Set(entries.filter(({ caller }) => caller?.verified).map(({ by }) => by))
  const unverified = unverifiedInWords(
    unverifiedAmong(entries.map(({ caller }) => caller)).filter((name) => !verifiedNames.has(name)),
  )
  return [
    [styled('bold', headlineOf(entries, request))],
    ...(unverified ? [[styled('dim', unverified)]] : []),
    ...(entries.length > 0 ? ['', ...entries.flatMap((entry) => entryInWords(entry, verifiedNames))] : []),
    ...(next ? ['', [styled('dim', `To see it as it was then: ${next}`)]] : []),
  ]
}

export const history = (resource: string | undefined, options: HistoryOptions): Promise<void> => {
  const { kind, since, until, by } = options
  const request = { resource, kind, since, until, by }
  return inspect(options, async (inspector, watch) => {
    const entries = inspector.history(request, watch)
    if (options.json) return printEach(entries, (entry) => [JSON.stringify(entry)])
    return printEach(historyInWords(await collect(entries), request, options), (line) => [line])
  })
}
