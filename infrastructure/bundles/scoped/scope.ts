// Decides which bus events and subscriptions a scoped bundle is about.
import * as E from 'fp-ts/lib/Either.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { indexOf, revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { readOne, readStream, retainedIn } from '../../../projections/ledger/read-stream.js'
import { isInPeriod, periodOf } from '../../../projections/queries/context/period.js'
import type { QueryContext } from '../../../projections/queries/context/query.js'
import {
  busIdOf,
  ownerOf,
  resolveSubscriber,
  subscriptionsOf,
} from '../../../projections/queries/context/resolve-name.js'
import { timeOf } from '../../../projections/queries/context/time.js'
import { findEvent } from '../../../projections/queries/explain/find.js'
import type { ResourceEntry } from '../../../projections/resources/directory.js'
import type { TableStore } from '../../storage/tables/table-store.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Scope } from './lines.js'

/** Asks for one event, for one subscriber's period, or for what became of one event for one subscriber. */
export interface ScopeRequest {
  /** An event, named as for `explain`. */
  readonly event?: string
  /** A subscriber, a rule, a rule's target or a pipe. */
  readonly subscriber?: string
  /** These bound the time at which the subscriber's events were published. */
  readonly since?: string
  readonly until?: string
  /** The bundle is to verify against this earlier digest of the ledger, and so ends where that does. */
  readonly digest?: string
}

const UNCOMMITTED_MAX = 10_000

/** The bus events in a scope. There may be millions, so they are kept in a temporary store. */
export class ChosenEvents {
  readonly #places

  constructor(private readonly scratch: TableStore) {
    this.#places = scratch.paged<number, readonly number[]>('chosen')
  }

  /** Returns the places, in order, of the chosen bus events in that publish. */
  placesIn(revision: number): readonly number[] {
    return this.#places.get(revision) ?? []
  }

  has(sequence: number): boolean {
    return this.placesIn(revisionOf(sequence)).includes(indexOf(sequence))
  }

  add(revision: number, places: readonly number[]): void {
    const all = new Set([...this.placesIn(revision), ...places])
    this.#places.set(
      revision,
      [...all].sort((a, b) => a - b),
    )
    if (this.scratch.uncommitted > UNCOMMITTED_MAX) this.scratch.commit()
  }
}

export interface ResolvedScope {
  readonly scope: Scope
  readonly bus: ResourceEntry
  /** The subscribers, rules or pipe whose streams hold the subscriptions' settings. */
  readonly owners: readonly ResourceEntry[]
  /** Set for one event. The record that matched it is shown even if no subscription in the scope was given it. */
  readonly sequence?: number
}

export const refusal = (problem: string): OperatorError => new OperatorError(`Nothing was exported. ${problem}`)

export const orRefuse = <A>(result: Result<A>): A => {
  if (E.isLeft(result)) throw refusal(result.left.message)
  return result.right
}

const checkRequest = ({ event, subscriber, since, until }: ScopeRequest): void => {
  if (event === undefined && subscriber === undefined)
    throw refusal('--since, --until and --digest are only for a bundle of one --event or --subscriber.')
  if (event !== undefined && (since ?? until) !== undefined) throw refusal('--event takes no --since or --until.')
  for (const time of [since, until])
    if (time !== undefined && Number.isNaN(timeOf(time, 0))) throw refusal(`'${time}' is not a time.`)
}

const checkIsLocal = ({ kind, name, imported }: ResourceEntry): void => {
  if (imported) throw refusal(`${name} was imported from AWS, so this ledger recorded no delivery of it to prove.`)
  if (kind === 'archive') throw refusal(`The event is left only in the archive ${name}, which has no deliveries.`)
}

/** Finds the subscribers, rules or pipe that were given a bus event. */
const recipientsOf = async (context: QueryContext, busId: string, sequence: number): Promise<ResourceEntry[]> => {
  const { projections } = context
  const owners = new Map<string, ResourceEntry>()
  for (const revision of projections.recordIndex.deliveriesMentioning(busId, sequence)) {
    const event = (await readOne(context, streams.deliveries(busId), revision))?.event
    for (const { subscriberId, sequences } of event && 'matches' in event ? event.matches : []) {
      if (!sequences.includes(sequence)) continue
      const owner = ownerOf(projections, projections.directory.byId(subscriberId)!)
      owners.set(owner.id, owner)
    }
  }
  return [...owners.values()]
}

const scopeOf = ({ projections }: QueryContext, bus: ResourceEntry, resources: readonly ResourceEntry[]) => ({
  bus,
  owners: resources.map((resource) => ownerOf(projections, resource)),
  subscriptionIds: resources.flatMap((resource) => subscriptionsOf(projections, resource)).map(({ id }) => id),
})

const ofEvent = async (context: QueryContext, event: string, subscriber: string | undefined, chosen: ChosenEvents) => {
  const { projections } = context
  const { bus, busEvent } = orRefuse(await findEvent(context, { event, subscriber }))
  const { sequence, entry } = busEvent
  checkIsLocal(bus)
  if (sequence < sequenceAt(retainedIn(context, streams.busEvents(bus.id)).from))
    throw refusal(`Event ${entry.id} has aged out. Its undelivered copy shares a record with other subscribers' names.`)
  // A pipe may have read one record several times.
  const reads = entry.sourceRecord ? projections.sourceReads.allOf(bus.id, entry.sourceRecord.id) : []
  for (const each of [sequence, ...reads]) chosen.add(revisionOf(each), [indexOf(each)])

  const resources =
    subscriber !== undefined
      ? [orRefuse(resolveSubscriber(projections, subscriber, bus.id))]
      : bus.kind === 'pipe'
        ? [bus]
        : await recipientsOf(context, bus.id, sequence)
  const { subscriptionIds, owners } = scopeOf(context, bus, resources)
  return { scope: { busId: bus.id, subscriptionIds, eventId: entry.id }, bus, owners, sequence }
}

const ofSubscriber = async (context: QueryContext, subscriber: string, asked: ScopeRequest, chosen: ChosenEvents) => {
  const { projections } = context
  const resource = orRefuse(resolveSubscriber(projections, subscriber))
  checkIsLocal(resource)
  const period = orRefuse(periodOf(asked, context.nowMs))
  const { bus, owners, subscriptionIds } = scopeOf(context, projections.directory.byId(busIdOf(resource))!, [resource])

  const stream = streams.deliveries(bus.id)
  const retainedFrom = retainedIn(context, streams.busEvents(bus.id)).from
  for await (const { event } of readStream(context, stream, retainedIn(context, stream)))
    for (const { subscriberId, ingestedMs, sequences } of 'matches' in event ? event.matches : []) {
      const revision = revisionOf(sequences[0] ?? -1)
      if (subscriptionIds.includes(subscriberId) && isInPeriod(period, ingestedMs) && revision >= retainedFrom)
        chosen.add(revision, sequences.map(indexOf))
    }
  return { scope: { busId: bus.id, subscriptionIds, ...period }, bus, owners }
}

/** Finds what the request names, and adds its bus events to `chosen`. */
export const resolveScope = (
  context: QueryContext,
  request: ScopeRequest,
  chosen: ChosenEvents,
): Promise<ResolvedScope> => {
  checkRequest(request)
  const { event, subscriber } = request
  return event === undefined
    ? ofSubscriber(context, subscriber!, request, chosen)
    : ofEvent(context, event, subscriber, chosen)
}
