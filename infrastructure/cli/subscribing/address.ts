// Splits the URL given to `subscribe` into an endpoint, which the ledger records, and secrets, which it never does.
import * as E from 'fp-ts/lib/Either.js'
import { unescape } from 'node:querystring'
import { checkEndpoint, Endpoint } from '../../../domain/aggregates/connection/endpoint.js'
import type { HttpParametersRequest } from '../../../domain/aggregates/connection/requests.js'
import { OperatorError } from '../../support/operator-error.js'

const URL_LENGTH_MAX = 2048
// These are the limits of a connection's parameters and credentials.
const PARAMETERS_MAX = 100
const VALUE_LENGTH_MAX = 512

type Query = NonNullable<HttpParametersRequest['QueryStringParameters']>

export interface UrlSecrets {
  readonly query: Query
  /** The header that the URL's user name and password stand for. Either may be the secret, so neither is recorded. */
  readonly authorization?: string
}

export interface Address {
  /** The URL without its user name, password and query. */
  readonly endpoint: URL
  /** The URL as it was given. It must not be printed. */
  readonly whole: URL
  /** Absent if the URL has nothing but an endpoint. */
  readonly secrets?: UrlSecrets
}

/** Makes a connection parameter of a query pair. A pair that a connection would encode differently is kept verbatim. */
const parameterOf = (pair: string): Query[number] => {
  // Text with no value may itself be a token, such as Base64 that ends in `=`, so it is not recorded as a key.
  const [, key = '', value = ''] = /^([^=]*)=(?!=*$)(.*)$/.exec(pair) ?? []
  const [Key, Value] = [unescape(key), unescape(value)]
  const isKeyValid = Key !== '' && Key.length <= VALUE_LENGTH_MAX
  const encoded = `${encodeURIComponent(Key)}=${encodeURIComponent(Value)}`
  if (isKeyValid && Value.length <= VALUE_LENGTH_MAX && encoded === pair) return { Key, Value, IsValueSecret: true }
  return { Key: isKeyValid ? Key : 'unnamed', EncodedPair: pair }
}

const secretsOf = ({ search, username, password }: URL): UrlSecrets | undefined => {
  const query = search.slice(1).split('&').filter(Boolean).map(parameterOf)
  if (query.length > PARAMETERS_MAX) throw new OperatorError(`The URL has over ${PARAMETERS_MAX} query parameters.`)
  if (username === '' && password === '') return query.length > 0 ? { query } : undefined
  const authorization = `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`
  if (authorization.length > VALUE_LENGTH_MAX)
    throw new OperatorError(`The URL's user name and password make a header of over ${VALUE_LENGTH_MAX} characters.`)
  return { query, authorization }
}

/** Validates and splits the URL. No error quotes it, since any part of a malformed URL may be the secret. */
export const parseAddress = (given: string): Address => {
  if (!/^https?:\/\/[^/]/i.test(given) || !URL.canParse(given))
    throw new OperatorError('The URL is not valid. Give one such as https://example.com/hook.')
  const whole = new URL(given)
  const endpoint = new URL(whole.origin + whole.pathname)
  // Whether local targets are allowed is for the server to say.
  const isValid = E.isRight(checkEndpoint('URL', endpoint.href, true)) && E.isRight(Endpoint.decode(endpoint.href))
  if (!isValid || endpoint.href.includes('*') || given.includes('#') || whole.href.length > URL_LENGTH_MAX)
    throw new OperatorError(
      'The URL is over 2,048 characters long, or has one such as # * [ or | that must be %-encoded.',
    )
  return { endpoint, whole, secrets: secretsOf(whole) }
}
