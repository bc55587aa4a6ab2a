import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import type { Decision, Result } from '../../domain/event-sourcing/refusal.js'
import type { Context } from './context.js'

/** One command on one resource. */
export interface Execution<State, Change> {
  readonly stream: string
  /** What the resource is before the command. For a create, that is what an earlier call with its token made. */
  readonly load: () => Result<State | undefined>
  readonly decide: (state: State | undefined, nowMs: number) => Decision<Change>
  readonly evolve: (state: State | undefined, change: Change, timeMs: number) => State | undefined
}

/**
 * Resolves with the resource as this command left it, or as it last was if the command removed it.
 * Reading it back from the projections could show another caller's later change.
 */
export const execute = async <State, Change extends DomainEvent>(
  context: Context,
  origin: EventMetadata,
  { stream, load, decide, evolve }: Execution<State, Change>,
): Promise<Result<State>> => {
  let state: State | undefined
  const recorded = await context.transact(stream, origin, (nowMs) => {
    const loaded = load()
    if (E.isLeft(loaded)) return loaded
    state = loaded.right
    const decision = decide(state, nowMs)
    if (E.isRight(decision)) for (const change of decision.right) state = evolve(state, change, nowMs) ?? state
    return decision
  })
  if (E.isLeft(recorded)) return recorded
  if (state === undefined) throw new Error(`A command was accepted on ${stream}, which holds no resource`)
  return E.right(state)
}
