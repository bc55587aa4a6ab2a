// Says what a request to pause or resume a subscriber did. UpdateSubscriber's response is the same whether the request
// changed the state or found it already changed, so this reads what the request recorded.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import { isOfDelivery } from '../../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../../domain/delivery/events.js'
import { changeDueMs } from '../../../domain/delivery/view.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { callerName } from '../context/callers.js'
import type { QueryContext, Query } from '../context/query.js'
import { hasHistoryToMatch, untilMatched } from './backlog.js'
import { backlogInWords } from './wording.js'
import { fullNameOf, resolveSubscription } from '../context/resolve-name.js'
import { readBackwards, readOne, readStream, retainedIn } from '../../ledger/read-stream.js'
import { resourceName } from '../context/request-fields.js'
import { versionsUntil } from '../readers/versions.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import { subscriptionVersions, type SubscriptionVersion } from '../readers/subscriptions.js'

const OutcomeRequest = structure({ subscriber: resourceName, requestId: text({ min: 1, max: 128 }) }, {})
type OutcomeRequest = t.TypeOf<typeof OutcomeRequest>

export interface Outcome {
  readonly summary: string
  readonly subscriberArn: string
  /** The state in which the request left the subscriber. */
  readonly state: 'RUNNING' | 'STOPPED'
  /** False if the subscriber was already in that state. */
  readonly changed: boolean
  /** Present while a propagation delay keeps delivery in the other state. */
  readonly takesEffectAt?: string
}

const stateChangeIn = ({ events }: SubscriptionVersion) =>
  events.find((event) => event.type === 'SubscriberStopped' || event.type === 'SubscriberResumed')

const stateChangeInWords = ({ subscription, last, resumesAtLatest }: SubscriptionVersion): string =>
  `${subscription.isPaused ? 'paused' : 'resumed'}${last.caller ? ` by ${callerName(last.caller)}` : ''} at ${iso(last.timeMs)}` +
  (resumesAtLatest ? ', skipping its backlog' : '')

/** Another node may have taken the request, so this one first catches up with the stream. */
const currentVersionsOf = async (context: QueryContext, resource: ResourceEntry): Promise<SubscriptionVersion[]> => {
  const { below: from } = retainedIn(context, resource.stream)
  for await (const { revision } of readStream(context, resource.stream, { from }))
    await context.waitFor(resource.stream, revision)
  return versionsUntil(subscriptionVersions(context, resource))
}

/** Returns `undefined` once delivery has applied the call. */
const pendingChangeOf = ({ projections }: QueryContext, { subscription, last }: SubscriptionVersion) =>
  projections.deliveries.pendingRevisionsOf(subscription.id).find(({ revision }) => revision === last.revision)

/** Finds the sequence number of the first bus event after the call, or `undefined` if that record has aged out. */
const sequenceAfter = async (context: QueryContext, call: SubscriptionVersion): Promise<number | undefined> => {
  const { id, busId } = call.subscription
  const applied = context.projections.recordIndex.appliedTo(id).find(({ revision }) => revision === call.last.revision)
  if (!applied) return pendingChangeOf(context, call)?.atSequence
  const { event } = (await readOne(context, streams.deliveries(busId), applied.recordRevision)) ?? {}
  return (event?.type === 'SubscriberRevisionApplied' ? event.skipsBeforeSequence : undefined) ?? applied.fromSequence
}

/** How much a domain event grew the subscriber's backlog. A late match of an earlier bus event was already waiting. */
const growthBy = (event: DeliveryEvent, id: string, fromSequence: number): number => {
  if (event.type === 'BusEventsMatched')
    return event.matches
      .flatMap(({ subscriberId, sequences }) => (subscriberId === id ? sequences : []))
      .filter((sequence) => sequence >= fromSequence).length
  if (event.subscriberId !== id) return 0
  if (event.type === 'HistoryMatched' || event.type === 'DeliveriesRedriven') return sequencesIn(event).length
  return event.type === 'DeliveryAttemptsSucceeded' || event.type === 'DeliveriesEnded' ? -sequencesIn(event).length : 0
}

