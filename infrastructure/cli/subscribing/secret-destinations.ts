// API destinations for URLs that have secrets. A name must not be derived from a secret, so the destinations of one
// endpoint are numbered.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { summarizeApiDestination } from '../../../projections/resources/api-destinations.js'
import type { describeConnection } from '../../../projections/resources/connections.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Client } from '../client.js'
import { apiKeyFor, hostInName, nameFor, type Provisioner } from '../provisioner.js'
import type { Address, UrlSecrets } from './address.js'

/** This leaves room for a number in a name of 64 characters. */
const HOST_LENGTH_MAX = 40

const CREDENTIAL_BLOCKS = {
  API_KEY: 'ApiKeyAuthParameters',
  BASIC: 'BasicAuthParameters',
  OAUTH_CLIENT_CREDENTIALS: 'OAuthParameters',
} as const

type Listed = ReturnType<typeof summarizeApiDestination>

export interface Candidate extends Listed {
  /** Whether it calls exactly the URL that was given, secrets included. */
  readonly hasSameSecrets: boolean
}

/** The destinations that `subscribe` made for this endpoint with any secrets, in this release or an earlier one. With `ownName` it is only the one of that name. */
export const candidatesFor = async (
  call: Client,
  address: Address,
  secrets: UrlSecrets | undefined,
  ownName?: string,
): Promise<Candidate[]> => {
  const { endpoint, whole } = address
  const isCandidate = ({ Name, InvocationEndpoint }: Listed): boolean =>
    Name.startsWith(`${nameFor(endpoint, HOST_LENGTH_MAX)}-`) ||
    (/-[0-9a-f]{12}$/.test(Name) && Name !== nameFor(endpoint) && InvocationEndpoint.split('?')[0] === endpoint.href)
  const candidates: Candidate[] = []
  let NextToken: string | undefined
  do {
    const page = await call<{ ApiDestinations: Listed[]; NextToken?: string }>('ListApiDestinations', {
      NamePrefix: ownName ?? hostInName(endpoint, HOST_LENGTH_MAX),
      NextToken,
    })
    const listed = page.ApiDestinations.filter((each) =>
      ownName === undefined ? isCandidate(each) : each.Name === ownName,
    )
    const { ConnectionArns } = await call<{ ConnectionArns: string[] }>('CompareConnections', {
      Names: listed.map(({ ConnectionArn }) => parseResourceArn(ConnectionArn).name),
      InvocationHttpParameters: { QueryStringParameters: secrets?.query },
      ApiKeyValue: secrets?.authorization,
    })
    // Release 0.1.0 left the query in the endpoint.
    for (const each of listed)
      candidates.push({
        ...each,
        hasSameSecrets: each.InvocationEndpoint === whole.href || ConnectionArns.includes(each.ConnectionArn),
      })
    NextToken = page.NextToken
  } while (NextToken !== undefined)
  return candidates
}

/** Returns the first unused numbered name. A leftover connection or subscriber may be for other secrets. */
export const unusedName = ({ endpoint }: Address, resources: readonly Resource[]): string => {
  const names = new Set(resources.map(({ name }) => name))
  for (let number = 1; ; number++) {
    const name = `${nameFor(endpoint, HOST_LENGTH_MAX)}-${number}`
    if (!names.has(name)) return name
  }
}

/** An update replaces all of a connection's parameters, so the others are sent again. Its credentials stay. */
const updateConnection = async (call: Client, Name: string, secrets: UrlSecrets): Promise<void> => {
  const stored = await call<ReturnType<typeof describeConnection>>('DescribeConnection', { Name })
  const { HeaderParameters, BodyParameters } = stored.AuthParameters?.InvocationHttpParameters ?? {}
  if ([...(HeaderParameters ?? []), ...(BodyParameters ?? [])].some(({ IsValueSecret }) => IsValueSecret))
    throw new OperatorError(
      `The connection ${Name} has other secret parameters, which would be lost. Give them all to UpdateConnection.`,
    )
  const keepsCredentials = stored.AuthParameters !== undefined && secrets.authorization === undefined
  const AuthorizationType = keepsCredentials ? stored.AuthorizationType : 'API_KEY'
  await call('UpdateConnection', {
    Name,
    AuthorizationType,
    AuthParameters: {
      [CREDENTIAL_BLOCKS[AuthorizationType]]: keepsCredentials ? {} : apiKeyFor(secrets),
      InvocationHttpParameters: { HeaderParameters, BodyParameters, QueryStringParameters: secrets.query },
    },
  })
}

/** Makes a destination call its endpoint with other secrets. The events that wait for it are sent with those. */
export const replaceSecrets = async (
  provisioner: Provisioner,
  { Name, ConnectionArn, InvocationEndpoint }: Candidate,
  { endpoint }: Address,
  secrets: UrlSecrets,
  resources: readonly Resource[],
): Promise<void> => {
  const { call } = provisioner
  const connection = resources.find(({ arn }) => arn === ConnectionArn)
  const users = resources.filter((each) => each.kind === 'api-destination' && each.connectionArn === ConnectionArn)
  if (connection && users.length > 1)
    throw new OperatorError(
      `Other API destinations use the connection ${connection.name}, and would be sent these secrets. Give ${Name} a connection of its own.`,
    )
  if (connection) await updateConnection(call, connection.name, secrets)
  if (connection && InvocationEndpoint === endpoint.href) return
  await call('UpdateApiDestination', {
    Name,
    InvocationEndpoint: endpoint.href,
    ConnectionArn: connection?.arn ?? (await provisioner.createConnection(Name, secrets)),
  })
}
