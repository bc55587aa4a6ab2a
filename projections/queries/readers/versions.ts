// Folds a resource's stream call by call, to give every version that the resource has had. Projections hold only the
// present, so this is how a query learns what was true at an earlier time.
import { apiDestinationDecider } from '../../../domain/aggregates/api-destination/decide.js'
import { busDecider } from '../../../domain/aggregates/bus/decide.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { connectionDecider } from '../../../domain/aggregates/connection/decide.js'
import { eventSourceDecider } from '../../../domain/aggregates/event-source/decide.js'
import { isIn, type DomainEvent, type EventOf } from '../../../domain/catalogue.js'
import type { ResourceDecider } from '../../../domain/event-sourcing/decider.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { retainFor, type Retention } from '../../../domain/publishing/retention.js'
import { readOne, readStream } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { RESOURCE_KINDS, type ResourceKind, kindsBy } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { isDeletedBy, resourceByArn, ownerOf } from '../context/resolve-name.js'
import { classicBusDecider } from '../../../domain/aggregates/classic-bus/decide.js'
import { ruleDecider } from '../../../domain/aggregates/rule/decide.js'
import { archiveDecider } from '../../../domain/aggregates/archive/decide.js'
import { replayDecider } from '../../../domain/aggregates/replay/decide.js'

/** A resource as one call left it, or as one imported Describe showed it. */
export interface ResourceVersion<State> {
  /** If the call deleted the resource, this is its last state. */
  readonly state: State
  /** When the call was made. For an imported Describe, it is when AWS says that the resource was last modified. */
  readonly sinceMs: number
  /** The call's last record. The deliveries stream refers to a version by this record's revision. */
  readonly last: RecordedEvent<DomainEvent>
  readonly events: readonly DomainEvent[]
}

/** Reads a resource's versions, oldest first. */
export type VersionReader<Version> = (context: QueryContext, resource: ResourceEntry) => AsyncIterable<Version>

/** A claim is a reservation in a bus's stream that orders changes to its subscribers. It does not change the bus. */
const isReservation = ({ type }: DomainEvent): boolean => type === 'BusClaimed' || type === 'BusClaimSettled'

const OBSERVATIONS = kindsBy('observed')

/** If the record is an imported Describe, returns the times that AWS gave in it. */
export const observationIn = ({ event }: RecordedEvent<DomainEvent>) =>
  OBSERVATIONS.has(event.type) ? (event as { readonly createdMs?: number; readonly modifiedMs?: number }) : undefined

/** Returns `undefined` for a record that is not the resource's. */
export type Evolve<State> = (state: State | undefined, recorded: RecordedEvent<DomainEvent>) => State | undefined

/** Yields a version at the end of each append. A rule's target has those of its rule, up to its own removal. */
export async function* fold<State>(
  context: QueryContext,
  resource: ResourceEntry,
  evolve: Evolve<State>,
): AsyncGenerator<ResourceVersion<State>> {
  const { stream, throughRevision = context.projections.streams.headOf(stream).revision } = resource
  const { fromRevision } = ownerOf(context.projections, resource)
  let state: State | undefined
  let events: DomainEvent[] = []
  for await (const last of readStream(context, stream, { from: fromRevision, below: throughRevision + 1 })) {
    const next = isReservation(last.event) ? undefined : evolve(state, last)
    if (next !== undefined) events.push(last.event)
    state = next ?? state
    if (!last.endsAppend || events.length === 0 || state === undefined) continue
    yield { state, sinceMs: Math.min(observationIn(last)?.modifiedMs ?? Infinity, last.timeMs), last, events }
    events = []
  }
}

const foldWith =
  <K extends ResourceKind, State>(
    kind: K,
    { evolve }: Pick<ResourceDecider<never, State, EventOf<(typeof RESOURCE_KINDS)[K]['category']>>, 'evolve'>,
  ): VersionReader<ResourceVersion<State>> =>
  (context, resource) =>
    fold<State>(context, resource, (state, recorded) =>
      isIn<(typeof RESOURCE_KINDS)[K]['category']>(RESOURCE_KINDS[kind].category, recorded)
        ? (evolve(state, recorded.event, recorded.timeMs) ?? state)
        : undefined,
    )

export const eventSourceVersions = foldWith('event-source', eventSourceDecider)
export const connectionVersions = foldWith('connection', connectionDecider)
export const classicBusVersions = foldWith('classic-bus', classicBusDecider)
export const ruleVersions = foldWith('rule', ruleDecider)
export const archiveVersions = foldWith('archive', archiveDecider)
export const replayVersions = foldWith('replay', replayDecider)
export const destinationVersions = foldWith('api-destination', apiDestinationDecider)

/** Where a bus's retention window starts depends on its earlier periods, so the retention is folded with the bus. */
export const busVersions: VersionReader<ResourceVersion<{ bus: Bus; retention: Retention }>> = (context, resource) =>
  foldWith<'bus', { bus: Bus; retention: Retention }>('bus', {
    evolve(state, event, timeMs) {
      const bus = busDecider.evolve(state?.bus, event, timeMs)
      if (!bus) return undefined
      if (state && event.type !== 'BusRetentionChanged') return { ...state, bus }
      const { timeline } = context.projections.server()
      return { bus, retention: retainFor(bus.retentionDays, state?.retention, timeline, timeMs) }
    },
  })(context, resource)

/** An imported bus has one version. The rest of its stream is captured bus events. */
export async function* importedBusVersions(
  context: QueryContext,
  resource: ResourceEntry,
): AsyncGenerator<ResourceVersion<object>> {
  const last = await readOne(context, resource.stream, resource.fromRevision)
  const state = { EventBusArn: resource.arn, Name: resource.name }
  if (last) yield { state, sinceMs: last.timeMs, last, events: [last.event] }
}

/** Collects the versions that had been made by `atMs`, oldest first. */
export const versionsUntil = async <Version extends { readonly sinceMs: number }>(
  versions: AsyncIterable<Version>,
  atMs = Infinity,
): Promise<Version[]> => {
  const made: Version[] = []
  for await (const version of versions) if (version.sinceMs <= atMs) made.push(version)
  return made
}

/** Says who caused a record: the access key that the call was signed with, or else `import` or `server`. */
export const actorOf = (recorded: RecordedEvent<DomainEvent>): string =>
  recorded.caller?.keyLabel ?? (observationIn(recorded) ? 'import' : 'server')

/** Looks up an ARN from another resource's configuration. `state` is absent if nothing had the ARN at that time. */
export const referredTo = async <State>(
  context: QueryContext,
  arn: string,
  versionsOf: VersionReader<ResourceVersion<State>>,
  atMs: number,
): Promise<{ readonly versions: ResourceVersion<State>[]; readonly state?: State }> => {
  const resource = resourceByArn(context.projections, arn)
  if (!resource) return { versions: [] }
  const versions = await versionsUntil(versionsOf(context, resource), atMs)
  return { versions, state: isDeletedBy(resource, atMs) ? undefined : versions.at(-1)?.state }
}
