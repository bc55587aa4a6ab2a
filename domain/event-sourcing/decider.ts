import type { Decision } from './refusal.js'

/**
 * An aggregate's rules, as two pure functions and the state of an empty stream.
 * Whatever else a decision needs, such as the time, a new id or a fact about another aggregate, arrives in the command.
 */
export interface Decider<Command, State, Event> {
  readonly initialState: State
  /** Refuses the command, or returns the domain events to append. An empty list means that nothing has to change. */
  readonly decide: (command: Command, state: State) => Decision<Event>
  /** Returns the state after a domain event that was recorded at `timeMs`. It never refuses, since the event is a fact. */
  readonly evolve: (state: State, event: Event, timeMs: number) => State
}

/** The decider of an AWS resource, whose state is `undefined` until the resource is created. */
export type ResourceDecider<Command, Resource, Event> = Decider<Command, Resource | undefined, Event>
