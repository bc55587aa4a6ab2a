import * as E from 'fp-ts/lib/Either.js'
import { idOf } from '../../../domain/streams.js'
import { allowsFilterChange, countFilterChange, filterQuota } from '../../../domain/subscriber/filter-quota.js'
import { sameFilters } from '../../../domain/subscriber/filters.js'
import { faultIn, iso, type Bench, type Check } from './check.js'

const QUOTA_REFUSAL = 'FILTER_CHANGE_LIMIT_EXCEEDED'

/** Each change of filters was within the quota and was counted, and each refusal met a quota that was used up. */
export const quotaCheck = ({ projections, counts }: Bench): Check => {
  /** A refusal is recorded after it is decided, so it is known by the time that it says a slot frees. */
  const exhaustions = new Set<string>()

  return (recorded) => {
    const { event, stream, timeMs } = recorded
    if (event.type === 'CallRefused' && event.code === 'LimitExceeded' && event.message.startsWith(QUOTA_REFUSAL)) {
      if (exhaustions.has(`${event.resource} ${event.message.split(' ').at(-1)}`)) return undefined
      return faultIn('quota', recorded, 'refuses a change of filters, though the quota was not used up')
    }
    if (event.type !== 'SubscriberFiltersChanged' && event.type !== 'SubscriberFiltersReworded') return undefined
    const subscriber = projections.subscribers.byId(idOf(stream))
    if (!subscriber) return faultIn('quota', recorded, 'changes the filters of a subscriber that does not exist')

    const isSame = sameFilters(subscriber.filters, event.filters)
    if (event.type === 'SubscriberFiltersReworded')
      return isSame ? undefined : faultIn('quota', recorded, 'changes what the filters mean without spending quota')
    if (isSame) return faultIn('quota', recorded, 'spends quota on filters that mean the same')
    if (event.version !== subscriber.filterVersion + 1)
      return faultIn('quota', recorded, `makes filter version ${event.version} follow ${subscriber.filterVersion}`)
    if (E.isLeft(allowsFilterChange(subscriber.filterChangeTimes, timeMs)))
      return faultIn('quota', recorded, 'changes the filters, though the quota was used up')

    const times = countFilterChange(subscriber.filterChangeTimes, timeMs)
    const { nextFreeMs = timeMs } = filterQuota(times, timeMs)
    if (E.isLeft(allowsFilterChange(times, timeMs))) exhaustions.add(`${subscriber.arn} ${iso(nextFreeMs)}`)
    counts.filterChanges++
    return undefined
  }
}
