import * as E from 'fp-ts/lib/Either.js'
import { sensitive, text } from '../../aws/shape.js'
import type { Result } from '../../event-sourcing/refusal.js'
import { invalidParameter } from '../../aws/classic-api.js'

/** The URL of a destination or of a token endpoint. No message quotes it, since an invalid one may hold a password. */
export const Endpoint = sensitive(
  text({ min: 1, max: 2048, pattern: "(%[0-9A-Fa-f]{2}|[-()_.!~*';/?:@&=+$,A-Za-z0-9])+" }),
)

/** Validates the text of a URL. The address that its host resolves to is checked at each connection. */
export const checkEndpoint = (member: string, endpoint: string, allowLocalTargets: boolean): Result<string> => {
  if (/^[^/?]*\/\/[^/?]*@/.test(endpoint))
    return invalidParameter(member, 'The URL must not hold a user name or password. Put them in the connection.')
  // However malformed the URL, what precedes an @ may be a password.
  const quotable = endpoint.replace(/^.*@/s, '...@')
  const invalid = (advice = '') =>
    invalidParameter(member, `Endpoint '${quotable}' is invalid, please provide a valid HTTPS endpoint URL.${advice}`)
  if (!/^https?:\/\/[^/]/i.test(endpoint) || !URL.canParse(endpoint)) return invalid()
  const { protocol, hostname } = new URL(endpoint)
  if (hostname.includes('*')) return invalid(' A * may stand in the path, but not in the host.')
  if (protocol === 'http:' && !allowLocalTargets)
    return invalid(' Plain HTTP needs a server started with --allow-local-targets.')
  return E.right(endpoint)
}
