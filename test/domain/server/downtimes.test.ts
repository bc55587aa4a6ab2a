import fc from 'fast-check'
import { expect, test } from 'vitest'
import { evolveDowntimes, subtractUptime, uptimeMs } from '../../../domain/server/downtimes.js'

const leaps = fc.array(fc.tuple(fc.nat(20), fc.nat(20)), { maxLength: 5 })

const build = (lengths) => {
  const gaps = []
  let timeline = []
  for (const [seen, unseen] of lengths) {
    const fromMs = (gaps.at(-1)?.toMs ?? 0) + seen
    gaps.push({ fromMs, toMs: fromMs + unseen })
    timeline = evolveDowntimes(timeline, { type: 'ClockLeapt', ...gaps.at(-1) }, fromMs)
  }
  return { gaps, timeline }
}

test('uptime is the count of milliseconds outside every gap', () =>
  fc.assert(
    fc.property(leaps, fc.nat(250), (lengths, timeMs) => {
      const { gaps, timeline } = build(lengths)
      const seen = [...Array(timeMs).keys()].filter((ms) => !gaps.some(({ fromMs, toMs }) => ms >= fromMs && ms < toMs))
      expect(uptimeMs(timeline, timeMs)).toBe(seen.length)
    }),
  ))

test('subtracting uptime gives the earliest time with that much uptime since', () =>
  fc.assert(
    fc.property(leaps, fc.nat(250), fc.nat(100), (lengths, timeMs, spanMs) => {
      const { timeline } = build(lengths)
      const since = (thenMs) => uptimeMs(timeline, timeMs) - uptimeMs(timeline, thenMs)
      const startMs = subtractUptime(timeline, timeMs, spanMs)
      expect([since(startMs), since(startMs - 1)]).toEqual([spanMs, spanMs + 1])
    }),
  ))
