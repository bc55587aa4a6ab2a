import { parseArn } from '../../domain/aws/arn.js'
import type { Bus } from '../../domain/aggregates/bus/state.js'
import { ownedBy, owns } from '../../domain/policy/authorize.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { idOf, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { SubscriberChange } from '../../domain/aggregates/subscriber/events.js'
import type { ListSubscribersRequest } from '../../domain/aggregates/subscriber/requests.js'
import { evolve, subscriberNotFound, type Subscriber } from '../../domain/aggregates/subscriber/state.js'
import { createClientTokens } from './client-tokens.js'
import { busListing, findInRegion, listingKey, ownerListing } from './lookup.js'
import { page, type Page } from '../tables/page.js'
import { startingWith, valuesOf, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'
import { projection } from '../projection.js'

/** Each subscriber is listed twice: under its owner and under its bus. */
const listingKeys = (subscriber: Subscriber): string[] =>
  [ownerListing(parseArn(subscriber.arn)), busListing(subscriber.busId)].map((listing) =>
    listingKey(listing, subscriber),
  )

/**
 * The subscribers that exist now, revoked ones included. `onChanged` is given the subscriber as each domain event
 * leaves it, even one that the event deletes.
 */
export const createSubscribers = (
  tables: Tables,
  onChanged: (recorded: RecordedEvent<SubscriberChange>, subscriber: Subscriber) => void,
) => {
  const subscribers = tables.resident<string, Subscriber>('subscribers')
  const listings = tables.resident<string, string>('subscriberListings')
  const onBus = createCounter(tables.resident('subscriberCounts'))
  const unrevokedOnBus = createCounter(tables.resident('unrevokedSubscriberCounts'))
  const tokens = createClientTokens<Subscriber>(tables.resident('subscriberTokens'))

  const add = (subscriber: Subscriber): void => {
    for (const key of listingKeys(subscriber)) listings.set(key, subscriber.id)
    onBus.add(subscriber.busId, 1)
    unrevokedOnBus.add(subscriber.busId, 1)
    tokens.remember(subscriber)
  }

  const remove = (subscriber: Subscriber): void => {
    subscribers.delete(subscriber.id)
    for (const key of listingKeys(subscriber)) listings.delete(key)
    onBus.add(subscriber.busId, -1)
    if (!subscriber.revoked) unrevokedOnBus.add(subscriber.busId, -1)
    tokens.forget(subscriber)
  }

  const list = (listing: string, request: ListSubscribersRequest, owner?: AccountRegion): Result<Page<Subscriber>> => {
    const { NamePrefix = '', NextToken: token, MaxResults: size } = request
    const prefix = listing + NamePrefix
    return page(listings, { prefix, query: [], token, size, badToken: 'InvalidInput' }, (id) => {
      const subscriber = subscribers.get(id)
      return subscriber && (!owner || owns(owner, subscriber)) ? subscriber : undefined
    })
  }

  return projection({
    name: 'subscribers',

    on: {
      subscriber(recorded) {
        const { stream, event, timeMs } = recorded
        const subscriber = evolve(subscribers.get(idOf(stream)), event, timeMs)
        subscribers.set(subscriber.id, subscriber)
        if (event.type === 'SubscriberCreated') add(subscriber)
        if (event.type === 'SubscriberRevoked') unrevokedOnBus.add(subscriber.busId, -1)
        if (event.type === 'SubscriberDeleted') remove(subscriber)
        onChanged(recorded, subscriber)
      },
    },

    byId: (id: string): Subscriber | undefined => subscribers.get(id),

    /** Finds a subscriber for its owner, and refuses any other caller. One in another region is not found. */
    byArn(arn: string, caller: AccountRegion): Result<Subscriber> {
      const subscriber = findInRegion(subscribers, arn, caller.region)
      return subscriber ? ownedBy(caller, subscriber) : subscriberNotFound(arn)
    },

    /** Each account has its own names on each bus. */
    byName: (busId: string, account: string, name: string): Subscriber | undefined =>
      valuesOf(listings, startingWith(`${busListing(busId)}${name} `))
        .map((id) => subscribers.get(id))
        .find((subscriber) => subscriber && parseArn(subscriber.arn).account === account),

    createdWith: tokens.createdWith,

    countOn: onBus.of,

    unrevokedCountOn: unrevokedOnBus.of,

    all: (): Subscriber[] => valuesOf(subscribers),

    listOwnedBy: (owner: AccountRegion, request: ListSubscribersRequest) => list(ownerListing(owner), request),

    /** Lists a bus's subscribers. The bus's owner sees every account's, and any other caller sees its own. */
    listOn: (bus: Bus, caller: AccountRegion, request: ListSubscribersRequest) =>
      list(busListing(bus.id), request, owns(caller, bus) ? undefined : caller),
  })
}

export type Subscribers = ReturnType<typeof createSubscribers>
