// The `overview` query gives the status of every subscription and bus, the worst first, and lists archives and replays.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import type { Rule } from '../../../domain/aggregates/rule/state.js'
import { structure, text } from '../../../domain/aws/shape.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext, Query } from '../context/query.js'
import { fullNameOf, referenceTo, busIdOf, ownerOf, resolveBus } from '../context/resolve-name.js'
import { count, resourceName } from '../context/request-fields.js'
import { iso } from '../context/time.js'
import { flowIn, flowOf, intervalsIn, presentMsOf, sumOf, type Flow } from './flow.js'
import {
  healthWithoutTargets,
  statusesIn,
  HEALTHS,
  type BriefStatus,
  type Health,
  type Outstanding,
  type Status,
} from './status.js'
import { ruleObstacles } from '../history/obstacles.js'
import { ruleVersions, versionsUntil } from '../readers/versions.js'
import { isOfServer } from './obstacles.js'
import { currentSubscriptions, identityOf, type SubscriptionIdentity } from '../readers/subscriptions.js'

const RECENT_STEP_MS = 120_000
const RECENT_STEPS = 30

const OverviewRequest = structure(
  {},
  {
    /** Covers only this bus, and what is on it. */
    bus: resourceName,
    /** Part of a subscriber's full name, in any letter case. */
    contains: text({ min: 1, max: 1600 }),
    /** How many rows each list may have. The counts cover them all. */
    limit: count(1000),
  },
)
type OverviewRequest = t.TypeOf<typeof OverviewRequest>

/** A subscriber, a pipe, one target of a rule, or a rule that has no target. */
export interface SubscriberOverview extends Omit<Status, 'notices'>, SubscriptionIdentity {
  readonly name: string
  readonly arn: string
  readonly reference: string
  /** What to call the rule, if this is a target. */
  readonly ruleReference?: string
  readonly state: string
  /** The totals since its creation. */
  readonly total: Flow
  /** The last hour, in steps of two minutes. Empty if nothing happened. */
  readonly recent: readonly Flow[]
}

interface BusOverview extends Outstanding {
  readonly kind: 'bus' | 'classic-bus'
  readonly name: string
  readonly arn: string
  readonly reference: string
  readonly region: string
  readonly state: string
  /** How many subscribers it has, or how many targets its rules have. */
  readonly subscribers: number
  /** How many rules a classic bus has. */
  readonly rules?: number
  /** The health of its worst subscriber. */
  readonly health: Health
  readonly lastPublishedAt?: string
  /** The bus is another account's, so `lastPublishedAt` is hidden. */
  readonly foreign?: true
}

interface ArchiveOrReplay {
  readonly kind: 'archive' | 'replay'
  readonly name: string
  readonly arn: string
  readonly state: string
  /** An archive's bus, or a replay's archive. */
  readonly source: string
  /** How many events the archive holds, or the replay has put on the bus. */
  readonly events: number
  readonly createdAt: string
}

export interface Overview extends Outstanding {
  /** The end of the last hour: now, or when a ledger that no server is running last delivered anything. */
  readonly at: string
  /** What keeps every subscriber from delivering. */
  readonly notices: readonly string[]
  /** The kinds of subscription that there are, listed or not. */
  readonly kinds: readonly SubscriptionIdentity['kind'][]
  readonly healths: Partial<Record<Health, number>>
  /** The totals of all existing subscribers, since their creation. */
  readonly total: Flow
  readonly buses: readonly BusOverview[]
  readonly moreBuses: number
  readonly subscribers: readonly SubscriberOverview[]
  readonly moreSubscribers: number
  /** The archives come first, and then the replays. Of each, the newest comes first. */
  readonly archivesAndReplays: readonly ArchiveOrReplay[]
  readonly moreArchivesAndReplays: number
}

interface SubscriberRow extends Omit<BriefStatus, 'notices'>, Pick<SubscriberOverview, 'name' | 'state' | 'total'> {
  readonly resource: ResourceEntry
}

type Ranked = Pick<SubscriberRow, 'name' | 'health'>

const worstFirst = (a: Ranked, b: Ranked): number =>
  HEALTHS.indexOf(a.health) - HEALTHS.indexOf(b.health) || (a.name < b.name ? -1 : 1)

const sum = (rows: readonly SubscriberRow[], of: (row: SubscriberRow) => number): number =>
  rows.reduce((total, row) => total + of(row), 0)

const outstandingOf = (rows: readonly SubscriberRow[]): Outstanding => ({
  backlog: sum(rows, ({ backlog }) => backlog),
  retrying: sum(rows, ({ retrying }) => retrying),
  undelivered: sum(rows, ({ undelivered }) => undelivered),
})

const allBuses = ({ projections }: QueryContext) => [
  ...projections.buses.all().map((bus) => ({ ...bus, kind: 'bus' as const })),
  ...projections.classicBuses.all().map((bus) => ({ ...bus, kind: 'classic-bus' as const, state: 'ACTIVE' })),
]

const busesOf = (
  { projections }: QueryContext,
  buses: ReturnType<typeof allBuses>,
  worstFirstRows: readonly SubscriberRow[],
): BusOverview[] => {
  const byBus = new Map(buses.map(({ id }): [string, SubscriberRow[]] => [id, []]))
  for (const row of worstFirstRows) byBus.get(busIdOf(row.resource))?.push(row)
  return buses.map(({ kind, id, name, arn, state }) => {
    const own = byBus.get(id) ?? []
    const resource = projections.directory.byId(id)
    const { timeMs } = projections.streams.headOf(streams.busEvents(id))
    return {
      kind,
      name,
      arn,
      reference: resource ? referenceTo(projections, resource) : arn,
      region: parseArn(arn).region,
      state,
      subscribers: own.filter((row) => row.resource.kind !== 'rule').length,
      rules: kind === 'classic-bus' ? projections.rules.onBus(arn).length : undefined,
      health: own[0]?.health ?? 'healthy',
      ...outstandingOf(own),
      lastPublishedAt: timeMs > 0 && !resource?.foreign ? iso(timeMs) : undefined,
      foreign: resource?.foreign,
    }
  })
}

