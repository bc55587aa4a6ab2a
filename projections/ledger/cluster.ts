import { holderAfter, isHandover } from '../../domain/server/cluster/events.js'
import { evolveClusterMembers, memberOf, type ClusterMembers } from '../../domain/server/cluster/members.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

const NOBODY: ClusterMembers = []

/** The nodes that share the ledger, and which of them delivers each bus. */
export const createCluster = (tables: Tables) => {
  const members = tables.resident<string, ClusterMembers>('roster')
  const holders = tables.resident<string, string>('holders')

  const clusterMembers = (): ClusterMembers => members.get(streams.nodes) ?? NOBODY

  const setHolder = (stream: string, node: string | undefined): void =>
    node === undefined ? holders.delete(idOf(stream)) : holders.set(idOf(stream), node)

  return projection({
    name: 'cluster',

    on: {
      nodes: ({ event }) => members.set(streams.nodes, evolveClusterMembers(clusterMembers(), event)),
      deliveries: ({ stream, event }) => isHandover(event) && setHolder(stream, holderAfter(event)),
    },

    startFrom: ({ stream, carried }) => carried && setHolder(stream, carried.holder),

    clusterMembers,
    /** The node that took the bus over and has not handed it back, even if its lease has lapsed. */
    lastHolderOf: (busId: string) => holders.get(busId),
    holderOf: (busId: string) => memberOf(clusterMembers(), holders.get(busId))?.node,
  })
}
