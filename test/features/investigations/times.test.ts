import { expect, test } from 'vitest'
import { iso, timeOf } from '../../../projections/queries/context/time.js'

const NOW_MS = Date.parse('2027-03-01T10:00:00Z')

test.each([
  [' NOW ', '2027-03-01T10:00'],
  ['1H', '2027-03-01T09:00'],
  [' 90 m\t', '2027-03-01T08:30'],
  ['2 Days ago', '2027-02-27T10:00'],
  ['today', '2027-03-01T00:00'],
  ['Yesterday', '2027-02-28T00:00'],
  ['yesterday  8:30', '2027-02-28T08:30'],
  ['08:30', '2027-03-01T08:30'],
  ['10:00', '2027-03-01T10:00'],
  ['23:15 utc', '2027-02-28T23:15'],
  ['11:30+02:00', '2027-03-01T09:30'],
  ['00:00+14:00', '2027-03-01T10:00'],
  [' 2027-01-31 08:30 UTC ', '2027-01-31T08:30'],
])('%j is %s in UTC', (given, time) => expect(iso(timeOf(given, NOW_MS))).toBe(`${time}:00.000Z`))

test.each(['', '1M', '5', '3 months', '25:00', '8:30pm', 'yesterday noon', 'tomorrow'])('%j is not a time', (given) =>
  expect(timeOf(given, NOW_MS)).toBeNaN(),
)
