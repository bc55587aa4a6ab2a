// Takes the secrets out of a request before any decision sees it, so that none can reach a domain event.
import * as E from 'fp-ts/lib/Either.js'
import { memberPaths } from '../../aws/members.js'
import { startOf } from '../../support/excerpt.js'
import type { Result } from '../../event-sourcing/refusal.js'
import { invalidParameter, present } from '../../aws/classic-api.js'
import type { AuthorizationType, Credentials, HttpParameters, Parameter } from './credentials.js'
import type { HttpParametersRequest, UpdateConnectionRequest } from './requests.js'

type Draft<Whole extends Credentials> = Whole extends unknown ? Pick<Whole, 'type'> & Partial<Whole> : never

/** A block of credentials, from which an update may omit members. */
export type CredentialsDraft = Draft<Credentials>

/** A request to create or update a connection, with references where its secrets were. */
export interface RequestWithSecretRefs {
  readonly name: string
  readonly supplied: readonly string[]
  readonly description?: string
  readonly kmsKeyIdentifier?: string
  readonly authorizationType?: AuthorizationType
  readonly drafts: readonly CredentialsDraft[]
  readonly parameters?: HttpParameters
}

export interface ExtractedSecrets {
  readonly request: RequestWithSecretRefs
  /** The secrets to store, by reference. */
  readonly secrets: ReadonlyMap<string, string>
}

type ToRef = (secret: string | undefined) => string | undefined

const extractFromParameters = (given: HttpParametersRequest | undefined, toRef: ToRef): HttpParameters | undefined => {
  const extractFromList = (list: HttpParametersRequest['QueryStringParameters']) =>
    list?.map(({ Key, Value, IsValueSecret, EncodedPair }): Parameter =>
      EncodedPair === undefined
        ? { key: Key, ...present(IsValueSecret ? { secretRef: toRef(Value) } : { value: Value }) }
        : { key: Key, secretRef: toRef(EncodedPair), isEncodedPair: true },
    )
  return (
    given &&
    present({
      headers: extractFromList(given.HeaderParameters),
      query: extractFromList(given.QueryStringParameters),
      body: extractFromList(given.BodyParameters),
    })
  )
}

const extractFromCredentials = (auth: UpdateConnectionRequest['AuthParameters'], toRef: ToRef): CredentialsDraft[] => {
  const { BasicAuthParameters: basic, ApiKeyAuthParameters: apiKey, OAuthParameters: oauth } = auth ?? {}
  const drafts: (CredentialsDraft | undefined)[] = [
    basic && { type: 'BASIC', ...present({ username: basic.Username, secretRef: toRef(basic.Password) }) },
    apiKey && { type: 'API_KEY', ...present({ header: apiKey.ApiKeyName, secretRef: toRef(apiKey.ApiKeyValue) }) },
    oauth && {
      type: 'OAUTH_CLIENT_CREDENTIALS',
      ...present({
        endpoint: oauth.AuthorizationEndpoint,
        method: oauth.HttpMethod,
        clientId: oauth.ClientParameters?.ClientID,
        secretRef: toRef(oauth.ClientParameters?.ClientSecret),
        parameters: extractFromParameters(oauth.OAuthHttpParameters, toRef),
      }),
    },
  ]
  return drafts.filter((draft) => draft !== undefined)
}

const validate = ({ AuthParameters: auth, InvocationConnectivityParameters }: UpdateConnectionRequest) => {
  const noPrivateNetworks = 'Private connectivity is not supported.'
  if (InvocationConnectivityParameters) return invalidParameter('InvocationConnectivityParameters', noPrivateNetworks)
  if (auth?.ConnectivityParameters) return invalidParameter('ConnectivityParameters', noPrivateNetworks)

  // Describe withholds these values. Sending its answer back must not quietly blank them.
  const sets = {
    InvocationHttpParameters: auth?.InvocationHttpParameters,
    OAuthHttpParameters: auth?.OAuthParameters?.OAuthHttpParameters,
  }
  for (const [member, set = {}] of Object.entries(sets))
    for (const parameter of Object.values(set).flat())
      if (parameter.IsValueSecret && parameter.Value === undefined && !('EncodedPair' in parameter))
        return invalidParameter(member, `The secret parameter '${startOf(parameter.Key, 512)}' has no Value.`)
  return undefined
}

/** Replaces each secret in a request with a reference. The references are made from `uniqueId`, which must be new. */
export const extractSecrets = (given: UpdateConnectionRequest, uniqueId: string): Result<ExtractedSecrets> => {
  const refusal = validate(given)
  if (refusal) return refusal

  const secrets = new Map<string, string>()
  const toRef: ToRef = (secret) => {
    if (secret === undefined) return undefined
    const ref = `${uniqueId}-${secrets.size}`
    secrets.set(ref, secret)
    return ref
  }
  const { Name, ...members } = given
  const request: RequestWithSecretRefs = {
    name: Name,
    supplied: memberPaths(members),
    description: given.Description,
    kmsKeyIdentifier: given.KmsKeyIdentifier,
    authorizationType: given.AuthorizationType,
    drafts: extractFromCredentials(given.AuthParameters, toRef),
    parameters: extractFromParameters(given.AuthParameters?.InvocationHttpParameters, toRef),
  }
  return E.right({ request, secrets })
}
