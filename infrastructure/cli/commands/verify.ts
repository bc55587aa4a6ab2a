import type { Finding, Verification } from '../../../projections/laws/verification.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { readText } from '../../support/input/text.js'
import { EXIT } from '../failures.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion, type Source } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface VerifyOptions extends ReadOptions, OutputOptions {
  readonly digest?: string
}

/** Returns the digest, or reads it from `@FILE`, which may hold all that `verify` printed, in words or as JSON. */
export const digestIn = async (given: string | undefined): Promise<string | undefined> => {
  if (!given?.startsWith('@')) return given
  const text = await readText(given.slice(1))
  return /\blb\d+\.[\w.:-]+/.exec(text)?.[0] ?? text
}

const nextStepAfter = ({ law, stream, position }: Finding, source: Source): string => {
  if (law === 'rebuild-equals-live' && stream === undefined)
    return `Either the projections were changed, or the order of the ledger's records. Back the ledger up, stop the server and run "${suggestion({ ledger: source.ledger ?? 'FOLDER' }, 'rebuild')}", then verify again.`
  const where = [
    ...(stream ? ['--stream', stream] : []),
    ...(position ? ['--after', String(BigInt(position) - 1n)] : []),
  ]
  const look = `"${suggestion(source, 'log', ...where)}"`
  return `Back the ledger up before anything else touches it, and compare ${look} with a backup.`
}

const findingInWords = ({ law, position, repeats }: Finding): string[] => [
  `  That breaks the law ${law}.`,
  ...(position ? [`  The record is at position ${position}.`] : []),
  ...(repeats ? [`  The same goes for ${plural(repeats, 'later record')}.`] : []),
]

const verificationInWords = (
  { verdict, digest, firstBad, findings, checked, uncheckedLaws, unchecked, proved }: Verification,
  source: Source,
): Line[] => {
  if (proved && firstBad) return [[styled('red', verdict)]]
  if (proved)
    return [
      [styled('green', verdict)],
      'Proved:',
      ...proved.map((sentence) => `  ${sentence}`),
      'Not proved:',
      ...unchecked.map((sentence): Line => [styled('yellow', `  ${sentence}`)]),
      "The whole ledger's digest:",
      digest ?? '',
    ]
  if (firstBad)
    return [
      [styled('red', verdict)],
      ...findingInWords(firstBad),
      ...findings.slice(1).flatMap((finding): Line[] => [[styled('red', finding.cause)], ...findingInWords(finding)]),
      ...unchecked.map((sentence): Line => [styled('yellow', sentence)]),
      nextStepAfter(firstBad, source),
    ]
  return [
    [styled('green', verdict)],
    `  Hashes and order: ${plural(checked.records, 'record')} in ${plural(checked.streams, 'stream')}, and ${plural(checked.cuts, 'truncation')}`,
    `  Derived again: ${plural(checked.filterChanges, 'filter change')}, and matches for ${plural(checked.busEvents, 'event')}`,
    `  Traced to an open delivery: ${plural(checked.outcomes, 'outcome')}`,
    `  Compared with a rebuild: ${plural(checked.projectionEntries, 'row')} of saved projections`,
    `  Laws that need an observation from beyond the ledger, and were not checked: ${uncheckedLaws.join(', ')}`,
    ...unchecked.map((sentence): Line => [styled('yellow', sentence)]),
    `Keep this digest elsewhere, and check against it later with "${suggestion(source, 'verify', '--digest', '@FILE')}":`,
    digest ?? '',
  ]
}

export const verify = async (options: VerifyOptions): Promise<void> => {
  const digest = await digestIn(options.digest)
  const answer = await inspect(options, (inspector, watch) => inspector.verify({ digest }, watch))
  report(options, answer, ...verificationInWords(answer, options))
  if (!answer.ok) process.exitCode = EXIT.failure
}
