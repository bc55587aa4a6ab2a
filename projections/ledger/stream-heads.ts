import type { SubscriptionProgress } from '../../domain/delivery/progress.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** A stream's last record, which the next one chains to. */
export interface Head {
  readonly revision: number
  readonly hash: string
  readonly timeMs: number
}

export const EMPTY_STREAM: Head = { revision: -1, hash: '', timeMs: 0 }

/** Where a stream now begins. The last three members come from the snapshot of a deliveries stream. */
export interface TruncationPoint {
  readonly beforeRevision: number
  /** The time of the last record that was dropped. */
  readonly lastTimeMs: number
  readonly matchedBeforeSequence: number
  readonly settledMs: number
  readonly holder?: string
}

/** Tracks where each stream begins, after any truncation, and where it ends. */
export const createStreamHeads = (tables: Tables) => {
  /** This table is on disk because streams outlast their resources, and few are in use at a time. */
  const heads = tables.paged<string, Head>('heads')
  const truncations = tables.resident<string, TruncationPoint>('cuts')
  const snapshotProgress = tables.paged<string, SubscriptionProgress>('carried-progress')

  const truncationOf = (stream: string): TruncationPoint =>
    truncations.get(stream) ?? { beforeRevision: 0, lastTimeMs: 0, matchedBeforeSequence: 0, settledMs: 0 }

  const advance = ({ stream, revision, hash, timeMs }: Head & { stream: string }): void =>
    heads.set(stream, { revision, hash, timeMs })

  return projection({
    name: 'stream-heads',

    on: {},
    onAny: advance,

    truncate({ stream, beforeRevision, lastTimeMs, carried }) {
      const { matchedBeforeSequence = 0, settledMs = 0, holder } = carried ?? {}
      truncations.set(stream, { beforeRevision, lastTimeMs, matchedBeforeSequence, settledMs, holder })
      for (const [subscriberId, progress] of carried?.progress ?? []) snapshotProgress.set(subscriberId, progress)
    },

    startFrom: ({ stream, beforeRevision, lastHash, lastTimeMs }) =>
      heads.set(stream, { revision: beforeRevision - 1, hash: lastHash, timeMs: lastTimeMs }),

    advance,
    headOf: (stream: string): Head => heads.get(stream) ?? EMPTY_STREAM,
    truncationOf,
    /** Returns the head of every stream there has been, in order of name. */
    all: () => heads.scan(),
    /** Returns a subscription's progress from the snapshot in the last truncation of its deliveries stream. */
    snapshotProgressOf: (subscriberId: string) => snapshotProgress.get(subscriberId),
  })
}

export type StreamHeads = ReturnType<typeof createStreamHeads>
