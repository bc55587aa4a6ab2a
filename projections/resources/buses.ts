import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { ListBusesRequest } from '../../domain/aggregates/bus/requests.js'
import { busNotFound, evolve, type Bus } from '../../domain/aggregates/bus/state.js'
import { ownedBy, owns } from '../../domain/policy/authorize.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { createClientTokens } from './client-tokens.js'
import { findInRegion } from './lookup.js'
import { page, type Page } from '../tables/page.js'
import { valuesOf, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'
import { projection } from '../projection.js'

const ownerKey = ({ account, region }: AccountRegion): string => `${account}:${region}/`

/**
 * Returns the key that lists a shared bus among another account's. It has a space, so it cannot collide with a name.
 */
const sharedKey = ({ arn, name, id }: Bus, account: string): string =>
  `${ownerKey({ ...parseArn(arn), account })}${name} ${id}`

/** The buses that exist now. */
export const createBuses = (tables: Tables) => {
  const buses = tables.resident<string, Bus>('buses')
  const idsByName = tables.resident<string, string>('busNames')
  const owned = createCounter(tables.resident('busCounts'))
  const tokens = createClientTokens<Bus>(tables.resident('busTokens'))

  const add = (bus: Bus): void => {
    const home = ownerKey(parseArn(bus.arn))
    idsByName.set(home + bus.name, bus.id)
    owned.add(home, 1)
    tokens.remember(bus)
  }

  const remove = (bus: Bus): void => {
    const home = ownerKey(parseArn(bus.arn))
    buses.delete(bus.id)
    idsByName.delete(home + bus.name)
    for (const account of Object.keys(bus.shares ?? {})) idsByName.delete(sharedKey(bus, account))
    owned.add(home, -1)
    tokens.forget(bus)
  }

  /** Finds a bus whoever owns it, so the caller must then `authorize`. A bus in another region is not found. */
  const inRegion = (arn: string, region: string): Result<Bus> => {
    const bus = findInRegion(buses, arn, region)
    return bus ? E.right(bus) : busNotFound(arn)
  }

  return projection({
    name: 'buses',

    on: {
      bus({ event, timeMs }) {
        const before = buses.get(event.id)
        const after = evolve(before, event, timeMs)
        if (after) buses.set(after.id, after)
        if (after && !before) add(after)
        if (before && !after) remove(before)
        if (after && event.type === 'BusShared') idsByName.set(sharedKey(after, event.account), after.id)
        if (after && event.type === 'BusUnshared') idsByName.delete(sharedKey(after, event.account))
      },
    },

    byId: (id: string): Bus | undefined => buses.get(id),

    inRegion,

    /** Finds a bus for an operation that only its owner may call. */
    byArn: (arn: string, caller: AccountRegion): Result<Bus> =>
      E.flatMap(inRegion(arn, caller.region), (bus) => ownedBy(caller, bus)),

    byName(home: AccountRegion, name: string): Bus | undefined {
      const id = idsByName.get(ownerKey(home) + name)
      return id === undefined ? undefined : buses.get(id)
    },

    createdWith: tokens.createdWith,

    countIn: (home: AccountRegion): number => owned.of(ownerKey(home)),

    all: (): Bus[] => valuesOf(buses),

    /** Lists the caller's buses and those shared with it, in order of name. */
    list(request: ListBusesRequest, caller: AccountRegion): Result<Page<Bus>> {
      const { NamePrefix = '', EventBusAccountId: owner, NextToken: token, MaxResults: size } = request
      const prefix = ownerKey(caller) + NamePrefix
      return page(idsByName, { prefix, query: ['buses', owner], token, size, badToken: 'InvalidInput' }, (id) => {
        const bus = buses.get(id)
        return bus && (owner === undefined || owns({ account: owner }, bus)) ? bus : undefined
      })
    },
  })
}

export type Buses = ReturnType<typeof createBuses>
