// Turns log events into log records, by looking up the bus event and the subscriber as it then was.
import { sequencesIn } from '../../../domain/delivery/events.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'
import { isLogged, type LogEvent } from './log-events.js'
import { busEventsIn, publishAt } from '../readers/bus-events.js'
import type { QueryContext } from '../context/query.js'
import type { Opening } from '../explain/attempts.js'
import {
  subscriptionContextOf,
  versionAt,
  isOutdated,
  type SubscriptionContext,
} from '../explain/subscription-context.js'
import { readDelivery } from '../explain/verdicts.js'
import { busIdOf } from '../context/resolve-name.js'
import { logRecordOf, type LogRecord } from './log-record.js'

const SUBSCRIPTION_CONTEXTS_KEPT = 10_000
/** A cached record holds at most a mebibyte. */
const RECORDS_KEPT = 16

/** Makes the log record of a log event. Returns `undefined` if the subscriber's log settings of that moment omit it. */
export type LogWriter = (logEvent: LogEvent) => Promise<LogRecord | undefined>

/** Caches up to `max` values. Records are read in order, so the oldest is evicted. */
class Cache<Value> extends Map<string, Value> {
  constructor(private readonly max: number) {
    super()
  }

  async or(key: string, read: () => Promise<Value>): Promise<Value> {
    const value = this.get(key) ?? (await read())
    this.set(key, value)
    if (this.size > this.max) this.delete(this.keys().next().value!)
    return value
  }
}

/** Settings in `overrides` replace the subscriber's own. */
export const createLogWriter = (context: QueryContext, overrides: LogConfiguration = {}): LogWriter => {
  const { directory, recordIndex, deliveries } = context.projections
  const subscriptionContexts = new Cache<SubscriptionContext>(SUBSCRIPTION_CONTEXTS_KEPT)
  const publishes = new Cache<BusEvent[]>(RECORDS_KEPT)
  const redrives = new Cache<{ filterVersion: number; sequences: Set<number> }>(RECORDS_KEPT)

  const subscriptionContextFor = (id: string): Promise<SubscriptionContext> => {
    const [kept, resource] = [subscriptionContexts.get(id), directory.byId(id)]
    if (!resource) throw new Error(`There has never been a subscriber ${id}`)
    if (kept && isOutdated(context, kept)) subscriptionContexts.delete(id)
    return subscriptionContexts.or(id, () => subscriptionContextOf(context, resource))
  }

  const busEventOf = async (busId: string, sequence: number): Promise<BusEvent | undefined> => {
    const key = `${busId} ${revisionOf(sequence)}`
    const find = (busEvents: readonly BusEvent[] = []) => busEvents.find((each) => each.sequence === sequence)
    // On another account's bus, the caller sees more of a record once a replay has matched more of it.
    const kept = find(publishes.get(key))
    if (kept) return kept
    const stream = streams.busEvents(busId)
    publishes.delete(key)
    const read = async () => {
      const recorded = await publishAt(context, stream, revisionOf(sequence))
      return recorded ? busEventsIn(recorded) : []
    }
    return find(await publishes.or(key, read))
  }

  const redriveOf = async (busId: string, { subscriberId, sequence, recorded }: LogEvent) => {
    if (!deliveries.progressIfAny(subscriberId)?.redriven) return undefined
    const own = new Set(recordIndex.redrivesOf(subscriberId))
    for (const revision of recordIndex.deliveriesMentioning(busId, sequence).reverse()) {
      if (revision > recorded.revision || !own.has(revision)) continue
      const redrive = await redrives.or(`${busId} ${revision}`, async () => {
        const event = (await readDelivery(context, busId, revision))?.event
        const [match] = event && 'matches' in event ? event.matches : []
        return { filterVersion: match?.filterVersion ?? 0, sequences: new Set(event && sequencesIn(event)) }
      })
      if (redrive.sequences.has(sequence)) return redrive
    }
    return undefined
  }

  const openingOf = async (
    subscriptionContext: SubscriptionContext,
    busId: string,
    logEvent: LogEvent,
  ): Promise<Opening> => {
    const { subscriberId, sequence } = logEvent
    const redrive = await redriveOf(busId, logEvent)
    if (redrive) return { filterVersion: redrive.filterVersion, deliveryType: 'REPLAY', isRedrive: true }
    const isReplay = sequence < subscriptionContext.liveFromSequence
    const use = isReplay
      ? recordIndex.replayedAt(subscriberId, sequence)
      : subscriptionContext.inForce.findLast(({ fromSequence }) => fromSequence <= sequence)
    const { filterVersion } = (use ? versionAt(subscriptionContext, use.revision) : subscriptionContext.latest)
      .subscription
    return { filterVersion, deliveryType: isReplay ? 'REPLAY' : 'LIVE', isRedrive: false }
  }

  return async (logEvent) => {
    await context.pause()
    const subscriptionContext = await subscriptionContextFor(logEvent.subscriberId)
    const then = subscriptionContext.versions.findLast(({ last }) => last.position < logEvent.recorded.position)
    const logging = { ...then?.subscription.logging, ...overrides }
    if (!isLogged(logEvent, logging)) return undefined
    const busId = busIdOf(subscriptionContext.resource)
    const opening = await openingOf(subscriptionContext, busId, logEvent)
    return logRecordOf(logEvent, {
      subscriptionContext,
      opening,
      logging,
      busEvent: await busEventOf(busId, logEvent.sequence),
    })
  }
}
