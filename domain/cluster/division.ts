/**
 * Which node should deliver each bus. None gets more than its share, and within that a bus stays where it is, because
 * moving one pauses it. Nodes that have read the same records agree.
 */
export const divide = (
  busIds: readonly string[],
  nodes: readonly string[],
  holderOf: (busId: string) => string | undefined,
): Map<string, string> => {
  const share = Math.ceil(busIds.length / nodes.length)
  const loads = nodes.map((node) => ({ node, buses: 0 }))
  const division = new Map<string, string>()
  const give = (busId: string, load: (typeof loads)[number]): void => {
    load.buses++
    division.set(busId, load.node)
  }
  const inOrder = busIds.toSorted()
  for (const busId of inOrder) {
    const holder = loads.find(({ node }) => node === holderOf(busId))
    if (holder && holder.buses < share) give(busId, holder)
  }
  for (const busId of inOrder)
    if (!division.has(busId))
      give(
        busId,
        loads.reduce((least, load) => (load.buses < least.buses ? load : least)),
      )
  return division
}

/** One node's part of a destination's rate. Whole parts never add up to more than the rate in any second. */
export const shareOfRate = (ratePerSecond: number, nodes: number): number =>
  Math.floor(ratePerSecond / nodes) || ratePerSecond / nodes
