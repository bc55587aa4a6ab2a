// What an event is waiting for. None of this is recorded: it is how things stand when the question is asked.
import type { ApiDestination } from '../../../domain/api-destination/state.js'
import { isUsable } from '../../../domain/connection/state.js'
import { windowEndMs } from '../../../domain/delivery/dispatcher/draft-batch.js'
import { Standing } from '../../../domain/delivery/dispatcher/standing.js'
import { isMatchingHistory } from '../../../domain/delivery/progress.js'
import type { Delivery } from '../../../domain/delivery/view.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import type { Subscriber } from '../../../domain/subscriber/state.js'
import { targetTypeOf } from '../../../domain/subscriber/target/target.js'
import { busEventAt } from '../bus-events.js'
import { missingSecrets, missingSigningSecrets } from '../missing-secrets.js'
import { knownByArn } from '../naming.js'
import { COUNTED_MAX, turnsBefore } from '../queues.js'
import { iso } from '../time.js'
import { by, plural, sentences } from '../wording.js'
import type { Wait } from './answer.js'
import type { Case } from './case.js'
import { editionAt, editionThatSet, type Dossier } from './dossier.js'

const serverWaits = ({ evidence: { projections } }: Case): Wait[] => {
  if (projections.isHeld())
    return [{ for: 'release', text: 'This ledger is an imported copy, which sends nothing until it is released.' }]
  return projections.server().state === 'running' ? [] : [{ for: 'server', text: 'The server is not running.' }]
}

const stopWaits = (dossier: Dossier): Wait[] => {
  const { progress, latest } = dossier
  if (progress?.state !== 'stopped') return []
  const { last, events } = editionThatSet(dossier, editionAt(dossier, progress.revision), ({ state }) => state)
  const since = iso(last.timeMs)
  const deed = events.some(({ type }) => type === 'SubscriberCreated') ? 'created stopped' : 'stopped'
  const stopped = `The subscriber was ${deed}${by(last)} at ${since}`
  if (latest.subscriber.state === 'STOPPED')
    return [{ for: 'resume', text: `${stopped}, and sends nothing until it is resumed.`, since, caller: last.caller }]
  const resumed = editionThatSet(dossier, latest, ({ state }) => state).last
  const text = `${stopped}. It was resumed${by(resumed)} at ${iso(resumed.timeMs)}, which has yet to propagate.`
  return [{ for: 'propagation', text, since: iso(resumed.timeMs), caller: resumed.caller }]
}

/** For a bus event that the subscriber's filters have not yet seen. */
export const waitsBeforeMatch = (theCase: Case, dossier: Dossier, stage: 'matching' | 'replay'): Wait[] => [
  ...serverWaits(theCase),
  ...(stage === 'replay' ? stopWaits(dossier) : []),
  { for: stage, text: stage === 'replay' ? 'The replay has not reached it yet.' : 'It has not been matched yet.' },
]

const groupWait = async ({ evidence, bus, busEvent }: Case, { known }: Dossier, sequence: number): Promise<Wait> => {
  const retry = evidence.projections.deliveries.backlogOf(known.id).find(sequence)?.delivery.retry
  const eventId = (await busEventAt(evidence, bus, sequence))?.entry.id
  const until = retry && iso(retry.dueMs)
  const text = sentences(
    `It is behind event ${eventId ?? formatSequence(sequence)} in group ${busEvent.entry.groupId}.`,
    retry &&
      `That one has failed ${plural(retry.attemptsMade, 'attempt')} (${retry.lastCode}), and its next is due at ${until}.`,
  )
  return { for: 'group', text, eventId, until }
}

const connectionWaits = async (theCase: Case, destination: ApiDestination): Promise<Wait[]> => {
  const connection = theCase.evidence.projections.connections.byArn(destination.connectionArn)
  if (connection && isUsable(connection)) {
    const text = await missingSecrets(theCase.evidence, connection.arn, theCase.evidence.nowMs)
    if (text !== undefined) return [{ for: 'connection', text }]
    if (connection.status === 'AUTHORIZED') return []
  }
  const known = knownByArn(theCase.evidence.projections, destination.connectionArn)
  const cause = (known ? await theCase.historyOf(known) : []).findLast(({ event }) =>
    /Created|CredentialsReplaced|AuthorizationFailed|Deauthorized|Deleted/.test(event.type),
  )
  const since = cause && iso(cause.timeMs)
  const when = cause ? `${by(cause)} at ${since}` : ''
  const name = `Connection ${known?.name ?? destination.connectionArn}`
  const text = !connection
    ? `${name} was deleted${when}, so attempts fail until ${destination.name} is given another.`
    : connection.status === 'AUTHORIZING'
      ? `${name} is still getting its first token, and attempts wait for it.`
      : sentences(
          isUsable(connection)
            ? `${name} was deauthorized${when}. Attempts go on with its credentials, and one that succeeds authorizes it again.`
            : `${name} was deauthorized${when}, so attempts fail unsent until it is given credentials.`,
          connection.reason,
        )
  return [{ for: 'connection', text, since, caller: cause?.caller }]
}

