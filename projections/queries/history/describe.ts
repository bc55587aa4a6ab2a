// Says how each kind of resource is read and described, for `show`, `history` and `diff`.
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { windowStartMs, type Retention } from '../../../domain/publishing/retention.js'
import { inGrace, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import { subscriptionOf } from '../../../domain/aggregates/subscriber/subscriptions.js'
import { describeApiDestination } from '../../resources/api-destinations.js'
import { describeBus } from '../../resources/responses/bus.js'
import { describeConnection } from '../../resources/connections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { describeEventSource } from '../../resources/responses/event-source.js'
import { describeSubscriber } from '../../resources/responses/subscriber.js'
import type { ResourceKind } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { historyExpiryOf } from '../forecast/replay.js'
import { historyExpiryInWords } from '../forecast/wording.js'
import { missingSecrets } from '../readers/missing-secrets.js'
import { isDeletedBy } from '../context/resolve-name.js'
import { queuesAt } from '../readers/target-queues.js'
import { statusesIn } from '../overview/status.js'
import { iso } from '../context/time.js'
import { keptUndeliveredOf, undeliveredOf } from '../undelivered/summary.js'
import { plural } from '../context/wording.js'
import { consequenceFor, destinationObstacles, subscriberObstacles } from './obstacles.js'
import type { Shown } from './show.js'
import { inForceAmong, deliveryStatusOf, type DeliveryStatus } from './delivery-status.js'
import {
  busVersions,
  connectionVersions,
  destinationVersions,
  eventSourceVersions,
  importedBusVersions,
  referredTo,
  versionsUntil,
  subscriberVersions,
  type ResourceVersion,
  type VersionReader,
} from '../readers/versions.js'
import {
  busFields,
  connectionFields,
  destinationFields,
  eventSourceFields,
  fieldsOf,
  subscriberFields,
  type Fields,
} from './fields.js'

/** The part of `show`'s answer that depends on the kind of resource. */
interface ResourceDescription
  extends
    Partial<DeliveryStatus>,
    Partial<
      Pick<
        Shown,
        | 'tags'
        | 'policy'
        | 'shares'
        | 'obstacles'
        | 'health'
        | 'troubles'
        | 'notices'
        | 'waitingForRate'
        | 'undelivered'
        | 'keptUndelivered'
        | 'signing'
        | 'notes'
      >
    > {
  readonly described: object
  /** It completes the sentence "It is …". */
  readonly condition: string
}

/** Describes a resource at `atMs`. `versions` are those made by then, and the last of them has `state`. */
type Describer<State> = (
  context: QueryContext,
  resource: ResourceEntry,
  state: State,
  atMs: number,
  versions: readonly ResourceVersion<State>[],
) => ResourceDescription | Promise<ResourceDescription>

const lastExistedMs = ({ deletedMs = Infinity }: ResourceEntry, atMs: number): number => Math.min(atMs, deletedMs)

const stateOf = ({ revoked, state }: Subscriber): string => (revoked ? 'revoked' : state)

const showImportedSubscriber: Describer<Subscriber> = async (context, _resource, subscriber, atMs, versions) => ({
  described: describeSubscriber(subscriber),
  condition: `on AWS, and was ${stateOf(subscriber)} when described`,
  obstacles: await subscriberObstacles(context, subscriber, versions, atMs),
  notes: ['This is an imported Describe. Later changes on AWS, and its deliveries, were not seen.'],
})

const showSubscriber: Describer<Subscriber> = async (context, resource, subscriber, atMs, versions) => {
  const hasStatus = atMs === context.nowMs && !isDeletedBy(resource, atMs)
  const { health, troubles, notices } = hasStatus ? await statusesIn(context)(resource, subscriber) : {}
  const status = deliveryStatusOf(context, subscriber, versions, atMs)
  const inForce = inForceAmong(context.projections, subscriber, versions, atMs)
  const pending = versions.slice(inForce.length).map(({ last }) => `${last.cause} of ${iso(last.timeMs)}`)
  const waiting = status.backlog ? `, with ${status.backlog.size || 'nothing'} waiting` : ''
  return {
    described: describeSubscriber(subscriber),
    condition: `${stateOf(subscriber)} on filter version ${subscriber.filterVersion}${waiting}`,
    tags: subscriber.tags,
    health,
    troubles,
    notices,
    ...status,
    undelivered:
      atMs === context.nowMs ? undeliveredOf(context.projections, subscriber.busId, subscriber.id, atMs) : undefined,
    obstacles: await subscriberObstacles(
      context,
      inForce.at(-1)?.state ?? subscriber,
      inForce,
      atMs,
      versions.slice(inForce.length),
    ),
    notes: [
      ...pending.map((call) => `Delivery has yet to take up the ${call}.`),
      ...(await replayNotes(context, subscriber, atMs)),
      ...(status.counts ? [] : ['The deliveries of that time have aged out, so its backlog and counts are unknown.']),
    ],
  }
}

const replayNotes = async (context: QueryContext, subscriber: Subscriber, atMs: number): Promise<string[]> => {
  const expiresAt =
    atMs === context.nowMs &&
    subscriber.state === 'STOPPED' &&
    (await historyExpiryOf(context, subscriptionOf(subscriber)))
  return expiresAt ? [historyExpiryInWords(expiresAt)] : []
}

const showEventSource: Describer<EventSource> = async (context, resource, source, askedMs) => {
  const atMs = lastExistedMs(resource, askedMs)
  const { arn, webhook, revoked, tags } = source
  const previous = webhook && inGrace(webhook, atMs)
  const notes = [
    webhook && (await missingSecrets(context, arn, atMs)),
    previous && `The previous credential is also accepted until ${iso(previous.untilMs)}.`,
    webhook && "WebhookUrl is only the path, since the server's address is not in the ledger.",
  ]
  return {
    described: describeEventSource(source, ''),
    condition: revoked ? 'revoked' : 'ACTIVE',
    tags,
    notes: notes.flatMap((note) => note ?? []),
  }
}

const waitingForRateOf = (context: QueryContext, { arn, ratePerSecond }: ApiDestination): number | undefined => {
  const queues = queuesAt(context, arn)
  const isOverRate = queues.reduce((sum, { due }) => sum + due, 0) > ratePerSecond
  return isOverRate ? queues.reduce((sum, { open }) => sum + open, 0) : undefined
}

const showBus: Describer<{ bus: Bus; retention: Retention }> = (context, resource, { bus, retention }, atMs) => {
  const { projections, nowMs } = context
  return {
    described: describeBus(bus, windowStartMs(retention, projections.server().timeline, lastExistedMs(resource, atMs))),
    condition: bus.state,
    tags: bus.tags,
    policy: bus.policies?.default?.document,
    shares: bus.shares,
    keptUndelivered: atMs === nowMs ? keptUndeliveredOf(projections, bus.id) : undefined,
  }
}

const showImportedBus: Describer<object> = (_context, _resource, described) => ({
  described,
  condition: 'on AWS',
  notes: ['It is known only by name, from what was imported.'],
})

const showConnection: Describer<Connection> = (_context, resource, connection, atMs) => ({
  described: describeConnection(connection),
  condition: connection.status,
  notes: connection.status === 'DEAUTHORIZED' && !isDeletedBy(resource, atMs) ? [consequenceFor(connection)] : [],
})

const showDestination: Describer<ApiDestination> = async (context, resource, destination, atMs) => {
  const { connectionArn, ratePerSecond, signingSecretRefs } = destination
  const connection = await referredTo(context, connectionArn, connectionVersions, lastExistedMs(resource, atMs))
  const described = describeApiDestination(destination, connection.state)
  const obstacles = await destinationObstacles(context, destination, atMs)
  const isSending =
    atMs === context.nowMs && obstacles.every((each) => each.attemptsContinue) && !isDeletedBy(resource, atMs)
  const waitingForRate = isSending ? waitingForRateOf(context, destination) : undefined
  const waiting = waitingForRate
    ? `, with ${waitingForRate} deliveries waiting for its rate limit of ${ratePerSecond} a second`
    : ''
  const signing = signingSecretRefs && { secrets: signingSecretRefs.length }
  const signed = signing ? ` and signed with ${plural(signing.secrets, 'secret')}` : ''
  return { described, condition: described.ApiDestinationState + signed + waiting, obstacles, waitingForRate, signing }
}

/** Hides the type of a kind's state, so that `history`, `diff` and `show` can treat every kind alike. */
const view = <State>(
  versionsOf: VersionReader<ResourceVersion<State>>,
  flatten: (state: State) => Fields,
  describe: Describer<State>,
) => ({
  /** Yields each version as a flat map of fields, oldest first. */
  async *fieldVersions(context: QueryContext, resource: ResourceEntry): AsyncGenerator<ResourceVersion<Fields>> {
    for await (const version of versionsOf(context, resource)) yield { ...version, state: flatten(version.state) }
  },

  /** Returns `undefined` if nothing is known of the resource by that time. */
  async describe(context: QueryContext, resource: ResourceEntry, atMs: number) {
    const versions = await versionsUntil(versionsOf(context, resource), atMs)
    const version = versions.at(-1)
    return version && { last: version.last, ...(await describe(context, resource, version.state, atMs, versions)) }
  },
})

type View = ReturnType<typeof view>

/** For each of `RESOURCE_KINDS`: how its stream is folded, how a state is flattened, and what `show` says of it. */
const VIEWS: Readonly<Record<ResourceKind, View>> = {
  bus: view(busVersions, ({ bus }) => busFields(bus), showBus),
  subscriber: view(subscriberVersions, subscriberFields, showSubscriber),
  'event-source': view(eventSourceVersions, eventSourceFields, showEventSource),
  'api-destination': view(destinationVersions, destinationFields, showDestination),
  connection: view(connectionVersions, connectionFields, showConnection),
}

const IMPORTED_VIEWS: Readonly<Partial<Record<ResourceKind, View>>> = {
  bus: view(importedBusVersions, fieldsOf, showImportedBus),
  subscriber: view(subscriberVersions, subscriberFields, showImportedSubscriber),
}

export const viewOf = ({ kind, imported }: ResourceEntry): View => (imported && IMPORTED_VIEWS[kind]) ?? VIEWS[kind]
