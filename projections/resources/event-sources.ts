import { parseArn } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { Bus } from '../../domain/aggregates/bus/state.js'
import type { OfferState } from '../../domain/aggregates/event-source/decision-context.js'
import { originOf } from '../../domain/aggregates/event-source/configuration.js'
import type { ListEventSourcesRequest } from '../../domain/aggregates/event-source/requests.js'
import { eventSourceNotFound, evolve, type EventSource } from '../../domain/aggregates/event-source/state.js'
import { ownedBy, owns } from '../../domain/policy/authorize.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { createClientTokens } from './client-tokens.js'
import { busListing, findInRegion, listingKey, ownerListing } from './lookup.js'
import { page, type Page } from '../tables/page.js'
import { startingWith, valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

const originListing = ({ account, region }: AccountRegion, origin: string): string =>
  `origin/${account}:${region}/${origin} `
const urlListing = (urlId: string): string => `url/${urlId}/`

const listingKeys = (source: EventSource | undefined): string[] => {
  if (!source) return []
  const { arn, busId, webhook, configuration } = source
  const home = parseArn(arn)
  const arrivals = webhook ? urlListing(webhook.urlId) : originListing(home, originOf(configuration) ?? '')
  return [ownerListing(home), busListing(busId), arrivals].map((listing) => listingKey(listing, source))
}

/** The event sources that exist now, revoked ones included, and the partner sources on offer. */
export const createEventSources = (tables: Tables) => {
  const sources = tables.resident<string, EventSource>('eventSources')
  const listings = tables.resident<string, string>('eventSourceListings')
  const offers = tables.resident<string, true>('partnerOffers')
  const tokens = createClientTokens<EventSource>(tables.resident('eventSourceTokens'))

  const under = (listing: string): EventSource[] =>
    valuesOf(listings, startingWith(listing)).flatMap((id) => sources.get(id) ?? [])

  /** Finds an event source whoever owns it. One in another region is not found. */
  const inRegion = (arn: string, region: string): EventSource | undefined => findInRegion(sources, arn, region)

  return projection({
    name: 'event-sources',

    on: {
      source({ event, timeMs }) {
        const before = sources.get(event.id)
        const after = evolve(before, event, timeMs)
        for (const key of listingKeys(before)) listings.delete(key)
        for (const key of listingKeys(after)) listings.set(key, event.id)
        if (after) sources.set(event.id, after)
        else sources.delete(event.id)
        if (after && !before) tokens.remember(after)
        if (before && !after) tokens.forget(before)
      },

      offers: ({ event }) => offers.set(originListing(event, event.name), true),
    },

    /** Returns the state of a partner's offer, or `undefined` if no such source was offered there. */
    offerOf(home: AccountRegion, name = ''): OfferState | undefined {
      const listing = originListing(home, name)
      return offers.get(listing) && (under(listing).length > 0 ? 'ACTIVE' : 'PENDING')
    },

    byId: (id: string): EventSource | undefined => sources.get(id),

    inRegion,

    /** Finds an event source for its owner, and refuses any other caller. */
    byArn(arn: string, caller: AccountRegion): Result<EventSource> {
      const source = inRegion(arn, caller.region)
      return source ? ownedBy(caller, source) : eventSourceNotFound(arn)
    },

    byName: (home: AccountRegion, name: string): EventSource | undefined => under(`${ownerListing(home)}${name} `)[0],

    byUrlId: (urlId: string): EventSource | undefined => under(urlListing(urlId))[0],

    /** Returns the event sources that forward the events of a service or a partner source. */
    forwarding: (home: AccountRegion, origin: string): EventSource[] =>
      /^[!-~]+$/.test(origin) ? under(originListing(home, origin)) : [],

    createdWith: tokens.createdWith,

    countIn: (home: AccountRegion): number => under(ownerListing(home)).length,

    unrevokedCountOn: (busId: string): number => under(busListing(busId)).filter(({ revoked }) => !revoked).length,

    all: (): EventSource[] => valuesOf(sources),

    /** Lists the caller's event sources. On a bus that the caller owns, it lists every account's. */
    list(request: ListEventSourcesRequest, caller: AccountRegion, bus?: Bus): Result<Page<EventSource>> {
      const { NamePrefix = '', NextToken: token, MaxResults: size } = request
      const prefix = (bus ? busListing(bus.id) : ownerListing(caller)) + NamePrefix
      return page(listings, { prefix, query: ['sources'], token, size, badToken: 'InvalidInput' }, (id) => {
        const source = sources.get(id)
        return source && (owns(caller, source) || (bus && owns(caller, bus))) ? source : undefined
      })
    },
  })
}

export type EventSources = ReturnType<typeof createEventSources>
