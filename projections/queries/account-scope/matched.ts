// On another account's bus, a caller may see only the bus events that its own subscribers are recorded as matching.
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { QueryContext } from '../context/query.js'
import { readOne } from '../../ledger/read-stream.js'
import type { Visibility } from './visibility.js'

/** One deliveries record often covers many publishes in a row, so the last few records are cached. */
const CACHED_MAX = 64

interface OwnMatches {
  readonly sequences: ReadonlySet<number>
  /** Live matching has finished with the bus events before this sequence number. */
  readonly settledBefore: number
}

/** Returns a function that gives the indexes, in one publish, of the bus events that the account matched. */
export const createMatchedIndexes = (unscoped: QueryContext, visibility: Visibility) => {
  const { recordIndex, directory } = unscoped.projections
  const cached = new Map<string, OwnMatches>()

  const ownMatchesIn = async (stream: string, revision: number): Promise<OwnMatches> => {
    const key = `${stream} ${revision}`
    const found = cached.get(key)
    if (found) return found
    const { event } = (await readOne(unscoped, stream, revision)) ?? {}
    const own =
      event && 'matches' in event ? event.matches.filter(({ subscriberId }) => visibility.ownsId(subscriberId)) : []
    const matches = {
      sequences: new Set(own.flatMap(({ sequences }) => sequences)),
      settledBefore: event?.type === 'BusEventsMatched' ? event.beforeSequence : 0,
    }
    if (cached.size >= CACHED_MAX) cached.clear()
    cached.set(key, matches)
    return matches
  }

  return async (busId: string, revision: number, count: number): Promise<number[]> => {
    const bus = directory.byId(busId)
    const subscriberIds = bus ? visibility.subscriberIdsOn(bus) : []
    if (subscriberIds.length === 0) return []
    const [stream, first, last] = [streams.deliveries(busId), sequenceAt(revision), sequenceAt(revision, count - 1)]

    const mentions: OwnMatches[] = []
    // The live matches come before any attempt, and there may be an attempt for each of thousands of subscribers.
    for (const mentioning of recordIndex.deliveriesMentioning(busId, first, last)) {
      const matches = await ownMatchesIn(stream, mentioning)
      mentions.push(matches)
      if (matches.settledBefore > last) break
    }
    for (const id of subscriberIds) {
      const step = recordIndex.replayedAt(id, first)
      if (step) mentions.push(await ownMatchesIn(stream, step.recordRevision))
    }
    const places = Array.from({ length: count }, (_, place) => place)
    return places.filter((place) => mentions.some(({ sequences }) => sequences.has(first + place)))
  }
}
