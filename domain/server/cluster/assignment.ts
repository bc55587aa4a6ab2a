/**
 * Which node should deliver each bus. No two differ by more than one bus, and within that a bus stays where it
 * is, because moving one pauses it. Nodes that have read the same records agree.
 */
export const divide = (
  busIds: readonly string[],
  nodes: readonly string[],
  holderOf: (busId: string) => string | undefined,
): Map<string, string> => {
  const share = Math.floor(busIds.length / nodes.length)
  let leftOver = busIds.length % nodes.length
  const loads = nodes.map((node) => ({ node, buses: 0 }))
  const division = new Map<string, string>()
  const give = (busId: string, load: (typeof loads)[number]): void => {
    load.buses++
    division.set(busId, load.node)
  }
  const inOrder = busIds.toSorted()
  for (const busId of inOrder) {
    const held = holderOf(busId)
    const holder = loads.find(({ node }) => node === held)
    if (holder && (holder.buses < share || (holder.buses === share && leftOver-- > 0))) give(busId, holder)
  }
  const leastLoaded = () => loads.reduce((least, load) => (load.buses < least.buses ? load : least))
  for (const busId of inOrder) if (!division.has(busId)) give(busId, leastLoaded())
  return division
}

/** One node's part of a destination's rate. Whole parts never add up to more than the rate in any second. */
export const shareOfRate = (ratePerSecond: number, nodes: number): number =>
  Math.floor(ratePerSecond / nodes) || ratePerSecond / nodes
