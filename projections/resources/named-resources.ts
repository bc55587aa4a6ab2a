import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { ResourceDecider } from '../../domain/event-sourcing/decider.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { page, type Page } from '../tables/page.js'
import { startingWith, valuesOf, type Tables } from '../tables/tables.js'

export interface ListRequest {
  readonly NamePrefix?: string
  readonly NextToken?: string
  readonly Limit?: number
}

/** Keeps the current state of one kind of classic API resource, which callers find by name and deliveries by ARN. */
export const createNamedResources = <Command, State, Event extends { readonly arn: string }>(
  tables: Tables,
  table: string,
  streamOf: (home: AccountRegion, name: string) => string,
  decider: ResourceDecider<Command, State, Event>,
) => {
  const states = tables.resident<string, State>(table)
  // A stream's name ends in the resource's, so this table is in order of name within each account and region.
  const arnsByStream = tables.resident<string, string>(`${table}ByName`)

  return {
    apply: ({ stream, event, timeMs }: RecordedEvent<Event>): void => {
      const state = decider.evolve(states.get(event.arn), event, timeMs)
      if (state === undefined) {
        states.delete(event.arn)
        arnsByStream.delete(stream)
      } else {
        states.set(event.arn, state)
        arnsByStream.set(stream, event.arn)
      }
    },

    /** Returns the same object until the resource changes. */
    byArn: (arn: string): State | undefined => states.get(arn),

    byName(home: AccountRegion, name: string): State | undefined {
      const arn = arnsByStream.get(streamOf(home, name))
      return arn === undefined ? undefined : states.get(arn)
    },

    all: (): State[] => valuesOf(states),

    /** Returns the resources whose names have the prefix, in order of name. */
    named: (home: AccountRegion, prefix: string): State[] =>
      valuesOf(arnsByStream, startingWith(streamOf(home, prefix))).map((arn) => states.get(arn)!),

    count: (home: AccountRegion): number => arnsByStream.scan(startingWith(streamOf(home, ''))).length,

    /** Lists resources by name. With a `filter`, it lists only those for which `filtered` returns that value. */
    list(
      this: void,
      home: AccountRegion,
      { NamePrefix = '', NextToken, Limit }: ListRequest,
      filter: string | undefined,
      filtered: (state: State) => string,
    ): Result<Page<State>> {
      const prefix = streamOf(home, NamePrefix)
      const request = { prefix, query: [filter], token: NextToken, size: Limit, badToken: 'Validation' } as const
      return page(arnsByStream, request, (arn) => {
        const state = states.get(arn)
        return state !== undefined && (filter === undefined || filtered(state) === filter) ? state : undefined
      })
    },
  }
}
