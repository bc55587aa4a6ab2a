import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/api/shape.js'
import type { ApiDestination } from '../../../domain/api-destination/state.js'
import { windowStartMs } from '../../../domain/bus/retention.js'
import { inGrace, type EventSource } from '../../../domain/event-source/state.js'
import type { Shares } from '../../../domain/policy/sharing.js'
import { refuse, type Refusable } from '../../../domain/refusal.js'
import type { Subscriber } from '../../../domain/subscriber/state.js'
import type { Tags } from '../../../domain/tags.js'
import { describeApiDestination } from '../../api-destinations.js'
import { describeBus } from '../../bus-views.js'
import { describeConnection } from '../../connections.js'
import type { Kind, Known } from '../../directory.js'
import { describeEventSource } from '../../event-source-views.js'
import { describeSubscriber } from '../../subscriber-views.js'
import type { Evidence, Question } from '../evidence.js'
import { missingSecrets } from '../missing-secrets.js'
import { referenceTo } from '../naming.js'
import { moment, resourceName } from '../parameters.js'
import { queuesAt } from '../rate-limit.js'
import { iso, timeOf } from '../time.js'
import { subjectOf } from './entries.js'
import { findOwn, ResourceKind, titleOf } from './naming.js'
import { destinationObstacles, subscriberObstacles, type Obstacle } from './obstacles.js'
import { inForceAmong, standingOf, type Standing } from './standing.js'
import {
  actorOf,
  busSteps,
  connectionSteps,
  destinationSteps,
  eventSourceSteps,
  importedBusSteps,
  isDeletedBy,
  referredTo,
  stepsUntil,
  subscriberSteps,
  type Step,
  type Steps,
} from './steps.js'

export const ShowRequest = structure({ resource: resourceName }, { kind: ResourceKind, at: moment })
export type ShowRequest = t.TypeOf<typeof ShowRequest>

export interface Shown extends Partial<Standing> {
  readonly summary: string
  readonly kind: Kind
  readonly name: string
  readonly arn: string
  readonly reference: string
  readonly imported?: true
  readonly at: string
  /** If it was gone by then. `resource` is then as it last was. */
  readonly deletedAt?: string
  /** As Describe returns it. */
  readonly resource: Readonly<Record<string, unknown>>
  readonly tags?: Tags
  /** Of a bus: its `default` policy, and the permission of each account that it is shared with. */
  readonly policy?: string
  readonly shares?: Shares
  readonly lastChange: { readonly time: string; readonly operation: string; readonly by: string }
  /** Of a destination or a subscriber that exists: whatever keeps it from delivering. */
  readonly obstacles?: readonly Obstacle[]
  /** Of a destination now: at least this many deliveries are due, which is more than its rate allows in a second. */
  readonly waitingForRate?: number
  /** What the ledger cannot say, and what else a reader could be misled by. */
  readonly notes: readonly string[]
}

/** What is particular to a kind of resource. */
interface Portrait
  extends
    Partial<Standing>,
    Partial<Pick<Shown, 'tags' | 'policy' | 'shares' | 'obstacles' | 'waitingForRate' | 'notes'>> {
  readonly described: object
  /** Ends the sentence "It is …". */
  readonly condition: string
}

const SEEN_ONLY = 'This is an imported Describe. Later changes on AWS, and its deliveries, were not seen.'

const portraySubscriber = async (
  evidence: Evidence,
  { imported }: Known,
  subscriber: Subscriber,
  steps: readonly Step<Subscriber>[],
  atMs: number,
): Promise<Portrait> => {
  const described = describeSubscriber(subscriber)
  const state = subscriber.revoked ? 'revoked' : subscriber.state
  if (imported) {
    const obstacles = await subscriberObstacles(evidence, subscriber, steps, atMs)
    return { described, condition: `on AWS, and was ${state} when described`, obstacles, notes: [SEEN_ONLY] }
  }
  const standing = standingOf(evidence.projections, subscriber, steps, atMs)
  const inForce = inForceAmong(evidence.projections, subscriber, steps, atMs)
  const pending = steps.slice(inForce.length).map(({ last }) => `${last.cause} of ${iso(last.timeMs)}`)
  const waiting = standing.backlog ? `, with ${standing.backlog.size || 'nothing'} waiting` : ''
  return {
    described,
    condition: `${state} on filter version ${subscriber.filterVersion}${waiting}`,
    tags: subscriber.tags,
    ...standing,
    obstacles: await subscriberObstacles(evidence, inForce.at(-1)?.state ?? subscriber, inForce, atMs),
    notes: [
      ...pending.map((call) => `Delivery has yet to take up the ${call}.`),
      ...(standing.counts ? [] : ['The deliveries of that time have aged out, so its backlog and counts are unknown.']),
    ],
  }
}

