import { isUtf8 } from 'node:buffer'
import { ERASED, isErased } from '../../../domain/event-sourcing/erased.js'

/** A payload as an answer shows it. It is never parsed, so that large integers and the order of keys survive. */
export type ShownPayload = { readonly text: string } | { readonly base64: string }

export const shown = (payload: Uint8Array): ShownPayload => {
  if (isErased(payload)) return { text: ERASED }
  return isUtf8(payload)
    ? { text: Buffer.from(payload).toString() }
    : { base64: Buffer.from(payload).toString('base64') }
}
