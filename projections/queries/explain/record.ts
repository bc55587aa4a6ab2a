// Each time that a pipe reads a record, that is a bus event of its own. This file joins them into the record's story.
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { plural, sentences } from '../context/wording.js'
import { calledArnsOf } from '../history/obstacles.js'
import { busEventAt, busEventsStreamOf, publishAt } from '../readers/bus-events.js'
import { isKnownFor } from '../readers/copies.js'
import type { ExplainedRecord } from './answer.js'
import { deliveryFinding } from './delivery.js'
import { readEventContext, type EventContext } from './event-context.js'
import { noDeliveryFinding } from './no-delivery.js'
import { withCopiedRevisions, type SubscriptionContext } from './subscription-context.js'
import { targetChanges } from './target-changes.js'
import { changeSteps, isBetween, publishStep, type Finding, type TimedEntry } from './timeline.js'
import { isOpen, type Verdict } from './verdicts.js'
import { iso } from '../context/time.js'

/** A message may come back for days. Of its reads, this many are shown at each end. */
const READS_AT_EACH_END = 10

interface Read {
  readonly eventContext: EventContext
  readonly finding: Finding
}

/** Explains one bus event for one subscription to its own bus. */
export const subscribedFinding = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
): Promise<Finding> => {
  const records = eventContext.deliveries.get(subscriptionContext.resource.id)
  return records
    ? deliveryFinding(eventContext, withCopiedRevisions(subscriptionContext, records), records)
    : noDeliveryFinding(eventContext, subscriptionContext)
}

const readAt = async (asked: EventContext, pipe: SubscriptionContext, sequence: number): Promise<Read | undefined> => {
  const { context, bus, bodies } = asked
  const busEvent = await busEventAt(context, bus, sequence)
  const published = await publishAt(context, busEventsStreamOf(bus), revisionOf(sequence))
  if (!busEvent || !published || !isKnownFor(context, bus.id, bus.id, sequence)) return undefined
  const eventContext = { ...(await readEventContext(context, { bus, busEvent }, published)), bodies }
  return { eventContext, finding: await subscribedFinding(eventContext, pipe) }
}

/** The verdicts after which a pipe lets its source go on. */
const FINAL: readonly Verdict[] = ['delivered', 'filtered-out', 'dropped', 'dead-lettered']

const messageAcknowledgement = (verdict: Verdict): ExplainedRecord['acknowledgement'] => {
  if (FINAL.includes(verdict))
    return {
      state: 'due-for-deletion',
      text: 'The pipe deletes a message once it has ended, as this one has. Deletions are not recorded, but it has not come back.',
    }
  const text = isOpen(verdict)
    ? 'It stays hidden in the queue until its end is recorded.'
    : 'The pipe has not deleted it, and it has not come back. The queue may still have it, or may have moved it to its dead-letter queue.'
  return { state: 'unacknowledged', text }
}

const shardAcknowledgement = ({ eventContext, finding }: Read): ExplainedRecord['acknowledgement'] => {
  const { context, bus, busEvent } = eventContext
  const { shardId, sequenceNumber } = busEvent.entry.sourceRecord!
  const { shards, snapshotRevision } = context.projections.pipes.checkpointsOf(bus.id)
  const checkpoint = shards.find((each) => each.shardId === shardId)
  if (checkpoint?.isFinished || BigInt(checkpoint?.sequenceNumber ?? -1) >= BigInt(sequenceNumber!))
    return { state: 'checkpointed', text: `The checkpoint of ${shardId} has passed it, so it will not be read again.` }
  // A deleted pipe has no checkpoints, and a snapshot leaves out the finished shards that the stream has dropped.
  if (!checkpoint && FINAL.includes(finding.verdict) && (bus.deletedMs !== undefined || snapshotRevision > 0))
    return { state: 'unknown', text: `No checkpoint of ${shardId} is kept, so whether one passed it is not known.` }
  return { state: 'unacknowledged', text: `The checkpoint of ${shardId} has not passed it.` }
}

