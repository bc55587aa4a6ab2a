// A classic bus is sent a PutEvents entry made from the event's envelope, and wraps it in a new envelope.
import * as t from 'io-ts'
import type { Failure } from './attempt-result.js'
import { readTime } from '../support/iso-time.js'
import { readJson } from '../support/json/document.js'
import { writtenValueOf } from '../support/json/members.js'

const Envelope = t.intersection([
  t.type({ source: t.string, 'detail-type': t.string, detail: t.UnknownRecord }),
  t.partial({ resources: t.array(t.string), time: t.string }),
])

export const NO_ENVELOPE: Failure = {
  code: 'CUSTOMER_VALIDATION',
  message: 'A classic bus takes only an event with a source, a detail-type and a detail, such as PutEvents makes.',
}

/** Converts an envelope to a PutEvents entry. Returns `undefined` if the payload is not an envelope. */
export const classicEntryOf = (payload: Uint8Array) => {
  const document = readJson(payload)
  if (!document || !Envelope.is(document.value)) return undefined
  const { source, 'detail-type': DetailType, resources, time = '' } = document.value
  const Detail = writtenValueOf(document.text, 'detail')
  const timeMs = readTime(time)
  const Time = Number.isNaN(timeMs) ? undefined : new Date(timeMs)
  return { Source: source, DetailType, Detail, Resources: resources, Time }
}
