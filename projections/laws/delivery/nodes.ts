// Laws about several nodes that share one ledger.
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { ownerAfter, isHandover } from '../../../domain/server/cluster/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { law, type LawContext } from '../law.js'

/** Returns a function that gives the node that owned a bus before a record. Call it with every handover. */
const trackOwners = ({ projections }: LawContext) => {
  const owners = new Map<string, string | undefined>()
  return ({ stream, event }: RecordedEvent<DomainEvent>): string | undefined => {
    const owner = owners.has(stream) ? owners.get(stream) : projections.streams.truncationOf(stream).holder
    owners.set(stream, isHandover(event) ? ownerAfter(event) : owner)
    return owner
  }
}

export const onlyHolderRecords = law({
  name: 'only-holder-records',
  statement: 'Only the node that took a bus over records its matches, attempts and ends, or hands it back.',
  watch(context) {
    const ownerBefore = trackOwners(context)
    /** A ledger that nodes have shared may later be used by a single server. */
    let isShared = false
    return {
      record(recorded) {
        const { event } = recorded
        if (event.type === 'ServerStarted') isShared = false
        if (isIn('nodes', recorded)) isShared = true
        if (!isIn('deliveries', recorded)) return undefined
        const owner = ownerBefore(recorded)
        // Any node may take a caller's redrive or dismissal.
        if (['DeliveryTakenOver', 'DeliveriesRedriven', 'DeliveriesDismissed'].includes(event.type)) return undefined
        const node = event.type === 'DeliveryHandedBack' ? event.node : recorded.node
        if (node === undefined) return isShared ? 'names no node, though nodes share the ledger' : undefined
        return node === owner
          ? undefined
          : `is by node ${node}, while ${owner ? `node ${owner}` : 'none'} owned the bus`
      },
    }
  },
})

export const takeoverFollowsRelease = law({
  name: 'takeover-follows-release',
  statement:
    'A node takes a bus over only once the last owner has handed it back, or has lapsed or left, and it says which.',
  watch(context) {
    const ownerBefore = trackOwners(context)
    const leased = new Set<string>()
    return {
      record(recorded) {
        const { event } = recorded
        if (event.type === 'NodeJoined' || event.type === 'NodeLeaseRenewed') leased.add(event.node)
        if (event.type === 'NodeLeaseLapsed' || event.type === 'NodeLeft') leased.delete(event.node)
        if (!isHandover(event)) return undefined
        const owner = ownerBefore(recorded)
        if (event.type !== 'DeliveryTakenOver') return undefined
        if (owner !== undefined && leased.has(owner)) return `takes the bus from node ${owner}, whose lease holds`
        return (owner !== undefined) === (event.afterLapse ?? false)
          ? undefined
          : `misstates whether the bus had been handed back`
      },
    }
  },
})
