import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn, type AccountRegion } from '../../domain/aws/arn.js'
import type { ListBusesRequest } from '../../domain/aggregates/bus/requests.js'
import { busNotFound, evolve, type Bus } from '../../domain/aggregates/bus/state.js'
import { ownedBy, owns } from '../../domain/policy/authorize.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { createClientTokens } from './client-tokens.js'
import { page, type Page } from '../tables/page.js'
import { valuesOf, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'
import { projection } from '../projection.js'

const homeKey = ({ account, region }: AccountRegion): string => `${account}:${region}/`

/** Where a shared bus stands among another account's names. No name has a space, so it takes none of them. */
const guestKey = ({ arn, name, id }: Bus, account: string): string =>
  `${homeKey({ ...parseArn(arn), account })}${name} ${id}`

/** The buses that exist now. */
export const createBuses = (tables: Tables) => {
  const buses = tables.resident<string, Bus>('buses')
  const idsByName = tables.resident<string, string>('busNames')
  const owned = createCounter(tables.resident('busCounts'))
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
    for (const account of Object.keys(bus.shares ?? {})) idsByName.delete(guestKey(bus, account))
    owned.add(home, -1)
    tokens.forget(bus)
  }

  /** Whoever owns it, so `authorize` must follow. A bus in another region is not found. */
  const inRegion = (arn: string, region: string): Result<Bus> => {
    const named = parseResourceArn(arn)
    const bus = buses.get(named.id)
    return bus?.arn === arn && named.region === region ? E.right(bus) : busNotFound(arn)
  }

  return projection({
    name: 'buses',

    on: {
      bus({ event, timeMs }) {
        const before = buses.get(event.id)
        const after = evolve(before, event, timeMs)
        if (after) buses.set(after.id, after)
        if (after && !before) enter(after)
        if (before && !after) leave(before)
        if (after && event.type === 'BusShared') idsByName.set(guestKey(after, event.account), after.id)
        if (after && event.type === 'BusUnshared') idsByName.delete(guestKey(after, event.account))
      },
    },

    byId: (id: string): Bus | undefined => buses.get(id),

    inRegion,

    /** For what only its owner may do. */
    byArn: (arn: string, caller: AccountRegion): Result<Bus> =>
      E.flatMap(inRegion(arn, caller.region), (bus) => ownedBy(caller, bus)),

    byName(home: AccountRegion, name: string): Bus | undefined {
      const id = idsByName.get(homeKey(home) + name)
      return id === undefined ? undefined : buses.get(id)
    },

    createdWith: tokens.createdWith,

    countIn: (home: AccountRegion): number => owned.of(homeKey(home)),

    all: (): Bus[] => valuesOf(buses),

    /** The caller's own and those shared with it, in order of name. */
    list(request: ListBusesRequest, caller: AccountRegion): Result<Page<Bus>> {
      const { NamePrefix = '', EventBusAccountId: owner, NextToken: token, MaxResults: size } = request
      const prefix = homeKey(caller) + NamePrefix
      return page(idsByName, { prefix, query: ['buses', owner], token, size, badToken: 'InvalidInput' }, (id) => {
        const bus = buses.get(id)
        return bus && (owner === undefined || owns({ account: owner }, bus)) ? bus : undefined
      })
    },
  })
}

export type Buses = ReturnType<typeof createBuses>
