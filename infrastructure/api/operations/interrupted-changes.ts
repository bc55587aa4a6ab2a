import { categoryOf } from '../../../domain/event-sourcing/streams.js'
import type { Node } from '../../cluster/node.js'
import { alignManagedRules } from '../../runtime/archives.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { settleClaim } from './claims.js'
import {
  endGraceWhenDue,
  finishProvisioning,
  finishTransition,
  retireSecretsWhenDue,
  runWhenDue,
} from './follow-ups.js'
import type { Pipes } from '../../pipes/pipes.js'
import { finishPipeTransition, watchPipeTransitions } from './pipes.js'

/** A claim younger than `claimTimeoutMs` is left for now, because it may be a live node's. */
const finishAll = async (
  context: Context,
  secrets: SecretStore,
  pipes: Pipes,
  claimTimeoutMs: number,
): Promise<void> => {
  const { buses, subscribers, eventSources } = context.projections
  for (const bus of buses.all()) {
    const { arn, claim } = bus
    if (claim)
      await runWhenDue(context, claim.sinceMs + claimTimeoutMs, `settling a claim on ${arn}`, () =>
        settleClaim(context, arn, claim.subscriberId),
      )
    await finishTransition(context, bus)
  }
  for (const subscriber of subscribers.all()) await finishProvisioning(context, subscriber)
  for (const source of eventSources.all()) await endGraceWhenDue(context, secrets, source)
  for (const destination of context.projections.apiDestinations.all())
    await retireSecretsWhenDue(context, secrets, destination)
  await alignManagedRules(context)
  await Promise.all(context.projections.pipes.all().map((pipe) => finishPipeTransition(context, pipes, pipe)))
}

const CAN_BE_HALF_DONE = new Set(['bus', 'subscriber', 'source', 'destination', 'archive'])

/**
 * Finishes what earlier servers left half done, and from then on what other nodes begin. It does not wait for a node to
 * leave, because one that is no longer a member can still have an append on its way.
 */
export const finishInterruptedChanges = (
  context: Context,
  secrets: SecretStore,
  pipes: Pipes,
  node: Node,
): Promise<void> => {
  const { clock } = context
  const finish = () => finishAll(context, secrets, pipes, node.maxWaitMs)
  let isDue = false
  context.onRecordedElsewhere(({ stream }) => {
    if (isDue || !CAN_BE_HALF_DONE.has(categoryOf(stream)) || node.maxWaitMs === 0) return
    isDue = true
    clock.at(clock.nowMs() + node.maxWaitMs, () => {
      isDue = false
      context.inBackground("finishing other nodes' changes", finish)
    })
  })
  watchPipeTransitions(context, pipes)
  return finish()
}
