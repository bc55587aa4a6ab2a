import type { Caller } from '../../domain/recorded.js'
import { streams } from '../../domain/streams.js'
import { finishInterruptedChanges } from '../api/operations/interrupted-changes.js'
import { createService, type Service } from '../api/service.js'
import { createWebhooks, type Webhooks } from '../api/webhooks.js'
import { applyDeclarations } from '../declarations/apply.js'
import type { Evaluator } from '../expressions/evaluator.js'
import { evidenceOf, type Sources } from '../inspection/sources.js'
import type { LedgerStore } from '../ledger/ledger-store.js'
import { readerOf } from '../ledger/reading.js'
import { createHealth, type Health } from '../observability/health.js'
import { LiveLogs, type LogSink } from '../observability/live-logs.js'
import type { SecretStore } from '../secrets/secret-store.js'
import type { TableStore } from '../tables/table-store.js'
import { createApiDestinationTarget } from '../targets/api-destination-target.js'
import { createForwarder, type ForwardListener } from '../targets/forwarder.js'
import type { HttpTransport } from '../targets/http-transport.js'
import { ServiceTargets } from '../targets/service-targets.js'
import { checkSignedDestinations } from '../targets/webhook-signing.js'
import { Background } from './background.js'
import { BusEventLog } from './bus-event-log.js'
import type { Chance } from './chance.js'
import type { Clock } from './clock.js'
import type { Node } from './cluster/node.js'
import { recordOfServer } from './cluster/server-events.js'
import { createSharedNode } from './cluster/shared-node.js'
import { createSoleNode } from './cluster/sole-node.js'
import type { Context } from './context.js'
import { Courier } from './courier.js'
import { Delivery } from './delivery.js'
import { Journal } from './journal.js'
import type { Log } from './log.js'
import { Projector } from './projector.js'
import { Publisher } from './publisher.js'
import { recentRequests } from './recent-requests.js'
import { recordOrFail } from './record.js'
import { Retention } from './retention.js'
import { sweepSecrets } from './secret-sweep.js'
import type { Settings } from './settings.js'

/** The most history that a start after a crash has to project, and that one checkpoint has to write. */
const CHECKPOINT_INTERVAL_MS = 1000
/** Each busy subscriber adds rows to a checkpoint, so with thousands it comes less often, to take this share of the time. */
const CHECKPOINT_SHARE = 0.04
const CHECKPOINT_INTERVAL_MS_MAX = 10_000

/** Everything that the bus needs from the world. Whoever opens these also closes them. */
export interface Ports {
  readonly ledger: LedgerStore
  readonly tables: TableStore
  readonly secrets: SecretStore
  readonly transport: HttpTransport
  readonly evaluator: Evaluator
  readonly clock: Clock
  readonly chance: Chance
  readonly log: Log
  /** Where subscribers' log records go. Absent, they are made only when asked for. */
  readonly logSink?: LogSink
  /** What operators know this process by. Give it exactly when other nodes may write the same ledger. */
  readonly nodeName?: string
  /** The step of a resume that can fail on AWS. Absent, it always succeeds. */
  readonly mayResume?: (subscriberArn: string) => boolean
  /** Told of each call to another bus of this ledger, which no transport or route sees. */
  readonly onForward?: ForwardListener
}

export interface Runtime {
  readonly context: Context
  readonly service: Service
  /** The names that the service answers to. */
  readonly operations: readonly string[]
  readonly webhooks: Webhooks
  /** What the investigations work on. A redrive is recorded as that caller's. */
  readonly sourcesFor: (caller: Caller) => Sources
  readonly health: Health
  readonly subscriberLogs: LiveLogs
  /** Resolves with the cause if the bus can no longer work. It should then be closed. */
  readonly failure: Promise<unknown>
  /** Resolves when nothing is left but to wait for a timer or a caller. */
  idle(): Promise<void>
  /** Finishes the calls and attempts in flight, and records them. */
  close(): Promise<void>
}

const HELD =
  'This ledger was imported, so nothing is sent and nothing ages out. To deliver, start with --release-imported.'

