import { expect, test } from 'vitest'
import { classicEntryOf } from '../../../domain/target/classic-entry.js'

const DETAIL = '{"id":9007199254740993,"detail":{"b":1,"a":2}}'

test.each([
  `{"source":"shop","detail-type":"paid","detail":${DETAIL}}`,
  `{"detail":${DETAIL},"source":"shop","detail-type":"paid"}`,
  `{ "source": "shop", "detail": {}, "detail" : ${DETAIL} ,\n "detail-type": "paid" }\n`,
])('a classic bus gets the detail as it was written, wherever it stands: %#', (text) =>
  expect(classicEntryOf(Buffer.from(text))).toMatchObject({ Source: 'shop', DetailType: 'paid', Detail: DETAIL }),
)
