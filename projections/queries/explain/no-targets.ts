// Explains a bus event for a rule that has never had a target. Such a rule has no subscription, so delivery recorded
// nothing of it.
import type { ResourceEntry } from '../../resources/directory.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import { ruleVersions, versionsUntil } from '../readers/versions.js'
import type { EventContext } from './event-context.js'
import { findingsOf } from './misses.js'
import { notAddressedInWords } from './no-delivery.js'
import { isAfter, type Finding } from './timeline.js'
import { whyNotAddressed } from './why-not-matched.js'

export const noTargetsFinding = async (eventContext: EventContext, resource: ResourceEntry): Promise<Finding> => {
  const { context, busEvent, published, explainFilters } = eventContext
  const finding = (reason: string, absence: Finding['absence'], miss?: Finding['miss']): Finding => ({
    verdict: 'not-subscribed',
    reason,
    absence,
    miss,
    steps: [],
  })
  const elsewhere = whyNotAddressed(resource.arn, busEvent)
  if (elsewhere) return finding(notAddressedInWords(busEvent), elsewhere)
  const versions = await versionsUntil(ruleVersions(context, resource))
  const then = versions.findLast(({ last }) => isAfter(published, last))
  if (!then)
    return finding(
      `The rule was created at ${iso(resource.createdMs)}, after the event was published, and has never had a target.`,
      'created-later',
    )
  if (then.last.revision === resource.throughRevision)
    return finding(`The rule was deleted at ${iso(then.sinceMs)}, before the event was published.`, 'deleted')

  const { pattern, state } = then.state
  const lack = `The rule had no targets${state === 'DISABLED' ? ' and was disabled' : ''}, so it sent nothing.`
  if (busEvent.entry.scheduled) return finding(lack, 'no-targets')
  if (pattern === undefined)
    return finding(`${lack} It had only a schedule, which no published event triggers.`, 'no-targets')
  const filters = explainFilters([{ Scope: 'DATA', Pattern: pattern }], 'LIVE', false)
  if (filters.length === 0) return finding(`${lack} Its pattern matches the event.`, 'no-targets')
  const findings = findingsOf(filters, false)
  return finding(sentences(lack, 'Its pattern does not match the event either.', findings[0]), 'no-targets', {
    filters,
    findings,
  })
}
