import * as E from 'fp-ts/lib/Either.js'
import { classicBusDecider } from '../../domain/aggregates/classic-bus/decide.js'
import {
  classicBusArn,
  classicBusNotFound,
  DEFAULT_BUS,
  placeholderClassicBus,
  type ClassicBus,
} from '../../domain/aggregates/classic-bus/state.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { ownedBy } from '../../domain/policy/authorize.js'
import { projection } from '../projection.js'
import { pageOf, type Page } from '../tables/page.js'
import type { Tables } from '../tables/tables.js'
import { createNamedResources, type ListRequest } from './named-resources.js'

/** The classic buses that exist now. `byArn`, `byName` and `all` give a default bus only once it has been recorded. */
export const createClassicBuses = (tables: Tables) => {
  const { apply, list, ...buses } = createNamedResources(tables, 'classicBuses', streams.classicBus, classicBusDecider)

  /** Finds a bus whoever owns it. A default bus that has not been recorded is a placeholder. */
  const find = (arn: string): ClassicBus | undefined =>
    buses.byArn(arn) ?? (parseResourceArn(arn).name === DEFAULT_BUS ? placeholderClassicBus(arn) : undefined)

  return projection({
    name: 'classic-buses',
    on: { classicbus: apply },
    ...buses,
    find,

    /** Finds a bus for an operation that only its owner may call. Another account does not learn whether it exists. */
    owned: (arn: string, caller: AccountRegion): Result<ClassicBus> =>
      E.flatMap(ownedBy(caller, { arn }), () => {
        const bus = find(arn)
        return bus ? E.right(bus) : classicBusNotFound(parseResourceArn(arn).name)
      }),

    list(home: AccountRegion, { NamePrefix = '', NextToken, Limit }: ListRequest): Result<Page<ClassicBus>> {
      const named = buses.named(home, NamePrefix).filter(({ name }) => name !== DEFAULT_BUS)
      if (DEFAULT_BUS.startsWith(NamePrefix)) named.push(find(classicBusArn(home, DEFAULT_BUS))!)
      const query = [streams.classicBus(home, NamePrefix)]
      return pageOf(named, ({ name }) => name, { query, token: NextToken, size: Limit })
    },
  })
}

export type ClassicBuses = ReturnType<typeof createClassicBuses>

/** A row of ListEventBuses. */
export const summarizeClassicBus = ({ name, arn, settings, policies, createdMs, modifiedMs }: ClassicBus) => ({
  Name: name,
  Arn: arn,
  Description: settings.Description,
  Policy: policies?.default?.document,
  CreationTime: new Date(createdMs),
  LastModifiedTime: new Date(modifiedMs),
})

export const describeClassicBus = (bus: ClassicBus) => ({ ...summarizeClassicBus(bus), ...bus.settings })
