// The `resources` query lists every resource that exists, in every region.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { structure } from '../../../domain/aws/shape.js'
import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import { originOf, typeOf, type SourceType } from '../../../domain/aggregates/event-source/configuration.js'
import { owns } from '../../../domain/policy/authorize.js'
import type { Filters } from '../../../domain/aggregates/subscriber/events.js'
import { apiDestinationReceipt } from '../../resources/api-destinations.js'
import type { ResourceKind } from '../../resources/kinds.js'
import type { Projections } from '../../projections.js'
import type { QueryContext, Search } from '../context/query.js'
import { fullNameOf } from '../context/resolve-name.js'
import { resourceName } from '../context/request-fields.js'
import { statusesIn, type Status } from './status.js'
import { currentSubscription } from '../readers/subscriptions.js'

interface Details {
  bus: { retentionDays: number; keepsUndelivered: boolean }
  /** `origin` is the service or the partner source. A webhook has none. */
  'event-source': { type: SourceType; origin?: string; eventBusArn: string }
  connection: { authorizationType: string }
  'api-destination': { method: string; endpoint: string; connectionArn: string }
  subscriber: {
    busArn: string
    targetArn: string
    filters: Filters
    filterVersion: number
    /** Deliveries that are matched and have not ended. */
    waiting: number
    /** How its deliveries have ended, since its creation. */
    ends: SubscriptionProgress['ends']
  } & Partial<Pick<Status, 'health' | 'retrying' | 'undelivered'>>
}

interface Identity {
  readonly name: string
  readonly arn: string
  readonly region: string
  readonly state: string
  /** Where the ledger keeps its configuration history. */
  readonly stream: string
}

export type Resource<K extends ResourceKind = ResourceKind> = {
  [Each in keyof Details]: { readonly kind: Each } & Identity & Details[Each]
}[K & keyof Details]

const inOrder = (resources: Resource[]): Resource[] =>
  resources
    .map((resource) => ({ resource, key: `${resource.region} ${fullNameOf(resource)}` }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ resource }) => resource)

/** Lists them by kind, then region, then full name. */
const listResources = (projections: Projections): Resource[] => {
  const { buses, subscribers, eventSources, apiDestinations, connections, deliveries } = projections
  const identity = ({ name, arn }: { name: string; arn: string }, state: string): Identity => {
    const { region, id } = parseResourceArn(arn)
    return { name, arn, region, state, stream: projections.directory.byId(id)!.stream }
  }
  return [
    buses.all().map((bus): Resource => ({
      kind: 'bus',
      ...identity(bus, bus.state),
      retentionDays: bus.retentionDays,
      keepsUndelivered: bus.keepsUndelivered ?? false,
    })),
    subscribers.all().map((subscriber): Resource => {
      const { id, revoked, state, busArn, targetArn, filters, filterVersion } = subscriber
      const progress = deliveries.progressIfAny(id)
      return {
        kind: 'subscriber',
        ...identity(subscriber, revoked ? 'REVOKED' : state),
        busArn,
        targetArn,
        filters,
        filterVersion,
        waiting: progress?.open ?? 0,
        ends: progress?.ends ?? {},
      }
    }),
    eventSources.all().map((source): Resource => ({
      kind: 'event-source',
      ...identity(source, source.revoked ? 'REVOKED' : 'ACTIVE'),
      type: typeOf(source.configuration),
      origin: originOf(source.configuration),
      eventBusArn: source.busArn,
    })),
    apiDestinations.all().map((destination): Resource => ({
      kind: 'api-destination',
      ...identity(
        destination,
        apiDestinationReceipt(destination, connections.byArn(destination.connectionArn)).ApiDestinationState,
      ),
      method: destination.method,
      endpoint: destination.endpoint,
      connectionArn: destination.connectionArn,
    })),
    connections.all().map((connection): Resource => ({
      kind: 'connection',
      ...identity(connection, connection.status),
      authorizationType: connection.authorizationType,
    })),
  ].flatMap(inOrder)
}

/** A subscriber that is deleted while the list is being sent has no status. */
async function* withStatuses(context: QueryContext, listed: readonly Resource[]): AsyncGenerator<Resource> {
  const { projections } = context
  const statusOf = statusesIn(context)
  for (const resource of listed) {
    const entry = resource.kind === 'subscriber' && projections.directory.byId(parseResourceArn(resource.arn).id)
    const subscription = entry && currentSubscription(projections, entry)
    if (subscription) {
      const { health, backlog: waiting, retrying, undelivered } = await statusOf(entry, subscription)
      yield { ...resource, health, waiting, retrying, undelivered }
    } else yield resource
  }
}

/**
 * Lists all resources, or those that have a name. Commands use this to find what to act on, so another account's
 * resource is found only by its ARN. Otherwise, sharing a bus could attract events that were meant for the caller's
 * own.
 */
export const resources: Search<{ readonly named?: string }, Resource> = {
  request: structure({}, { named: resourceName }),
  ask(context, { named }) {
    const { projections, account } = context
    const isMeant = (resource: Resource): boolean =>
      named === undefined ||
      named === resource.arn ||
      ([resource.name, fullNameOf(resource)].includes(named) && (!account || owns({ account }, resource)))
    return Promise.resolve(E.right(withStatuses(context, listResources(projections).filter(isMeant))))
  },
}
