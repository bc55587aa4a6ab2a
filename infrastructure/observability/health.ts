import type { EventStore } from '../storage/event-store/event-store.js'
import type { Node } from '../cluster/node.js'
import type { Context } from '../runtime/context.js'

/** How long a result is reused. Anyone may call the health check, so it must not load the store. */
const FRESH_MS = 1000
const TIMEOUT_MS = 3000

/** Resolves with whether the ledger can be written. The cause goes to the log, since it may name a path or a host. */
export type Health = () => Promise<boolean>

export const createHealth = ({ clock, log }: Context, ledger: EventStore, node: Node): Health => {
  let last: { readonly atMs: number; readonly isHealthy: Promise<boolean> } | undefined
  let probing: Promise<void> | undefined
  let wasHealthy = true

  const probe = async (): Promise<void> => {
    await ledger.probe?.()
    await node.catchUp()
    if (!node.holdsLease()) throw new Error("This node's lease could not be renewed")
  }

  const check = async (): Promise<boolean> => {
    let cancel: (() => void) | undefined
    const overdue = new Promise((_, reject) => {
      const giveUp = () => reject(new Error(`The ledger did not answer within ${TIMEOUT_MS} ms`))
      cancel = clock.at(clock.nowMs() + TIMEOUT_MS, giveUp)
    })
    try {
      // A store that hangs is not sent a second probe.
      await Promise.race([(probing ??= probe().finally(() => (probing = undefined))), overdue])
      if (!wasHealthy) log.info({}, 'The ledger can be written again')
      return (wasHealthy = true)
    } catch (err) {
      if (wasHealthy) log.error({ err }, 'The ledger cannot be written, so /health fails')
      return (wasHealthy = false)
    } finally {
      cancel?.()
    }
  }

  return () => {
    if (!last || clock.nowMs() - last.atMs >= FRESH_MS) last = { atMs: clock.nowMs(), isHealthy: check() }
    return last.isHealthy
  }
}
