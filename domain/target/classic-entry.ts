// A classic bus takes the members of an envelope, and makes a new one.
import * as E from 'fp-ts/lib/Either.js'
import { parse } from 'fp-ts/lib/Json.js'
import * as t from 'io-ts'
import type { Failure } from '../delivery/attempt.js'
import { readJson } from '../publishing/submission.js'

const Envelope = t.intersection([
  t.type({ source: t.string, 'detail-type': t.string, detail: t.UnknownRecord }),
  t.partial({ resources: t.array(t.string), time: t.string }),
])

const DETAIL = ',"detail":'

export const NO_ENVELOPE: Failure = {
  code: 'CUSTOMER_VALIDATION',
  message: 'A classic bus takes only an event with a source, a detail-type and a detail, such as PutEvents makes.',
}

/** Absent for a payload that is not an envelope. */
export const classicEntryOf = (payload: Uint8Array) => {
  const document = readJson(payload)
  if (!document || !Envelope.is(document.value)) return undefined
  const { source, 'detail-type': DetailType, detail, resources, time = '' } = document.value
  // Our own envelopes end with the detail as it was published, which keeps large integers whole.
  const published = document.text.slice(document.text.indexOf(DETAIL) + DETAIL.length, -1)
  const Detail = E.isRight(parse(published)) ? published : JSON.stringify(detail)
  const Time = Number.isNaN(Date.parse(time)) ? undefined : new Date(time)
  return { Source: source, DetailType, Detail, Resources: resources, Time }
}
