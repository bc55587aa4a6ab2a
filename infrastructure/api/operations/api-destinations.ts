import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import {
  failedTo,
  noSuchApiDestination,
  type ApiDestinationCommand,
  type DecisionContext,
} from '../../../domain/aggregates/api-destination/decide.js'
import {
  CreateApiDestinationRequest,
  ListApiDestinationsRequest,
  UpdateApiDestinationRequest,
} from '../../../domain/aggregates/api-destination/requests.js'
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { ByName, oneFilter } from '../../../domain/aws/classic-api.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import {
  apiDestinationReceipt,
  describeApiDestination,
  summarizeApiDestination,
} from '../../../projections/resources/api-destinations.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { classicOperation, type Call } from '../operation.js'
import { apiDestinationCommands } from './commands.js'

/** Returns the signing secrets that a new API destination starts with, or `undefined` if it is not to be signed. */
export type SigningSecretsFor = (account: string, name: string) => readonly string[] | undefined

export const apiDestinationOperations = (
  context: Context,
  secrets: SecretStore,
  signingSecretsFor: SigningSecretsFor,
) => {
  const { random, projections, settings } = context
  const { run, runWithSecrets } = apiDestinationCommands(context, secrets)

  const connectionOf = ({ connectionArn }: ApiDestination) => projections.connections.byArn(connectionArn)

  const factsFor = ({ caller }: Call, arn = ''): DecisionContext => ({
    allowLocalTargets: settings.allowLocalTargets,
    quotas: settings.quotas,
    connectionExists: projections.connections.byName(caller, parseResourceArn(arn).name)?.arn === arn,
  })

  const receiptOf = E.map((destination: ApiDestination) =>
    apiDestinationReceipt(destination, connectionOf(destination)),
  )

  const create = (request: CreateApiDestinationRequest, call: Call) => {
    const commandFor = (signingSecretRefs?: readonly string[]): ApiDestinationCommand => ({
      type: 'CreateApiDestination',
      request,
      home: call.caller,
      id: random.uuid(),
      existing: projections.apiDestinations.count(call.caller),
      signingSecretRefs,
      ...factsFor(call, request.ConnectionArn),
    })
    const signingSecrets = signingSecretsFor(call.caller.account, request.Name)
    return signingSecrets
      ? runWithSecrets(call, request.Name, signingSecrets, commandFor)
      : run(call, request.Name, commandFor())
  }

  return {
    // The quota spans streams, so no expected revision can guard it.
    CreateApiDestination: classicOperation(CreateApiDestinationRequest, (request, call) =>
      context.withLock(streams.apiDestination(call.caller, ''), () => create(request, call).then(receiptOf)),
    ),

    UpdateApiDestination: classicOperation(UpdateApiDestinationRequest, (request, call) =>
      run(call, request.Name, { type: 'UpdateApiDestination', request, ...factsFor(call, request.ConnectionArn) }).then(
        receiptOf,
      ),
    ),

    DeleteApiDestination: classicOperation(ByName, ({ Name }, call) =>
      run(call, Name, { type: 'DeleteApiDestination', name: Name }).then(E.map(() => ({}))),
    ),

    DescribeApiDestination: classicOperation(ByName, ({ Name }, { caller }) => {
      const destination = projections.apiDestinations.byName(caller, Name)
      if (destination === undefined) return failedTo('describe')(noSuchApiDestination(Name))
      return E.right(describeApiDestination(destination, connectionOf(destination)))
    }),

    ListApiDestinations: classicOperation(ListApiDestinationsRequest, (request, { caller }) =>
      pipe(
        oneFilter(request, 'ConnectionArn'),
        E.flatMap((arn) => projections.apiDestinations.list(caller, request, arn, (each) => each.connectionArn)),
        E.map(({ rows, nextToken }) => ({
          ApiDestinations: rows.map((each) => summarizeApiDestination(each, connectionOf(each))),
          NextToken: nextToken,
        })),
        failedTo('list'),
      ),
    ),
  }
}
