import type { CallRefused } from '../../../domain/server/events.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import { sameFilters } from '../../../domain/aggregates/subscriber/filters.js'
import { DAY_MS, law } from '../law.js'
import { onSubscriberCall } from '../model/owners.js'

const CHANGES_MAX = 24

/** No other limit refuses UpdateSubscriber, so its `LimitExceeded` always means the filter quota. */
const isQuotaRefusal = ({ code, allowedAtMs }: CallRefused, cause: string): boolean =>
  allowedAtMs !== undefined || (code === 'LimitExceeded' && cause === 'UpdateSubscriber')

export const filterQuotaHolds = law({
  name: 'filter-quota-holds',
  statement:
    "No 24 hours hold 25 changes of one subscriber's filters, and a change is refused for the quota only when 24 have been made.",
  watch({ referenceModel, counts, notes }) {
    const latestChanges = notes.paged<string, readonly number[]>('filter-changes')
    /**
     * By subscriber ARN, each time at which a full quota was due to free a change. All are kept, because a refusal is
     * recorded some time after it is decided.
     */
    const freedMs = new Map<string | undefined, Set<number>>()
    return {
      record({ event, stream, timeMs, cause }) {
        if (event.type === 'CallRefused' && isQuotaRefusal(event, cause)) {
          const times = freedMs.get(event.resource)
          // 0.1.0 did not record the time, so any earlier use of the whole quota explains its refusals.
          const isDue = times && (event.allowedAtMs === undefined || times.has(event.allowedAtMs))
          return isDue ? undefined : 'refuses a change of filters, though the quota was not used up'
        }
        if (event.type !== 'SubscriberFiltersChanged') return undefined
        const id = idOf(stream)
        const times = [...(latestChanges.get(id) ?? []).filter((earlierMs) => timeMs - earlierMs < DAY_MS), timeMs]
        if (times.length > CHANGES_MAX) return 'changes the filters, though the quota was used up'
        if (times.length === CHANGES_MAX) {
          const arn = referenceModel.subscriptions.get(id)?.subscription.arn
          freedMs.set(arn, (freedMs.get(arn) ?? new Set<number>()).add(Math.min(...times) + DAY_MS))
        }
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
    called: onSubscriberCall(({ before, after: subscriber, events }) => {
      if (!before) return undefined
      const isSame = before.filters === subscriber.filters || sameFilters(before.filters, subscriber.filters)
      const spends = events.some(({ type }) => type === 'SubscriberFiltersChanged')
      if (isSame) return spends ? 'spends quota on filters that mean the same' : undefined
      if (!spends) return 'changes what the filters mean without spending quota'
      return subscriber.filterVersion === before.filterVersion + 1
        ? undefined
        : `makes filter version ${subscriber.filterVersion} follow ${before.filterVersion}`
    }),
  }),
})
