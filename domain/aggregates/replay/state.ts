import { parseResourceArn } from '../../aws/arn.js'
import type { ReplayChange } from './events.js'

export const REPLAY_STATES = ['STARTING', 'RUNNING', 'CANCELLING', 'COMPLETED', 'CANCELLED', 'FAILED'] as const

/** A replay of an archive. No operation deletes one, so its name is never used again. */
export interface Replay extends Omit<Extract<ReplayChange, { type: 'ReplayRequested' }>, 'type'> {
  readonly name: string
  readonly state: (typeof REPLAY_STATES)[number]
  /** Why it failed. */
  readonly reason?: string
  readonly createdMs: number
  readonly endedMs?: number
}

/** How far a replay has got. */
export interface ReplayPosition {
  /** The sequence number, in the archive, of the last event that it published. */
  readonly sequence: number
  /** The latest `time` among the envelopes that it has published. */
  readonly timeMs: number
  readonly events: number
}

export const isActive = ({ endedMs }: Replay): boolean => endedMs === undefined

export const evolve = (replay: Replay | undefined, event: ReplayChange, timeMs: number): Replay | undefined => {
  switch (event.type) {
    case 'ReplayRequested': {
      const { type, ...given } = event
      return { ...given, name: parseResourceArn(event.arn).name, state: 'STARTING', createdMs: timeMs }
    }
    case 'ReplayStarted':
      return replay && { ...replay, state: 'RUNNING' }
    case 'ReplayCompleted':
      return replay && { ...replay, state: 'COMPLETED', endedMs: timeMs }
    case 'ReplayCancellationRequested':
      return replay && { ...replay, state: 'CANCELLING' }
    case 'ReplayCancelled':
      return replay && { ...replay, state: 'CANCELLED', endedMs: timeMs }
    case 'ReplayFailed':
      return replay && { ...replay, state: 'FAILED', reason: event.reason, endedMs: timeMs }
  }
}
