import type { Context } from '../runtime/context.js'
import type { EffectRunner, Ownership } from '../delivery/effect-runner.js'

/**
 * Makes an `EffectRunner` that has no buses yet. By default it may record for any bus, and use each target's whole
 * rate.
 */
export type MakeEffectRunner = (ownership?: Ownership) => EffectRunner

/** This process as one of the writers of a ledger, of which there may be one or several. */
export interface Node {
  /** How long a change that another process has begun may still be under way. */
  readonly maxWaitMs: number
  /** Records that it has started. */
  join(): Promise<void>
  /**
   * Resolves once all that any node has recorded by now is projected. Returns `undefined` on a sole node, where it
   * always is.
   */
  catchUp(): Promise<void> | undefined
  withLock: Context['withLock']
  /** Tells whether its lease is still valid. A sole node needs none, so for it this is always true. */
  holdsLease(): boolean
  /** Tells whether it does the work that only one node should do, such as retention. */
  isLeader(): boolean
  /** Delivers its share of the buses from now on. */
  deliver(makeRunner: MakeEffectRunner): void
  /** Starts no more attempts. */
  drain(): void
  /**
   * Records that it has stopped. `isClean` says that all its attempts are recorded. Otherwise it leaves as if it had
   * crashed.
   */
  leave(isClean: boolean): Promise<void>
}
