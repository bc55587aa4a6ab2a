// A connection's credentials as they are recorded. Each secret is replaced by a `secretRef` into the secret store.
import * as t from 'io-ts'

/**
 * A header, query or body parameter. One with neither `value` nor `secretRef` is sent empty. With `isEncodedPair`, the
 * secret is a whole `key=value` of a query, which is sent as it is.
 */
const Parameter = t.readonly(
  t.intersection([
    t.type({ key: t.string }),
    t.partial({ value: t.string, secretRef: t.string, isEncodedPair: t.boolean }),
  ]),
)
export type Parameter = t.TypeOf<typeof Parameter>

const Parameters = t.readonlyArray(Parameter)

export const HttpParameters = t.readonly(t.partial({ headers: Parameters, query: Parameters, body: Parameters }))
export type HttpParameters = t.TypeOf<typeof HttpParameters>

const Basic = t.readonly(t.type({ type: t.literal('BASIC'), username: t.string, secretRef: t.string }))

const ApiKey = t.readonly(t.type({ type: t.literal('API_KEY'), header: t.string, secretRef: t.string }))

const OAuth = t.readonly(
  t.intersection([
    t.type({
      type: t.literal('OAUTH_CLIENT_CREDENTIALS'),
      endpoint: t.string,
      method: t.keyof({ GET: null, POST: null, PUT: null }),
      clientId: t.string,
      secretRef: t.string,
    }),
    t.partial({ parameters: HttpParameters }),
  ]),
)
export type OAuthCredentials = t.TypeOf<typeof OAuth>

export const Credentials = t.union([Basic, ApiKey, OAuth])
export type Credentials = t.TypeOf<typeof Credentials>

export type AuthorizationType = Credentials['type']
