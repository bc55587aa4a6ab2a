import type { SecretStore } from '../storage/secrets/secret-store.js'
import type { Node } from '../cluster/node.js'
import type { Context } from '../runtime/context.js'

/**
 * How many leases to wait before erasing. A secret is stored before the event that refers to it, and another node may
 * be between the two.
 */
const LEASES_OF_GRACE = 120

/** Erases the secrets that a crash left with nothing referring to them. Await it before taking calls. */
export const sweepSecrets = async (context: Context, secrets: SecretStore, node: Node): Promise<void> => {
  const { clock, projections } = context
  const unused = (refs: readonly string[]): string[] => {
    const inUse = new Set(projections.secretRefs())
    return refs.filter((ref) => !inUse.has(ref))
  }
  const orphans = unused(await secrets.refs())
  const erase = async (): Promise<void> => {
    await node.catchUp()
    await secrets.erase(unused(orphans))
  }
  if (node.maxWaitMs === 0) await erase()
  else clock.at(clock.nowMs() + LEASES_OF_GRACE * node.maxWaitMs, () => context.inBackground('erasing secrets', erase))
}
