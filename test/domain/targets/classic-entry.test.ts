import { expect, test, vi } from 'vitest'
import { classicEntryOf } from '../../../domain/targets/classic-entry.js'

const DETAIL = '{"id":9007199254740993,"detail":{"b":1,"a":2}}'

test.each([
  `{"source":"shop","detail-type":"paid","detail":${DETAIL}}`,
  `{"detail":${DETAIL},"source":"shop","detail-type":"paid"}`,
  `{ "source": "shop", "detail": {}, "detail" : ${DETAIL} ,\n "detail-type": "paid" }\n`,
])('a classic bus gets the detail as it was written, wherever it stands: %#', (text) =>
  expect(classicEntryOf(Buffer.from(text))).toMatchObject({ Source: 'shop', DetailType: 'paid', Detail: DETAIL }),
)

test.each([
  ['2027-02-01T09:30:00', '2027-02-01T09:30:00.000Z'],
  ['2027-02-01 09:30', '2027-02-01T09:30:00.000Z'],
  ['2027-02-01T09:30:00+02:00', '2027-02-01T07:30:00.000Z'],
  ['2027/02/01 09:30:00', '2027-02-01T09:30:00.000Z'],
  ['1 Feb 2027', '2027-02-01T00:00:00.000Z'],
  ['Mon, 01 Feb 2027 09:30:00 -0500', '2027-02-01T14:30:00.000Z'],
  ['Mon, 01 Feb 2027 09:30:00 EST', '2027-02-01T14:30:00.000Z'],
  ['2027-02-30T09:30:00Z', undefined],
  ['soon', undefined],
  [undefined, undefined],
])('the time %s is %s in every time zone', (time, expected) => {
  const payload = Buffer.from(JSON.stringify({ source: 'shop', 'detail-type': 'paid', detail: {}, time }))
  vi.stubEnv('TZ', 'Asia/Tokyo')
  expect(classicEntryOf(payload).Time?.toISOString()).toBe(expected)
})
