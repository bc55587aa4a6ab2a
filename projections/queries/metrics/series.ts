// Gathers the labelled series that metrics are read from, as far as the caller's account may see them.
import { parseArn } from '../../../domain/aws/arn.js'
import type { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import { recipientOf } from '../undelivered/replacements.js'
import { undeliveredOf, type Undelivered } from '../undelivered/summary.js'
import type { Projections } from '../../projections.js'
import { totalOf } from '../../delivery/retries.js'
import type { DeliveryCounts } from '../../metrics/delivery-counts.js'
import type { PublishCounts } from '../../metrics/publish-counts.js'

export type Labels = Readonly<Record<string, string>>

export interface SubscriberReading {
  readonly counts: DeliveryCounts
  readonly progress: Pick<SubscriptionProgress, 'open' | 'failedAttempts' | 'redriven' | 'ends'>
  readonly backlogAgeMs: number
  readonly retrying: number
  readonly undelivered: Undelivered
  readonly logRecordsDropped: number
}

export interface Scrape {
  readonly projections: Projections
  readonly nowMs: number
  /** Absent for a caller who sees every account. */
  readonly account?: string
  logRecordsDropped(subscriberId: string): number
  /** How many of a pipe's batches this node has under way. */
  executionsOf(pipeId: string): number
}

export interface Readings {
  readonly labels: Labels
  readonly readings: readonly SubscriberReading[]
}

export interface Series {
  /** One subscriber, or all of one account on another's bus. */
  readonly subscribers: Readings[]
  /** One rule, with every target that it has had, and the count of what it matched while it had none. */
  readonly rules: (Readings & { readonly untargeted: number })[]
  /** One pipe, with the counts of what it has read. */
  readonly pipes: (Readings & { readonly read: PublishCounts; readonly executions: number })[]
  readonly classicBuses: { readonly labels: Labels; readonly matched: number }[]
  /** A bus, or one of its event sources. */
  readonly buses: { readonly labels: Labels; readonly counts: PublishCounts }[]
  readonly publishers: { readonly labels: Labels; readonly bytes: number }[]
}

const NOT_BEGUN = { open: 0, failedAttempts: 0, redriven: 0, ends: {} }

export const readingOf = (scrape: Scrape, busId: string, id: string): SubscriberReading => {
  const { deliveries, deliveryCounts, directory } = scrape.projections
  const progress = deliveries.progressIfAny(id) ?? NOT_BEGUN
  const oldest = progress.open > 0 ? deliveries.backlogOf(id).oldest(1)[0] : undefined
  const undelivered = undeliveredOf(scrape.projections, busId, id, scrape.nowMs)
  return {
    counts: deliveryCounts.of(busId, id),
    progress,
    backlogAgeMs: oldest ? Math.max(0, scrape.nowMs - oldest.ingestedMs) : 0,
    retrying: totalOf(deliveries.retryCountsOf(id)),
    // A subscription that is gone stays in the counters, but nothing can be redriven unless it has a replacement.
    undelivered:
      undelivered.count === 0 || recipientOf(scrape.projections, directory.byId(id)!)
        ? undelivered
        : { ...undelivered, count: 0 },
    logRecordsDropped: scrape.logRecordsDropped(id),
  }
}

const busLabelOf = ({ name, id }: { readonly name: string; readonly id: string }): string => `${name}/${id}`

const ownerOf = ({ arn }: { readonly arn: string }): string => parseArn(arn).account

/** A classic name is unique only in its account and region, so those are labels too. */
function* gatherClassic(scrape: Scrape, series: Series): Generator<undefined, void> {
  const { classicBuses, rules, directory, deliveryCounts, untargetedMatches } = scrape.projections
  for (const bus of classicBuses.all()) {
    const { account: Account, region: Region } = parseArn(bus.arn)
    if (scrape.account !== undefined && scrape.account !== Account) continue
    const labels = { EventBusName: bus.name, Account, Region }
    series.classicBuses.push({ labels, matched: deliveryCounts.matchedOn(bus.id) + untargetedMatches.of(bus.id) })
    const byRule = new Map(
      rules
        .onBus(bus.arn)
        .map(({ id, name }) => [id, { labels: { RuleName: name, ...labels }, readings: [] as SubscriberReading[] }]),
    )
    // Removed targets stay in their rule's total, because a counter must not fall.
    for (const { id, ownerId = '' } of directory.subscribersOf(bus.id)) {
      byRule.get(ownerId)?.readings.push(readingOf(scrape, bus.id, id))
      yield
    }
    for (const [id, rule] of byRule) series.rules.push({ ...rule, untargeted: untargetedMatches.of(bus.id, id) })
  }
}

/** Reads every series, yielding wherever other work may run. */
export function* gatherSeries(scrape: Scrape): Generator<undefined, Series> {
  const { buses, subscribers, eventSources, directory, publishCounts } = scrape.projections
  const sees = (...owners: string[]) => scrape.account === undefined || owners.includes(scrape.account)
  const series: Series = { subscribers: [], rules: [], pipes: [], classicBuses: [], buses: [], publishers: [] }

  const foreignAccounts = new Map<string, Set<string>>()
  for (const subscriber of subscribers.all()) {
    const { id, arn, busId, busArn } = subscriber
    const owner = ownerOf(subscriber)
    if (owner !== parseArn(busArn).account)
      foreignAccounts.set(busId, (foreignAccounts.get(busId) ?? new Set<string>()).add(owner))
    if (!sees(owner)) continue
    series.subscribers.push({ labels: { EventBus: busArn, Subscriber: arn }, readings: [readingOf(scrape, busId, id)] })
    yield
  }

  for (const source of eventSources.all()) {
    const bus = buses.byId(source.busId)
    if (!bus || !sees(ownerOf(bus), ownerOf(source))) continue
    const labels = { EventBus: busLabelOf(bus), EventSource: source.arn }
    series.buses.push({ labels, counts: publishCounts.of(bus.id, source.id) })
  }

  for (const bus of buses.all()) {
    const EventBus = busLabelOf(bus)
    if (sees(ownerOf(bus))) series.buses.push({ labels: { EventBus }, counts: publishCounts.of(bus.id) })
    for (const { account, bytes } of publishCounts.bytesByAccount(bus.id))
      if (sees(ownerOf(bus), account))
        series.publishers.push({ labels: { EventBus, PublisherAccount: account }, bytes })

    const accounts = [...(foreignAccounts.get(bus.id) ?? [])].filter((account) => sees(ownerOf(bus), account))
    if (accounts.length === 0) continue
    const readings = new Map(accounts.map((account): [string, SubscriberReading[]] => [account, []]))
    // Deleted subscribers stay in their account's total, because a counter must not fall.
    for (const resource of directory.subscribersOf(bus.id)) {
      readings.get(ownerOf(resource))?.push(readingOf(scrape, bus.id, resource.id))
      yield
    }
    for (const [SubscriberAccount, each] of readings)
      series.subscribers.push({ labels: { EventBus: bus.arn, SubscriberAccount }, readings: each })
  }
  yield* gatherClassic(scrape, series)

  for (const { id, arn, name } of scrape.projections.pipes.all()) {
    const { account: Account, region: Region } = parseArn(arn)
    if (!sees(Account)) continue
    series.pipes.push({
      labels: { PipeName: name, Account, Region },
      readings: [readingOf(scrape, id, id)],
      read: publishCounts.of(id),
      executions: scrape.executionsOf(id),
    })
    yield
  }
  return series
}