/** These do not hold an attempt back. They can make it fail, so the delivery waits only as long as its retries last. */
const targetWaits = async (theCase: Case, targetArn: string): Promise<Wait[]> => {
  const { apiDestinations } = theCase.evidence.projections
  const destination = apiDestinations.byArn(targetArn)
  if (targetTypeOf(targetArn) !== 'api-destination') return []
  if (!destination)
    return [{ for: 'destination', text: `Its API destination ${targetArn} does not exist, so attempts fail.` }]
  const waits = await connectionWaits(theCase, destination)
  const text = await missingSigningSecrets(theCase.evidence, destination, theCase.evidence.nowMs)
  return text === undefined ? waits : [...waits, { for: 'destination', text }]
}

const turnWait = (theCase: Case, { known, latest }: Dossier): Wait => {
  const { projections, nowMs } = theCase.evidence
  const ahead = projections.deliveries.backlogOf(known.id).ready(theCase.busEvent.sequence, COUNTED_MAX).length
  const destination = projections.apiDestinations.byArn(latest.subscriber.targetArn)
  const queue = ahead > 0 && `is behind ${ahead === COUNTED_MAX ? 'at least ' : ''}${plural(ahead, 'other event')}`
  const limit = destination && `the rate limit of ${destination.name}, ${destination.ratePerSecond} a second`
  const others = destination
    ? theCase.queuesAt(destination.arn).filter(({ subscriberId }) => subscriberId !== known.id)
    : []
  const { fewest, most } = turnsBefore(ahead, others)
  if (destination && most >= destination.ratePerSecond) {
    const after = (turns: number) => iso(nowMs + Math.floor((1000 * turns) / destination.ratePerSecond))
    const until = after(fewest)
    const sharing = others.length > 0 && `takes turns with ${plural(others.length, 'other subscriber')}`
    const when =
      sharing && ahead < COUNTED_MAX ? `between about ${until} and ${after(most + 1)}` : `at about ${until} or later`
    const text = `It ${[queue, sharing].filter(Boolean).join(' and ')} at ${limit}, so its turn should come ${when}.`
    return { for: 'rate-limit', text, until }
  }
  const state = `in flight or waiting its turn${limit ? ` at ${limit}` : ''}`
  return { for: 'turn', text: queue ? `It ${queue}, ${state}.` : `It is ${state}.` }
}

/** The window is that of the oldest delivery that is ready, which opened the batch. */
const batchWaits = (
  { evidence: { projections, nowMs } }: Case,
  { id, batching }: Subscriber,
  delivery: Delivery,
): Wait[] => {
  const ready = projections.deliveries.backlogOf(id).ready(Infinity, batching.MaxBatchSize)
  const untilMs = windowEndMs(ready[0] ?? delivery, batching)
  if (delivery.retry || untilMs <= nowMs || ready.length === batching.MaxBatchSize) return []
  const until = iso(untilMs)
  return [
    {
      for: 'batch',
      text: `It waits for its batch to reach ${batching.MaxBatchSize} events, or for the window to end at ${until}.`,
      until,
    },
  ]
}

const retryWait = (
  { evidence }: Case,
  { attemptsMade, dueMs }: NonNullable<Delivery['retry']>,
  retries: number,
): Wait => {
  const attempt = `Attempt ${attemptsMade + 1} of at most ${Math.max(retries, attemptsMade) + 1}`
  return {
    for: 'retry',
    text: `${attempt} ${dueMs > evidence.nowMs ? 'is' : 'fell'} due at ${iso(dueMs)}.`,
    until: iso(dueMs),
  }
}

/** For an open delivery. The most pressing comes first. */
export const waitsOf = async (theCase: Case, dossier: Dossier): Promise<Wait[]> => {
  const { projections, nowMs } = theCase.evidence
  const { id } = dossier.known
  const subscriber = projections.deliveries.inForce(id)
  const open = subscriber && projections.deliveries.backlogOf(id).find(theCase.busEvent.sequence)
  if (!open) return [{ for: 'end', text: 'It ended while this answer was being made. Ask again.' }]
  const { delivery, behindSequence } = open
  const standing = new Standing(subscriber, projections.deliveryView, 0)
  const doom = standing.doomOf(delivery, nowMs)
  if (doom) return [...serverWaits(theCase), { for: 'end', text: `It is about to be recorded as ${doom.end}.` }]

  const waits = [...serverWaits(theCase), ...stopWaits(dossier)]
  if (isMatchingHistory(standing.progress) && delivery.sequence >= dossier.liveFromSequence)
    waits.push({ for: 'replay', text: 'Live events wait until the replay has caught up.' })
  const head =
    behindSequence === undefined ? delivery : projections.deliveries.backlogOf(id).find(behindSequence)?.delivery
  // Behind a head that waits for a batch, it is in that batch too.
  const forBatch = waits.length === 0 && head ? batchWaits(theCase, subscriber, head) : []
  waits.push(...forBatch)
  if (behindSequence !== undefined && forBatch.length === 0)
    waits.push(await groupWait(theCase, dossier, behindSequence))
  waits.push(...(await targetWaits(theCase, subscriber.targetArn)))
  if (delivery.retry) waits.push(retryWait(theCase, delivery.retry, subscriber.retryPolicy.MaxRetryAttempts))
  return waits.length > 0 ? waits : [turnWait(theCase, dossier)]
}
