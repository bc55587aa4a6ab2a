import type { ReplayPosition } from '../../domain/aggregates/replay/state.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { projection } from '../projection.js'

/** The part of the counters that holds positions. */
interface Counters {
  of(stream: string, key: string): Readonly<Partial<Record<string, number>>>
  set(recorded: RecordedEvent<unknown>, key: string, values: Readonly<Record<string, number>>): void
}

/**
 * Tracks how far each schedule and each replay has got. It reads this from the bus events that they publish, so one
 * append both publishes and moves the position, and nothing is published twice. The positions are kept among the
 * counters, whose snapshots outlast those bus events.
 */
export const createSourcePositions = (counters: Counters) => {
  const ofReplay = (stream: string, replayId: string): ReplayPosition | undefined => {
    const { sequence = 0, timeMs = 0, events } = counters.of(stream, `replay ${replayId}`)
    return events === undefined ? undefined : { sequence, timeMs, events }
  }

  return projection({
    name: 'source-positions',

    on: {
      events(recorded) {
        const { event, stream } = recorded
        if (event.type !== 'BusEventsPublished') return
        // A record is one request, so its entries all have one source.
        if (event.entries[0]?.scheduled)
          for (const { ruleArns, scheduled } of event.entries)
            counters.set(recorded, `schedule ${ruleArns?.[0]}`, { firedMs: scheduled!.dueMs })
        const { replayed } = event.entries.at(-1) ?? {}
        if (!replayed) return
        const before = ofReplay(stream, replayed.replayId)
        const times = event.entries.map((entry) => entry.replayed!.timeMs)
        counters.set(recorded, `replay ${replayed.replayId}`, {
          sequence: replayed.sequence,
          timeMs: Math.max(before?.timeMs ?? -Infinity, ...times),
          events: (before?.events ?? 0) + event.entries.length,
        })
      },
    },

    /** Returns the last instant that a rule with this ARN fired for, or 0. */
    firedMsOf: ({ busId, arn }: { readonly busId: string; readonly arn: string }): number =>
      counters.of(streams.busEvents(busId), `schedule ${arn}`).firedMs ?? 0,

    /** Returns `undefined` until the replay has published something. */
    ofReplay: ({ busId, id }: { readonly busId: string; readonly id: string }) =>
      ofReplay(streams.busEvents(busId), id),
  })
}
