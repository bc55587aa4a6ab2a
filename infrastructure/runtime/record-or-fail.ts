import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import type { Context } from './context.js'

/** Runs one of the server's own commands. It has no caller to refuse, so repeated conflicts make it throw. */
export const recordOrFail = async (
  context: Context,
  stream: string,
  origin: EventMetadata,
  decide: (nowMs: number) => readonly DomainEvent[],
): Promise<void> => {
  const recorded = await context.transact(stream, origin, (nowMs) => E.right(decide(nowMs)))
  if (E.isLeft(recorded)) throw new Error(recorded.left.message)
}
