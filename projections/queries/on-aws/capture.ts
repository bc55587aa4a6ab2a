// Says how much of a classic bus's traffic on AWS the imported events cover. A search or a comparison sees no more.
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { eventsInWords } from '../context/wording.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import { isAccepted, ruleOnAws } from './calls.js'

const PATTERNS_MAX = 3

/** Returns no notes for any other kind of bus. */
export const captureNotes = async (context: QueryContext, bus: ResourceEntry): Promise<string[]> => {
  if (!bus.imported || bus.kind !== 'classic-bus') return []
  const { directory, evidence } = context.projections
  const patterns = new Set<string>()
  for (const resource of directory.rulesOf(bus.id))
    for (const { rule, unknown } of (await ruleOnAws(context, resource)).filter(isAccepted)) {
      const logs = rule?.targets.some(({ target }) => targetTypeOf(target.Arn) === 'logs')
      if (logs && rule?.pattern && !unknown.includes('EventPattern'))
        patterns.add(`${rule.pattern} (rule ${rule.name})`)
    }
  const withoutDetail = evidence.countWithoutDetail(bus.id)
  const listed = [...patterns].slice(-PATTERNS_MAX).join(', ')
  return [
    patterns.size > 0
      ? `Only the imported events were seen. Any from a log group were captured by the pattern ${listed}, and a wider one may match others.`
      : 'Only the imported events were seen. The pattern that captured them is not known, so a rule may match others.',
    ...(withoutDetail > 0
      ? [`${eventsInWords(withoutDetail)} had to be left out, because no evidence gives the detail.`]
      : []),
  ]
}
