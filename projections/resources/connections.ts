import type { Credentials, HttpParameters, Parameter } from '../../domain/aggregates/connection/credentials.js'
import { connectionDecider } from '../../domain/aggregates/connection/decide.js'
import type { Connection } from '../../domain/aggregates/connection/state.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { createNamedResources } from './named-resources.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** The connections that exist now. */
export const createConnections = (tables: Tables) => {
  const { apply, ...queries } = createNamedResources(tables, 'connections', streams.connection, connectionDecider)
  return projection({ name: 'connections', on: { connection: apply }, ...queries })
}

export type Connections = ReturnType<typeof createConnections>

/** Builds the response to the operations that change a connection. */
export const connectionReceipt = (connection: Connection) => ({
  ConnectionArn: connection.arn,
  ConnectionState: connection.status,
  CreationTime: new Date(connection.createdMs),
  LastModifiedTime: new Date(connection.modifiedMs),
  LastAuthorizedTime: new Date(connection.authorizedMs),
})

/** A row of ListConnections. */
export const summarizeConnection = (connection: Connection) => ({
  ...connectionReceipt(connection),
  Name: connection.name,
  StateReason: connection.reason,
  AuthorizationType: connection.authorizationType,
})

const describeParameter = ({ key, value, secretRef }: Parameter) => ({
  Key: key,
  Value: value,
  IsValueSecret: secretRef !== undefined,
})

const describeParameters = (parameters: HttpParameters | undefined) =>
  parameters && {
    HeaderParameters: parameters.headers?.map(describeParameter),
    QueryStringParameters: parameters.query?.map(describeParameter),
    BodyParameters: parameters.body?.map(describeParameter),
  }

const describeCredentials = (credentials: Credentials) => {
  switch (credentials.type) {
    case 'BASIC':
      return { BasicAuthParameters: { Username: credentials.username } }
    case 'API_KEY':
      return { ApiKeyAuthParameters: { ApiKeyName: credentials.header } }
    case 'OAUTH_CLIENT_CREDENTIALS':
      return {
        OAuthParameters: {
          ClientParameters: { ClientID: credentials.clientId },
          AuthorizationEndpoint: credentials.endpoint,
          HttpMethod: credentials.method,
          OAuthHttpParameters: describeParameters(credentials.parameters),
        },
      }
  }
}

export const describeConnection = (connection: Connection) => ({
  ...summarizeConnection(connection),
  Description: connection.description,
  KmsKeyIdentifier: connection.kmsKeyIdentifier,
  SecretArn: connection.credentials && connection.secretArn,
  AuthParameters: connection.credentials && {
    ...describeCredentials(connection.credentials),
    InvocationHttpParameters: describeParameters(connection.parameters),
  },
})
