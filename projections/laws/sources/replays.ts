import { covers } from '../../../domain/aggregates/replay/replayed-events.js'
import type { Replay } from '../../../domain/aggregates/replay/state.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ArchivePlace } from '../../delivery/archive-contents.js'
import { readOne } from '../../ledger/read-stream.js'
import { busEventsIn } from '../../queries/readers/bus-events.js'
import { law, OVERTAKING_MS, type Checker, type LawContext } from '../law.js'

const PAGE = 1000

const watch = (context: LawContext): Checker => {
  const { projections, notes } = context
  const replayed = notes.paged<string, true>('replayed')

  /** Looks for an event that the replay should have published, among those that the archive still holds. */
  const checkNoneMissed = async (replay: Replay, timeMs: number): Promise<string | undefined> => {
    const { id, archiveId, busId, createdMs } = replay
    // Some of what it published may have aged out of the bus.
    if (projections.streams.truncationOf(streams.busEvents(busId)).lastTimeMs >= createdMs) return undefined
    const retained = { sinceMs: projections.retentionWindowStartMs(archiveId, timeMs + OVERTAKING_MS) }
    const pageAfter = (last?: ArchivePlace) => projections.archiveContents.placesAfter(archiveId, replay, last, PAGE)
    for (let page = pageAfter(); page.length > 0; page = pageAfter(page.at(-1)))
      for (const { revision } of page) {
        const recorded = await readOne(context, streams.busEvents(archiveId), revision)
        const missed = (recorded ? busEventsIn(recorded, retained) : []).find(
          (each) =>
            covers(replay, each) &&
            !projections.erasures.isErased(archiveId, each.sequence) &&
            !replayed.get(`${id}/${each.entry.id}`),
        )
        if (missed) return `completes replay ${replay.name}, which did not publish event ${missed.entry.id}`
      }
    return undefined
  }

  return {
    record({ event, timeMs }) {
      const completed = event.type === 'ReplayCompleted' && projections.replays.byArn(event.arn)
      if (completed) return checkNoneMissed(completed, timeMs)
      if (event.type !== 'BusEventsPublished') return undefined
      let repeated: string | undefined
      for (const { replayed: from } of event.entries) {
        if (!from) continue
        const key = `${from.replayId}/${from.eventId}`
        if (replayed.get(key)) repeated ??= from.eventId
        replayed.set(key, true)
      }
      return repeated && `replays event ${repeated}, which the same replay had already published`
    },
  }
}

export const eventsReplayOnce = law({
  name: 'events-replay-once',
  statement: 'A replay publishes no archived event twice, and completes only when it has published all that it covers.',
  watch,
})
