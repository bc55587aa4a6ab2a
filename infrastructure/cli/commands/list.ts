import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { plural, sentences } from '../../../projections/queries/context/wording.js'
import { collect } from '../../queries/inspector.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { print, printEach, type OutputOptions } from '../terminal.js'
import { excerptOf } from '../../../domain/support/excerpt.js'

export interface ListOptions extends ReadOptions, OutputOptions {
  readonly region?: string
}

const PATTERN_LENGTH_MAX = 80

const targetNameOf = (arn: string): string => {
  const { kind, name } = parseResourceArn(arn)
  if (kind === 'archive') return `archive ${name}`
  return kind === 'api-destination' ? name : arn
}

const countsInWords = (counts: Readonly<Record<string, number | undefined>>): string[] =>
  Object.entries(counts).flatMap(([what, count]) => (count ? `${count} ${what}` : []))

const detailsOf = (resource: Resource): string => {
  switch (resource.kind) {
    case 'bus':
    case 'classic-bus':
      return `keeps events for ${plural(resource.retentionDays, 'day')}`
    case 'rule': {
      const { pattern, schedule, targets, managedBy } = resource
      const parts = [
        schedule,
        pattern && excerptOf(pattern.replace(/\s*\n\s*/g, ''), PATTERN_LENGTH_MAX),
        managedBy && `managed by ${managedBy}`,
      ]
      return [...parts.filter(Boolean), targets > 0 ? plural(targets, 'target') : 'no targets'].join('; ')
    }
    case 'subscriber':
    case 'rule-target':
    case 'pipe': {
      const { targetArn, health, waiting, retrying, undelivered, ends } = resource
      const { sourceArn, enrichmentArn } = resource.kind === 'pipe' ? resource : {}
      return [
        sentences(
          sourceArn && `from ${sourceArn}`,
          enrichmentArn && `through ${targetNameOf(enrichmentArn)}`,
          `to ${targetNameOf(targetArn)}`,
        ),
        'filterVersion' in resource && `filter version ${resource.filterVersion}`,
        health,
        [`${waiting} waiting`, ...countsInWords({ retrying, undelivered })].join(', '),
        Object.keys(ends).length > 0 && `in all ${countsInWords(ends).join(', ')}`,
      ]
        .filter(Boolean)
        .join('; ')
    }
    case 'archive': {
      const { events, eventBusArn, retentionDays } = resource
      const kept = retentionDays ? plural(retentionDays, 'day') : 'ever'
      return `${plural(events, 'event')} from ${parseResourceArn(eventBusArn).name}, kept for ${kept}`
    }
    case 'replay':
      return `${plural(resource.events, 'event')} from ${parseResourceArn(resource.archiveArn).name}`
    case 'event-source':
      return `from ${resource.origin ?? 'a webhook'} to ${parseResourceArn(resource.eventBusArn).name}`
    case 'api-destination':
      return `${resource.method} ${resource.endpoint}`
    case 'connection':
      return resource.authorizationType
  }
}

const accountOf = ({ arn }: Resource): string => parseArn(arn).account

const tableOf = (resources: readonly Resource[]): string[] => {
  const hasSeveralAccounts = new Set(resources.map(accountOf)).size > 1
  const accountCell = (text: string) => (hasSeveralAccounts ? [text] : [])
  const headings = ['KIND', 'NAME', ...accountCell('ACCOUNT'), 'REGION', 'STATE', 'DETAILS']
  const rows = [
    headings,
    ...resources.map((each) => [
      each.kind,
      fullNameOf(each),
      ...accountCell(accountOf(each)),
      each.region,
      each.state,
      detailsOf(each),
    ]),
  ]
  const widths = headings.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0))
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  )
}

export const list = async (options: ListOptions): Promise<void> => {
  const all = await inspect(options, (inspector, watch) => collect(inspector.resources({}, watch)))
  const resources = all.filter(({ region }) => region === (options.region ?? region))
  if (options.json) await printEach(resources, (resource) => [JSON.stringify(resource)])
  else if (resources.length > 0) await printEach(tableOf(resources), (row) => [row])
  else
    print(
      `There is nothing ${options.region ? `in ${options.region}` : 'yet'}. Try "${suggestion(options, 'subscribe', 'BUS', 'URL')}". "${suggestion(options, 'history')}" also shows what was deleted or imported from AWS.`,
    )
}
