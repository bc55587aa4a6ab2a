// No node reads another's clock. A node trusts its own lease for `leaseMs` from when it began a renewal, and declares
// another's lapsed only after more than that has gone by in renewals of its own. While the store is away nobody
// renews, so nobody lapses.
import type { NodeEvent } from './events.js'

const PAUSES_BEFORE_LAPSE = 4

/** Four of these outlast a lease by a fifth, which allows for clocks that run at different speeds. */
export const renewalPauseMs = (leaseMs: number): number => Math.ceil(0.3 * leaseMs)

export interface Member {
  readonly node: string
  /** The revisions of its last few renewals, oldest first. */
  readonly renewals: readonly number[]
  readonly turns: readonly string[]
}

/** The nodes that hold a lease, in order of id. */
export type Roster = readonly Member[]

export const memberOf = (roster: Roster, node: string | undefined): Member | undefined =>
  roster.find((member) => member.node === node)

export const holderOfTurn = (roster: Roster, key: string): string | undefined =>
  roster.find(({ turns }) => turns.includes(key))?.node

export const evolveRoster = (roster: Roster, event: NodeEvent, revision: number): Roster => {
  // Retention drops the joining of a node that has run for long.
  const member = memberOf(roster, event.node) ?? { node: event.node, renewals: [], turns: [] }
  const others = roster.filter((each) => each !== member)
  const changed = (change: Partial<Member>) =>
    [...others, { ...member, ...change }].sort((a, b) => (a.node < b.node ? -1 : 1))
  switch (event.type) {
    case 'NodeJoined':
    case 'NodeLeaseRenewed':
      return changed({ renewals: [...member.renewals, revision].slice(-PAUSES_BEFORE_LAPSE) })
    case 'NodeLeaseLapsed':
    case 'NodeLeft':
      return others
    case 'TurnTaken':
      return changed({ turns: [...member.turns, event.key] })
    case 'TurnEnded':
      return changed({ turns: member.turns.filter((key) => key !== event.key) })
  }
}

/** The members that have not renewed since that node's last `count` renewals began. */
const silentFor = (roster: Roster, node: string, count: number): Roster => {
  const sinceRevision = memberOf(roster, node)?.renewals.at(-count) ?? -1
  return roster.filter(({ renewals }) => (renewals.at(-1) ?? -1) < sinceRevision)
}

/** As that node sees it. Turns share a stream with renewals, so a run of its turns may be what keeps the other out. */
export const isAnyOverdue = (roster: Roster, node: string): boolean => silentFor(roster, node, 2).length > 0

export interface Renewal {
  readonly node: string
  readonly name: string
  /** Any other turn of the node's is one whose end could not be recorded at the time. */
  readonly turnsInUse: ReadonlySet<string>
}

export const renew = (roster: Roster, { node, name, turnsInUse }: Renewal): NodeEvent[] => {
  const own = memberOf(roster, node)
  if (!own) return [{ type: 'NodeJoined', node, name }]
  const silent = silentFor(roster, node, PAUSES_BEFORE_LAPSE)
  return [
    { type: 'NodeLeaseRenewed', node },
    ...silent.map(({ node }) => ({ type: 'NodeLeaseLapsed', node }) as const),
    ...own.turns.filter((key) => !turnsInUse.has(key)).map((key) => ({ type: 'TurnEnded', node, key }) as const),
  ]
}