/** Finds the backlog at a resume. Delivery starts at once, so this works backwards from the current backlog. */
const backlogAt = async (context: QueryContext, call: SubscriptionVersion) => {
  const { projections } = context
  const { id, busId } = call.subscription
  if (context.deliverySettings && !projections.isHeld()) await untilMatched(context, busId)
  const fromSequence = await sequenceAfter(context, call)
  if (fromSequence === undefined) return undefined
  const stream = streams.deliveries(busId)
  let count = projections.deliveries.progressIfAny(id)?.open ?? 0
  let hasHistory = hasHistoryToMatch(context, call.subscription)
  for await (const recorded of readBackwards(context, stream, retainedIn(context, stream))) {
    if (recorded.position < call.last.position) break
    if (!isOfDelivery(recorded)) continue
    count -= growthBy(recorded.event, id, fromSequence)
    hasHistory ||= recorded.event.type === 'HistoryMatched' && recorded.event.subscriberId === id
  }
  return { count, hasHistory }
}

const actionInWords = async (context: QueryContext, name: string, call: SubscriptionVersion): Promise<string> => {
  if (call.subscription.isPaused) return `Paused ${name}.`
  const backlog = await backlogAt(context, call)
  const what = backlog ? backlogInWords(backlog) : 'its backlog'
  return `Resumed ${name}, ${call.resumesAtLatest ? 'skipping' : 'with'} ${what}.`
}

const takesEffectAtOf = (context: QueryContext, call: SubscriptionVersion): string | undefined => {
  const pending = pendingChangeOf(context, call)
  const dueMs = pending ? changeDueMs(pending, context.deliverySettings?.propagationDelayMs ?? 0) : 0
  return dueMs > context.nowMs ? iso(dueMs) : undefined
}

/** A pipe records every start and stop, and then passes through STARTING or STOPPING, which may fail. */
const pipeOutcomeOf = (
  { name, arn }: ResourceEntry,
  versions: readonly SubscriptionVersion[],
  index: number,
): Outcome => {
  const state = versions[index]!.subscription.isPaused ? 'STOPPED' : 'RUNNING'
  const changed = versions[index - 1]?.subscription.status !== state
  const { status } = versions.at(-1)!.subscription
  const summary = sentences(
    changed
      ? `Asked the pipe ${name} to ${state === 'STOPPED' ? 'stop' : 'start'}.`
      : `The pipe ${name} was already ${state}.`,
    changed && `It is now ${status}.`,
    state === 'STOPPED' && 'Its records wait in its source, for as long as that keeps them.',
  )
  return { summary, subscriberArn: arn, state, changed }
}

export const outcome: Query<OutcomeRequest, Outcome> = {
  request: OutcomeRequest,
  async ask(context, { subscriber, requestId }) {
    const found = resolveSubscription(context.projections, subscriber)
    if (E.isLeft(found)) return found
    const name = fullNameOf(found.right)
    const versions = await currentVersionsOf(context, found.right)
    const index = versions.findIndex(({ last }) => last.caller?.requestId === requestId)
    const call = versions[index]
    if (!call) return refuse('ResourceNotFound', `The request '${requestId}' recorded nothing for ${name}.`)
    if (call.subscription.pipe) return E.right(pipeOutcomeOf(found.right, versions, index))

    const isRunning = !call.subscription.isPaused
    const cause = versions.slice(0, index + 1).findLast(stateChangeIn)
    const later = versions.slice(index + 1).findLast(stateChangeIn)
    const changed = cause === call
    const takesEffectAt = cause && takesEffectAtOf(context, cause)
    const summary = sentences(
      changed ? await actionInWords(context, name, call) : `${name} was already ${isRunning ? 'running' : 'paused'}.`,
      !changed && cause && `It was ${stateChangeInWords(cause)}.`,
      takesEffectAt &&
        `That takes effect at ${takesEffectAt}, after the propagation delay, and until then ${isRunning ? 'nothing is' : 'events are still'} sent.`,
      changed && !isRunning && !takesEffectAt && !later && 'Its events wait until it is resumed.',
      later && `Since then it was ${stateChangeInWords(later)}.`,
    )
    return E.right({
      summary,
      subscriberArn: found.right.arn,
      state: isRunning ? 'RUNNING' : 'STOPPED',
      changed,
      takesEffectAt,
    })
  },
}
