import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { existsSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { latestInstant, nextInstant, parseSchedule, type Schedule } from '../../../domain/schedule/expression.js'
import { DAY_MS, MINUTE_MS } from '../../../domain/support/time.js'

function parsed(text: string): Schedule {
  const schedule = parseSchedule(text)
  if (E.isLeft(schedule)) throw new Error(schedule.left)
  return schedule.right
}

const at = (minute: string) => Date.parse(`${minute}Z`)

function instants(text: string, from: string, count: number): string[] {
  const schedule = parsed(text)
  const found: string[] = []
  for (
    let ms = nextInstant(schedule, at(from), 0);
    ms && found.length < count;
    ms = nextInstant(schedule, at(from), ms)
  )
    found.push(new Date(ms).toISOString().replace(':00.000Z', ''))
  return found
}

describe('a cron expression', () => {
  // 1 January 2027 is a Friday.
  test.each([
    ['0/25 10 * * ? *', ['2027-01-01T10:00', '2027-01-01T10:25', '2027-01-01T10:50', '2027-01-02T10:00']],
    ['0 0 * * ? *', ['2027-01-02T00:00']],
    ['0 23-1 ? * mon *', ['2027-01-04T00:00', '2027-01-04T01:00', '2027-01-04T23:00', '2027-01-11T00:00']],
    ['0 20-4/3 2 * ? *', ['2027-01-02T02:00', '2027-01-02T20:00', '2027-01-02T23:00', '2027-02-02T02:00']],
    ['0 9 ? * 1 *', ['2027-01-03T09:00']],
    ['0 9 ? * FRI-SUN *', ['2027-01-01T09:00', '2027-01-02T09:00', '2027-01-03T09:00', '2027-01-08T09:00']],
    ['0 9 ? * L *', ['2027-01-02T09:00', '2027-01-09T09:00']],
    ['0 9 ? * 6L *', ['2027-01-29T09:00', '2027-02-26T09:00']],
    ['0 9 ? * SAT#5 *', ['2027-01-30T09:00', '2027-05-29T09:00']],
    ['0 9 L * ? *', ['2027-01-31T09:00', '2027-02-28T09:00', '2027-03-31T09:00', '2027-04-30T09:00']],
    ['0 9 L-2 FEB ? *', ['2027-02-26T09:00', '2028-02-27T09:00']],
    ['0 9 L-30 * ? *', ['2027-01-01T09:00', '2027-03-01T09:00']],
    ['0 9 LW * ? *', ['2027-01-29T09:00', '2027-02-26T09:00', '2027-03-31T09:00']],
    ['0 9 1W MAY,AUG ? *', ['2027-05-03T09:00', '2027-08-02T09:00']],
    ['0 9 31W * ? *', ['2027-01-29T09:00', '2027-03-31T09:00', '2027-05-31T09:00', '2027-07-30T09:00']],
    ['0 9 29 2 ? 2096/4', ['2096-02-29T09:00', '2104-02-29T09:00']],
    ['0 9 1 DEC-JAN ? 2199', ['2199-01-01T09:00', '2199-12-01T09:00']],
  ])('cron(%s) is due at %j', (fields, expected) => {
    expect(instants(`cron(${fields})`, '2027-01-01T00:00', expected.length)).toEqual(expected)
  })

  test.each(['0 9 * * ? 2002', '0 9 30 2 ? *', '0 9 ? 2 2#5 2027'])('cron(%s) is valid, and never due', (fields) => {
    expect(instants(`cron(${fields})`, '2027-01-01T00:00', 1)).toEqual([])
  })

  test.each([
    ['0 9 ? * ? *', 'Exactly one'],
    ['0 9 * * ?  *', 'six fields'],
    ['60 9 * * ? *', 'minute'],
    ['0/0 9 * * ? *', 'minute'],
    ['0, 9 * * ? *', 'minute'],
    ['0 ? * * ? *', 'hour'],
    ['0 9 L,1 * ? *', 'day of the month'],
    ['0 9 1W,2 * ? *', 'day of the month'],
    ['0 9 L-31 * ? *', 'day of the month'],
    ['0 9 * 0 ? *', 'month'],
    ['0 9 ? * 0 *', 'day of the week'],
    ['0 9 ? * 2#1,3#2 *', 'day of the week'],
    ['0 9 ? * 2#6 *', 'day of the week'],
    ['0 9 * * ? 2200', 'year'],
  ])('cron(%s) is refused', (fields, reason) => {
    expect(parseSchedule(`cron(${fields})`)).toEqual(E.left(expect.stringContaining(reason)))
  })
})

test('a rate counts whole periods from when it came into force', () => {
  const schedule = parsed('rate(2 days)')
  expect(nextInstant(schedule, 1234, 0)).toBe(1234 + 2 * DAY_MS)
  expect(nextInstant(schedule, 1234, 1234 + 2 * DAY_MS)).toBe(1234 + 4 * DAY_MS)
  expect(nextInstant(schedule, 1234, 5 * DAY_MS)).toBe(1234 + 6 * DAY_MS)
})

test('the latest instant is the one that stepping through them all would end on', () => {
  const schedules = ['rate(7 hours)', 'cron(0,1 3 * * ? *)', 'cron(59 23 L * ? *)', 'cron(0 0 1 1 ? 2002)'].map(parsed)
  const sinceMs = at('2027-01-25T00:00') + 1234
  const time = fc.nat(10 * 24 * 60).map((minutes) => at('2027-01-24T00:00') + minutes * MINUTE_MS)
  fc.assert(
    fc.property(fc.constantFrom(...schedules), time, time, (schedule, afterMs, nowMs) => {
      let last: number | undefined
      for (let ms = nextInstant(schedule, sinceMs, afterMs); ms && ms <= nowMs; ms = nextInstant(schedule, sinceMs, ms))
        last = ms
      expect(latestInstant(schedule, sinceMs, afterMs, nowMs)).toBe(last)
    }),
  )
})

const file = new URL('../../../../shared/conformance/schedule-expressions.jsonl', import.meta.url)

test.skipIf(!existsSync(file))('expressions are accepted and refused as on AWS', () => {
  const lines = readFileSync(file, 'utf8').trim().split('\n')
  const cases = lines.map((line) => JSON.parse(line) as { expression: string; expect: string })
  expect(cases.filter((each) => E.isRight(parseSchedule(each.expression)) !== (each.expect === 'valid'))).toEqual([])
})
