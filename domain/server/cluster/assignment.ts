/**
 * Assigns each bus to the node that should deliver it. No two nodes differ by more than one bus, and within that a bus
 * stays where it is, because moving one pauses it. Nodes that have read the same records agree.
 */
export const assignBuses = (
  busIds: readonly string[],
  nodes: readonly string[],
  ownerOf: (busId: string) => string | undefined,
): Map<string, string> => {
  const share = Math.floor(busIds.length / nodes.length)
  let leftOver = busIds.length % nodes.length
  const loads = nodes.map((node) => ({ node, buses: 0 }))
  const assignment = new Map<string, string>()
  const give = (busId: string, load: (typeof loads)[number]): void => {
    load.buses++
    assignment.set(busId, load.node)
  }
  const inOrder = busIds.toSorted()
  for (const busId of inOrder) {
    const current = ownerOf(busId)
    const owner = loads.find(({ node }) => node === current)
    if (owner && (owner.buses < share || (owner.buses === share && leftOver-- > 0))) give(busId, owner)
  }
  const leastLoaded = () => loads.reduce((least, load) => (load.buses < least.buses ? load : least))
  for (const busId of inOrder) if (!assignment.has(busId)) give(busId, leastLoaded())
  return assignment
}

/** One node's part of a destination's rate. Whole parts never add up to more than the rate in any second. */
export const shareOfRate = (ratePerSecond: number, nodes: number): number =>
  Math.floor(ratePerSecond / nodes) || ratePerSecond / nodes
