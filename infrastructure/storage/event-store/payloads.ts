import { hash } from 'node:crypto'

const LENGTH_BYTES = 4

/** Each after a line break. */
export const hashesOf = (payloads: readonly Uint8Array[]): string => {
  let lines = ''
  for (const payload of payloads) lines += `\n${hash('sha256', payload)}`
  return lines
}

/** Joins a record's payloads in one blob, each after its length as a big-endian 32-bit integer. */
export const frame = (payloads: readonly Uint8Array[]): Buffer => {
  const blob = Buffer.allocUnsafe(payloads.reduce((bytes, payload) => bytes + LENGTH_BYTES + payload.length, 0))
  let offset = 0
  for (const payload of payloads) {
    offset = blob.writeUInt32BE(payload.length, offset)
    blob.set(payload, offset)
    offset += payload.length
  }
  return blob
}

/** Splits a blob into its payloads, as views of it. Returns `undefined` if their lengths do not add up to its own. */
export const unframe = (blob: Buffer): Uint8Array[] | undefined => {
  const payloads: Uint8Array[] = []
  let offset = 0
  while (offset + LENGTH_BYTES <= blob.length) {
    const start = offset + LENGTH_BYTES
    offset = start + blob.readUInt32BE(offset)
    payloads.push(blob.subarray(start, offset))
  }
  return offset === blob.length ? payloads : undefined
}

/** Splits a blob that another thread framed. It arrives whole, but no longer as a Buffer. */
export const unframeCopied = ({ buffer, byteOffset, length }: Uint8Array): Uint8Array[] =>
  unframe(Buffer.from(buffer, byteOffset, length))!
