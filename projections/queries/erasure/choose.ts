// Finds the bus events that an erasure is to remove, on a bus and in its archives.
import * as E from 'fp-ts/lib/Either.js'
import { isOfDelivery } from '../../../domain/catalogue.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { readStream, retainedIn } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf } from '../context/resolve-name.js'
import { busEventAt, busEventsIn, busEventsStreamOf } from '../readers/bus-events.js'
import { storedIn, withKeptEvents } from '../readers/copies.js'
import { locate, locateOn } from '../readers/locate.js'
import { literalPattern, matchInJson } from '../search/text-match.js'

const utf8 = new TextDecoder()

/** The chosen bus events, by log. Each is known by its sequence number, its id, or both. */
export class Choice {
  readonly byLog = new Map<string, Map<number | string, { sequence?: number; eventId?: string }>>()
  /** One key for each event as it was first published, so that its archived and replayed copies do not count again. */
  readonly originals = new Set<string>()
  /** The events on other buses that chosen ones were forwarded from, each with its bus's ARN. */
  readonly forwardedFrom = new Map<string, string>()
  /** The pipes whose enrichment made a chosen event from a batch of records. */
  readonly enrichedBy = new Set<string>()

  add(logId: string, sequence: number | undefined, eventId: string | undefined, original = eventId): void {
    const chosen = this.byLog.get(logId) ?? new Map<number | string, { sequence?: number; eventId?: string }>()
    this.byLog.set(logId, chosen)
    if (chosen.has(sequence ?? eventId!)) return
    chosen.set(sequence ?? eventId!, { sequence, eventId })
    this.originals.add(original ?? `${logId} ${sequence}`)
  }

  addBusEvent(log: ResourceEntry, { sequence, entry }: BusEvent): void {
    const { id, archived, replayed, forwarded } = entry
    this.add(log.id, sequence, id, replayed?.eventId ?? id)
    // The records of its deliveries may still be on the bus, even if the event itself has aged out there.
    if (archived) this.add(busIdOf(log), archived.sequence, id)
    if (forwarded?.isOfBatch) this.enrichedBy.add(forwarded.subscriberArn)
    else if (forwarded) this.forwardedFrom.set(forwarded.eventId, forwarded.busArns.at(-1) ?? '')
  }
}

/** Adds one id's event wherever the logs have it, with the event that it replays and a record's other reads. */
const chooseById = async (context: QueryContext, logs: readonly ResourceEntry[], given: string, choice: Choice) => {
  const { evidence, sourceReads } = context.projections
  let isFound = false
  for (const log of logs) {
    // A sequence number means a different event in each log, so it is taken as that of the one that was named.
    if (/^\d+$/.test(given) && log !== logs[0]) break
    const located = await locate(context, given, [log])
    if (E.isLeft(located)) {
      if (!evidence.stepsOf(given).some(({ busId }) => busId === log.id)) continue
      choice.add(log.id, undefined, given)
    } else {
      const { busEvent } = located.right
      const { replayed, sourceRecord } = busEvent.entry
      choice.addBusEvent(log, busEvent)
      if (replayed) await chooseById(context, logs, replayed.eventId, choice)
      for (const sequence of sourceRecord ? sourceReads.allOf(log.id, sourceRecord.id) : []) {
        const read = await busEventAt(context, log, sequence)
        if (read) choice.addBusEvent(log, read)
      }
    }
    isFound = true
  }
  return isFound
}

export const chooseByIds = async (
  context: QueryContext,
  logs: readonly ResourceEntry[],
  ids: readonly string[],
): Promise<Result<Choice>> => {
  const choice = new Choice()
  for (const id of ids) {
    if (await chooseById(context, logs, id.trim(), choice)) continue
    const refusal = await locateOn(context, id, logs[0]!)
    return E.isLeft(refusal) ? refusal : refuse('ResourceNotFound', `No retained event has the id '${id}'.`)
  }
  return E.right(choice)
}

/** Returns the range of a bus's sequence numbers whose events have aged out, while records of their deliveries stay. */
export const outlivedIn = ({ projections }: QueryContext, bus: ResourceEntry) => ({
  from: projections.streams.truncationOf(streams.deliveries(bus.id)).matchedBeforeSequence,
  below: sequenceAt(projections.streams.truncationOf(streams.busEvents(bus.id)).beforeRevision),
})

/** Adds the events that have aged out and whose requests or answers have the text, and the imported steps that have it. */
const chooseByTraces = async (context: QueryContext, log: ResourceEntry, text: string, choice: Choice) => {
  const pattern = literalPattern(text)
  const isIn = (part: unknown): boolean =>
    part !== undefined &&
    matchInJson(pattern, part instanceof Uint8Array ? utf8.decode(part) : JSON.stringify(part)) !== null
  const { from, below } = outlivedIn(context, log)
  if (!log.imported && from >= below) return
  const stream = log.imported ? streams.evidence(log.id) : streams.deliveries(log.id)
  for await (const recorded of readStream(context, stream, retainedIn(context, stream))) {
    const { event } = recorded
    if (event.type === 'StepsObserved')
      event.steps.forEach(({ key, eventId = key }, index) => {
        if (isIn(event.payloads[index])) choice.add(log.id, undefined, eventId)
      })
    if (!isOfDelivery(recorded) || !('attempts' in event)) continue
    for (const attempt of event.attempts) {
      if (attempt.sequence >= below) continue
      // What a whole call was sent or answered does not say which of its events had the text.
      const ofCall = [attempt.parameters, attempt.enrichment?.body].map((index) => event.payloads[index ?? -1])
      const answer = [attempt.response, 'message' in attempt ? attempt.message : undefined]
      const own = [event.payloads[attempt.body ?? -1], event.requests[attempt.request ?? -1]]
      const isKept = context.projections.kept.deliveryOf(event.subscriberId, attempt.sequence)
      if (!isKept && [...own, ...ofCall, ...answer].some(isIn)) choice.add(log.id, attempt.sequence, undefined)
    }
  }
}

export const chooseBySearch = async (
  context: QueryContext,
  logs: readonly ResourceEntry[],
  fits: (busEvent: BusEvent) => boolean,
  text: string | undefined,
): Promise<Choice> => {
  const choice = new Choice()
  for (const log of logs) {
    const stream = busEventsStreamOf(log)
    const range = storedIn(context, stream)
    for await (const recorded of readStream(withKeptEvents(context), stream, range)) {
      for (const busEvent of busEventsIn(recorded)) if (fits(busEvent)) choice.addBusEvent(log, busEvent)
      context.progress(recorded.revision + 1 - range.from, range.below - range.from)
    }
  }
  if (text !== undefined)
    for (const log of logs) if (log.kind !== 'archive') await chooseByTraces(context, log, text, choice)
  return choice
}
