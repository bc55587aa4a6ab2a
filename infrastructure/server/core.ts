import type { Sources } from '../queries/sources.js'
import { Background } from '../runtime/background.js'
import { checkpointRegularly } from '../storage/projector/checkpoints.js'
import type { Node } from '../cluster/node.js'
import { storeOutageEnded } from '../cluster/server-events.js'
import { createSharedNode } from '../cluster/shared-node.js'
import { createSoleNode } from '../cluster/sole-node.js'
import type { Context } from '../runtime/context.js'
import { Journal } from '../runtime/command-handler.js'
import type { Ports } from './ports.js'
import { Projector } from '../storage/projector/projector.js'
import type { Settings } from '../settings/settings.js'
import { StoreOutages } from '../runtime/store-outages.js'

/** What the API and delivery both stand on: projections that follow the ledger, and the one way to write to it. */
export const startCore = async (ports: Ports, settings: Settings) => {
  const { ledger, tables, evaluator, chance, log, nodeName } = ports
  const projector = new Projector(ledger, tables, () =>
    log.info({}, 'There are no usable projections, so they are being built from the ledger'),
  )
  await projector.catchUp()
  const { projections, latestMs } = projector
  if (latestMs > ports.clock.nowMs())
    log.warn({ ledgerTime: new Date(latestMs) }, "The machine's clock is behind the ledger, whose time carries on")
  ports.clock.notBefore(latestMs)

  let hasFailed = false
  let announceFailure: (error: unknown) => void
  const failure = new Promise((resolve) => (announceFailure = resolve))
  const fail = (error: unknown): void => {
    hasFailed = true
    announceFailure(error)
  }
  const background = new Background(ports.clock, log, fail)
  const { clock } = background
  const storeOutages: StoreOutages = new StoreOutages(ports.clock, {
    record: (sinceMs) => journal.recordOutage((nowMs) => storeOutageEnded(context, sinceMs, nowMs)),
    probe: () => journal.catchUp(),
    onBegin() {
      log.warn({}, 'The store is away. Until it is back, nothing is sent and nothing ages')
      clock.at(0, () =>
        background.persist('recording an outage of the store', async () => storeOutages.recordPending()),
      )
    },
    onEnd() {
      log.info({}, 'The store is back')
      background.retryNow()
    },
  })
  const journal = new Journal(
    ledger,
    projector,
    ports.clock,
    storeOutages,
    nodeName === undefined ? Infinity : settings.leaseMs,
  )
  const following = journal.follow().catch(fail)
  const context: Context = {
    clock,
    chance,
    log,
    settings,
    projections,
    storeOutages,
    transact: (stream, origin, decide) => background.track(journal.transact(stream, origin, decide)),
    catchUp: () => node.catchUp(),
    inTurn: (key, work) => node.inTurn(key, work),
    fence: (stream) => (nodeName === undefined ? Promise.resolve() : journal.fence(stream)),
    onRecorded: (listener) => projector.onRecorded(listener),
    onRecordedElsewhere: (listener) =>
      projector.onRecorded((each) => projector.expected.has(each.hash) || listener(each)),
    inBackground: (what, work) => background.persist(what, work),
  }
  const node: Node =
    nodeName === undefined ? createSoleNode(context) : createSharedNode(context, journal, ports.clock, nodeName)

  checkpointRegularly(projector, clock)

  const sources: Sources = {
    ledger,
    evaluate: (evaluation) => evaluator.evaluate(evaluation),
    nowMs: () => clock.nowMs(),
    async projections() {
      await node.catchUp()
      return projections
    },
    savedTables: () => (projector.checkpoint(), tables),
    waitFor: (stream, revision, { signal }) => journal.waitFor(stream, revision, signal),
  }

  return { context, background, journal, projector, node, sources, following, failure, hasFailed: () => hasFailed }
}
