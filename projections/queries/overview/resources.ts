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
import type { QueryContext, Search } from '../context/query.js'
import { fullNameOf, withLogicalId } from '../context/resolve-name.js'
import { resourceName } from '../context/request-fields.js'
import { statusesIn, type Status } from './status.js'
import { currentSubscription, currentSubscriptions } from '../readers/subscriptions.js'

interface Details {
  bus: { retentionDays: number; keepsUndelivered: boolean }
  /** `origin` is the service or the partner source. A webhook has none. */
  'event-source': { type: SourceType; origin?: string; eventBusArn: string }
  connection: { authorizationType: string }
  'api-destination': { method: string; endpoint: string; connectionArn: string }
  subscriber: Deliveries & { filters: Filters; filterVersion: number }
  'classic-bus': { retentionDays: number }
  rule: { busArn: string; pattern?: string; schedule?: string; managedBy?: string; targets: number }
  /** Without `retentionDays` it keeps events for ever. */
  archive: { eventBusArn: string; events: number; retentionDays?: number }
  /** `events` is how many it has put on the bus. */
  replay: { archiveArn: string; eventBusArn: string; events: number }
  /** Its `name` is `RULE/TARGET-ID`, and its `arn` and `state` are its rule's. */
  'rule-target': Deliveries & { targetId: string }
  pipe: Deliveries & { sourceArn: string; enrichmentArn?: string }
}

interface Deliveries extends Partial<Pick<Status, 'health' | 'retrying' | 'undelivered'>> {
  busArn: string
  targetArn: string
  /** Deliveries that are matched and have not ended. */
  waiting: number
  /** How its deliveries have ended, since its creation. */
  ends: SubscriptionProgress['ends']
}

interface Identity {
  readonly id: string
  readonly name: string
  readonly arn: string
  readonly region: string
  readonly state: string
  /** Where the ledger keeps its configuration history. */
  readonly stream: string
}

export type Resource<K extends ResourceKind = ResourceKind> = {
  [Each in K]: { readonly kind: Each } & Identity & Details[Each]
}[K]

const inOrder = (resources: Resource[]): Resource[] =>
  resources
    .map((resource) => ({
      resource,
      key: `${resource.region} ${fullNameOf(resource)}${resource.kind === 'rule' ? '/' : ''}`,
    }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ resource }) => resource)

/** Lists them by kind, then region, then full name. A rule's targets are listed with the rule. */
const listResources = ({ projections, nowMs }: QueryContext): Resource[] => {
  const { buses, classicBuses, rules, eventSources, apiDestinations, connections, deliveries, directory } = projections
  const identity = ({ arn, id = parseResourceArn(arn).id }: { arn: string; id?: string }, state: string): Identity => {
    const { name, stream } = directory.byId(id)!
    return { id, name, arn, region: parseResourceArn(arn).region, state, stream }
  }
  const subscriptions = currentSubscriptions(projections).map((subscription): Resource => {
    const { id, status, busArn, targetArn, filters, filterVersion, owner, pipe } = subscription
    const { open: waiting = 0, ends = {} } = deliveries.progressIfAny(id) ?? {}
    const common = { ...identity(subscription, status), busArn, targetArn, waiting, ends }
    if (pipe) return { kind: 'pipe', ...common, sourceArn: pipe.sourceArn, enrichmentArn: pipe.enrichment?.arn }
    return owner.targetId === undefined
      ? { kind: 'subscriber', ...common, filters, filterVersion }
      : { kind: 'rule-target', ...common, targetId: owner.targetId }
  })
  return [
    buses.all().map((bus): Resource => ({
      kind: 'bus',
      ...identity(bus, bus.state),
      retentionDays: bus.retentionDays,
      keepsUndelivered: bus.keepsUndelivered ?? false,
    })),
    subscriptions.filter(({ kind }) => kind === 'subscriber'),
    classicBuses
      .all()
      .map((bus): Resource => ({ kind: 'classic-bus', ...identity(bus, 'ACTIVE'), retentionDays: bus.retentionDays })),
    [
      ...rules.all().map((rule): Resource => {
        const { state, busArn, pattern, schedule, managedBy, targets } = rule
        return { kind: 'rule', ...identity(rule, state), busArn, pattern, schedule, managedBy, targets: targets.length }
      }),
      ...subscriptions.filter(({ kind }) => kind === 'rule-target'),
    ],
    projections.archives.all().map((archive): Resource => ({
      kind: 'archive',
      ...identity(archive, 'ENABLED'),
      eventBusArn: archive.busArn,
      events: projections.archiveContents.sizeOf(archive.id, projections.retentionWindowStartMs(archive.id, nowMs))
        .events,
      retentionDays: archive.retentionDays || undefined,
    })),
    projections.replays.all().map((replay): Resource => ({
      kind: 'replay',
      ...identity(replay, replay.state),
      archiveArn: replay.archiveArn,
      eventBusArn: replay.busArn,
      events: projections.sourcePositions.ofReplay(replay)?.events ?? 0,
    })),
    subscriptions.filter(({ kind }) => kind === 'pipe'),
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
    const entry = 'waiting' in resource && projections.directory.byId(resource.id)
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
    const { account } = context
    const hasName = (resource: Resource): boolean =>
      named === undefined ||
      (named === resource.arn && resource.kind !== 'rule-target') ||
      ([resource.name, fullNameOf(resource)].includes(named) && (!account || owns({ account }, resource)))
    const inStacks = named === undefined ? [] : withLogicalId(context.projections, named)
    const hasLogicalId = ({ kind, name, arn }: Resource): boolean =>
      inStacks.some((each) => each.kind === kind && each.name === name && each.arn === arn && !each.foreign)
    const all = listResources(context)
    // A name wins over a logical id of the same kind, as it does in the other queries.
    const kindsNamed = new Set(all.filter(hasName).map(({ kind }) => kind))
    const meant = all.filter((each) => (kindsNamed.has(each.kind) ? hasName(each) : hasLogicalId(each)))
    return Promise.resolve(E.right(withStatuses(context, meant)))
  },
}
