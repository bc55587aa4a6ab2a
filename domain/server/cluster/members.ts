// No node reads another's clock. A node trusts its own lease for `leaseMs` from when it began a renewal, and declares
// another's lapsed only after more than the other's has gone by in renewals of its own. While the store is away nobody
// renews, so nobody lapses.
import type { NodeEvent } from './events.js'

const PAUSES_BEFORE_LAPSE = 4

/** Four of these outlast a lease by a fifth, which allows for clocks that run at different speeds. */
export const renewalPauseMs = (leaseMs: number): number => Math.ceil(0.3 * leaseMs)

interface Member {
  readonly node: string
  readonly leaseMs: number
  /** By node: how many times that one has renewed since this one last did. */
  readonly missed: Readonly<Record<string, number>>
  /** The keys of the locks that it holds. */
  readonly turns: readonly string[]
}

/** The nodes that hold a lease, in order of id. */
export type ClusterMembers = readonly Member[]

export const memberOf = (members: ClusterMembers, node: string | undefined): Member | undefined =>
  members.find((member) => member.node === node)

export const holderOfLock = (members: ClusterMembers, key: string): string | undefined =>
  members.find(({ turns }) => turns.includes(key))?.node

const missedBy = ({ missed }: Member, node: string): number => missed[node] ?? 0

/** How many renewal pauses a node whose lease is `leaseMs` must wait before it declares the member's lease lapsed. */
const pausesToOutlast = (member: Member, leaseMs: number): number =>
  member.leaseMs > leaseMs ? Math.ceil((PAUSES_BEFORE_LAPSE * member.leaseMs) / leaseMs) : PAUSES_BEFORE_LAPSE

export const evolveClusterMembers = (members: ClusterMembers, event: NodeEvent): ClusterMembers => {
  const { node } = event
  // Retention drops the joining of a node that has run for long.
  const member = memberOf(members, node) ?? { node, leaseMs: 0, missed: {}, turns: [] }
  const others = members.filter((each) => each !== member)
  const changed = (change: Partial<Member>, rest = others) =>
    [...rest, { ...member, ...change }].sort((a, b) => (a.node < b.node ? -1 : 1))
  switch (event.type) {
    case 'NodeJoined':
    case 'NodeLeaseRenewed':
      return changed(
        { leaseMs: event.leaseMs, missed: {} },
        others.map((other) => ({ ...other, missed: { ...other.missed, [node]: missedBy(other, node) + 1 } })),
      )
    case 'NodeLeaseLapsed':
    case 'NodeLeft':
      return others
    case 'TurnTaken':
      return changed({ turns: [...member.turns, event.key] })
    case 'TurnEnded':
      return changed({ turns: member.turns.filter((key) => key !== event.key) })
  }
}

/**
 * Whether `node` finds another member late in renewing. Locks share a stream with renewals, so a run of its own locks
 * may be what keeps the other out.
 */
export const isAnyOverdue = (members: ClusterMembers, node: string): boolean => {
  const leaseMs = memberOf(members, node)?.leaseMs ?? 0
  return members.some((member) => missedBy(member, node) >= pausesToOutlast(member, leaseMs) / 2)
}

export const longestLeaseMs = (members: ClusterMembers): number => Math.max(0, ...members.map(({ leaseMs }) => leaseMs))

interface Renewal {
  readonly node: string
  readonly name: string
  readonly leaseMs: number
  /**
   * The locks that the node is using. Any other that it holds is one whose release could not be recorded at the time.
   */
  readonly locksInUse: ReadonlySet<string>
}

export const renew = (members: ClusterMembers, { node, name, leaseMs, locksInUse }: Renewal): NodeEvent[] => {
  const own = memberOf(members, node)
  if (!own) return [{ type: 'NodeJoined', node, name, leaseMs }]
  const silent = members.filter((member) => missedBy(member, node) >= pausesToOutlast(member, leaseMs))
  return [
    { type: 'NodeLeaseRenewed', node, leaseMs },
    ...silent.map(({ node }) => ({ type: 'NodeLeaseLapsed', node }) as const),
    ...own.turns.filter((key) => !locksInUse.has(key)).map((key) => ({ type: 'TurnEnded', node, key }) as const),
  ]
}