const portrayEventSource = async (evidence: Evidence, source: EventSource, atMs: number): Promise<Portrait> => {
  const { arn, webhook, revoked, tags } = source
  const previous = webhook && inGrace(webhook, atMs)
  const notes = [
    webhook && (await missingSecrets(evidence, arn, atMs)),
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

const waitingForRateOf = (evidence: Evidence, { arn, ratePerSecond }: ApiDestination): number | undefined => {
  const waiting = queuesAt(evidence, arn).reduce((sum, { due }) => sum + due, 0)
  return waiting > ratePerSecond ? waiting : undefined
}

/** Absent if nothing is known of the resource by that time. */
const portray = (evidence: Evidence, known: Known, atMs: number) => {
  const from = async <State>(
    all: Steps<State>,
    draw: (state: State, steps: Step<State>[]) => Portrait | Promise<Portrait>,
  ) => {
    const steps = await stepsUntil(all, atMs)
    const step = steps.at(-1)
    return step && { last: step.last, ...(await draw(step.state, steps)) }
  }
  const lastExistedMs = Math.min(atMs, known.deletedMs ?? Infinity)
  switch (known.kind) {
    case 'bus':
      if (known.imported)
        return from(importedBusSteps(evidence, known), (described) => ({
          described,
          condition: 'on AWS',
          notes: ['It is known only by name, from what was imported.'],
        }))
      return from(busSteps(evidence, known), ({ bus, retention }) => ({
        described: describeBus(bus, windowStartMs(retention, evidence.projections.server().timeline, lastExistedMs)),
        condition: bus.state,
        tags: bus.tags,
        policy: bus.policies?.default?.document,
        shares: bus.shares,
      }))
    case 'subscriber':
      return from(subscriberSteps(evidence, known), (subscriber, steps) =>
        portraySubscriber(evidence, known, subscriber, steps, atMs),
      )
    case 'event-source':
      return from(eventSourceSteps(evidence, known), (source) => portrayEventSource(evidence, source, lastExistedMs))
    case 'connection':
      return from(connectionSteps(evidence, known), (connection) => ({
        described: describeConnection(connection),
        condition: connection.status,
      }))
    case 'api-destination':
      return from(destinationSteps(evidence, known), async (destination) => {
        const connection = await referredTo(evidence, destination.connectionArn, connectionSteps, lastExistedMs)
        const described = describeApiDestination(destination, connection.state)
        const obstacles = await destinationObstacles(evidence, destination, atMs)
        const isSending = atMs === evidence.nowMs && obstacles.length === 0 && !isDeletedBy(known, atMs)
        const waitingForRate = isSending ? waitingForRateOf(evidence, destination) : undefined
        const waiting = waitingForRate
          ? `, with at least ${waitingForRate} deliveries waiting for its rate limit of ${destination.ratePerSecond} a second`
          : ''
        return { described, condition: described.ApiDestinationState + waiting, obstacles, waitingForRate }
      })
  }
}

/** The ledger cannot speak for the future, so a later time is now. */
export const pastTimeOf = (given: string | undefined, nowMs: number): number =>
  Math.min(nowMs, timeOf(given ?? 'now', nowMs))

export const unseen = (known: Known, atMs: number): Refusable<never> =>
  refuse('ResourceNotFound', `Nothing that was imported shows the ${titleOf(known)} as it was at ${iso(atMs)}.`)

/** A resource as it is, or as it was at some time. */
export const show: Question<ShowRequest, Shown> = {
  request: ShowRequest,
  async ask(evidence, { at, ...naming }) {
    const atMs = pastTimeOf(at, evidence.nowMs)
    const named = findOwn(evidence.projections, naming, atMs)
    if (E.isLeft(named)) return named
    const { holders } = named.right
    const known = holders.findLast(({ createdMs }) => createdMs <= atMs) ?? holders[0] ?? named.right.known
    const title = titleOf(known)
    const portrait = await portray(evidence, known, atMs)
    if (!portrait)
      return known.imported
        ? unseen(known, atMs)
        : refuse(
            'ResourceNotFound',
            `The ${title} did not exist at ${iso(atMs)}. It was created at ${iso(known.createdMs)}.`,
          )

    const { last, described, condition, obstacles, notes = [], ...details } = portrait
    const lastChange = { time: iso(last.timeMs), operation: last.cause, by: actorOf(last) }
    const isGone = isDeletedBy(known, atMs)
    const isNow = atMs === evidence.nowMs
    const trouble =
      obstacles?.length && !known.imported ? `, and ${isNow ? 'cannot' : 'could not'} deliver new events` : ''
    const summary = isGone
      ? `The ${title} was deleted at ${lastChange.time}. This is how it last stood.`
      : `${isNow ? `The ${title} is` : `At ${iso(atMs)} the ${title} was`} ${condition}${trouble}.`
    return E.right({
      summary,
      ...subjectOf(known),
      reference: referenceTo(evidence.projections, known),
      at: iso(atMs),
      ...(isGone ? { deletedAt: lastChange.time } : { obstacles }),
      resource: JSON.parse(JSON.stringify(described)) as Shown['resource'],
      ...details,
      lastChange,
      notes,
    })
  },
}
