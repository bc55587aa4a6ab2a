import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../secrets/secret-store.js'
import { finishTransition } from './bus-commands.js'
import { settleClaim } from './claims.js'
import { endGraceWhenDue } from './event-source-commands.js'
import { finishProvisioning } from './subscriber-commands.js'
import { runWhenDue } from './when-due.js'

/** Takes up what a node that has gone left half done. A claim younger than `patienceMs` may be a live node's. */
export const finishInterruptedChanges = async (
  context: Context,
  secrets: SecretStore,
  patienceMs: number,
): Promise<void> => {
  const { buses, subscribers, eventSources } = context.projections
  for (const bus of buses.all()) {
    const { arn, claim } = bus
    if (claim)
      await runWhenDue(context, claim.sinceMs + patienceMs, `settling a claim on ${arn}`, () =>
        settleClaim(context, arn, claim.subscriberId),
      )
    await finishTransition(context, bus)
  }
  for (const subscriber of subscribers.all()) await finishProvisioning(context, subscriber)
  for (const source of eventSources.all()) await endGraceWhenDue(context, secrets, source)
}
