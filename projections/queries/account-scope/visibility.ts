// Decides what one account may see: its own resources, and part of any other account's bus that is open to it or to
// which it has subscribed.
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { isOpenTo, owns, type Principal } from '../../../domain/policy/authorize.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'

/** Thrown when a query reads something that cannot be divided by account. */
export class OutOfScope extends Error {
  constructor(what: string) {
    super(`This needs ${what} of every account. Ask with an operator's access key, or give --ledger.`)
  }
}

/** All of a stream, the part that concerns the account, or nothing. */
type Access = 'all' | 'part' | 'none'

/** These streams say when and how the server ran, and hold nothing of any account's. */
const PUBLIC_STREAMS: readonly string[] = [streams.server, streams.importState, streams.settings]

export const createVisibility = (unscoped: Projections, principal: Principal) => {
  const { account } = principal
  const isOwn = (resource: { readonly arn: string }): boolean => owns(principal, resource)

  const ownership = new Map<string, boolean>()
  const ownsId = (id: string): boolean => {
    const resource = ownership.has(id) ? undefined : unscoped.directory.byId(id)
    if (resource) ownership.set(id, isOwn(resource))
    return ownership.get(id) ?? false
  }

  const subscribed = new Map<string, { count: number; revision: number; ids: readonly string[] }>()
  /** Lists the account's subscribers on a bus, deleted ones too. A bus may have thousands, so the list is cached. */
  const subscriberIdsOn = (bus: ResourceEntry): readonly string[] => {
    const [count, { revision }] = [unscoped.subscribers.countOn(bus.id), unscoped.streams.headOf(bus.stream)]
    const cached = subscribed.get(bus.id)
    if (cached?.count === count && cached.revision === revision) return cached.ids
    const ids = unscoped.directory.subscribersOf(bus.id).flatMap((resource) => (isOwn(resource) ? resource.id : []))
    subscribed.set(bus.id, { count, revision, ids })
    return ids
  }

  const usesForeignBus = (id: string): boolean => {
    const resource = ownsId(id) ? undefined : unscoped.directory.byId(id)
    if (resource?.kind !== 'bus' || resource.imported) return false
    const bus = unscoped.buses.byId(id)
    return (bus !== undefined && isOpenTo(bus, principal)) || subscriberIdsOn(resource).length > 0
  }

  const knowsOf = (id: string): boolean => ownsId(id) || usesForeignBus(id)

  /** A stream is named after an account or a resource's id. No account may see one that is named otherwise. */
  const accessTo = (stream: string): Access => {
    const [category, id] = [categoryOf(stream), idOf(stream)]
    if (PUBLIC_STREAMS.includes(stream)) return 'all'
    if (stream === streams.refusals) return 'part'
    if (category === 'deliveries' || category === 'undelivered') return knowsOf(id) ? 'part' : 'none'
    if (id.startsWith(`${account}:`) || ownsId(id)) return 'all'
    return category === 'events' && usesForeignBus(id) ? 'part' : 'none'
  }

  return {
    account,
    isOwn,
    ownsId,
    ownsArn: (arn: string): boolean => parseArn(arn).account === account,
    usesForeignBus,
    knowsOf,
    accessTo,
    subscriberIdsOn,
    /** Whether the resource is another account's subscriber on one of this account's buses. */
    isForeignOnOwnBus: (resource: ResourceEntry): boolean =>
      !isOwn(resource) && !!resource.busArn && ownsId(parseResourceArn(resource.busArn).id),
  }
}

export type Visibility = ReturnType<typeof createVisibility>
