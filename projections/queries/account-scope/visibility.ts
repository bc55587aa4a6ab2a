// What one account may see. It owns its resources, and is a guest on another's bus if it is let in or has subscribed.
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { isOpenTo, owns, type Principal } from '../../../domain/policy/authorize.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'

/** A question reached for something that is not divided by account. */
export class OutOfScope extends Error {
  constructor(what: string) {
    super(`This needs ${what} of every account. Ask with an operator's access key, or give --ledger.`)
  }
}

/** All of a stream, the part that concerns the account, or nothing. */
type Share = 'all' | 'part' | 'none'

/** They say when and how the server ran, and hold nothing of any account's. */
const PUBLIC_STREAMS: readonly string[] = [streams.server, streams.custody, streams.settings]

export const createVisibility = (whole: Projections, principal: Principal) => {
  const { account } = principal
  const isOwn = (resource: { readonly arn: string }): boolean => owns(principal, resource)

  const ownership = new Map<string, boolean>()
  const ownsId = (id: string): boolean => {
    const resource = ownership.has(id) ? undefined : whole.directory.byId(id)
    if (resource) ownership.set(id, isOwn(resource))
    return ownership.get(id) ?? false
  }

  const subscribed = new Map<string, { count: number; revision: number; ids: readonly string[] }>()
  /** Deleted ones too. It is looked up again only when the bus has changed, since a bus may have thousands. */
  const subscriberIdsOn = (bus: ResourceEntry): readonly string[] => {
    const [count, { revision }] = [whole.subscribers.countOn(bus.id), whole.streams.headOf(bus.stream)]
    const kept = subscribed.get(bus.id)
    if (kept?.count === count && kept.revision === revision) return kept.ids
    const ids = whole.directory.subscribersOf(bus.id).flatMap((resource) => (isOwn(resource) ? resource.id : []))
    subscribed.set(bus.id, { count, revision, ids })
    return ids
  }

  const isGuestOn = (id: string): boolean => {
    const resource = ownsId(id) ? undefined : whole.directory.byId(id)
    if (resource?.kind !== 'bus' || resource.imported) return false
    const bus = whole.buses.byId(id)
    return (bus !== undefined && isOpenTo(bus, principal)) || subscriberIdsOn(resource).length > 0
  }

  const knowsOf = (id: string): boolean => ownsId(id) || isGuestOn(id)

  /** A stream is named after an account or after a resource's id. One that is named otherwise is nobody's. */
  const shareOf = (stream: string): Share => {
    const [category, id] = [categoryOf(stream), idOf(stream)]
    if (PUBLIC_STREAMS.includes(stream)) return 'all'
    if (stream === streams.refusals) return 'part'
    if (category === 'deliveries' || category === 'undelivered') return knowsOf(id) ? 'part' : 'none'
    if (id.startsWith(`${account}:`) || ownsId(id)) return 'all'
    return category === 'events' && isGuestOn(id) ? 'part' : 'none'
  }

  return {
    account,
    isOwn,
    ownsId,
    ownsArn: (arn: string): boolean => parseArn(arn).account === account,
    isGuestOn,
    knowsOf,
    shareOf,
    subscriberIdsOn,
    /** Whether it is another account's subscriber on a bus of this one's. */
    hosts: (resource: ResourceEntry): boolean =>
      !isOwn(resource) && !!resource.busArn && ownsId(parseResourceArn(resource.busArn).id),
  }
}

export type Visibility = ReturnType<typeof createVisibility>
