// AWS has no such operation. With it `subscribe` recognises a URL's secrets, and the ledger needs no hash of them.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { list, sensitive, structure, text } from '../../../domain/aws/shape.js'
import { Name } from '../../../domain/aws/classic-api.js'
import type { Parameter } from '../../../domain/aggregates/connection/credentials.js'
import { HttpParameters } from '../../../domain/aggregates/connection/requests.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { classicOperation } from '../operation.js'

const CompareConnectionsRequest = structure(
  { Names: list(Name, { max: 100 }), InvocationHttpParameters: HttpParameters },
  { ApiKeyValue: sensitive(text({ min: 1, max: 512 })) },
)
type CompareConnectionsRequest = t.TypeOf<typeof CompareConnectionsRequest>

/**
 * A caller of this operation could also point a destination at its own server, so a right guess tells it nothing new.
 */
export const comparisonOperations = ({ projections }: Context, secrets: SecretStore) => {
  const valueOf = ({ value = '', secretRef }: Parameter) => (secretRef === undefined ? value : secrets.get(secretRef))

  const holds = async ({ credentials, parameters }: Connection, request: CompareConnectionsRequest) => {
    const { ApiKeyValue, InvocationHttpParameters } = request
    const [stored, given] = [parameters?.query ?? [], InvocationHttpParameters.QueryStringParameters ?? []]
    if (credentials === undefined || stored.length !== given.length) return false
    for (const [index, { Key, Value = '', EncodedPair }] of given.entries()) {
      const parameter = stored[index]!
      const isSameForm = parameter.key === Key && Boolean(parameter.isEncodedPair) === (EncodedPair !== undefined)
      if (!isSameForm || (await valueOf(parameter)) !== (EncodedPair ?? Value)) return false
    }
    if (ApiKeyValue === undefined) return true
    return credentials.type === 'API_KEY' && (await secrets.get(credentials.secretRef)) === ApiKeyValue
  }

  return {
    /** Answers with those of the caller's connections that have exactly that query, and that API key if one is given. */
    CompareConnections: classicOperation(CompareConnectionsRequest, async (request, { caller }) => {
      const ConnectionArns: string[] = []
      for (const name of request.Names) {
        const connection = projections.connections.byName(caller, name)
        if (connection && (await holds(connection, request))) ConnectionArns.push(connection.arn)
      }
      return E.right({ ConnectionArns })
    }),
  }
}