/** Neighbouring reads may both show one change, and the changes between two reads belong to neither. */
const stepsOf = async (reads: readonly Read[], pipe: SubscriptionContext): Promise<TimedEntry[]> => {
  const [first, last] = [reads[0]!.eventContext, reads.at(-1)!.eventContext]
  const between = pipe.versions.filter((version) => isBetween(version.last, first.published, last.published))
  const called = new Set([pipe.latest, ...between].flatMap(({ subscription }) => calledArnsOf(subscription)))
  const steps = [
    ...reads.flatMap(({ eventContext, finding }) => [publishStep(eventContext), ...finding.steps]),
    ...between.flatMap((version) => changeSteps(pipe, version)),
    ...(await Promise.all([...called].map((arn) => targetChanges(first, arn, last.published)))).flat(),
  ]
  return [...new Map(steps.map((step) => [`${step[0].position} ${step[0].timeMs} ${step[1].text}`, step])).values()]
}

const OUTCOMES: Readonly<Partial<Record<Verdict, string>>> = {
  retrying: 'is being retried',
  waiting: 'is waiting',
  returned: 'was left in the source',
  'filtered-out': 'was filtered out',
  'not-subscribed': 'was left in the source',
}

const outcomeInWords = ({ verdict, miss }: Finding): string =>
  verdict === 'filtered-out' && !miss ? 'was dropped by the enrichment' : (OUTCOMES[verdict] ?? `was ${verdict}`)

const idOf = ({ entry }: BusEvent): string => entry.sourceRecord!.id

/** Tells of every read of the record that `asked` is one read of. The finding's verdict stays that of the one read. */
export const recordStory = async (asked: EventContext, pipe: SubscriptionContext) => {
  const { context, bus, busEvent } = asked
  const own: Read = { eventContext: asked, finding: await subscribedFinding(asked, pipe) }
  const all = context.projections.sourceReads.allOf(bus.id, idOf(busEvent))
  const chosen = new Set([...all.slice(0, READS_AT_EACH_END), ...all.slice(-READS_AT_EACH_END), busEvent.sequence])
  const reads: Read[] = []
  for (const sequence of [...chosen].sort((a, b) => a - b)) {
    const read = sequence === busEvent.sequence ? own : await readAt(asked, pipe, sequence)
    if (read) reads.push(read)
  }
  const latest = reads.at(-1)!
  const { isStream, sourceArn } = pipe.latest.subscription.pipe!
  const record: ExplainedRecord = {
    id: idOf(busEvent),
    sourceArn,
    reads: reads.map(({ eventContext: { busEvent }, finding: { verdict } }) => ({
      eventId: busEvent.entry.id,
      time: iso(busEvent.ingestedMs),
      receiveCount: busEvent.entry.sourceRecord!.receiveCount,
      verdict,
    })),
    readsLeftOut: all.filter((sequence) => !chosen.has(sequence)).length,
    acknowledgement: isStream ? shardAcknowledgement(latest) : messageAcknowledgement(latest.finding.verdict),
  }

  const count = reads.length + record.readsLeftOut
  const times = count > 1 ? ` ${count} times. The last time, it` : ', and'
  const { receiveCount = 1 } = record.reads.at(-1)!
  const isRepeated = reads.slice(0, -1).some(({ finding }) => FINAL.includes(finding.verdict))
  const again = `It was read again at ${record.reads.at(-1)!.time}, as ${latest.eventContext.busEvent.entry.id}, and ${outcomeInWords(latest.finding)}.`
  return {
    summary: `${isStream ? 'Record' : 'Message'} ${record.id} was read by the pipe ${bus.name}${times} ${outcomeInWords(latest.finding)}.`,
    record,
    finding: {
      ...own.finding,
      reason: sentences(own.finding.reason, own !== latest && again),
      steps: await stepsOf(reads, pipe),
    },
    notes: [
      record.acknowledgement.text,
      isRepeated && 'It came back after it had ended, because it had not been acknowledged in time.',
      record.readsLeftOut > 0 &&
        `The timeline leaves out ${plural(record.readsLeftOut, 'read')}. "events ${bus.name} --contains ${record.id}" lists them all.`,
      receiveCount > count &&
        `The queue counts ${receiveCount} receives. The others were by another consumer, were not recorded, or have aged out.`,
    ].filter((note) => typeof note === 'string'),
  }
}
