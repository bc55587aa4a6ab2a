import type { FullAnswer, Invocation } from '../../../../domain/targets/invocation.js'

/** The means to cancel a call. An SDK client takes them as a command's options, and passes them on to `Network`. */
export interface CallOptions {
  /** Aborts at the deadline. */
  readonly abortSignal: AbortSignal
  /** This is checked just before a request leaves, since finding credentials or a queue may have taken a while. */
  readonly isWanted: () => boolean
  /** How much of the response must be read, if that is more than usual. */
  readonly responseBytesMax?: number
}

/** Thrown in place of sending a request that is no longer wanted. */
export class Cancelled extends Error {}

/** Thrown when no connection could be made, so that no request left. */
export class NotConnected extends Error {}

/** Sends invocations to one kind of target or route. It rejects if the target could not be reached. */
export type TargetAdapter = (invocation: Invocation, callOptions: CallOptions) => Promise<FullAnswer>
