// How far the saved projections have got, and how often they are saved.
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { Clock } from '../../support/clock.js'
import type { Projector } from './projector.js'

/** This interval bounds what one checkpoint has to write, and what a start after a crash has to project. */
const CHECKPOINT_INTERVAL_MS = 1000
/** The share of time that checkpoints may take. Each busy subscriber adds rows, so thousands make them rarer. */
const CHECKPOINT_SHARE = 0.04
const CHECKPOINT_INTERVAL_MS_MAX = 10_000

/** The table that holds the checkpoint, and the key of its one entry. */
export const CHECKPOINTS = 'checkpoint'
export const LEDGER = 'ledger'

/** Identifies the last record that the saved tables include. Its hash shows whether they belong to this ledger. */
export interface Checkpoint {
  readonly position: string
  readonly stream: string
  readonly revision: number
  readonly hash: string
  readonly latestMs: number
}

export const checkpointAt = (
  { position, stream, revision, hash }: RecordedEvent<unknown>,
  latestMs: number,
): Checkpoint => ({
  position: String(position),
  stream,
  revision,
  hash,
  latestMs,
})

/** Saves the projections a while after each change. An idle bus saves nothing. */
export const checkpointRegularly = (projector: Projector, clock: Clock): void => {
  let isDue = false
  let intervalMs = CHECKPOINT_INTERVAL_MS
  projector.onRecorded(() => {
    if (isDue) return
    isDue = true
    clock.at(clock.nowMs() + intervalMs, () => {
      isDue = false
      const startedMs = clock.nowMs()
      projector.checkpoint()
      const affordableMs = Math.min((clock.nowMs() - startedMs) / CHECKPOINT_SHARE, CHECKPOINT_INTERVAL_MS_MAX)
      intervalMs = Math.max(CHECKPOINT_INTERVAL_MS, affordableMs)
    })
  })
}
