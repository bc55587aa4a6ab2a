// The SDK's own encoder caches every short text, which makes a page of sequence numbers three times as slow to write.
import { BYTES, FALSE, FLOAT64, LIST, MAP, NEGATIVE, NULL, TAG, TEXT, TIMESTAMP_TAG, TRUE, UNSIGNED } from './cbor.js'

/** Up to here, copying characters one by one is quicker than a call out of JavaScript. */
const SHORT_TEXT = 64

class Writer {
  #bytes = Buffer.allocUnsafe(1024)
  #at = 0

  get written(): Buffer {
    return this.#bytes.subarray(0, this.#at)
  }

  item(value: unknown): void {
    if (typeof value === 'string') this.#text(value)
    else if (typeof value === 'number') this.#number(value)
    else if (typeof value === 'boolean') this.#byte(value ? TRUE : FALSE)
    else if (value === null || value === undefined) this.#byte(NULL)
    else if (Array.isArray(value)) {
      this.#head(LIST, value.length)
      for (const each of value) this.item(each)
    } else if (value instanceof Date) {
      this.#head(TAG, TIMESTAMP_TAG)
      this.#number(value.getTime() / 1000)
    } else if (value instanceof Uint8Array) this.#string(BYTES, value)
    else if (typeof value === 'object') this.#map(value as Record<string, unknown>)
    else throw new TypeError(`A response cannot hold a ${typeof value}`)
  }

  #map(map: Record<string, unknown>): void {
    let size = 0
    for (const key in map) if (map[key] !== undefined) size++
    this.#head(MAP, size)
    for (const key in map) {
      if (map[key] === undefined) continue
      this.#text(key)
      this.item(map[key])
    }
  }

  #number(value: number): void {
    if (Number.isSafeInteger(value)) return value < 0 ? this.#head(NEGATIVE, -1 - value) : this.#head(UNSIGNED, value)
    this.#byte(FLOAT64)
    this.#at = this.#roomFor(8).writeDoubleBE(value, this.#at)
  }

  #text(text: string): void {
    const start = this.#at
    if (text.length <= SHORT_TEXT && this.#ascii(text)) return
    this.#at = start
    this.#string(TEXT, Buffer.from(text))
  }

  /** False if the text turns out not to be ASCII, which makes what was written wrong. */
  #ascii(text: string): boolean {
    this.#head(TEXT, text.length)
    const bytes = this.#roomFor(text.length)
    const start = this.#at
    let bits = 0
    for (let index = 0; index < text.length; index++) bits |= bytes[start + index] = text.charCodeAt(index)
    this.#at += text.length
    return bits < 0x80
  }

  #string(major: number, content: Uint8Array): void {
    this.#head(major, content.length)
    this.#roomFor(content.length).set(content, this.#at)
    this.#at += content.length
  }

  #head(major: number, argument: number): void {
    if (argument < 24) return this.#byte((major << 5) | argument)
    const size = argument < 2 ** 8 ? 0 : argument < 2 ** 16 ? 1 : argument < 2 ** 32 ? 2 : 3
    this.#byte((major << 5) | (24 + size))
    const bytes = this.#roomFor(8)
    this.#at =
      size < 3 ? bytes.writeUIntBE(argument, this.#at, 1 << size) : bytes.writeBigUInt64BE(BigInt(argument), this.#at)
  }

  #byte(byte: number): void {
    this.#roomFor(1)[this.#at++] = byte
  }

  #roomFor(count: number): Buffer {
    if (this.#at + count > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(4 * this.#bytes.length + count)
      larger.set(this.#bytes)
      this.#bytes = larger
    }
    return this.#bytes
  }
}

/** Dates become timestamps, and members that are undefined are left out. */
export const writeCbor = (value: unknown): Buffer => {
  const writer = new Writer()
  writer.item(value)
  return writer.written
}
