import { streams } from '../../domain/event-sourcing/streams.js'
import { isScopedCopy } from '../../projections/ledger/uptime.js'
import { OperatorError } from '../support/operator-error.js'
import { finishInterruptedChanges } from '../api/operations/interrupted-changes.js'
import type { Service } from '../api/service.js'
import { applyConfigured } from '../declarations/configured.js'
import { createDeclaredSigning } from '../declarations/signing.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import type { Node } from '../cluster/node.js'
import { recordOfServer } from '../cluster/server-events.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import { sweepSecrets } from './secret-sweep.js'
import type { Pipes } from '../pipes/pipes.js'

/** Prepares a server to take calls. An imported ledger gets no declared resources while its delivery is disabled. */
export const startUp = async (
  context: Context,
  node: Node,
  service: Service,
  secrets: SecretStore,
  pipes: Pipes,
): Promise<void> => {
  const { clock, projections, settings } = context
  if (settings.releaseImported && isScopedCopy(projections))
    throw new OperatorError('This ledger was made from a scoped bundle. It is not whole, and can never be released.')
  const signing = createDeclaredSigning(context, secrets)
  await node.join()
  signing.followOtherNodes()
  clock.onLeap((fromMs, toMs) => recordOfServer(context, () => [{ type: 'ClockLeapt', fromMs, toMs }]))
  if (isScopedCopy(projections)) return
  await finishInterruptedChanges(context, secrets, pipes, node)
  if (settings.releaseImported)
    await recordOrFail(context, streams.importState, { cause: 'server' }, () =>
      projections.isHeld() ? [{ type: 'LedgerReleased' }] : [],
    )
  if (!projections.isHeld()) {
    await sweepSecrets(context, secrets, node)
    // Signing comes first, because other nodes deliver for a declared subscriber as soon as it exists.
    await signing.apply()
    await applyConfigured(context, service, secrets)
    signing.check()
  }
}
