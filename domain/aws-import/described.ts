// Reads the output of DescribeSubscriber.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn, SubscriberArn } from '../aws/arn.js'
import { droppedMembers } from '../aws/members.js'
import { flag, oneOf, structure, text } from '../aws/shape.js'
import { compileFilter } from '../pattern/filter.js'
import { defaultsFor } from '../aggregates/subscriber/configuration.js'
import type { Filters } from '../aggregates/subscriber/events.js'
import { CreateSubscriberRequest } from '../aggregates/subscriber/requests.js'
import { targetOf } from '../targets/target-types.js'
import type { SubscriberObserved } from './events.js'
import type { Described } from './import-document.js'
import { instant, readAs } from './shapes.js'

/** The rest of a Describe has the shape of the request that would create the subscriber. */
const Status = structure(
  { SubscriberArn },
  {
    Revoked: flag,
    CreationTime: instant,
    LastModifiedTime: instant,
    PointInTimeConfiguration: structure(
      { PointType: oneOf('HORIZON', 'TIMESTAMP') },
      { StartingPoint: instant, EndPoint: instant },
    ),
    SubscriberDetails: structure({}, { MskDetails: structure({}, { ConnectivityState: text() }) }),
  },
)

const filterProblem = (filter: Filters[number]): string | undefined => {
  const compiled = compileFilter(filter)
  return E.isLeft(compiled)
    ? `ledgerbus cannot compile its ${filter.Scope} filter, and so could not say what it matches: ${compiled.left}`
    : undefined
}

/** AWS has accepted this subscriber, so our rules for creating one are not applied to it. */
export const readDescribed = (given: Readonly<Record<string, unknown>>): E.Either<string, Described> => {
  const status = readAs(Status, given)
  if (E.isLeft(status)) return status
  const request = readAs(CreateSubscriberRequest, { ...given, PointInTimeConfiguration: undefined })
  if (E.isLeft(request)) return request

  const seen = { ...request.right, ...status.right }
  const { TargetArn, RoleArn, ...parameters } = seen.InvokeConfiguration
  const target = targetOf(TargetArn)
  if (E.isLeft(target)) return E.left(`ledgerbus does not know its kind of target, ${TargetArn}`)
  const filters = seen.FilterConfiguration?.Filters ?? []
  const problem = filters.map(filterProblem).find(Boolean)
  if (problem) return E.left(problem)

  const defaults = defaultsFor(target.right, RoleArn)
  const point = status.right.PointInTimeConfiguration
  const observed: SubscriberObserved = {
    type: 'SubscriberObserved',
    described: {
      type: 'SubscriberCreated',
      id: parseResourceArn(seen.SubscriberArn).id,
      arn: seen.SubscriberArn,
      name: seen.Name,
      busId: parseResourceArn(seen.EventBusArn).id,
      busArn: seen.EventBusArn,
      targetArn: TargetArn,
      ordering: seen.Type ?? 'UNORDERED',
      state: seen.State ?? 'RUNNING',
      provisioning: seen.SubscriberDetails?.MskDetails?.ConnectivityState === 'PROVISIONING',
      roleArn: RoleArn,
      parameters,
      filters,
      transformer: { ...defaults.transformer, ...seen.Transformer },
      retryPolicy: { ...defaults.retryPolicy, ...seen.RetryPolicy },
      batching: { ...defaults.batching, ...seen.BatchConfiguration },
      tags: seen.Tags ?? {},
      replay: point && { startMs: point.StartingPoint, endMs: point.EndPoint },
      description: seen.Description,
      onFailureArn: seen.OnFailureConfiguration?.Arn,
      logging: seen.LogConfiguration,
    },
    revoked: seen.Revoked ?? false,
    createdMs: seen.CreationTime,
    modifiedMs: seen.LastModifiedTime,
  }
  // An unknown member that every item of a list has is named once.
  const unknown = new Set(droppedMembers(given, seen).map((path) => path.replace(/\[\d+\]/g, '')))
  return E.right({ kind: 'described', observed, unknownMembers: [...unknown] })
}
