// This fold reads only the deliveries stream, so its result can be kept as a snapshot when that stream is truncated.
import * as t from 'io-ts'
import { uptimeMs, type Downtimes } from '../server/downtimes.js'
import {
  sequencesIn,
  type DeliveryEvent,
  type DeliveryEnd,
  type Match,
  type SubscriberRevisionApplied,
  type SucceededAttempt,
} from './events.js'

/** How far delivery to one subscription has got. */
export const SubscriptionProgress = t.readonly(
  t.intersection([
    t.type({
      /** The applied revision of the subscription. */
      revision: t.number,
      state: t.keyof({ running: null, stopped: null, withdrawn: null }),
      /** Earlier bus events predate the subscription, and reach it only as a replay. */
      liveFromSequence: t.number,
      /** How far the replay has been matched. It is done at `liveFromSequence`. */
      replayedBeforeSequence: t.number,
      /** Earlier bus events are backlog: they were waiting at the last resume, or are replayed, or were redriven. */
      backlogBeforeSequence: t.number,
      /** When a delivery of that backlog last had its first attempt. */
      backlogTriedMs: t.number,
      /** The last resume at LATEST: its place among bus events, and the subscription's revision. */
      skipsBeforeSequence: t.number,
      skipsBeforeRevision: t.number,
      /** The server's uptime at the last change of state, and the time spent running before it. */
      sinceMs: t.number,
      ranMs: t.number,
      /** How many deliveries are open, and how many of those are replayed. */
      open: t.number,
      openReplays: t.number,
      failedAttempts: t.number,
      redriven: t.number,
      ends: t.partial({
        delivered: t.number,
        'dead-lettered': t.number,
        dropped: t.number,
        skipped: t.number,
        expired: t.number,
        abandoned: t.number,
        returned: t.number,
        erased: t.number,
      }),
    }),
    t.partial({
      /** It is withdrawn, and its open deliveries run to their end. */
      drains: t.literal(true),
    }),
  ]),
)
export type SubscriptionProgress = t.TypeOf<typeof SubscriptionProgress>

/** Whether open deliveries are sent. It takes a subscription, or its progress. */
export const isSending = ({ state, drains }: Pick<SubscriptionProgress, 'state' | 'drains'>): boolean =>
  state === 'running' || drains === true

/**
 * Returns the time on a clock that runs only while the subscription and the server both do. Ages are measured on it.
 */
export const runningMs = (progress: SubscriptionProgress, timeline: Downtimes, timeMs: number): number =>
  progress.ranMs + (isSending(progress) ? uptimeMs(timeline, timeMs) - progress.sinceMs : 0)

/** Whether some bus events from before the subscription's creation have yet to be matched. */
export const isMatchingReplay = (progress: SubscriptionProgress): boolean =>
  progress.state !== 'withdrawn' && progress.replayedBeforeSequence < progress.liveFromSequence

const applied = (
  previous: SubscriptionProgress | undefined,
  { revision, state, drains, fromSequence, replays, skipsBeforeSequence }: SubscriberRevisionApplied,
  timeline: Downtimes,
  timeMs: number,
): SubscriptionProgress => {
  const sinceMs = uptimeMs(timeline, timeMs)
  const progress = previous ?? {
    revision,
    state,
    liveFromSequence: fromSequence,
    replayedBeforeSequence: replays ? 0 : fromSequence,
    backlogBeforeSequence: fromSequence,
    backlogTriedMs: 0,
    skipsBeforeSequence: 0,
    skipsBeforeRevision: 0,
    sinceMs,
    ranMs: 0,
    open: 0,
    openReplays: 0,
    failedAttempts: 0,
    redriven: 0,
    ends: {},
  }
  // Its deliveries go on as they were, so their ages do too.
  if (drains && isSending(progress)) return { ...progress, revision, state, drains }
  if (state === progress.state) return { ...progress, revision }
  return {
    ...progress,
    revision,
    state,
    ...(drains && { drains }),
    sinceMs,
    ranMs: runningMs(progress, timeline, timeMs),
    backlogBeforeSequence: fromSequence,
    skipsBeforeSequence: skipsBeforeSequence ?? progress.skipsBeforeSequence,
    skipsBeforeRevision: skipsBeforeSequence === undefined ? progress.skipsBeforeRevision : revision,
  }
}

const replaysAmong = ({ liveFromSequence }: SubscriptionProgress, sequences: readonly number[]): number =>
  sequences.reduce((count, sequence) => count + Number(sequence < liveFromSequence), 0)

const opened = (progress: SubscriptionProgress, { sequences }: Match): SubscriptionProgress => ({
  ...progress,
  open: progress.open + sequences.length,
  openReplays: progress.openReplays + replaysAmong(progress, sequences),
})

const tried = (progress: SubscriptionProgress, attempts: readonly SucceededAttempt[]): SubscriptionProgress => {
  const last = attempts.findLast(({ sequence, number }) => number === 1 && sequence < progress.backlogBeforeSequence)
  return last && last.startedMs > progress.backlogTriedMs ? { ...progress, backlogTriedMs: last.startedMs } : progress
}

const ended = (
  progress: SubscriptionProgress,
  end: DeliveryEnd,
  sequences: readonly number[],
): SubscriptionProgress => ({
  ...progress,
  open: progress.open - sequences.length,
  openReplays: progress.openReplays - replaysAmong(progress, sequences),
  ends: { ...progress.ends, [end]: (progress.ends[end] ?? 0) + sequences.length },
})

/** The progress of a bus's subscriptions, by id. */
interface ProgressStore {
  get(subscriberId: string): SubscriptionProgress | undefined
  set(subscriberId: string, progress: SubscriptionProgress): void
}

export const evolveProgress = (
  store: ProgressStore,
  event: DeliveryEvent,
  timeline: Downtimes,
  timeMs: number,
): void => {
  const update = (subscriberId: string, change: (progress: SubscriptionProgress) => SubscriptionProgress): void => {
    const progress = store.get(subscriberId)
    if (!progress) throw new Error(`${event.type} names subscriber ${subscriberId} before any revision of it applied`)
    store.set(subscriberId, change(progress))
  }
  switch (event.type) {
    case 'SubscriberRevisionApplied':
      return store.set(event.subscriberId, applied(store.get(event.subscriberId), event, timeline, timeMs))
    case 'BusEventsMatched':
      for (const match of event.matches) update(match.subscriberId, (progress) => opened(progress, match))
      return
    case 'HistoryMatched':
      return update(event.subscriberId, (progress) => ({
        ...event.matches.reduce(opened, progress),
        replayedBeforeSequence: event.beforeSequence,
      }))
    case 'DeliveriesRedriven':
      return update(event.subscriberId, (progress) => {
        const next = event.matches.reduce(opened, progress)
        const backlogBeforeSequence = Math.max(progress.backlogBeforeSequence, (sequencesIn(event).at(-1) ?? 0) + 1)
        return { ...next, backlogBeforeSequence, redriven: progress.redriven + next.open - progress.open }
      })
    case 'DeliveryAttemptsSucceeded':
      return update(event.subscriberId, (progress) =>
        ended(tried(progress, event.attempts), 'delivered', sequencesIn(event)),
      )
    case 'DeliveryAttemptsFailed':
      return update(event.subscriberId, (progress) => ({
        ...tried(progress, event.attempts),
        failedAttempts: progress.failedAttempts + event.attempts.length,
      }))
    case 'DeliveriesEnded':
      return update(event.subscriberId, (progress) => ended(progress, event.end, event.sequences))
    case 'DeadLetterWritesTried':
      return
  }
}
