import { ownerAfter, isHandover } from '../../domain/server/cluster/events.js'
import { evolveClusterMembers, memberOf, type ClusterMembers } from '../../domain/server/cluster/members.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

const NO_MEMBERS: ClusterMembers = []

/** Tracks the nodes that share the ledger, and which of them owns each bus's deliveries. */
export const createCluster = (tables: Tables) => {
  const members = tables.resident<string, ClusterMembers>('roster')
  const owners = tables.resident<string, string>('holders')

  const clusterMembers = (): ClusterMembers => members.get(streams.nodes) ?? NO_MEMBERS

  const setOwner = (stream: string, node: string | undefined): void =>
    node === undefined ? owners.delete(idOf(stream)) : owners.set(idOf(stream), node)

  return projection({
    name: 'cluster',

    on: {
      nodes: ({ event }) => members.set(streams.nodes, evolveClusterMembers(clusterMembers(), event)),
      deliveries: ({ stream, event }) => isHandover(event) && setOwner(stream, ownerAfter(event)),
    },

    startFrom: ({ stream, carried }) => carried && setOwner(stream, carried.holder),

    clusterMembers,
    /** Returns the node that took the bus over and has not handed it back, even if its lease has lapsed. */
    lastBusOwnerOf: (busId: string) => owners.get(busId),
    busOwnerOf: (busId: string) => memberOf(clusterMembers(), owners.get(busId))?.node,
  })
}
