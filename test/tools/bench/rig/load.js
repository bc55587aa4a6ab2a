// A load sends `count` events by calling `send(size)`.
import { setTimeout as sleep } from 'node:timers/promises'
import { nowMs } from './timing.js'

/** Each sender starts its next request when its last is answered. */
export const flatOut =
  ({ batch = 100, inFlight = 4 } = {}) =>
  (count, send) => {
    let left = count
    const sender = async () => {
      while (left > 0) {
        const size = Math.min(batch, left)
        left -= size
        await send(size)
      }
    }
    return Promise.all(Array.from({ length: inFlight }, sender))
  }

/** Requests keep to a timetable, so that a slow one does not excuse the next. */
export const paced =
  ({ batch, perSecond }) =>
  (count, send) => {
    const startMs = nowMs()
    const request = async (_, index) => {
      await sleep(startMs + (1000 * index * batch) / perSecond - nowMs())
      await send(Math.min(batch, count - index * batch))
    }
    return Promise.all(Array.from({ length: Math.ceil(count / batch) }, request))
  }

/** Does `work(index)` for each index below `count`, several at once. */
export const forEachOf = (count, work, inFlight = 16) => {
  let next = 0
  return flatOut({ batch: 1, inFlight })(count, () => work(next++))
}
