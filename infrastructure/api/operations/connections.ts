import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { ByName, oneFilter, type Verb } from '../../../domain/aws/classic-api.js'
import {
  connectionDecider,
  failedTo,
  noSuchConnection,
  type ConnectionCommand,
} from '../../../domain/aggregates/connection/decide.js'
import {
  CreateConnectionRequest,
  ListConnectionsRequest,
  UpdateConnectionRequest,
} from '../../../domain/aggregates/connection/requests.js'
import { extractSecrets, type RequestWithSecretRefs } from '../../../domain/aggregates/connection/extract-secrets.js'
import { secretRefs } from '../../../domain/aggregates/connection/state.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import {
  connectionReceipt,
  describeConnection,
  summarizeConnection,
} from '../../../projections/resources/connections.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { classicOperation, type Call } from '../operation.js'
import { executeAndEraseUnused } from './commands.js'

export const connectionOperations = (context: Context, secrets: SecretStore) => {
  const { random, projections, settings } = context
  const { allowLocalTargets, quotas } = settings

  const run = (call: Call, name: string, command: ConnectionCommand, stored: Iterable<string> = []) =>
    executeAndEraseUnused(context, secrets, call, {
      decider: connectionDecider,
      stream: streams.connection(call.caller, name),
      load: () => E.right(projections.connections.byName(call.caller, name)),
      command: () => E.right(command),
      secretRefsOf: secretRefs,
      stored,
    }).then(E.map(connectionReceipt))

  const runWithSecrets = async (
    call: Call,
    verb: Verb,
    request: UpdateConnectionRequest,
    commandFor: (request: RequestWithSecretRefs) => ConnectionCommand,
  ): Promise<Result<object>> => {
    const extracted = failedTo(verb)(extractSecrets(request, random.uuid()))
    if (E.isLeft(extracted)) return extracted
    await secrets.put(extracted.right.secrets)
    return run(call, request.Name, commandFor(extracted.right.request), extracted.right.secrets.keys())
  }

  /** AWS answers with a transitional state, and so does this, although here the change is already complete. */
  const ending = (type: 'DeauthorizeConnection' | 'DeleteConnection', ConnectionState: string) =>
    classicOperation(ByName, async ({ Name }, call) => {
      const receipt = await run(call, Name, { type, name: Name })
      return E.isLeft(receipt) ? receipt : E.right({ ...receipt.right, ConnectionState })
    })

  return {
    // The quota spans streams, so no expected revision can guard it.
    CreateConnection: classicOperation(CreateConnectionRequest, (given, call) =>
      context.withLock(streams.connection(call.caller, ''), () =>
        runWithSecrets(call, 'create', given, (request) => ({
          type: 'CreateConnection',
          request,
          home: call.caller,
          id: random.uuid(),
          secretId: random.uuid(),
          existing: projections.connections.count(call.caller),
          allowLocalTargets,
          quotas,
        })),
      ),
    ),

    UpdateConnection: classicOperation(UpdateConnectionRequest, (given, call) =>
      runWithSecrets(call, 'update', given, (request) => ({ type: 'UpdateConnection', request, allowLocalTargets })),
    ),

    DeauthorizeConnection: ending('DeauthorizeConnection', 'DEAUTHORIZING'),

    DeleteConnection: ending('DeleteConnection', 'DELETING'),

    DescribeConnection: classicOperation(ByName, ({ Name }, { caller }) => {
      const connection = projections.connections.byName(caller, Name)
      return connection ? E.right(describeConnection(connection)) : failedTo('describe')(noSuchConnection(Name))
    }),

    ListConnections: classicOperation(ListConnectionsRequest, (request, { caller }) =>
      pipe(
        oneFilter(request, 'ConnectionState'),
        E.flatMap((filter) => projections.connections.list(caller, request, filter, ({ status }) => status)),
        E.map(({ rows, nextToken }) => ({ Connections: rows.map(summarizeConnection), NextToken: nextToken })),
        failedTo('list'),
      ),
    ),
  }
}
