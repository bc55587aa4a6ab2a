import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn, type Home } from '../domain/api/arn.js'
import type { BusChange } from '../domain/bus/events.js'
import type { ListBusesRequest } from '../domain/bus/requests.js'
import { busNotFound, evolve, type Bus } from '../domain/bus/state.js'
import type { Recorded } from '../domain/recorded.js'
import type { Refusable } from '../domain/refusal.js'
import { createClientTokens } from './client-tokens.js'
import { page, type Page } from './page.js'
import { valuesOf, type Tables } from './tables.js'
import { createTally } from './tally.js'

const homeKey = ({ account, region }: Home): string => `${account}:${region}/`

/** The buses that exist now. */
export const createBuses = (tables: Tables) => {
  const buses = tables.resident<string, Bus>('buses')
  const idsByName = tables.resident<string, string>('busNames')
  const owned = createTally(tables.resident('busCounts'))
  const tokens = createClientTokens<Bus>(tables.resident('busTokens'))

  const enter = (bus: Bus): void => {
    const home = homeKey(parseArn(bus.arn))
    idsByName.set(home + bus.name, bus.id)
    owned.add(home, 1)
    tokens.remember(bus)
  }

  const leave = (bus: Bus): void => {
    const home = homeKey(parseArn(bus.arn))
    buses.delete(bus.id)
    idsByName.delete(home + bus.name)
    owned.add(home, -1)
    tokens.forget(bus)
  }

  return {
    apply({ event, timeMs }: Recorded<BusChange>): void {
      const before = buses.get(event.id)
      const after = evolve(before, event, timeMs)
      if (after) buses.set(after.id, after)
      if (after && !before) enter(after)
      if (before && !after) leave(before)
    },

    byId: (id: string): Bus | undefined => buses.get(id),

    /** A bus in another account or region is not found. */
    byArn(arn: string, caller: Home): Refusable<Bus> {
      const { id, account, region } = parseResourceArn(arn)
      const bus = buses.get(id)
      return bus?.arn === arn && account === caller.account && region === caller.region
        ? E.right(bus)
        : busNotFound(arn)
    },

    byName(home: Home, name: string): Bus | undefined {
      const id = idsByName.get(homeKey(home) + name)
      return id === undefined ? undefined : buses.get(id)
    },

    createdWith: tokens.createdWith,

    countIn: (home: Home): number => owned.of(homeKey(home)),

    all: (): Bus[] => valuesOf(buses),

    /** In order of name. */
    list(request: ListBusesRequest, caller: Home): Refusable<Page<Bus>> {
      const { NamePrefix = '', EventBusAccountId: owner = caller.account, NextToken: token, MaxResults: size } = request
      const prefix = homeKey(caller) + NamePrefix
      return page(idsByName, { prefix, query: ['buses', owner], token, size, badToken: 'InvalidInput' }, (id) =>
        owner === caller.account ? buses.get(id) : undefined,
      )
    },
  }
}

export type Buses = ReturnType<typeof createBuses>
