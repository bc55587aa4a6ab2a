import { excerptOf } from '../../../domain/support/excerpt.js'
import { changeInWords } from '../../../projections/queries/history/changes.js'
import type { ShownEvent } from '../../../projections/queries/search/shown-event.js'
import type { Counts, Example, Examples } from '../../../projections/queries/what-if/comparison.js'
import type { Difference } from '../../../projections/queries/what-if/differences.js'
import type { WhatIf, WhatIfRequest } from '../../../projections/queries/what-if/what-if.js'
import { readObject } from '../../support/input/json.js'
import { damageLines, report, styled, type Line, type OutputOptions } from '../terminal.js'
import { EXIT } from '../failures.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion, type Source } from '../suggestion.js'
import { dataInWords } from './events.js'
import { parseArn } from '../../../domain/aws/arn.js'

export interface WhatIfOptions extends ReadOptions, OutputOptions, Pick<WhatIfRequest, 'since' | 'until' | 'examples'> {
  readonly check?: boolean
}

const SHOWN_CHARACTERS_MAX = 160
const LEAD_CHARACTERS = 40

const clipped = (text: string, from = 0): string => excerptOf(text, SHOWN_CHARACTERS_MAX, from)

/** Formats a difference. Long values are shown from just before the first character that differs. */
const differenceInWords = ({ path, from, to }: Difference): Line[] => {
  let alike = 0
  while (from?.[alike] !== undefined && from[alike] === to?.[alike]) alike++
  const start = alike < SHOWN_CHARACTERS_MAX - LEAD_CHARACTERS ? 0 : alike - LEAD_CHARACTERS
  return [
    ...(from === undefined ? [] : [[styled('red', `    - ${path}: ${clipped(from, start)}`)]]),
    ...(to === undefined ? [] : [[styled('green', `    + ${path}: ${clipped(to, start)}`)]]),
  ]
}

export const exampleLine = (example: ShownEvent, indent = '  '): Line => [
  indent,
  styled('cyan', example.eventId),
  styled('dim', `  ${example.time}  `),
  clipped(dataInWords(example)),
]

const section = <Shown extends Example>(
  title: string,
  count: number,
  examples: readonly Shown[],
  detailOf: (example: Shown) => Line[] = () => [],
): Line[] =>
  count === 0
    ? []
    : [
        '',
        [styled('bold', `${title}: ${count.toLocaleString('en-US')}`)],
        ...examples.flatMap((example): Line[] => [
          exampleLine(example),
          ...(example.targetArn ? [`    For ${example.targetArn}`] : []),
          ...(example.targetId && detailOf(example).length > 0 ? [`    For target ${example.targetId}:`] : []),
          ...detailOf(example),
        ]),
      ]

const TARGET_COUNTS = [
  ['noLongerMatched', 'no longer sent'],
  ['newlyMatched', 'newly sent'],
  ['transformFailures', 'failing before being sent'],
  ['payloadChanged', 'sent differently'],
  ['noLongerFailing', 'no longer failing'],
] as const

export const countsInWords = (counts: Counts): string =>
  TARGET_COUNTS.flatMap(([name, words]) => (counts[name] > 0 ? `${counts[name]} ${words}` : [])).join(', ')

const targetLines = ({ targets = [] }: WhatIf): Line[] => [
  ...(targets.length > 0 ? ['', [styled('bold', 'Targets')]] : []),
  ...targets.map((target) => `  ${target.targetId}: ${countsInWords(target) || 'no difference'}`),
]

export const exampleSections = ({ examples, ...answer }: Counts & { readonly examples: Examples }): Line[] => [
  ...section('No longer matched', answer.noLongerMatched, examples.noLongerMatched),
  ...section('Newly matched', answer.newlyMatched, examples.newlyMatched),
  ...section('Failing before being sent', answer.transformFailures, examples.transformFailures, ({ failure }) => [
    [styled('red', `    ${failure}`)],
  ]),
  ...section('Sent differently', answer.payloadChanged, examples.payloadChanged, (example) => [
    ...example.differences.flatMap(differenceInWords),
    ...(example.hasMoreDifferences ? ['    and more'] : []),
  ]),
  ...section('No longer failing', answer.noLongerFailing, examples.noLongerFailing),
]

export const whatIfInWords = (answer: WhatIf): Line[] => {
  const { summary, basis, changes, notes } = answer
  return [
    [styled('bold', summary)],
    ...damageLines(answer),
    ...(basis ? [basis] : []),
    ...(changes.length > 0 ? ['', [styled('bold', 'Changes')]] : []),
    ...changes.map((change): Line => {
      const words = `  ${changeInWords(change)}`
      return change.silentReset ? [styled('yellow', words)] : words
    }),
    ...targetLines(answer),
    ...exampleSections(answer),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ]
}

/** The members that say what a request is for. `what-if` can do without them, and the API cannot. */
const namingOf = ({ operation, subscriber, subscriberArn }: WhatIf): Record<string, string | undefined> => {
  if (operation === 'UpdateSubscriber') return { SubscriberArn: subscriberArn }
  if (operation === 'UpdatePipe') return { Name: subscriber }
  const [bus, name] = subscriber.split('/')
  return { [operation === 'PutRule' ? 'Name' : 'Rule']: name, ...(bus !== 'default' && { EventBusName: bus }) }
}

export const nextStep = (
  answer: WhatIf,
  file: string,
  update: object,
  source: Source = {},
  given?: string,
): string[] => {
  const { refusal, imported, changes, operation, subscriber, subscriberArn, etag } = answer
  if (refusal || imported || changes.length === 0) return []
  const resets = changes.some(({ silentReset }) => silentReset) ? ['--allow-resets'] : []
  if (etag)
    return [
      `To apply it, run: ${suggestion(source, 'update', given ?? subscriber, file, '--if-match', etag, ...resets)}`,
    ]
  const missing = Object.entries(namingOf(answer)).flatMap(([member, value]) =>
    member in update ? [] : `"${member}": "${value}"`,
  )
  const first = missing.length > 0 ? `add ${missing.join(' and ')} to the file, and ` : ''
  // Only an ARN in the request would take it to the right region.
  const { region } = parseArn(subscriberArn)
  const inRegion = operation === 'UpdateSubscriber' ? [] : ['--region', region]
  return [`To apply it, ${first}run: ${suggestion(source, 'call', operation, `@${file}`, ...inRegion)}`]
}

export const whatIf = async (subscriber: string, file: string, options: WhatIfOptions): Promise<void> => {
  const { since, until, examples } = options
  const update = await readObject(file)
  const answer = await inspect(options, (inspector, watch) =>
    inspector.whatIf({ subscriber, update, since, until, examples }, watch),
  )
  const closing = ['Nothing was changed or sent.', ...nextStep(answer, file, update, options, subscriber)].join(' ')
  report(options, answer, ...whatIfInWords(answer), [styled('dim', closing)])
  if (options.check && !answer.harmless) process.exitCode = EXIT.failure
}
