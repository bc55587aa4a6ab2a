import { unverifiedInWords } from '../../../projections/queries/context/callers.js'
import { valueInWords } from '../../../projections/queries/history/changes.js'
import type { Shown, ShowRequest, ShownTarget } from '../../../projections/queries/history/show.js'
import type { FilterVersion } from '../../../projections/queries/history/delivery-status.js'
import { evictedInWords, undeliveredInWords } from '../../../projections/queries/undelivered/summary.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { damageLines, report, styled, type Line, type OutputOptions } from '../terminal.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { itemOf } from '../../../projections/queries/context/terms.js'
import { suggestion, type Source } from '../suggestion.js'

export interface ShowOptions extends ReadOptions, OutputOptions, Omit<ShowRequest, 'resource'> {}

const VERSIONS_MAX = 10

const section = (heading: string, lines: readonly string[]): Line[] =>
  lines.length === 0 ? [] : ['', [styled('cyan', heading)], ...lines.map((line) => `  ${line}`)]

/** Formats a block as an indented outline. JSON would bury a pattern in backslashes. */
const outlineOf = (block: object): string[] =>
  Object.entries(block).flatMap(([name, value]: [string, unknown]) => {
    const label = Array.isArray(block) ? '-' : `${name}:`
    const inner = typeof value === 'object' && value !== null ? outlineOf(value) : []
    if (inner.length === 0) return `${label} ${valueInWords(value)}`
    return Array.isArray(block)
      ? inner.map((line, index) => `${index === 0 ? label : ' '} ${line}`)
      : [label, ...inner.map((line) => `  ${line}`)]
  })

const ageInWords = (ageMs: number): string => {
  const seconds = Math.floor(ageMs / 1000)
  if (seconds < 120) return plural(seconds, 'second')
  return seconds < 7200 ? plural(Math.floor(seconds / 60), 'minute') : plural(Math.floor(seconds / 3600), 'hour')
}

const deliveriesInWords = (
  { backlog, counts, undelivered, troubles = [] }: Shown | ShownTarget,
  item = 'event',
): string[] => {
  if (!backlog || !counts) return []
  const { failedAttempts, redriven, ...ends } = counts
  const outcomes = Object.entries({ ...ends, redriven }).filter(([what, count]) => count > 0 || what === 'delivered')
  const retrying = backlog.retrying > 0 ? `, ${backlog.retrying} of them retrying` : ''
  const outstanding = [
    ...(undelivered?.count ? [undeliveredInWords(undelivered.count, item)] : []),
    ...(undelivered?.evicted ? [evictedInWords(undelivered.evicted)] : []),
  ]
  return [
    backlog.size === 0
      ? 'No backlog.'
      : `${plural(backlog.size, item)} waiting${retrying}. The oldest is ${ageInWords(backlog.ageMs)} old.`,
    ...outstanding.filter((sentence) => !troubles.some(({ message }) => message === sentence)),
    `In all: ${outcomes.map(([what, count]) => `${count} ${what}`).join(', ')}; ${plural(failedAttempts, 'failed attempt')}.`,
  ]
}

/** `troubles` includes `obstacles`. Only an earlier time, or another kind of resource, has `obstacles` alone. */
const reasonsIn = ({ troubles, obstacles = [] }: Shown | ShownTarget): string[] =>
  (troubles ?? obstacles).map(({ message }) => message)

const statusInWords = (shown: Shown): Line[] => [
  ...(shown.health ? [`Its status is ${shown.health}.`] : []),
  ...[...reasonsIn(shown), ...(shown.notices ?? [])].map((reason) => ['  ', styled('red', reason)]),
]

/** What was said of the whole rule is not said again for each target. */
const targetInWords = (rule: Shown, target: ShownTarget): Line[] =>
  section(`Target ${target.targetId}${target.removedAt ? `, removed at ${target.removedAt}` : ''}`, [
    `To ${target.targetArn}.${target.health ? ` Its status is ${target.health}.` : ''}`,
    ...reasonsIn(target).filter((reason) => !reasonsIn(rule).includes(reason)),
    ...target.notes,
    ...deliveriesInWords(target),
  ])

const keptInWords = ({ keptUndelivered: kept }: Shown): string[] => {
  if (!kept) return []
  const room = `${kept.bytes.toLocaleString('en-US')} of ${kept.bytesMax.toLocaleString('en-US')} bytes are in use.`
  if (kept.days > 0) return [`They are kept for ${plural(kept.days, 'day')} after the retention period. ${room}`]
  return [`They go when the retention period ends.${kept.bytes > 0 ? ` ${room}` : ''}`]
}

const checkpointsInWords = ({ checkpoints = [] }: Shown): string[] =>
  checkpoints.map(({ shardId, sequenceNumber = 'its start', isFinished }) =>
    isFinished ? `${shardId} is closed and finished` : `${shardId} is at ${sequenceNumber}`,
  )

const versionInWords = ({ version, since, by, filters }: FilterVersion): string[] => [
  `Version ${version}, from ${since}, by ${by}`,
  ...(filters.length === 0 ? ['  every event'] : filters.map(({ Scope, Pattern }) => `  ${Scope} ${Pattern}`)),
]

const filtersInWords = ({ filterChanges, filterVersions = [] }: Shown): string[] => {
  if (!filterChanges) return []
  const { used, limit, nextFreeAt } = filterChanges
  const earlier = filterVersions.length - VERSIONS_MAX
  return [
    `${used} of ${limit} changes used in 24 hours.${nextFreeAt ? ` The next slot frees at ${nextFreeAt}.` : ''}`,
    ...filterVersions.slice(-VERSIONS_MAX).reverse().flatMap(versionInWords),
    ...(earlier > 0 ? [`--json also lists ${plural(earlier, 'earlier version')}.`] : []),
  ]
}

export const showInWords = (shown: Shown, source: Source = {}): Line[] => {
  const { summary, kind, reference, notes, resource, tags = {}, policy, shares = {}, lastChange } = shown
  const unverified = unverifiedInWords(shown.unverifiedCallers)
  return [
    [styled('bold', summary)],
    ...damageLines(shown),
    ...statusInWords(shown),
    ...notes.map((note) => ['  ', styled('yellow', note)]),
    ...section('Deliveries', deliveriesInWords(shown, itemOf(shown))),
    ...(shown.targets ?? []).flatMap((target) => targetInWords(shown, target)),
    ...section('Checkpoints', checkpointsInWords(shown)),
    ...section(`Undelivered ${itemOf(shown)}s`, keptInWords(shown)),
    ...section('Filters', filtersInWords(shown)),
    ...section('Configuration', outlineOf(resource)),
    ...section('Policy', policy?.split(/\r?\n/) ?? []),
    ...section('Shared with', outlineOf(shares)),
    ...section('Tags', outlineOf(tags)),
    '',
    `Last change: ${lastChange.operation} by ${lastChange.by} at ${lastChange.time}.`,
    ...(unverified ? [[styled('dim', unverified)]] : []),
    [styled('dim', `For all of them: ${suggestion(source, 'history', reference, '--kind', kind)}`)],
  ]
}

export const show = async (resource: string, options: ShowOptions): Promise<void> => {
  const { kind, at } = options
  const answer = await inspect(options, (inspector, watch) => inspector.show({ resource, kind, at }, watch))
  report(options, answer, ...showInWords(answer, options))
}
