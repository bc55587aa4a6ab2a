import * as t from 'io-ts'
import { SubscriptionProgress } from './delivery/progress.js'
import { domainEvent } from './event-sourcing/recorded.js'

/** A snapshot of the counters behind the metrics, taken at a revision that is usually later than the truncation. */
const CounterSnapshot = t.type({
  throughRevision: t.number,
  /** It lists only the counters that have changed since the stream was last truncated. */
  meters: t.readonlyArray(t.tuple([t.string, t.readonly(t.record(t.string, t.number))])),
})
export type CounterSnapshot = t.TypeOf<typeof CounterSnapshot>

/**
 * Records a truncation: a stream's records before this revision are dropped. This event is kept for ever, and holds all
 * that the rest of the stream depends on: the last dropped record's hash and time, and a snapshot of the state that the
 * dropped records built.
 */
export const StreamCut = domainEvent(
  'StreamCut',
  { stream: t.string, beforeRevision: t.number, lastHash: t.string, lastTimeMs: t.number },
  {
    readings: CounterSnapshot,
    /** For a bus's stream: the copies before this revision of its undelivered stream were made first. 0.1.0 made none. */
    copiesBefore: t.number,
    /** For an undelivered stream, when the size limit took bus events before their time: how many of each subscriber's. */
    evicted: t.type({ atMs: t.number, bytesMax: t.number, counts: t.readonlyArray(t.tuple([t.string, t.number])) }),
    /** The snapshot of a deliveries stream. It lists only the subscribers that the dropped records mention. */
    carried: t.intersection([
      t.type({
        /** By this time, every delivery that the dropped records opened had ended. */
        settledMs: t.number,
        matchedBeforeSequence: t.number,
        progress: t.readonlyArray(t.tuple([t.string, SubscriptionProgress])),
      }),
      /** The node that had taken the bus over. */
      t.partial({ holder: t.string }),
    ]),
  },
)
export type StreamCut = t.TypeOf<typeof StreamCut>
