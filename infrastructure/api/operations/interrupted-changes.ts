import type { Context } from '../../runtime/context.js'
import { finishTransition } from './bus-commands.js'
import { settleClaim } from './claims.js'
import { finishProvisioning } from './subscriber-commands.js'

/** Takes up what the last server left half done. Run it at start-up, before serving. */
export const finishInterruptedChanges = async (context: Context): Promise<void> => {
  const { buses, subscribers } = context.projections
  for (const bus of buses.all()) {
    if (bus.claim) await settleClaim(context, bus.arn, bus.claim.subscriberId)
    await finishTransition(context, bus)
  }
  for (const subscriber of subscribers.all()) await finishProvisioning(context, subscriber)
}
