import type { FullAnswer, Invocation } from '../../../../domain/targets/invocation.js'

/** What keeps hold of a call. An SDK client takes it as a command's options, and hands it on to the network. */
export interface CallOptions {
  /** Aborts at the deadline. */
  readonly abortSignal: AbortSignal
  /** Asked as a request is about to leave, since finding credentials or a queue may have taken a while. */
  readonly isWanted: () => boolean
}

/** Thrown in place of sending a request that is no longer wanted. */
export class Cancelled extends Error {}

/** Thrown when no connection could be made, so that no request left. */
export class NotConnected extends Error {}

/** Takes invocations to their target by one means. It rejects if the target could not be reached. */
export type TargetAdapter = (invocation: Invocation, callOptions: CallOptions) => Promise<FullAnswer>
