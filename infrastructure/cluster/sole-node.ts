import { opensLog } from '../../domain/catalogue.js'
import type { Context } from '../runtime/context.js'
import type { EffectRunner } from '../delivery/effect-runner.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'
import type { Node } from './node.js'
import { recordOfServer, serverStarted } from './server-events.js'

/** Creates the node for a ledger that this process has locked. As the only writer, it needs no lease. */
export const createSoleNode = (context: Context): Node => {
  let delivery: EffectRunner | undefined
  return {
    maxWaitMs: 0,
    async join() {
      await recordOfServer(context, () => [serverStarted(context)])
      context.storeOutages.start()
    },
    catchUp: () => undefined,
    withLock: createKeyedMutex(),
    holdsLease: () => true,
    isLeader: () => true,

    deliver(makeRunner) {
      delivery = makeRunner()
      delivery.take(context.projections.busIds())
      context.onRecorded((recorded) => {
        delivery?.observe(recorded)
        // Taking a log reads what the projections hold of it, so that comes second, or a pipe's creation would count twice.
        if (opensLog(recorded.event)) delivery?.take([recorded.event.id])
      })
    },

    drain: () => delivery?.drain(),

    async leave(isClean) {
      if (isClean) await recordOfServer(context, () => [{ type: 'ServerStopped' }])
    },
  }
}
