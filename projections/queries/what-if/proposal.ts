// Runs an update through the subscriber's own decider. The domain events are folded here, and never recorded.
import * as E from 'fp-ts/lib/Either.js'
import { decodeRequest } from '../../../domain/aws/violations.js'
import { placeholderBus } from '../../../domain/aggregates/bus/state.js'
import type { Result, Refusal } from '../../../domain/event-sourcing/refusal.js'
import { decide } from '../../../domain/aggregates/subscriber/decide.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { UpdateSubscriberRequest } from '../../../domain/aggregates/subscriber/requests.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'

export interface ProposedUpdate {
  readonly refusal?: Refusal
  readonly events: readonly SubscriberChange[]
  /** The subscriber after the update. It is present despite a refusal if only the filter quota refused the update. */
  readonly after?: Subscriber
}

export const propose = (
  { projections: { buses, deliveries }, nowMs }: QueryContext,
  resource: ResourceEntry,
  before: Subscriber,
  update: Readonly<Record<string, unknown>>,
): ProposedUpdate => {
  const request = decodeRequest(UpdateSubscriberRequest, { ...update, SubscriberArn: resource.arn }, 'InvalidInput')
  if (E.isLeft(request)) return { refusal: request.left, events: [] }
  const facts = resource.imported
    ? { bus: placeholderBus(before.busArn), isReplaying: false }
    : { bus: buses.byId(before.busId), isReplaying: !before.deleted && deliveries.isReplaying(resource.id) }
  const decideFor = (subscriber: Subscriber): Result<readonly SubscriberChange[]> =>
    decide({ type: 'Update', request: request.right, nowMs, ...facts }, subscriber)

  const decision = decideFor(before)
  const inTime = E.isLeft(decision) ? decideFor({ ...before, filterChangeTimes: [] }) : decision
  return {
    refusal: E.isLeft(decision) ? decision.left : undefined,
    events: E.isRight(inTime) ? inTime.right : [],
    after: E.isRight(inTime) ? inTime.right.reduce((state, event) => evolve(state, event, nowMs), before) : undefined,
  }
}