/** Starts a bus on whatever its ledger holds. */
export const startRuntime = async (ports: Ports, settings: Settings): Promise<Runtime> => {
  const { ledger, tables, secrets, transport, evaluator, chance, log, nodeName, mayResume } = ports
  const projector = new Projector(ledger, tables)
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
  const journal = new Journal(ledger, projector, ports.clock, nodeName === undefined ? Infinity : settings.leaseMs)
  const following = journal.follow().catch(fail)
  const context: Context = {
    clock,
    chance,
    log,
    settings,
    projections,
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

  let isCheckpointDue = false
  let checkpointIntervalMs = CHECKPOINT_INTERVAL_MS
  projector.onRecorded(() => {
    if (isCheckpointDue) return
    isCheckpointDue = true
    clock.at(clock.nowMs() + checkpointIntervalMs, () => {
      isCheckpointDue = false
      const startedMs = clock.nowMs()
      projector.checkpoint()
      const affordableMs = Math.min((clock.nowMs() - startedMs) / CHECKPOINT_SHARE, CHECKPOINT_INTERVAL_MS_MAX)
      checkpointIntervalMs = Math.max(CHECKPOINT_INTERVAL_MS, affordableMs)
    })
  })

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
  const subscriberLogs = new LiveLogs(
    context,
    ports.logSink,
    () => evidenceOf(sources, {}),
    ({ hash }) => projector.expected.has(hash),
  )

  const busEvents = new BusEventLog(ledger)
  const apiDestinations = createApiDestinationTarget(context, secrets, transport)
  const publisher = new Publisher(context, journal, busEvents)
  // Closing cancels the context's timers, and then waits for calls that only their deadlines may end.
  const services = new ServiceTargets(settings, ports.clock, createForwarder(publisher, ports.onForward))
  const webhooks = createWebhooks(context, publisher, secrets)
  const { service, operations } = createService(context, {
    publisher,
    secrets,
    baseUrl: webhooks.baseUrl,
    mayResume,
  })
  let recent
  try {
    recent = await recentRequests(context, readerOf(ledger))
    await node.join()
    clock.onLeap((fromMs, toMs) => recordOfServer(context, () => [{ type: 'ClockLeapt', fromMs, toMs }]))
    await finishInterruptedChanges(context, secrets, node)
    if (settings.releaseImported)
      await recordOrFail(context, streams.custody, { cause: 'server' }, () =>
        projections.isHeld() ? [{ type: 'LedgerReleased' }] : [],
      )
    if (!projections.isHeld()) {
      await sweepSecrets(context, secrets, node)
      await applyDeclarations(context, service, secrets)
      checkSignedDestinations(context)
    }
  } catch (error) {
    await background.close()
    await node.leave(false)
    journal.stop()
    throw error
  }
  const beginDelivering = (): void => {
    apiDestinations.start()
    const courier = new Courier(context, busEvents, evaluator, apiDestinations, services)
    node.deliver((tenure) => new Delivery(context, background, busEvents, courier, tenure).remembering(recent))
    new Retention(
      context,
      ledger,
      () => projector.checkpoint(),
      () => node.isLeader(),
    ).start()
  }
  if (!projections.isHeld()) beginDelivering()
  else {
    log.warn({}, HELD)
    // Another node may release it, and this one is then given its share of the buses.
    context.onRecorded(({ event }) => event.type === 'LedgerReleased' && clock.at(0, beginDelivering))
  }

  return {
    context,
    service: (...call) => background.track(service(...call)),
    operations,
    webhooks: { ...webhooks, receive: (arrival) => background.track(webhooks.receive(arrival)) },
    sourcesFor: (caller) => ({
      ...sources,
      record: (stream, decide) => context.transact(stream, { cause: 'Redrive', caller }, decide),
    }),
    health: createHealth(context, ledger, node),
    subscriberLogs,
    failure,
    idle: () => background.idle(),
    async close() {
      node.drain()
      await background.close()
      await subscriberLogs.close()
      try {
        await node.leave(!hasFailed && !background.hasGivenUp)
        if (!hasFailed) projector.checkpoint()
      } finally {
        journal.stop()
        await Promise.all([following, services.close()])
      }
    },
  }
}
