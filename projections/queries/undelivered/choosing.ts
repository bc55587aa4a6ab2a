// Chooses among the undelivered events of a subscriber, a rule or a target, and records a decision about them. `redrive`
// and `dismiss` both work this way.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure, text } from '../../../domain/aws/shape.js'
import { ErrorCode } from '../../../domain/targets/attempt-result.js'
import type { DeliveriesRedriven } from '../../../domain/delivery/events.js'
import { refuse, type Decision, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import type { DeliveriesDismissed } from '../../../domain/undelivered/events.js'
import { REDRIVABLE_ENDS, FAILED_ENDS, isFailure, type RedrivableDelivery } from '../../delivery/redrivable.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventAt } from '../readers/bus-events.js'
import type { QueryContext } from '../context/query.js'
import { locateOn } from '../readers/locate.js'
import { busIdOf, fullNameOf, referenceTo, resolveSubscriber } from '../context/resolve-name.js'
import { isInPeriod, periodOf, type Period } from '../context/period.js'
import { moment, resourceName, several, yesOrNo } from '../context/request-fields.js'
import { iso } from '../context/time.js'
import { withReplaced } from './replacements.js'
import type { BusEventsErased } from '../../../domain/erasure.js'

export const PER_RECORD = 2000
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
  /** How many of them had ended for a subscriber or a target that is gone. */
  readonly inherited: number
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

type Operation = 'Redrive' | 'Dismiss' | 'Erase'
type Decided = Decision<DeliveriesRedriven | DeliveriesDismissed>

export interface ExpectedRevision {
  readonly stream: string
  readonly revision: number
}

/** A query context that can also append to the ledger, on behalf of a caller. */
export interface WritableQueryContext extends QueryContext {
  /** Appends what `decide` returns, once the projections hold the whole stream. A read-only ledger lacks it. */
  readonly record?: (
    operation: Operation,
    stream: string,
    decide: (nowMs: number) => Decided | Decision<BusEventsErased>,
  ) => Promise<Result<unknown>>
  /** Calls an operation of the API where a resource is, unless that has moved on. It is present when `record` is. */
  readonly call?: (
    operation: string,
    input: object,
    home: AccountRegion,
    expected: ExpectedRevision,
  ) => Promise<Result<unknown>>
}

/** What is to be done with the chosen deliveries of one subscription. */
export interface Action {
  /** Filters a page by whatever needs more than the projections, such as the bus events' contents. */
  screen?(page: readonly RedrivableDelivery[]): Promise<readonly RedrivableDelivery[]>
  /** Leaves out a delivery at the moment of the decision. */
  passesOver?(delivery: RedrivableDelivery): boolean
  /** Returns the domain events to append. It is called again after a conflict. */
  decide(chosen: readonly RedrivableDelivery[]): Decided
}

/** Gives the action for each of the subscriptions that the request names, unless the request must be refused. */
export type Plan = (
  resource: ResourceEntry,
  subscriptions: readonly ResourceEntry[],
  bus: ResourceEntry,
) => Result<(subscription: ResourceEntry) => Action>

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
export const locateAll = async (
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

/** What a request is about. */
export interface Subject {
  readonly resource: ResourceEntry
  readonly bus: ResourceEntry
  readonly period: Period
}

/** Finds what a request names, and refuses one that cannot be carried out here. */
export const findSubject = (
  context: WritableQueryContext,
  operation: Operation,
  { subscriber: given, since, until, dryRun }: Choice,
): Result<Subject> => {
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
  if (resource.imported)
    return refuse('InvalidState', `${fullNameOf(resource)} runs on AWS, so there is nothing here to ${verb}.`)
  if (projections.subscriptions.byId(resource.id)?.pipe?.isStream === false)
    return refuse(
      'InvalidState',
      `The pipe ${resource.name} reads a queue, so it has nothing to ${verb}. A message that fails stays in the queue, and comes back until the queue's own redrive policy moves it. SQS's StartMessageMoveTask moves it back.`,
    )
  const bus = projections.directory.byId(busIdOf(resource))
  if (!bus) throw new Error(`${resource.arn} has no bus`)
  return E.right({ resource, bus, period: period.right })
}

/** The members by which an answer names its subscriber. */
export const namesOf = ({ projections }: QueryContext, resource: ResourceEntry) => ({
  subscriber: fullNameOf(resource),
  subscriberArn: resource.arn,
  reference: referenceTo(projections, resource),
})

/**
 * Applies an action to the chosen deliveries, a page at a time. The append that records it also takes them off the
 * redrivable list, so a second run finds nothing left to do.
 */
export const choose = async (
  context: WritableQueryContext,
  operation: Operation,
  { subscriber: given, since, until, ends, codes, ids, dryRun = false }: Choice,
  plan: Plan,
): Promise<Result<Chosen & { readonly resource: ResourceEntry }>> => {
  const { projections, record } = context
  const subject = findSubject(context, operation, { subscriber: given, since, until, dryRun })
  if (E.isLeft(subject)) return subject
  const { resource, bus, period } = subject.right
  const subscriptions = withReplaced(projections, resource)
  const actionFor = plan(resource, subscriptions, bus)
  if (E.isLeft(actionFor)) return actionFor
  const asked = await locateAll(context, bus, ids)
  if (E.isLeft(asked)) return asked

  const wantedEnds: readonly string[] = ends ?? (ids ? REDRIVABLE_ENDS : FAILED_ENDS)
  const fits = (delivery: RedrivableDelivery): boolean =>
    isInPeriod(period, delivery.endedMs) && (codes?.includes(delivery.code ?? '') ?? true)
  const pageFrom = (id: string, from: number): RedrivableDelivery[] =>
    ids
      ? [...asked.right.keys()]
          .filter((sequence) => sequence >= from)
          .sort((a, b) => a - b)
          .flatMap((sequence) => projections.redrivableDeliveries.of(id, sequence) ?? [])
      : projections.redrivableDeliveries.from(id, from, PER_RECORD)
  const isUnchanged = (id: string, { sequence, end, endedMs }: RedrivableDelivery): boolean => {
    const now = projections.redrivableDeliveries.of(id, sequence)
    return now?.end === end && now.endedMs === endedMs
  }

  const causes = new Map<string, Chosen['causes'][number]>()
  const examples: Example[] = []
  const passedOver = new Map(asked.right)
  let [skippedLeft, inherited] = [0, 0]
  const lastSequence = projections.deliveryView.publishedBeforeSequence(bus.id)
  for (const [index, subscription] of subscriptions.entries()) {
    const { id } = subscription
    const action = actionFor.right(subscription)
    const fromMs = redrivableFromMs(context, bus.id, id)
    for (let from = 0; from < lastSequence;) {
      const page = pageFrom(id, from)
      const fitting = page.filter((delivery) => delivery.ingestedMs >= fromMs(delivery) && fits(delivery))
      const wanted = fitting.filter(({ end }) => wantedEnds.includes(end))
      if (!ends) skippedLeft += fitting.length - wanted.length
      const screened = (await action.screen?.(wanted)) ?? wanted
      let chosen: RedrivableDelivery[] = []
      const decide = (): Decided => {
        chosen = screened.filter((delivery) => isUnchanged(id, delivery) && !action.passesOver?.(delivery))
        return chosen.length === 0 ? E.right([]) : action.decide(chosen)
      }
      const decided =
        record && !dryRun && screened.length > 0
          ? await record(operation, streams.deliveries(bus.id), decide)
          : decide()
      if (E.isLeft(decided)) return decided
      if (subscription.deletedMs !== undefined) inherited += chosen.length
      for (const delivery of chosen) {
        const { sequence, end, code } = delivery
        causes.set(`${end} ${code}`, { end, code, count: 1 + (causes.get(`${end} ${code}`)?.count ?? 0) })
        passedOver.delete(sequence)
        const busEvent = examples.length < EXAMPLES_MAX && (await busEventAt(context, bus, sequence))
        if (busEvent) examples.push(exampleOf(delivery, busEvent.entry.id))
      }
      from = (page.at(-1)?.sequence ?? lastSequence) + 1
      context.progress(index * lastSequence + Math.min(from, lastSequence), subscriptions.length * lastSequence)
      await context.pause()
    }
  }

  return E.right({
    resource,
    ...namesOf(context, resource),
    dryRun,
    selected: [...causes.values()].reduce((sum, { count }) => sum + count, 0),
    inherited,
    causes: [...causes.values()].sort((a, b) => b.count - a.count),
    examples,
    passedOver: [...passedOver.values()],
    skippedLeft,
  })
}
