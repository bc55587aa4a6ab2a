import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import {
  decide,
  failedTo,
  noSuchApiDestination,
  type ApiDestinationCommand,
  type Facts,
} from '../../../domain/api-destination/decide.js'
import type { ApiDestinationChange } from '../../../domain/api-destination/events.js'
import {
  CreateApiDestinationRequest,
  ListApiDestinationsRequest,
  UpdateApiDestinationRequest,
} from '../../../domain/api-destination/requests.js'
import { evolve, type ApiDestination } from '../../../domain/api-destination/state.js'
import { parseResourceArn } from '../../../domain/api/arn.js'
import { ByName, oneFilter } from '../../../domain/connection/classic-api.js'
import { streams } from '../../../domain/streams.js'
import {
  apiDestinationReceipt,
  describeApiDestination,
  summarizeApiDestination,
} from '../../../projections/api-destinations.js'
import type { Context } from '../../runtime/context.js'
import { classicOperation, type Call, type Operations } from '../operation.js'
import { execute } from './execute.js'

export const apiDestinationOperations = (context: Context): Operations => {
  const { chance, projections, settings } = context

  const connectionOf = ({ connectionArn }: ApiDestination) => projections.connections.byArn(connectionArn)

  const factsFor = ({ caller }: Call, arn = ''): Facts => ({
    allowLocalTargets: settings.allowLocalTargets,
    quotas: settings.quotas,
    connectionExists: projections.connections.byName(caller, parseResourceArn(arn).name)?.arn === arn,
  })

  const run = (call: Call, name: string, command: ApiDestinationCommand) =>
    execute<ApiDestination, ApiDestinationChange>(context, call, {
      stream: streams.apiDestination(call.caller, name),
      load: () => E.right(projections.apiDestinations.byName(call.caller, name)),
      decide: (destination) => decide(command, destination),
      evolve,
    }).then(E.map((destination) => apiDestinationReceipt(destination, connectionOf(destination))))

  return {
    // The quota spans streams, so no expected revision can guard it.
    CreateApiDestination: classicOperation(CreateApiDestinationRequest, (request, call) =>
      context.inTurn(streams.apiDestination(call.caller, ''), () =>
        run(call, request.Name, {
          type: 'CreateApiDestination',
          request,
          home: call.caller,
          id: chance.uuid(),
          existing: projections.apiDestinations.count(call.caller),
          ...factsFor(call, request.ConnectionArn),
        }),
      ),
    ),

    UpdateApiDestination: classicOperation(UpdateApiDestinationRequest, (request, call) =>
      run(call, request.Name, { type: 'UpdateApiDestination', request, ...factsFor(call, request.ConnectionArn) }),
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
