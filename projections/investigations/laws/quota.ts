import * as E from 'fp-ts/lib/Either.js'
import { idOf } from '../../../domain/streams.js'
import { allowsFilterChange, countFilterChange, filterQuota } from '../../../domain/subscriber/filter-quota.js'
import { sameFilters } from '../../../domain/subscriber/filters.js'
import { breachIn, iso, type Bench, law, type Watcher } from './law.js'

const QUOTA_REFUSAL = 'FILTER_CHANGE_LIMIT_EXCEEDED'

const watch = ({ projections, counts }: Bench): Watcher => {
  /** A refusal is recorded after it is decided, so it is known by the time that it says a slot frees. */
  const exhaustions = new Set<string>()

  return {
    record(recorded) {
      const { event, stream, timeMs } = recorded
      if (event.type === 'CallRefused' && event.code === 'LimitExceeded' && event.message.startsWith(QUOTA_REFUSAL)) {
        if (exhaustions.has(`${event.resource} ${event.message.split(' ').at(-1)}`)) return undefined
        return breachIn(recorded, 'refuses a change of filters, though the quota was not used up')
      }
      if (event.type !== 'SubscriberFiltersChanged' && event.type !== 'SubscriberFiltersReworded') return undefined
      const subscriber = projections.subscribers.byId(idOf(stream))
      if (!subscriber) return breachIn(recorded, 'changes the filters of a subscriber that does not exist')

      const isSame = sameFilters(subscriber.filters, event.filters)
      if (event.type === 'SubscriberFiltersReworded')
        return isSame ? undefined : breachIn(recorded, 'changes what the filters mean without spending quota')
      if (isSame) return breachIn(recorded, 'spends quota on filters that mean the same')
      if (event.version !== subscriber.filterVersion + 1)
        return breachIn(recorded, `makes filter version ${event.version} follow ${subscriber.filterVersion}`)
      if (E.isLeft(allowsFilterChange(subscriber.filterChangeTimes, timeMs)))
        return breachIn(recorded, 'changes the filters, though the quota was used up')

      const times = countFilterChange(subscriber.filterChangeTimes, timeMs)
      const { nextFreeMs = timeMs } = filterQuota(times, timeMs)
      if (E.isLeft(allowsFilterChange(times, timeMs))) exhaustions.add(`${subscriber.arn} ${iso(nextFreeMs)}`)
      counts.filterChanges++
      return undefined
    },
  }
}

export const filterQuotaHolds = law({
  name: 'filter-quota-holds',
  statement:
    "No 24 hours hold 25 changes of one subscriber's filters, and a change is refused for the quota only when 24 have been made.",
  watch,
})
