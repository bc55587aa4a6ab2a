// The SDK's own decoder trusts its input: it allocates whatever a length claims, takes minutes over a big integer,
// and lets a key named __proto__ replace a map's prototype. This one's time and memory follow the bytes it is given.

const NESTING_MAX = 32
const INDEFINITE = 31
const BREAK = 0xff
const TIMESTAMP_TAG = 1
const [UNSIGNED, NEGATIVE, BYTES, TEXT, LIST, MAP, TAG] = [0, 1, 2, 3, 4, 5, 6]

const halfFloat = (bits: number): number => {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024]
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15))
}

/** Timestamps become dates, and byte strings are views of `bytes`. Throws for anything but exactly one item. */
export const readCbor = (bytes: Buffer): unknown => {
  let at = 0

  /** Steps over that many bytes, and says where they start. */
  const skip = (count: number): number => {
    if (count > bytes.length - at) throw new RangeError('The CBOR is cut off')
    return (at += count) - count
  }

  const argument = (minor: number): number => {
    if (minor < 24) return minor
    if (minor > 27) throw new RangeError('The CBOR has a reserved length')
    const width = 2 ** (minor - 24)
    return width === 8 ? Number(bytes.readBigUInt64BE(skip(8))) : bytes.readUIntBE(skip(width), width)
  }

  const repeat = (minor: number, readOne: () => void): void => {
    if (minor !== INDEFINITE) for (let left = argument(minor); left > 0; left--) readOne()
    else for (; bytes[skip(1)] !== BREAK; readOne()) at--
  }

  const chunks = (major: number): Buffer => {
    const parts: Buffer[] = []
    repeat(INDEFINITE, () => {
      const head = bytes.readUInt8(skip(1))
      if (head >> 5 !== major) throw new TypeError('The CBOR mixes types in one string')
      const length = argument(head & 31)
      if (length > 0) parts.push(bytes.subarray(skip(length), at))
    })
    return Buffer.concat(parts)
  }

  const simple = (minor: number): unknown => {
    if (minor === 20 || minor === 21) return minor === 21
    if (minor === 22 || minor === 23) return null
    if (minor === 25) return halfFloat(argument(minor))
    if (minor === 26) return bytes.readFloatBE(skip(4))
    if (minor === 27) return bytes.readDoubleBE(skip(8))
    throw new TypeError('The CBOR has an unknown simple value')
  }

  const item = (depth: number): unknown => {
    if (depth > NESTING_MAX) throw new RangeError('The CBOR nests too deeply')
    const head = bytes.readUInt8(skip(1))
    const minor = head & 31
    switch (head >> 5) {
      case UNSIGNED:
        return argument(minor)
      case NEGATIVE:
        return -1 - argument(minor)
      case BYTES:
        return minor === INDEFINITE ? chunks(BYTES) : bytes.subarray(skip(argument(minor)), at)
      case TEXT:
        return minor === INDEFINITE ? chunks(TEXT).toString() : bytes.toString('utf8', skip(argument(minor)), at)
      case LIST: {
        const list: unknown[] = []
        repeat(minor, () => list.push(item(depth + 1)))
        return list
      }
      case MAP: {
        const map: Record<string, unknown> = {}
        repeat(minor, () => {
          const key = item(depth + 1)
          if (typeof key !== 'string') throw new TypeError('The CBOR has a key that is not text')
          const value = item(depth + 1)
          if (key === '__proto__') Object.defineProperty(map, key, { value, enumerable: true, configurable: true })
          else map[key] = value
        })
        return map
      }
      case TAG: {
        const [tag, value] = [argument(minor), item(depth + 1)]
        // No member has another tagged type, so an unknown one can be ignored and a known one refuses it.
        return tag === TIMESTAMP_TAG && typeof value === 'number' ? new Date(Math.round(value * 1000)) : NaN
      }
      default:
        return simple(minor)
    }
  }

  const value = item(0)
  if (at < bytes.length) throw new RangeError('The CBOR goes on after its end')
  return value
}
