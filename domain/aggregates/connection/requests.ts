import type * as t from 'io-ts'
import { flag, list, oneOf, sensitive, structure, text, type Shape } from '../../aws/shape.js'
import { Description, LIST_MEMBERS, Name } from '../../aws/classic-api.js'
import { HEADER_NAME_PATTERN } from '../../targets/http/headers.js'
import { Endpoint } from './endpoint.js'

const NO_CONTROL_CHARACTERS = '[^\\x00-\\x1F\\x7F]*'

const Credential = text({ min: 1, max: 512, pattern: NO_CONTROL_CHARACTERS })
const Secret = sensitive(Credential)
// Basic authentication ends the user name at the first colon. One that has a colon may be `user:password`.
const Username = sensitive(text({ min: 1, max: 512, pattern: '[^\\x00-\\x1F\\x7F:]*' }))

const parameters = (Key: Shape<string>, value: Shape<string>) =>
  list(structure({ Key }, { Value: sensitive(value), IsValueSecret: flag }), { max: 100 })

/** Our own extension: a secret `key=value` that is already encoded. `Key` then only names it. It has no space, # or &. */
const EncodedPair = sensitive(text({ min: 1, max: 2048, pattern: '[!"$%\'-~]*' }))

const QueryParameter = structure(
  { Key: text({ min: 1, max: 512 }) },
  { Value: sensitive(text({ max: 512 })), IsValueSecret: flag, EncodedPair },
)

export const HttpParameters = structure(
  {},
  {
    HeaderParameters: parameters(
      text({ max: 512, pattern: HEADER_NAME_PATTERN }),
      text({ max: 512, pattern: '[\\t\\x20-\\x7E]*' }),
    ),
    QueryStringParameters: list(QueryParameter, { max: 100 }),
    BodyParameters: parameters(text(), text()),
  },
)
export type HttpParametersRequest = t.TypeOf<typeof HttpParameters>

const AuthorizationType = oneOf('BASIC', 'OAUTH_CLIENT_CREDENTIALS', 'API_KEY')

// This block is decoded only so that it can be refused with a reason.
const Connectivity = structure({}, { ResourceParameters: structure({}, { ResourceConfigurationArn: text() }) })

const BASIC = { Username, Password: Secret }
const API_KEY = { ApiKeyName: Credential, ApiKeyValue: Secret }
const CLIENT = { ClientID: Credential, ClientSecret: Secret }
const TOKEN_ENDPOINT = { AuthorizationEndpoint: Endpoint, HttpMethod: oneOf('GET', 'POST', 'PUT') }
const BESIDE_CREDENTIALS = { InvocationHttpParameters: HttpParameters, ConnectivityParameters: Connectivity }
const OPTIONAL = {
  Description,
  KmsKeyIdentifier: text({ max: 2048, pattern: '[a-zA-Z0-9_\\-/:]*' }),
  InvocationConnectivityParameters: Connectivity,
}

const WholeAuthParameters = structure(
  {},
  {
    BasicAuthParameters: structure(BASIC),
    ApiKeyAuthParameters: structure(API_KEY),
    OAuthParameters: structure(
      { ClientParameters: structure(CLIENT), ...TOKEN_ENDPOINT },
      { OAuthHttpParameters: HttpParameters },
    ),
    ...BESIDE_CREDENTIALS,
  },
)

const PartialAuthParameters = structure(
  {},
  {
    BasicAuthParameters: structure({}, BASIC),
    ApiKeyAuthParameters: structure({}, API_KEY),
    OAuthParameters: structure(
      {},
      { ClientParameters: structure({}, CLIENT), ...TOKEN_ENDPOINT, OAuthHttpParameters: HttpParameters },
    ),
    ...BESIDE_CREDENTIALS,
  },
)

export const CreateConnectionRequest = structure(
  { Name, AuthorizationType, AuthParameters: WholeAuthParameters },
  OPTIONAL,
)

export const UpdateConnectionRequest = structure(
  { Name },
  { AuthorizationType, AuthParameters: PartialAuthParameters, ...OPTIONAL },
)
export type UpdateConnectionRequest = t.TypeOf<typeof UpdateConnectionRequest>

const ConnectionState = oneOf(
  'CREATING',
  'UPDATING',
  'DELETING',
  'AUTHORIZED',
  'DEAUTHORIZED',
  'AUTHORIZING',
  'DEAUTHORIZING',
  'ACTIVE',
  'FAILED_CONNECTIVITY',
)

export const ListConnectionsRequest = structure({}, { ...LIST_MEMBERS, ConnectionState })
