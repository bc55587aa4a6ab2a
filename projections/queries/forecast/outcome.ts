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
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Known } from '../../resources/directory.js'
import { callerName } from '../context/callers.js'
import type { Evidence, Question } from '../context/query.js'
import { hasHistoryToMatch } from './backlog.js'
import { untilMatched } from './matching.js'
import { backlogInWords } from './wording.js'
import { fullNameOf, resolve } from '../context/resolve-name.js'
import { readBackwards, readOne, readStream, retainedIn } from '../../ledger/read-stream.js'
import { resourceName } from '../context/request-fields.js'
import { editionsOf, type Edition } from '../readers/subscriber-history.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'

const OutcomeRequest = structure({ subscriber: resourceName, requestId: text({ min: 1, max: 128 }) }, {})
type OutcomeRequest = t.TypeOf<typeof OutcomeRequest>

export interface Outcome {
  readonly summary: string
  readonly subscriberArn: string
  /** As the request left it. */
  readonly state: Subscriber['state']
  /** False if the subscriber was already in that state. */
  readonly changed: boolean
  /** Present while a propagation delay keeps delivery in the other state. */
  readonly takesEffectAt?: string
}

const stateChangeIn = ({ events }: Edition) =>
  events.find((event) => event.type === 'SubscriberStopped' || event.type === 'SubscriberResumed')

const resumesAtLatest = (edition: Edition): boolean => {
  const change = stateChangeIn(edition)
  return change?.type === 'SubscriberResumed' && change.position === 'LATEST'
}

const stateChangeInWords = (edition: Edition): string =>
  `${edition.subscriber.state === 'RUNNING' ? 'resumed' : 'paused'}${edition.last.caller ? ` by ${callerName(edition.last.caller)}` : ''} at ${iso(edition.last.timeMs)}` +
  (resumesAtLatest(edition) ? ', skipping its backlog' : '')

/** Another node may have taken the request, so this one first catches up with the stream. */
const allEditionsOf = async (evidence: Evidence, known: Known): Promise<Edition[]> => {
  const { below: from } = retainedIn(evidence, known.stream)
  for await (const { revision } of readStream(evidence, known.stream, { from }))
    await evidence.waitFor(known.stream, revision)
  const editions: Edition[] = []
  for await (const edition of editionsOf(evidence, known)) editions.push(edition)
  return editions
}

/** Absent once delivery has taken up the call. */
const pendingChangeOf = ({ projections }: Evidence, { subscriber, last }: Edition) =>
  projections.deliveries.changesOf(subscriber.id).find(({ revision }) => revision === last.revision)

/** The sequence number of the first bus event after the call. Absent if the record of that has aged out. */
const sequenceAfter = async (evidence: Evidence, call: Edition): Promise<number | undefined> => {
  const { id, busId } = call.subscriber
  const applied = evidence.projections.trail.appliedTo(id).find(({ revision }) => revision === call.last.revision)
  if (!applied) return pendingChangeOf(evidence, call)?.atSequence
  const { event } = (await readOne(evidence, streams.deliveries(busId), applied.recordRevision)) ?? {}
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

/** Delivery starts as soon as a resume is recorded, so this takes today's backlog and undoes what has happened since. */
const backlogAt = async (evidence: Evidence, call: Edition) => {
  const { projections } = evidence
  const { id, busId } = call.subscriber
  if (evidence.reach && !projections.isHeld()) await untilMatched(evidence, busId)
  const fromSequence = await sequenceAfter(evidence, call)
  if (fromSequence === undefined) return undefined
  const stream = streams.deliveries(busId)
  let count = projections.deliveries.progressIfAny(id)?.open ?? 0
  let hasHistory = hasHistoryToMatch(evidence, call.subscriber)
  for await (const recorded of readBackwards(evidence, stream, retainedIn(evidence, stream))) {
    if (recorded.position < call.last.position) break
    if (!isOfDelivery(recorded)) continue
    count -= growthBy(recorded.event, id, fromSequence)
    hasHistory ||= recorded.event.type === 'HistoryMatched' && recorded.event.subscriberId === id
  }
  return { count, hasHistory }
}

const deedInWords = async (evidence: Evidence, name: string, call: Edition): Promise<string> => {
  if (call.subscriber.state === 'STOPPED') return `Paused ${name}.`
  const backlog = await backlogAt(evidence, call)
  const what = backlog ? backlogInWords(backlog) : 'its backlog'
  return `Resumed ${name}, ${resumesAtLatest(call) ? 'skipping' : 'with'} ${what}.`
}

const takesEffectAtOf = (evidence: Evidence, call: Edition): string | undefined => {
  const pending = pendingChangeOf(evidence, call)
  const dueMs = pending ? changeDueMs(pending, evidence.reach?.propagationDelayMs ?? 0) : 0
  return dueMs > evidence.nowMs ? iso(dueMs) : undefined
}

export const outcome: Question<OutcomeRequest, Outcome> = {
  request: OutcomeRequest,
  async ask(evidence, { subscriber, requestId }) {
    const found = resolve(evidence.projections, subscriber, { kinds: ['subscriber'] })
    if (E.isLeft(found)) return found
    const name = fullNameOf(found.right)
    const editions = await allEditionsOf(evidence, found.right)
    const index = editions.findIndex(({ last }) => last.caller?.requestId === requestId)
    const call = editions[index]
    if (!call) return refuse('ResourceNotFound', `The request '${requestId}' recorded nothing for ${name}.`)

    const { state } = call.subscriber
    const isRunning = state === 'RUNNING'
    const cause = editions.slice(0, index + 1).findLast(stateChangeIn)
    const later = editions.slice(index + 1).findLast(stateChangeIn)
    const changed = cause === call
    const takesEffectAt = cause && takesEffectAtOf(evidence, cause)
    const summary = sentences(
      changed ? await deedInWords(evidence, name, call) : `${name} was already ${isRunning ? 'running' : 'paused'}.`,
      !changed && cause && `It was ${stateChangeInWords(cause)}.`,
      takesEffectAt &&
        `That takes effect at ${takesEffectAt}, after the propagation delay, and until then ${isRunning ? 'nothing is' : 'events are still'} sent.`,
      changed && !isRunning && !takesEffectAt && !later && 'Its events wait until it is resumed.',
      later && `Since then it was ${stateChangeInWords(later)}.`,
    )
    return E.right({ summary, subscriberArn: found.right.arn, state, changed, takesEffectAt })
  },
}
