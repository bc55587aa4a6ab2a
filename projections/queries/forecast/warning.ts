import type { Obstacle } from '../history/blockers.js'

/** A reason why a subscriber's events will not arrive, or may not. */
export interface Concern {
  readonly code: Obstacle['code'] | 'no-subscribers' | 'failing' | 'dropping' | 'outlasts-age' | 'outlasts-retention'
  /** It ends with the remedy, where there is one. */
  readonly message: string
}

export interface Warning extends Concern {
  /** `BUS/NAME`. Absent when the warning is about the bus. */
  readonly subscriber?: string
}
