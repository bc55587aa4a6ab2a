import type { FullAnswer, Invocation } from '../../domain/target/invocation.js'

/** Takes invocations to their target by one means. It rejects if the target could not be reached. */
export type Carrier = (invocation: Invocation, signal: AbortSignal) => Promise<FullAnswer>

/** When every address of a host fails, the error that gathers them has no message of its own. */
export const causeOf = (error: unknown): string => {
  if (error instanceof AggregateError) return error.errors.map(causeOf).join('; ')
  return error instanceof Error ? error.message.trim() : String(error)
}
