// What `show` says of each kind of resource.
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { windowStartMs } from '../../../domain/publishing/retention.js'
import { inGrace, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { describeApiDestination } from '../../resources/api-destinations.js'
import { describeBus } from '../../resources/responses/bus.js'
import { describeConnection } from '../../resources/connections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { describeEventSource } from '../../resources/responses/event-source.js'
import { describeSubscriber } from '../../resources/responses/subscriber.js'
import type { QueryContext } from '../context/query.js'
import { historyExpiryOf } from '../forecast/history.js'
import { historyExpiryInWords } from '../forecast/wording.js'
import { missingSecrets } from '../readers/missing-secrets.js'
import { isDeletedBy } from '../context/resolve-name.js'
import { queuesAt } from '../readers/target-queues.js'
import { statusesIn } from '../overview/status.js'
import { iso } from '../context/time.js'
import { keptUndeliveredOf, undeliveredOf } from '../undelivered/summary.js'
import { plural } from '../context/wording.js'
import { consequenceFor, destinationObstacles, subscriberObstacles } from './blockers.js'
import type { Shown } from './show.js'
import { inForceAmong, standingOf, type DeliveryStatus } from './delivery-status.js'
import {
  busSteps,
  connectionSteps,
  destinationSteps,
  eventSourceSteps,
  importedBusSteps,
  referredTo,
  stepsUntil,
  subscriberSteps,
  type Step,
  type Steps,
} from './steps.js'

/** What is particular to a kind of resource. */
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
  /** Ends the sentence "It is …". */
  readonly condition: string
}

const SEEN_ONLY = 'This is an imported Describe. Later changes on AWS, and its deliveries, were not seen.'

const portraySubscriber = async (
  context: QueryContext,
  known: ResourceEntry,
  subscriber: Subscriber,
  steps: readonly Step<Subscriber>[],
  atMs: number,
): Promise<ResourceDescription> => {
  const described = describeSubscriber(subscriber)
  const state = subscriber.revoked ? 'revoked' : subscriber.state
  if (known.imported) {
    const obstacles = await subscriberObstacles(context, subscriber, steps, atMs)
    return { described, condition: `on AWS, and was ${state} when described`, obstacles, notes: [SEEN_ONLY] }
  }
  const hasStatus = atMs === context.nowMs && !isDeletedBy(known, atMs)
  const { health, troubles, notices } = hasStatus ? await statusesIn(context)(known, subscriber) : {}
  const standing = standingOf(context, subscriber, steps, atMs)
  const inForce = inForceAmong(context.projections, subscriber, steps, atMs)
  const pending = steps.slice(inForce.length).map(({ last }) => `${last.cause} of ${iso(last.timeMs)}`)
  const waiting = standing.backlog ? `, with ${standing.backlog.size || 'nothing'} waiting` : ''
  return {
    described,
    condition: `${state} on filter version ${subscriber.filterVersion}${waiting}`,
    tags: subscriber.tags,
    health,
    troubles,
    notices,
    ...standing,
    undelivered:
      atMs === context.nowMs ? undeliveredOf(context.projections, subscriber.busId, subscriber.id, atMs) : undefined,
    obstacles: await subscriberObstacles(
      context,
      inForce.at(-1)?.state ?? subscriber,
      inForce,
      atMs,
      steps.slice(inForce.length),
    ),
    notes: [
      ...pending.map((call) => `Delivery has yet to take up the ${call}.`),
      ...(await historyNotes(context, subscriber, atMs)),
      ...(standing.counts ? [] : ['The deliveries of that time have aged out, so its backlog and counts are unknown.']),
    ],
  }
}

const historyNotes = async (context: QueryContext, subscriber: Subscriber, atMs: number): Promise<string[]> => {
  const expiresAt =
    atMs === context.nowMs && subscriber.state === 'STOPPED' && (await historyExpiryOf(context, subscriber))
  return expiresAt ? [historyExpiryInWords(expiresAt)] : []
}

const portrayEventSource = async (
  context: QueryContext,
  source: EventSource,
  atMs: number,
): Promise<ResourceDescription> => {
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

/** Absent if nothing is known of the resource by that time. */
export const describeResource = (context: QueryContext, known: ResourceEntry, atMs: number) => {
  const from = async <State>(
    all: Steps<State>,
    draw: (state: State, steps: Step<State>[]) => ResourceDescription | Promise<ResourceDescription>,
  ) => {
    const steps = await stepsUntil(all, atMs)
    const step = steps.at(-1)
    return step && { last: step.last, ...(await draw(step.state, steps)) }
  }
  const lastExistedMs = Math.min(atMs, known.deletedMs ?? Infinity)
  switch (known.kind) {
    case 'bus':
      if (known.imported)
        return from(importedBusSteps(context, known), (described) => ({
          described,
          condition: 'on AWS',
          notes: ['It is known only by name, from what was imported.'],
        }))
      return from(busSteps(context, known), ({ bus, retention }) => ({
        described: describeBus(bus, windowStartMs(retention, context.projections.server().timeline, lastExistedMs)),
        condition: bus.state,
        tags: bus.tags,
        policy: bus.policies?.default?.document,
        shares: bus.shares,
        keptUndelivered: atMs === context.nowMs ? keptUndeliveredOf(context.projections, bus.id) : undefined,
      }))
    case 'subscriber':
      return from(subscriberSteps(context, known), (subscriber, steps) =>
        portraySubscriber(context, known, subscriber, steps, atMs),
      )
    case 'event-source':
      return from(eventSourceSteps(context, known), (source) => portrayEventSource(context, source, lastExistedMs))
    case 'connection':
      return from(connectionSteps(context, known), (connection) => ({
        described: describeConnection(connection),
        condition: connection.status,
        notes: connection.status === 'DEAUTHORIZED' && !isDeletedBy(known, atMs) ? [consequenceFor(connection)] : [],
      }))
    case 'api-destination':
      return from(destinationSteps(context, known), async (destination) => {
        const connection = await referredTo(context, destination.connectionArn, connectionSteps, lastExistedMs)
        const described = describeApiDestination(destination, connection.state)
        const obstacles = await destinationObstacles(context, destination, atMs)
        const isSending =
          atMs === context.nowMs && obstacles.every((each) => each.attemptsContinue) && !isDeletedBy(known, atMs)
        const waitingForRate = isSending ? waitingForRateOf(context, destination) : undefined
        const waiting = waitingForRate
          ? `, with ${waitingForRate} deliveries waiting for its rate limit of ${destination.ratePerSecond} a second`
          : ''
        const signing = destination.signingSecretRefs && { secrets: destination.signingSecretRefs.length }
        const signed = signing ? ` and signed with ${plural(signing.secrets, 'secret')}` : ''
        return {
          described,
          condition: described.ApiDestinationState + signed + waiting,
          obstacles,
          waitingForRate,
          signing,
        }
      })
  }
}
