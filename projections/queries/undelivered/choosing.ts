// Chooses among a subscriber's undelivered events, and records a decision about them. `redrive` and `dismiss` both work
// this way, and they are the only queries that write.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure, text } from '../../../domain/aws/shape.js'
import { ErrorCode } from '../../../domain/targets/attempt-result.js'
import type { DeliveriesRedriven } from '../../../domain/delivery/events.js'
import { refuse, type Decision, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { DeliveriesDismissed } from '../../../domain/undelivered/events.js'
import { REDRIVABLE_ENDS, FAILED_ENDS, isFailure, type RedrivableDelivery } from '../../delivery/redrivable.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { hasCapability } from '../../resources/kinds.js'
import { busEventAt } from '../readers/bus-events.js'
import type { QueryContext } from '../context/query.js'
import { locateOn } from '../readers/locate.js'
import { busIdOf, fullNameOf, referenceTo, resolveSubscriber } from '../context/resolve-name.js'
import { isInPeriod, periodOf } from '../context/period.js'
import { moment, resourceName, several, yesOrNo } from '../context/request-fields.js'
import { iso } from '../context/time.js'

const PER_RECORD = 2000
export const EXAMPLES_MAX = 10

export const CHOICE_MEMBERS = {
  /** Bounds on when the delivery ended. */
  since: moment,
  until: moment,
  /** The default is every end but `skipped`, unless `ids` are given. */
  ends: several(oneOf(...REDRIVABLE_ENDS), REDRIVABLE_ENDS.length),
  codes: several(oneOf(...Object.keys(ErrorCode.keys)), 20),
  /** Event ids or sequence numbers. */
  ids: several(text({ min: 1, max: 128 }), 1000),
  dryRun: yesOrNo,
}
export const Choice = structure({ subscriber: resourceName }, CHOICE_MEMBERS)
export type Choice = t.TypeOf<typeof Choice>

export interface Example {
  readonly eventId: string
  readonly end: RedrivableDelivery['end']
  readonly code?: ErrorCode
  readonly endedAt: string
}

export interface Chosen {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly reference: string
  readonly dryRun: boolean
  /** How many were chosen. */
  readonly selected: number
  readonly causes: readonly {
    readonly end: RedrivableDelivery['end']
    readonly code?: ErrorCode
    readonly count: number
  }[]
  readonly examples: readonly Example[]
  /** The ids asked for that were not chosen: they are delivered, still open, never matched, or outside the other choices. */
  readonly passedOver: readonly string[]
  /** How many skipped events fit the other choices, and were left because nobody asked for them. */
  readonly skippedLeft: number
}

type Operation = 'Redrive' | 'Dismiss'
type Decided = Decision<DeliveriesRedriven | DeliveriesDismissed>

/** A query context that can also append to the ledger, on behalf of a caller. */
export interface WritableQueryContext extends QueryContext {
  /** Appends what `decide` returns, once the projections hold the whole stream. A read-only ledger lacks it. */
  readonly record?: (operation: Operation, stream: string, decide: () => Decided) => Promise<Result<unknown>>
}

/** What is to be done with the chosen deliveries of one subscriber. */
export interface Action {
  /** Filters a page by whatever needs more than the projections, such as the bus events' contents. */
  screen?(page: readonly RedrivableDelivery[]): Promise<readonly RedrivableDelivery[]>
  /** Returns the domain events to append. It is called again after a conflict. */
  decide(chosen: readonly RedrivableDelivery[]): Decided
}

/**
 * Returns a function that gives the earliest time of ingestion at which a delivery can still be redriven. A skipped
 * delivery outlives the retention period only if it had failed before.
 */
export const redrivableFromMs = ({ projections, nowMs }: QueryContext, busId: string, subscriberId: string) => {
  const retainedMs = projections.retentionWindowStartMs(busId, nowMs)
  const keptMs = projections.undeliveredWindowStartMs(busId, nowMs)
  return (delivery: RedrivableDelivery): number =>
    isFailure(delivery) || projections.kept.deliveryOf(subscriberId, delivery.sequence) ? keptMs : retainedMs
}

export const exampleOf = ({ end, code, endedMs }: RedrivableDelivery, eventId: string): Example => ({
  eventId,
  end,
  code,
  endedAt: iso(endedMs),
})

/** The ids that were asked for, by sequence number. */
const locateAll = async (
  context: QueryContext,
  bus: ResourceEntry,
  ids: readonly string[] = [],
): Promise<Result<Map<number, string>>> => {
  const asked = new Map<number, string>()
  for (const id of ids) {
    const located = await locateOn(context, id, bus)
    if (E.isLeft(located)) return located
    asked.set(located.right.busEvent.sequence, id)
  }
  return E.right(asked)
}

/**
 * Applies an action to the chosen deliveries, a page at a time. The append that records it also takes them off the
 * redrivable list, so a second run finds nothing left to do.
 */
export const choose = async (
  context: WritableQueryContext,
  operation: Operation,
  { subscriber: given, since, until, ends, codes, ids, dryRun = false }: Choice,
  actionFor: (resource: ResourceEntry, bus: ResourceEntry) => Result<Action>,
): Promise<Result<Chosen & { readonly resource: ResourceEntry }>> => {
  const { projections, nowMs, record } = context
  const verb = operation.toLowerCase()
  if (!dryRun && !record)
    return refuse(
      'InvalidState',
      `Only a running server can ${verb}, and only for a POST to /api/${verb}. Otherwise, ask for a dry run.`,
    )
  const period = periodOf({ since, until }, nowMs)
  if (E.isLeft(period)) return period
  const found = resolveSubscriber(projections, given)
  if (E.isLeft(found)) return found
  const resource = found.right
  if (!hasCapability(resource, 'deliveries'))
    return refuse('InvalidState', `${fullNameOf(resource)} runs on AWS, so there is nothing here to ${verb}.`)
  const bus = projections.directory.byId(busIdOf(resource))
  if (!bus) throw new Error(`${resource.arn} has no bus`)
  const action = actionFor(resource, bus)
  if (E.isLeft(action)) return action
  const asked = await locateAll(context, bus, ids)
  if (E.isLeft(asked)) return asked

  const fromMs = redrivableFromMs(context, bus.id, resource.id)
  const wantedEnds: readonly string[] = ends ?? (ids ? REDRIVABLE_ENDS : FAILED_ENDS)
  const fits = (delivery: RedrivableDelivery): boolean =>
    delivery.ingestedMs >= fromMs(delivery) &&
    isInPeriod(period.right, delivery.endedMs) &&
    (codes?.includes(delivery.code ?? '') ?? true)
  const pageFrom = (from: number): RedrivableDelivery[] =>
    ids
      ? [...asked.right.keys()]
          .filter((sequence) => sequence >= from)
          .sort((a, b) => a - b)
          .flatMap((sequence) => projections.redrivableDeliveries.of(resource.id, sequence) ?? [])
      : projections.redrivableDeliveries.from(resource.id, from, PER_RECORD)
  const isUnchanged = ({ sequence, end, endedMs }: RedrivableDelivery): boolean => {
    const now = projections.redrivableDeliveries.of(resource.id, sequence)
    return now?.end === end && now.endedMs === endedMs
  }

  const causes = new Map<string, Chosen['causes'][number]>()
  const examples: Example[] = []
  const passedOver = new Map(asked.right)
  let skippedLeft = 0
  const lastSequence = projections.deliveryView.publishedBeforeSequence(bus.id)
  for (let from = 0; from < lastSequence;) {
    const page = pageFrom(from)
    const fitting = page.filter(fits)
    const wanted = fitting.filter(({ end }) => wantedEnds.includes(end))
    if (!ends) skippedLeft += fitting.length - wanted.length
    const screened = (await action.right.screen?.(wanted)) ?? wanted
    let chosen: RedrivableDelivery[] = []
    const decide = (): Decided => {
      chosen = screened.filter(isUnchanged)
      return chosen.length === 0 ? E.right([]) : action.right.decide(chosen)
    }
    const decided = record && !dryRun ? await record(operation, streams.deliveries(bus.id), decide) : decide()
    if (E.isLeft(decided)) return decided
    for (const delivery of chosen) {
      const { sequence, end, code } = delivery
      causes.set(`${end} ${code}`, { end, code, count: 1 + (causes.get(`${end} ${code}`)?.count ?? 0) })
      passedOver.delete(sequence)
      const busEvent = examples.length < EXAMPLES_MAX && (await busEventAt(context, bus, sequence))
      if (busEvent) examples.push(exampleOf(delivery, busEvent.entry.id))
    }
    from = (page.at(-1)?.sequence ?? lastSequence) + 1
    context.progress(Math.min(from, lastSequence), lastSequence)
    await context.pause()
  }

  return E.right({
    resource,
    subscriber: fullNameOf(resource),
    subscriberArn: resource.arn,
    reference: referenceTo(projections, resource),
    dryRun,
    selected: [...causes.values()].reduce((sum, { count }) => sum + count, 0),
    causes: [...causes.values()].sort((a, b) => b.count - a.count),
    examples,
    passedOver: [...passedOver.values()],
    skippedLeft,
  })
}
