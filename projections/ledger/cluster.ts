import { holderAfter, type HandoverEvent, type NodeEvent } from '../../domain/server/cluster/events.js'
import { evolveClusterMembers, memberOf, type ClusterMembers } from '../../domain/server/cluster/members.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Tables } from '../tables/tables.js'

const NOBODY: ClusterMembers = []

/** The nodes that share the ledger, and which of them delivers each bus. */
export const createCluster = (tables: Tables) => {
  const clusterMemberss = tables.resident<string, ClusterMembers>('roster')
  const holders = tables.resident<string, string>('holders')

  const clusterMembers = (): ClusterMembers => clusterMemberss.get(streams.nodes) ?? NOBODY

  const setHolder = (stream: string, node: string | undefined): void =>
    node === undefined ? holders.delete(idOf(stream)) : holders.set(idOf(stream), node)

  return {
    apply: ({ event }: RecordedEvent<NodeEvent>) =>
      clusterMemberss.set(streams.nodes, evolveClusterMembers(clusterMembers(), event)),
    applyHandover: (stream: string, event: HandoverEvent) => setHolder(stream, holderAfter(event)),
    startFrom: ({ stream, carried }: StreamCut) => carried && setHolder(stream, carried.holder),

    clusterMembers,
    /** The node that took the bus over and has not handed it back, even if its lease has lapsed. */
    lastHolderOf: (busId: string) => holders.get(busId),
    holderOf: (busId: string) => memberOf(clusterMembers(), holders.get(busId))?.node,
  }
}
