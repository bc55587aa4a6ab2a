import { definitionOf } from '../../../domain/declarations/kinds/kinds.js'
import { noticeInWords, placeInWords } from '../../../domain/templates/set-up.js'
import { eventsInWords } from '../../../projections/queries/context/wording.js'
import { changeInWords } from '../../../projections/queries/history/changes.js'
import type { ChangedResource, ChangedSchedule, Named } from '../../../projections/queries/what-if/set-ups/answer.js'
import { compareTemplates, type WhatIfTemplates } from '../../declarations/what-if.js'
import { EXIT } from '../failures.js'
import { inspect } from '../long-work.js'
import { parametersIn, type ParameterOptions } from '../options/common.js'
import { damageLines, report, styled, type Line } from '../terminal.js'
import { countsInWords, exampleLine, exampleSections, type WhatIfOptions } from './what-if.js'

export interface WhatIfTemplatesOptions extends WhatIfOptions, ParameterOptions {
  readonly template: readonly string[]
  readonly against?: readonly string[]
  readonly account?: string
  readonly region?: string
}

const under = (heading: string, lines: readonly Line[]): Line[] =>
  lines.length > 0 ? ['', [styled('bold', heading)], ...lines] : []

const placeOf = ({ file, ...place }: Named) => styled('dim', file ? `  ${placeInWords({ file, ...place })}` : '')

const resourceLine = (resource: ChangedResource): Line => [
  `  ${resource.change.padEnd(8)}  ${definitionOf(resource.kind).label} ${resource.name}`,
  placeOf(resource),
]

const firingsInWords = (side: ChangedSchedule['before']): string =>
  side ? `${side.expression}, next at ${side.next.join(', ') || 'no time'}` : 'never'

const inWords = (answer: WhatIfTemplates): Line[] => [
  [styled('bold', answer.summary)],
  ...damageLines(answer),
  answer.basis,
  ...under(
    'Reaching no target',
    answer.losses.flatMap((loss): Line[] => [
      [`  ${loss.name}: ${eventsInWords(loss.events)}`, placeOf(loss)],
      ...loss.examples.flatMap((example): Line[] => [
        exampleLine(example, '    '),
        ...example.findings.map((finding) => [styled('red', `      ${finding}`)]),
      ]),
    ]),
  ),
  ...under('Changes', [
    ...answer.rules.flatMap((rule): Line[] =>
      rule.change === 'unchanged'
        ? []
        : [resourceLine(rule), ...rule.changes.map((each) => `    ${changeInWords(each)}`)],
    ),
    ...answer.resources.map(resourceLine),
  ]),
  ...under(
    'Targets',
    answer.targets.flatMap((target) =>
      countsInWords(target) ? `  ${target.targetArn}: ${countsInWords(target)}` : [],
    ),
  ),
  ...under(
    'Schedules',
    answer.schedules.flatMap(({ name, before, after }) => [
      `  ${name}`,
      `    now:  ${firingsInWords(before)}`,
      `    then: ${firingsInWords(after)}`,
    ]),
  ),
  // The events that reach no target have been shown.
  ...exampleSections(answer.noLongerMatched === answer.noLongerDelivered ? { ...answer, noLongerMatched: 0 } : answer),
  ...under(
    'Not judged',
    answer.notJudged.flatMap((each): Line[] => [
      [`  ${each.name}`, placeOf(each)],
      [styled('yellow', `    ${each.message}`)],
    ]),
  ),
  ...under(
    'Warnings',
    answer.warnings.map((each) => [styled('dim', `  ${noticeInWords(each)}`)]),
  ),
  '',
  ...answer.notes,
  [styled('dim', 'Nothing was changed or sent. IAM roles and the policies of targets are not checked.')],
]

export const whatIfTemplates = async (options: WhatIfTemplatesOptions): Promise<void> => {
  const { template: templates, against, account, region, since, until, examples } = options
  const request = { templates, against, parameters: parametersIn(options), account, region, since, until, examples }
  const answer = await inspect(options, (inspector, watch) => compareTemplates(inspector, request, watch))
  report(options, answer, ...inWords(answer))
  if (options.check && !answer.harmless) process.exitCode = EXIT.failure
}
