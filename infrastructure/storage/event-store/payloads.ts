import { hash } from 'node:crypto'
import { erasedPayload, type Payload } from '../../../domain/event-sourcing/erased.js'
import type { PayloadErasure } from './event-store.js'

const LENGTH_BYTES = 4
/** This is added to the length of an erased payload, which is followed by its hash in place of its bytes. */
const ERASED_MARK = 2 ** 31
const HASH_BYTES = 32

export const hashOfPayload = (payload: Payload): string => payload.erased?.hash ?? hash('sha256', payload)

export const afterErasure = (payloads: readonly Payload[], { erased }: Pick<PayloadErasure, 'erased'>): Payload[] =>
  payloads.map((payload, index) => erased.get(index) ?? payload)

/** Each after a line break. */
export const hashesOf = (payloads: readonly Payload[]): string => {
  let lines = ''
  for (const payload of payloads) lines += `\n${hashOfPayload(payload)}`
  return lines
}

/** Joins a record's payloads in one blob, each after its length as a big-endian 32-bit integer. */
export const frame = (payloads: readonly Payload[]): Buffer => {
  const blob = Buffer.allocUnsafe(
    payloads.reduce((bytes, payload) => bytes + LENGTH_BYTES + (payload.erased ? HASH_BYTES : payload.length), 0),
  )
  let offset = 0
  for (const payload of payloads) {
    const { erased } = payload
    const bytes = erased ? Buffer.from(erased.hash, 'hex') : payload
    offset = blob.writeUInt32BE(erased ? ERASED_MARK + erased.size : payload.length, offset)
    blob.set(bytes, offset)
    offset += bytes.length
  }
  return blob
}

/** Splits a blob into its payloads, as views of it. Returns `undefined` if their lengths do not add up to its own. */
export const unframe = (blob: Buffer): Payload[] | undefined => {
  const payloads: Payload[] = []
  let offset = 0
  while (offset + LENGTH_BYTES <= blob.length) {
    const start = offset + LENGTH_BYTES
    const length = blob.readUInt32BE(offset)
    const isErased = length >= ERASED_MARK
    offset = start + (isErased ? HASH_BYTES : length)
    payloads.push(
      isErased
        ? erasedPayload(blob.toString('hex', start, offset), length - ERASED_MARK)
        : blob.subarray(start, offset),
    )
  }
  return offset === blob.length ? payloads : undefined
}

/** Splits a blob that another thread framed. It arrives whole, but no longer as a Buffer. */
export const unframeCopied = ({ buffer, byteOffset, length }: Uint8Array): Uint8Array[] =>
  unframe(Buffer.from(buffer, byteOffset, length))!
