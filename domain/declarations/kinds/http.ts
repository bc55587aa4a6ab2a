// How connections and API destinations are declared.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { decide as decideDestination, defaultRateUnder } from '../../aggregates/api-destination/decide.js'
import { CreateApiDestinationRequest } from '../../aggregates/api-destination/requests.js'
import type { ApiDestination } from '../../aggregates/api-destination/state.js'
import { decide as decideConnection } from '../../aggregates/connection/decide.js'
import { extractSecrets } from '../../aggregates/connection/extract-secrets.js'
import { CreateConnectionRequest } from '../../aggregates/connection/requests.js'
import type { Connection } from '../../aggregates/connection/state.js'
import { ID, noSubscriptions, revisedMembers, updating, type KindDefinition } from './definition.js'

type CreateConnectionRequest = t.TypeOf<typeof CreateConnectionRequest>

/** A connection keeps the parameters that an update leaves out, even inside a block, so this gives empty ones. */
const wholeAuthorization = ({ AuthorizationType, AuthParameters }: CreateConnectionRequest) => {
  const { OAuthParameters: oauth, ...given } = AuthParameters
  const OAuthParameters = oauth && { OAuthHttpParameters: {}, ...oauth }
  return { AuthorizationType, AuthParameters: { InvocationHttpParameters: {}, OAuthParameters, ...given } }
}

export const connections: KindDefinition<CreateConnectionRequest, Connection> = {
  label: 'connection',
  api: 'classic',
  request: CreateConnectionRequest,
  nameIn: 'Name',
  holdsSecrets: true,
  find: (existing, home, { Name }) => existing.connections.byName(home, Name),
  dryRun: (given, home, context) =>
    E.flatMap(extractSecrets(given, ID), ({ request }) => {
      const facts = { ...context, home, id: ID, secretId: ID, existing: 0 }
      return noSubscriptions(decideConnection({ type: 'CreateConnection', request, ...facts }, undefined))
    }),
  create: (request) => [['CreateConnection', request]],
  update(change) {
    const { request, revised } = change
    const authorization = revised.includes('AuthParameters') && wholeAuthorization(request)
    const members = { ...revisedMembers(change, ['Name']), ...authorization }
    return E.right(updating('UpdateConnection', { Name: request.Name }, members))
  },
}

export const apiDestinations: KindDefinition<CreateApiDestinationRequest, ApiDestination> = {
  label: 'API destination',
  api: 'classic',
  request: CreateApiDestinationRequest,
  nameIn: 'Name',
  references: { ConnectionArn: 'connections' },
  find: (existing, home, { Name }) => existing.apiDestinations.byName(home, Name),
  dryRun(request, home, context) {
    const facts = { ...context, home, id: ID, existing: 0, connectionExists: true }
    return noSubscriptions(decideDestination({ type: 'CreateApiDestination', request, ...facts }, undefined))
  },
  create: (request) => [['CreateApiDestination', request]],
  update(change) {
    const members = revisedMembers(change, ['Name'], { InvocationRateLimitPerSecond: defaultRateUnder(change.quotas) })
    return E.right(updating('UpdateApiDestination', { Name: change.request.Name }, members))
  },
  // A connection that is deleted and made again has a new ARN.
  lapsed: ({ connectionArn }, _, existing) => (existing.connections.byArn(connectionArn) ? [] : ['ConnectionArn']),
  warningOf: ({ connectionArn }, existing) =>
    existing.connections.byArn(connectionArn)
      ? undefined
      : {
          message: "A declared API destination's connection has been deleted.",
          remedy: 'Give it another with UpdateApiDestination.',
        },
}
