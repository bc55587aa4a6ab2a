import { callerName } from '../../../projections/queries/context/callers.js'
import type { Diff, Difference, DiffRequest } from '../../../projections/queries/history/diff.js'
import { damageLines, report, styled, type Line, type OutputOptions } from '../terminal.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion, type Source } from '../suggestion.js'
import { changeStyled } from './history.js'

export interface DiffOptions extends ReadOptions, OutputOptions, Omit<DiffRequest, 'resource'> {}

const callOf = ({ lastChange: call }: Difference): string =>
  call ? `${call.time}  ${call.operation} by ${call.caller ? callerName(call.caller) : call.by}` : ''

const diffInWords = ({ summary, kind, reference, from, to, changes, damage }: Diff, source: Source = {}): Line[] => [
  [styled('bold', summary)],
  ...damageLines({ damage }),
  ...[...new Set(changes.map(callOf))]
    .sort()
    .flatMap((call): Line[] => [
      '',
      ...(call ? [[styled('dim', call)]] : []),
      ...changes.filter((change) => callOf(change) === call).map((change) => ['    ', changeStyled(change)]),
    ]),
  '',
  [
    styled(
      'dim',
      `For every call: ${suggestion(source, 'history', reference, '--kind', kind, '--since', from.at, '--until', to.at)}`,
    ),
  ],
]

export const diff = async (resource: string, options: DiffOptions): Promise<void> => {
  const { kind, from, to } = options
  const answer = await inspect(options, (inspector, watch) => inspector.diff({ resource, kind, from, to }, watch))
  report(options, answer, ...diffInWords(answer, options))
}
