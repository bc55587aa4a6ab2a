// The SDK's own decoder trusts its input: it allocates whatever a length claims, takes minutes over a big integer,
// and lets a key named __proto__ replace a map's prototype. This one's time and memory follow the bytes it is given.
import { NESTING_MAX, TOO_DEEP, TOO_MANY, TooComplex, VALUES_MAX, type OnValues } from '../../support/json-limits.js'
import { BREAK, BYTES, INDEFINITE, LIST, MAP, NEGATIVE, TAG, TEXT, TIMESTAMP_TAG, UNSIGNED } from './cbor.js'

const SHORT_TEXT = 32
const RECENT_TEXTS = 64

const halfFloat = (bits: number): number => {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024]
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15))
}

class Reader {
  values = 0
  #at = 0
  /** Every entry of a request repeats the same keys, and recognising one is quicker than decoding it. */
  readonly #recent = new Array<string | undefined>(RECENT_TEXTS)

  constructor(private readonly bytes: Buffer) {}

  get isAtEnd(): boolean {
    return this.#at === this.bytes.length
  }

  item(depth: number): unknown {
    if (depth > NESTING_MAX) throw new TooComplex(TOO_DEEP)
    const head = this.#head()
    const minor = head & 31
    switch (head >> 5) {
      case UNSIGNED:
        return this.#argument(minor)
      case NEGATIVE:
        return -1 - this.#argument(minor)
      case BYTES:
        return minor === INDEFINITE ? this.#chunks(BYTES) : this.#view(this.#argument(minor))
      case TEXT:
        return minor === INDEFINITE ? this.#chunks(TEXT).toString() : this.#text(this.#argument(minor))
      case LIST: {
        const list: unknown[] = []
        for (let left = this.#count(minor); this.#hasMore(left); left--) list.push(this.item(depth + 1))
        return list
      }
      case MAP:
        return this.#map(this.#count(minor), depth)
      case TAG: {
        const [tag, value] = [this.#argument(minor), this.item(depth + 1)]
        // No member has another tagged type, so an unknown one can be ignored and a known one refuses it.
        return tag === TIMESTAMP_TAG && typeof value === 'number' ? new Date(Math.round(value * 1000)) : NaN
      }
      default:
        return this.#simple(minor)
    }
  }

  #map(count: number, depth: number): Record<string, unknown> {
    const map: Record<string, unknown> = {}
    for (let left = count; this.#hasMore(left); left--) {
      const key = this.item(depth + 1)
      if (typeof key !== 'string') throw new TypeError('The CBOR has a key that is not text')
      const value = this.item(depth + 1)
      if (key === '__proto__') Object.defineProperty(map, key, { value, enumerable: true, configurable: true })
      else map[key] = value
    }
    return map
  }

  #text(length: number): string {
    const { bytes } = this
    const start = this.#skip(length)
    if (length === 0 || length > SHORT_TEXT) return bytes.toString('utf8', start, this.#at)
    const slot = (7 * length + bytes[start]!) % RECENT_TEXTS
    const recent = this.#recent[slot]
    let same = 0
    if (recent?.length === length) while (same < length && recent.charCodeAt(same) === bytes[start + same]) same++
    if (recent && same === length) return recent
    const text = bytes.toString('utf8', start, this.#at)
    // Only where each byte made one character can the two be compared.
    if (text.length === length) this.#recent[slot] = text
    return text
  }

  #chunks(major: number): Buffer {
    const parts: Buffer[] = []
    while (this.#hasMore(Infinity)) {
      const head = this.#head()
      if (head >> 5 !== major) throw new TypeError('The CBOR mixes types in one string')
      const length = this.#argument(head & 31)
      if (length > 0) parts.push(this.#view(length))
    }
    return Buffer.concat(parts)
  }

  #simple(minor: number): unknown {
    if (minor === 20 || minor === 21) return minor === 21
    if (minor === 22 || minor === 23) return null
    if (minor === 25) return halfFloat(this.#argument(minor))
    if (minor === 26) return this.bytes.readFloatBE(this.#skip(4))
    if (minor === 27) return this.bytes.readDoubleBE(this.#skip(8))
    throw new TypeError('The CBOR has an unknown simple value')
  }

  #count(minor: number): number {
    return minor === INDEFINITE ? Infinity : this.#argument(minor)
  }

  /** Whether an item follows, with that many left. Steps over the break that ends an indefinite count. */
  #hasMore(left: number): boolean {
    if (left !== Infinity) return left > 0
    if (this.bytes[this.#at] !== BREAK) return true
    this.#at++
    return false
  }

  #argument(minor: number): number {
    if (minor < 24) return minor
    if (minor > 27) throw new RangeError('The CBOR has a reserved length')
    const width = 1 << (minor - 24)
    return width === 8
      ? Number(this.bytes.readBigUInt64BE(this.#skip(8)))
      : this.bytes.readUIntBE(this.#skip(width), width)
  }

  /** The first byte of an item. */
  #head(): number {
    if (++this.values > VALUES_MAX) throw new TooComplex(TOO_MANY)
    return this.bytes[this.#skip(1)]!
  }

  #view(length: number): Buffer {
    return this.bytes.subarray(this.#skip(length), this.#at)
  }

  /** Steps over that many bytes, and says where they start. */
  #skip(count: number): number {
    if (count > this.bytes.length - this.#at) throw new RangeError('The CBOR is cut off')
    return (this.#at += count) - count
  }
}

/** Timestamps become dates, and byte strings are views of `bytes`. Throws for anything but exactly one item. */
export const readCbor = (bytes: Buffer, onValues?: OnValues): unknown => {
  const reader = new Reader(bytes)
  const value = reader.item(0)
  if (!reader.isAtEnd) throw new RangeError('The CBOR goes on after its end')
  onValues?.(reader.values)
  return value
}
