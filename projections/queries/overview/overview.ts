// The `overview` query gives the status of every subscriber and bus, the worst first.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { parseArn } from '../../../domain/aws/arn.js'
import { structure, text } from '../../../domain/aws/shape.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext, Query } from '../context/query.js'
import { fullNameOf, referenceTo, busIdOf } from '../context/resolve-name.js'
import { count } from '../context/request-fields.js'
import { iso } from '../context/time.js'
import { flowIn, flowOf, intervalsIn, presentMsOf, type Flow } from './flow.js'
import { statusesIn, HEALTHS, type BriefStatus, type Health, type Outstanding, type Status } from './status.js'
import { currentSubscriptions, identityOf, type SubscriptionIdentity } from '../readers/subscriptions.js'

const RECENT_STEP_MS = 120_000
const RECENT_STEPS = 30

const OverviewRequest = structure(
  {},
  {
    /** Part of a subscriber's full name, in any letter case. */
    contains: text({ min: 1, max: 1600 }),
    /** How many subscribers and buses to list. The counts cover them all. */
    limit: count(1000),
  },
)
type OverviewRequest = t.TypeOf<typeof OverviewRequest>

interface SubscriberOverview extends Omit<Status, 'notices'>, SubscriptionIdentity {
  readonly name: string
  readonly arn: string
  readonly reference: string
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
  /** The health of its worst subscriber. */
  readonly health: Health
  readonly lastPublishedAt?: string
  /** The bus is another account's, so `lastPublishedAt` is hidden. */
  readonly foreign?: true
}

export interface Overview extends Outstanding {
  /** The end of the last hour: now, or when a ledger that no server is running last delivered anything. */
  readonly at: string
  /** What keeps every subscriber from delivering. */
  readonly notices: readonly string[]
  readonly healths: Partial<Record<Health, number>>
  /** The totals of all existing subscribers, since their creation. */
  readonly total: Flow
  readonly buses: readonly BusOverview[]
  readonly moreBuses: number
  readonly subscribers: readonly SubscriberOverview[]
  readonly moreSubscribers: number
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

const busesOf = (context: QueryContext, worstFirstRows: readonly SubscriberRow[]): BusOverview[] => {
  const { projections } = context
  const buses = allBuses(context)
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
      subscribers: own.length,
      health: own[0]?.health ?? 'healthy',
      ...outstandingOf(own),
      lastPublishedAt: timeMs > 0 && !resource?.foreign ? iso(timeMs) : undefined,
      foreign: resource?.foreign,
    }
  })
}

export const overview: Query<OverviewRequest, Overview> = {
  request: OverviewRequest,
  async ask(context, { contains = '', limit = 50 }) {
    const { projections } = context
    const atMs = presentMsOf(
      context,
      allBuses(context).map(({ id }) => streams.deliveries(id)),
    )
    const recentMs = (Math.floor(atMs / RECENT_STEP_MS) - RECENT_STEPS + 1) * RECENT_STEP_MS
    const statusOf = statusesIn(context)
    const notices = new Set<string>()
    const healths: Overview['healths'] = {}
    const all: SubscriberRow[] = []
    for (const subscription of currentSubscriptions(projections)) {
      const resource = projections.directory.byId(subscription.id)
      if (!resource) continue
      const { notices: ofServer, ...status } = await statusOf(resource, subscription)
      for (const notice of ofServer) notices.add(notice)
      healths[status.health] = (healths[status.health] ?? 0) + 1
      const total = flowOf(projections.deliveries.progressIfAny(resource.id))
      all.push({ resource, name: fullNameOf(resource), state: subscription.status, ...status, total })
      await context.pause()
    }
    all.sort(worstFirst)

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
        recent: wasBusy ? intervalsIn(context, resource, recentMs, atMs, RECENT_STEP_MS) : [],
      })
      await context.pause()
    }
    const buses = busesOf(context, all).sort(worstFirst)
    const totalOf = (name: keyof Flow) => sum(all, ({ total }) => total[name])
    return E.right({
      at: iso(atMs),
      notices: [...notices],
      healths,
      ...outstandingOf(all),
      total: {
        matched: totalOf('matched'),
        delivered: totalOf('delivered'),
        failedAttempts: totalOf('failedAttempts'),
        lost: totalOf('lost'),
      },
      buses: buses.slice(0, limit),
      moreBuses: Math.max(0, buses.length - limit),
      subscribers,
      moreSubscribers: wanted.length - subscribers.length,
    })
  },
}
