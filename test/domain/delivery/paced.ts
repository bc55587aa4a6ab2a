import { RateLimiter } from '../../../domain/delivery/rate-limiter.js'

/** Sends all it may at each of those times. */
export const sendAt = (rate, times) => {
  const rateLimiter = new RateLimiter()
  const sent = []
  for (const nowMs of times)
    while (rateLimiter.freeAtMs(rate, nowMs) === nowMs) {
      rateLimiter.use(nowMs)
      sent.push(nowMs)
    }
  return sent
}
