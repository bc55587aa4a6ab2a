import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { ResourceDecider } from '../../domain/event-sourcing/decider.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { changedMeanwhile, type Result } from '../../domain/event-sourcing/refusal.js'
import type { ExpectedRevision } from '../../projections/queries/undelivered/choosing.js'
import type { Context } from './context.js'

/** One resource, as a command finds it. */
export interface Aggregate<Command, State, Event> {
  readonly decider: ResourceDecider<Command, State, Event>
  readonly stream: string
  /** Reads the state from a projection, and not by folding the stream. The append's expected revision guards it. */
  readonly load: () => Result<State | undefined>
}

/** One command on one resource. Its functions are called again if another writer appends first. */
export interface Execution<Command, State, Event> extends Aggregate<Command, State, Event> {
  readonly command: (nowMs: number, state: State | undefined) => Result<Command>
  /** For a create: the resource that an earlier call made with the same client token, which a retry is answered with. */
  readonly createdWithToken?: () => State | undefined
}

/**
 * Loads, decides and appends. Resolves with the resource as this command left it, or as it last was if the command
 * removed it. Reading it back from the projections could show another caller's later change.
 */
export const execute = async <Command, State, Event extends DomainEvent>(
  context: Context,
  { expected, ...origin }: EventMetadata & { readonly expected?: ExpectedRevision },
  { decider, stream, load, command, createdWithToken }: Execution<Command, State, Event>,
): Promise<Result<State>> => {
  let state: State | undefined
  const recorded = await context.transact(stream, origin, (nowMs) => {
    if (expected?.stream === stream && expected.revision !== context.projections.streams.headOf(stream).revision)
      return changedMeanwhile('it')
    const loaded = load()
    if (E.isLeft(loaded)) return loaded
    const decision = E.flatMap(command(nowMs, loaded.right), (given) => decider.decide(given, loaded.right))
    state = createdWithToken?.() ?? loaded.right
    if (E.isRight(decision)) for (const event of decision.right) state = decider.evolve(state, event, nowMs) ?? state
    return decision
  })
  if (E.isLeft(recorded)) return recorded
  if (state === undefined) throw new Error(`A command was accepted on ${stream}, which holds no resource`)
  return E.right(state)
}
