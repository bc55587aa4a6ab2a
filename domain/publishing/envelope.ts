// The envelope is the JSON document that PutEvents wraps around an event's detail, in either API.
import type { JsonDocument } from '../support/json/document.js'

export interface Envelope {
  readonly id: string
  readonly detailType: string
  readonly source: string
  readonly account: string
  readonly time: string
  readonly region: string
  /** Set on an event that a replay puts back on a classic bus. */
  readonly replayName?: string
  readonly resources: readonly string[]
}

/** A bus event's data as it is stored, and as patterns read it. */
export interface Enveloped {
  readonly payload: Uint8Array
  /** It may be dropped to save memory, and matching then parses the payload. */
  document: JsonDocument | undefined
}

export const envelop = (envelope: Envelope, detail: JsonDocument): Enveloped => {
  const { id, detailType, source, account, time, region, replayName, resources } = envelope
  const head = { version: '0', id, 'detail-type': detailType, source, account, time, region }
  const members = Object.assign(head, replayName !== undefined && { 'replay-name': replayName }, { resources })
  // The detail goes in as text, so that large integers and key order survive.
  const text = `${JSON.stringify(members).slice(0, -1)},"detail":${detail.text}}`
  return { payload: Buffer.from(text), document: { text, value: Object.assign(members, { detail: detail.value }) } }
}

const OPENING = '{"version":"0","id":"'

/** Holds the place of a classic envelope's `id`, which is not known until the event is published. */
export const PENDING_ID = '00000000-0000-0000-0000-000000000000'

/** Writes the bus event's id into an envelope that was made with `PENDING_ID`. */
export const withId = ({ payload, document }: Enveloped, id: string): Enveloped => {
  const copy = Buffer.from(payload)
  copy.write(id, OPENING.length)
  return {
    payload: copy,
    document: document && {
      text: OPENING + id + document.text.slice(OPENING.length + id.length),
      value: { ...(document.value as object), id },
    },
  }
}

interface WrittenHead extends Omit<Envelope, 'detailType' | 'replayName'> {
  readonly 'detail-type': string
}

const DETAIL = ',"detail":'

/** Reads what `envelop` wrote. It does not parse the detail, which comes last and may be large. */
export const splitEnvelope = (payload: Uint8Array) => {
  const bytes = Buffer.from(payload.buffer, payload.byteOffset, payload.length)
  const at = bytes.indexOf(DETAIL)
  const head = JSON.parse(`${bytes.toString('utf8', 0, at)}}`) as WrittenHead
  return { head, timeMs: Date.parse(head.time), detail: bytes.subarray(at + DETAIL.length, -1) }
}
