import type { Context } from '../runtime/context.js'
import type { EffectRunner, Ownership } from '../delivery/effect-runner.js'

/** Makes a delivery that has no buses yet. By default it records without a fence, at each target's whole rate. */
export type MakeDelivery = (ownership?: Ownership) => EffectRunner

/** This process's place among those that write the ledger. */
export interface Node {
  /** How long a change that another process has begun may still be under way. */
  readonly patienceMs: number
  /** Records that it has started. */
  join(): Promise<void>
  /** Resolves once all that anyone has recorded by now is projected. Nothing, if it always is. */
  catchUp(): Promise<void> | undefined
  withLock: Context['withLock']
  /** Whether its last renewal is still good. One that needs no lease always does. */
  holdsLease(): boolean
  /** Whether it does the chores that one node is enough for. */
  isLeader(): boolean
  /** Delivers its share of the buses from now on. */
  deliver(makeDelivery: MakeDelivery): void
  /** Starts no more attempts. */
  drain(): void
  /** `isTidy` says that every attempt it made is recorded. Otherwise it goes as if it had crashed. */
  leave(isTidy: boolean): Promise<void>
}
