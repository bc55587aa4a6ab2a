import ipaddr from 'ipaddr.js'
import { parseError } from '../../support/parse-error.js'

// An address is written here as its family, 4 or 6, and then its bits. A block is then a prefix of its addresses.

const ADDRESS_LENGTH_MAX = 45
const OCTET = '(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)'
const IPV4 = new RegExp(`^(?:${OCTET}\\.){3}${OCTET}$`)
const IPV6_CHARACTERS = /^[\da-f]*:[\da-f:]+$/i
const BYTE_BITS = Array.from({ length: 256 }, (_, byte) => byte.toString(2).padStart(8, '0'))

const bitsOf = (bytes: readonly number[]): string => bytes.map((byte) => BYTE_BITS[byte]).join('')

/**
 * Returns an address's family and bits, or `undefined` if the text is not an address. This is stricter than ipaddr.js,
 * which also takes octal, hexadecimal and short IPv4 forms, and zone names.
 */
export function addressBits(text: string): string | undefined {
  if (text.length > ADDRESS_LENGTH_MAX) return undefined
  if (IPV4.test(text)) return `4${bitsOf(text.split('.').map(Number))}`
  const tailAt = text.lastIndexOf(':') + 1
  const tail = text.slice(tailAt)
  // A dotted tail is read apart, because ipaddr.js would take `::1.2.3.4` for `::ffff:1.2.3.4`.
  const tailBytes = IPV4.test(tail) ? tail.split('.').map(Number) : []
  const groups = tailBytes.length > 0 ? `${text.slice(0, tailAt)}0:0` : text
  if (!IPV6_CHARACTERS.test(groups) || !ipaddr.IPv6.isValid(groups)) return undefined
  const bytes = ipaddr.IPv6.parse(groups).toByteArray()
  return `6${bitsOf(bytes.slice(0, bytes.length - tailBytes.length).concat(tailBytes))}`
}

export function readBlockBits(cidr: string): string {
  const [address = '', mask, ...rest] = cidr.split('/')
  if (mask === undefined || rest.length > 0) parseError("Malformed CIDR, one '/' required")
  if (!/^[+-]?\d+$/.test(mask)) parseError('Malformed CIDR, mask bits must be an integer')
  const maskBits = Number(mask)
  if (maskBits < 0) parseError('Malformed CIDR, mask bits must not be negative')
  const bits = addressBits(address) ?? parseError(`Nonstandard IP address: ${address}`)
  const width = bits.length - 1
  if (maskBits >= width) parseError(`IPv${bits[0]} mask bits must be < ${width}`)
  return bits.slice(0, 1 + maskBits)
}
