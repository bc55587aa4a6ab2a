import { startOf } from '../../support/excerpt.js'
import { plain, type Field } from './fields.js'

export const USER_AGENT = plain('User-Agent', 'Amazon/EventBridge/ApiDestinations')
export const ACCEPT_ENCODING = plain('Accept-Encoding', 'gzip,deflate')

const namesIn = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/))

/** These headers frame the request, so not even an API key may use their names. */
const FRAMING = namesIn('connection content-length expect host keep-alive transfer-encoding upgrade')

/** AWS removes these headers, and the framing ones, from users' parameters. */
const REMOVED = namesIn(`a-im accept-charset accept-datetime accept-encoding cache-control content-encoding content-md5
  date forwarded from http2-settings if-match if-modified-since if-none-match if-range if-unmodified-since
  max-forwards origin pragma proxy-authorization range referer te trailer user-agent via warning`)

/** What HTTP allows as the name of a header. */
export const HEADER_NAME_PATTERN = "[!#$%&'*+\\-.^_`|~0-9a-zA-Z]+"

const NAME = new RegExp(`^${HEADER_NAME_PATTERN}$`)
const NOT_IN_A_VALUE = /[^\t\x20-\x7E\x80-\xFF]/

export const permitted = (headers: readonly Field[]): Field[] =>
  headers.filter(({ key }) => !REMOVED.has(key.toLowerCase()) && !FRAMING.has(key.toLowerCase()))

/** Keeps the last header of each name, ignoring letter case. */
export const distinctHeaders = (weakestFirst: readonly Field[]): Field[] => [
  ...new Map(weakestFirst.map((header) => [header.key.toLowerCase(), header])).values(),
]

/** Returns why HTTP cannot carry these headers, or `undefined` if it can. */
export const validateHeaders = (headers: readonly Field[]): string | undefined => {
  for (const { key, value } of headers) {
    if (!NAME.test(key) || FRAMING.has(key.toLowerCase()))
      return `${JSON.stringify(startOf(key, 128))} cannot be the name of a header`
    if (NOT_IN_A_VALUE.test(value)) return `the header ${key} has a character that HTTP does not allow`
  }
  return undefined
}

export const headerRecord = (headers: readonly Field[]): Record<string, string> =>
  Object.fromEntries(headers.map(({ key, value }) => [key, value]))