/** A rule with no target has no subscription, and would otherwise be missing although its events go nowhere. */
const rowWithoutTargets = (context: QueryContext, resource: ResourceEntry, rule: Rule): SubscriberRow => {
  const health = healthWithoutTargets(rule)
  const findTroubles = async () =>
    (await ruleObstacles(context, await versionsUntil(ruleVersions(context, resource)), context.nowMs))
      .filter((obstacle) => !isOfServer(obstacle))
      .map(({ message }) => ({ health, message }))
  return {
    resource,
    name: fullNameOf(resource),
    state: rule.state,
    health,
    findTroubles,
    ...outstandingOf([]),
    total: flowOf(),
  }
}

const archivesAndReplaysOn = ({ projections, nowMs }: QueryContext, isWanted: (each: { busId: string }) => boolean) => {
  const { archives, replays, archiveContents, sourcePositions } = projections
  const newestFirst = <Each extends { busId: string; createdMs: number }>(all: Each[]) =>
    all.filter(isWanted).sort((a, b) => b.createdMs - a.createdMs)
  return [
    ...newestFirst(archives.all()).map(({ id, name, arn, busArn, createdMs }): ArchiveOrReplay => {
      const { events } = archiveContents.sizeOf(id, projections.retentionWindowStartMs(id, nowMs))
      const source = parseResourceArn(busArn).name
      return { kind: 'archive', name, arn, state: 'ENABLED', source, events, createdAt: iso(createdMs) }
    }),
    ...newestFirst(replays.all()).map((replay): ArchiveOrReplay => {
      const { name, arn, state, archiveArn, createdMs } = replay
      const [source, events] = [parseResourceArn(archiveArn).name, sourcePositions.ofReplay(replay)?.events ?? 0]
      return { kind: 'replay', name, arn, state, source, events, createdAt: iso(createdMs) }
    }),
  ]
}

export const overview: Query<OverviewRequest, Overview> = {
  request: OverviewRequest,
  async ask(context, { bus, contains = '', limit = 50 }) {
    const { projections } = context
    const only = bus === undefined ? E.right(undefined) : resolveBus(projections, bus)
    if (E.isLeft(only)) return only
    const isWanted = ({ busId }: { busId: string }) => busId === (only.right?.id ?? busId)
    const subscriptions = currentSubscriptions(projections).filter(isWanted)
    const wantedBuses = allBuses(context).filter(({ id }) => isWanted({ busId: id }))
    const logIds = new Set([...wantedBuses.map(({ id }) => id), ...subscriptions.map(({ busId }) => busId)])
    const atMs = presentMsOf(
      context,
      [...logIds].map((id) => streams.deliveries(id)),
    )
    const recentMs = (Math.floor(atMs / RECENT_STEP_MS) - RECENT_STEPS + 1) * RECENT_STEP_MS
    const statusOf = statusesIn(context)
    const notices = new Set<string>()
    const all: SubscriberRow[] = []
    for (const subscription of subscriptions) {
      const resource = projections.directory.byId(subscription.id)
      if (!resource) continue
      const { notices: ofServer, ...status } = await statusOf(resource, subscription)
      for (const notice of ofServer) notices.add(notice)
      const total = flowOf(projections.deliveries.progressIfAny(resource.id))
      all.push({ resource, name: fullNameOf(resource), state: subscription.status, ...status, total })
      await context.pause()
    }
    for (const rule of projections.rules.all().filter((each) => each.targets.length === 0 && isWanted(each)))
      all.push(rowWithoutTargets(context, projections.directory.byId(rule.id)!, rule))
    all.sort(worstFirst)
    const healths: Overview['healths'] = {}
    for (const { health } of all) healths[health] = (healths[health] ?? 0) + 1

    const wanted = all.filter(({ name }) => name.toLowerCase().includes(contains.toLowerCase()))
    const subscribers: SubscriberOverview[] = []
    for (const { resource, findTroubles, ...row } of wanted.slice(0, limit)) {
      const wasBusy = Object.values(flowIn(context, resource, recentMs, atMs)).some(Boolean)
      subscribers.push({
        ...identityOf(resource),
        ...row,
        troubles: await findTroubles(),
        arn: resource.arn,
        reference: referenceTo(projections, resource),
        ruleReference: resource.ownerId && referenceTo(projections, ownerOf(projections, resource)),
        recent: wasBusy ? intervalsIn(context, resource, recentMs, atMs, RECENT_STEP_MS) : [],
      })
      await context.pause()
    }
    const buses = busesOf(context, wantedBuses, all).sort(worstFirst)
    const archivesAndReplays = archivesAndReplaysOn(context, isWanted)
    return E.right({
      at: iso(atMs),
      notices: [...notices],
      kinds: [...new Set(all.map(({ resource }) => identityOf(resource).kind))],
      healths,
      ...outstandingOf(all),
      total: sumOf(all.map(({ total }) => total)),
      buses: buses.slice(0, limit),
      moreBuses: Math.max(0, buses.length - limit),
      subscribers,
      moreSubscribers: wanted.length - subscribers.length,
      archivesAndReplays: archivesAndReplays.slice(0, limit),
      moreArchivesAndReplays: Math.max(0, archivesAndReplays.length - limit),
    })
  },
}
