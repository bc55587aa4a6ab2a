/**
 * How many calls one subscriber may have in flight, while the node has `calls` of its `callsMax` in flight or about to
 * be. Each holds a socket, and targets that hang must neither use them all up nor shut out the others.
 */
export const concurrencyShare = (calls: number, callsMax: number): number => {
  if (3 * calls < callsMax) return 256
  return 3 * calls < 2 * callsMax ? 8 : 1
}
