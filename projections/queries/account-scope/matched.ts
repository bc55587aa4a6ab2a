// Which of another account's bus events a guest may see: those that a record says its own subscribers matched.
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { QueryContext } from '../context/query.js'
import { readOne } from '../../ledger/read-stream.js'
import type { Visibility } from './visibility.js'

/** One deliveries record often covers many publishes in a row, so the last few are kept. */
const KEPT_MAX = 64

interface OwnMatches {
  readonly sequences: ReadonlySet<number>
  /** Live matching has nothing more to say of the bus events before this. */
  readonly settledBefore: number
}

/** Gives the places, in one record of a bus's events, of those that were matched. */
export const createMatched = (whole: QueryContext, visibility: Visibility) => {
  const { recordIndex, directory } = whole.projections
  const kept = new Map<string, OwnMatches>()

  const ownMatchesIn = async (stream: string, revision: number): Promise<OwnMatches> => {
    const key = `${stream} ${revision}`
    const found = kept.get(key)
    if (found) return found
    const { event } = (await readOne(whole, stream, revision)) ?? {}
    const own =
      event && 'matches' in event ? event.matches.filter(({ subscriberId }) => visibility.ownsId(subscriberId)) : []
    const matches = {
      sequences: new Set(own.flatMap(({ sequences }) => sequences)),
      settledBefore: event?.type === 'BusEventsMatched' ? event.beforeSequence : 0,
    }
    if (kept.size >= KEPT_MAX) kept.clear()
    kept.set(key, matches)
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
