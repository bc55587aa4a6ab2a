import { idOf } from '../../../domain/streams.js'
import { sameFilters } from '../../../domain/subscriber/filters.js'
import { iso, law } from './law.js'

const CHANGES_MAX = 24
const DAY_MS = 86_400_000
const QUOTA_REFUSAL = 'FILTER_CHANGE_LIMIT_EXCEEDED'

export const filterQuotaHolds = law({
  name: 'filter-quota-holds',
  statement:
    "No 24 hours hold 25 changes of one subscriber's filters, and a change is refused for the quota only when 24 have been made.",
  watch({ chronicle, counts, notes }) {
    const latestChanges = notes.paged<string, readonly number[]>('filter-changes')
    /** A refusal is recorded after it is decided, so it is known by the time that it says a slot frees. */
    const exhaustions = new Set<string>()
    return {
      record({ event, stream, timeMs }) {
        if (event.type === 'CallRefused' && event.code === 'LimitExceeded' && event.message.startsWith(QUOTA_REFUSAL))
          return exhaustions.has(`${event.resource} ${event.message.split(' ').at(-1)}`)
            ? undefined
            : 'refuses a change of filters, though the quota was not used up'
        if (event.type !== 'SubscriberFiltersChanged') return undefined
        const id = idOf(stream)
        const times = [...(latestChanges.get(id) ?? []).filter((earlierMs) => timeMs - earlierMs < DAY_MS), timeMs]
        if (times.length > CHANGES_MAX) return 'changes the filters, though the quota was used up'
        if (times.length === CHANGES_MAX)
          exhaustions.add(`${chronicle.careers.get(id)?.subscriber.arn} ${iso(Math.min(...times) + DAY_MS)}`)
        latestChanges.set(id, times)
        counts.filterChanges++
        return undefined
      },
    }
  },
})

export const resubmissionIsFree = law({
  name: 'resubmission-is-free',
  statement:
    'Filters that mean the same as before spend no quota and make no version, and any others make the next one.',
  watch: () => ({
    called({ before, subscriber, events }) {
      if (!before) return undefined
      const isSame = before.filters === subscriber.filters || sameFilters(before.filters, subscriber.filters)
      const spends = events.some(({ type }) => type === 'SubscriberFiltersChanged')
      if (isSame) return spends ? 'spends quota on filters that mean the same' : undefined
      if (!spends) return 'changes what the filters mean without spending quota'
      return subscriber.filterVersion === before.filterVersion + 1
        ? undefined
        : `makes filter version ${subscriber.filterVersion} follow ${before.filterVersion}`
    },
  }),
})
