import * as E from 'fp-ts/lib/Either.js'
import type { QueryPorts } from '../queries/sources.js'
import { Background } from '../runtime/background.js'
import { checkpointRegularly } from '../storage/projector/checkpoints.js'
import type { Node } from '../cluster/node.js'
import { storeOutageEnded } from '../cluster/server-events.js'
import { createSharedNode } from '../cluster/shared-node.js'
import { createSoleNode } from '../cluster/sole-node.js'
import type { Context } from '../runtime/context.js'
import { CommandHandler } from '../runtime/command-handler.js'
import type { Ports } from './ports.js'
import { Projector } from '../storage/projector/projector.js'
import type { Settings } from '../settings/settings.js'
import { StoreOutages } from '../runtime/store-outages.js'
import { LedgerFollower } from '../runtime/ledger-follower.js'
import { hidingErased } from '../storage/event-store/erasing.js'

/** Starts what both the API and delivery rely on: the projections that follow the ledger, and the command handler. */
export const startCore = async (ports: Ports, settings: Settings) => {
  const { ledger, tables, evaluator, random, log, nodeName, veto } = ports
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
    record: (sinceMs) => commandHandler.recordOutage((nowMs) => storeOutageEnded(context, sinceMs, nowMs)),
    probe: () => follower.catchUp(),
    onBegin() {
      log.warn({}, 'The store is away. Until it is back, nothing is sent and nothing ages')
      clock.at(0, () =>
        background.retryInBackground('recording an outage of the store', async () => storeOutages.recordPending()),
      )
    },
    onEnd() {
      log.info({}, 'The store is back')
      background.retryNow()
    },
  })
  const follower = new LedgerFollower(
    ledger,
    projector,
    ports.clock,
    storeOutages,
    nodeName === undefined ? Infinity : settings.leaseMs,
  )
  const commandHandler = new CommandHandler(ledger, projector, follower, ports.clock, storeOutages, random)
  const following = follower.follow().catch(fail)
  const context: Context = {
    clock,
    random,
    log,
    settings,
    projections,
    storeOutages,
    transact: (stream, origin, decide) =>
      background.track(
        commandHandler.transact(
          stream,
          origin,
          veto ? (nowMs) => E.tap(decide(nowMs), (events) => veto(stream, events)) : decide,
        ),
      ),
    catchUp: () => node.catchUp(),
    withLock: (key, work) => node.withLock(key, work),
    fence: (stream) => (nodeName === undefined ? Promise.resolve() : commandHandler.fence(stream)),
    onRecorded: (listener) => projector.onRecorded(listener),
    onRecordedElsewhere: (listener) =>
      projector.onRecorded((each) => projector.ownRecords.has(each.hash) || listener(each)),
    inBackground: (what, work) => background.retryInBackground(what, work),
  }
  const node: Node =
    nodeName === undefined
      ? createSoleNode(context)
      : createSharedNode(context, commandHandler, follower, ports.clock, nodeName)

  checkpointRegularly(projector, clock)

  const sources: QueryPorts = {
    ledger: hidingErased(ledger, projections.erasures),
    evaluate: (evaluation) => evaluator.evaluate(evaluation),
    nowMs: () => clock.nowMs(),
    async projections() {
      await node.catchUp()
      return projections
    },
    savedTables: () => (projector.checkpoint(), tables),
    waitFor: (stream, revision, { signal }) => follower.waitFor(stream, revision, signal),
  }

  return {
    context,
    background,
    commandHandler,
    follower,
    projector,
    node,
    sources,
    following,
    failure,
    hasFailed: () => hasFailed,
  }
}
