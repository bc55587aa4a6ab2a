import { RateLimiter } from '../../../domain/delivery/rate-limiter.js'

/** Sends all it may at each of those times. */
export const sendAt = (rate, times) => {
  const pace = new RateLimiter()
  const sent = []
  for (const nowMs of times)
    while (pace.freeAtMs(rate, nowMs) === nowMs) {
      pace.use(nowMs)
      sent.push(nowMs)
    }
  return sent
}
