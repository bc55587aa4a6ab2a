import type { FoundEvent } from '../../../projections/queries/search/events.js'
import type { EventsRequest } from '../../../projections/queries/search/plan.js'
import { contentOf, kindOf } from '../../../projections/queries/search/preview.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { printEach, styled, warn, type Line, type OutputOptions } from '../terminal.js'
import { erasureInWords } from '../../../projections/queries/erasure/shown.js'

export interface EventsOptions extends ReadOptions, OutputOptions, Omit<EventsRequest, 'bus'> {}

export const dataInWords = (event: FoundEvent): string => {
  const content = 'base64' in event.data ? `Base64: ${event.data.base64}` : contentOf(event)
  return [kindOf(event), content].filter(Boolean).join('  ')
}

/** Formats an event as one line, so that the output can be counted and searched. */
export const eventInWords = (event: FoundEvent): Line[] => {
  const { eventId, time, sequenceNumber, group, verdict, metadata = {}, missingBus, damage, sourceRecord } = event
  return [
    [
      styled('cyan', eventId),
      styled('dim', `  ${time}  ${sourceRecord?.id ?? sequenceNumber}  `),
      ...((sourceRecord?.receiveCount ?? 1) > 1 ? [`receive ${sourceRecord?.receiveCount}  `] : []),
      ...(damage ? [styled('red', damage.problem), '  '] : []),
      ...(missingBus ? [styled('red', `sent to ${missingBus}, which did not exist`), '  '] : []),
      ...(verdict ? [styled('bold', verdict), '  '] : []),
      ...(group === undefined ? [] : [`group ${group}  `]),
      event.erased ? styled('yellow', `erased ${erasureInWords(event.erased)}`) : dataInWords(event),
      ...(Object.keys(metadata).length > 0 ? [styled('dim', `  metadata ${JSON.stringify(metadata)}`)] : []),
    ],
  ]
}

/** Standard output has only events. What was searched goes to standard error. */
export const events = async (bus: string, options: EventsOptions): Promise<void> => {
  const { contains, where, since, until, group, subscriber, verdict, after, limit, follow, json } = options
  const request = { bus, contains, where, since, until, group, subscriber, verdict, after, limit, follow }
  let lastId = ''
  await inspect(options, (inspector, watch) =>
    printEach(inspector.events(request, watch), (row) => {
      if (!('searched' in row)) {
        lastId = row.eventId
        return json ? [JSON.stringify(row)] : eventInWords(row)
      }
      const { summary, notes, found, next, following, damage = [] } = row.searched
      const explain = suggestion(options, 'explain', lastId)
      const hints = [
        ...(next ? [`To search on, add --after ${next}`] : []),
        ...(found > 0 && !following ? [`To see what became of ${found === 1 ? 'it' : 'one'}: ${explain}`] : []),
      ]
      if (!json) warn([summary, ...damage.map((each) => each.summary), ...notes, ...hints].join('\n'))
      else if (found === 0 || next || damage.length > 0) warn(JSON.stringify(row))
      return []
    }),
  )
}
