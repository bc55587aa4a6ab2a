import type { Context } from '../runtime/context.js'
import type { EffectRunner, Ownership } from '../delivery/effect-runner.js'

/** Makes an `EffectRunner` with no buses yet. By default it may record for any bus, at each target's whole rate. */
export type MakeEffectRunner = (ownership?: Ownership) => EffectRunner

/** This process as one of the writers of a ledger, of which there may be one or several. */
export interface Node {
  /** How long a change that another process has begun may still be under way. */
  readonly maxWaitMs: number
  /** Records that it has started. */
  join(): Promise<void>
  /** Resolves once all that any node has recorded by now is projected. A sole node returns `undefined`. */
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
  /** Records its stop if `isClean`, meaning that all its attempts are recorded. Otherwise it looks like a crash. */
  leave(isClean: boolean): Promise<void>
}
