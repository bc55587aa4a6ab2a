import { apiOf } from '../api/apis.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { withSetUps } from '../declarations/operations.js'
import { createDeclaredSigning } from '../declarations/signing.js'
import { createService, type Service } from '../api/service.js'
import { createWebhooks, type Webhooks } from '../api/webhooks/webhooks.js'
import { queryContextOf, type QueryPorts } from '../queries/sources.js'
import { readerOf } from '../storage/event-store/reading.js'
import { createHealth, type Health } from '../observability/health.js'
import { LiveLogs } from '../observability/live-logs.js'
import { createApiDestinationTarget } from '../delivery/targets/api-destinations/api-destination-target.js'
import { deliverySettingsOf } from '../delivery/targets/reach.js'
import { createForwarder } from '../delivery/targets/services/forwarder.js'
import { ServiceTargets } from '../delivery/targets/services/service-targets.js'
import { BusEventLog } from '../runtime/bus-event-log.js'
import type { Context } from '../runtime/context.js'
import { startCore } from './core.js'
import { Sender } from '../delivery/sender.js'
import { EffectRunner } from '../delivery/effect-runner.js'
import { recentRequests } from '../delivery/recent-requests.js'
import type { Ports } from './ports.js'
import { Publisher } from '../runtime/publisher.js'
import { Replays } from '../runtime/replays.js'
import { startSchedules } from '../runtime/schedules.js'
import { Retention } from '../runtime/retention.js'
import type { Settings } from '../settings/settings.js'
import { startUp } from './start-up.js'
import { createAwsSources } from '../pipes/aws/aws-sources.js'
import { PipeSender } from '../pipes/pipe-sender.js'
import { Pipes } from '../pipes/pipes.js'
import { Eraser } from '../runtime/erasure/eraser.js'

export interface Runtime {
  readonly context: Context
  readonly service: Service
  /** The names that the service answers to. */
  readonly operations: readonly string[]
  readonly webhooks: Webhooks
  /** Returns the ports that queries run on. A redrive is recorded as that caller's. */
  readonly sourcesFor: (caller: Caller) => QueryPorts
  readonly health: Health
  readonly subscriberLogs: LiveLogs
  readonly pipes: Pick<Pipes, 'executionsOf'>
  /** Resolves with the cause if the bus can no longer work. It should then be closed. */
  readonly failure: Promise<unknown>
  /** Resolves when nothing is left but to wait for a timer or a caller. */
  idle(): Promise<void>
  /** Finishes the calls and attempts in flight, and records them. */
  close(): Promise<void>
}

const DELIVERY_DISABLED =
  'This ledger was imported, so nothing is sent and nothing ages out. If it is a whole ledger, start with --release-imported to deliver.'

/** Starts a bus on whatever its ledger holds. */
export const startRuntime = async (ports: Ports, settings: Settings): Promise<Runtime> => {
  const { ledger, secrets, transport, evaluator, log } = ports
  const core = await startCore(ports, settings)
  const { context, background, commandHandler, follower, projector, node, sources } = core
  const { clock, projections } = context

  const isOwn = ({ hash }: { readonly hash: string }) => projector.ownRecords.has(hash)
  const subscriberLogs = new LiveLogs(context, ports.logSink, () => queryContextOf(sources, {}), isOwn)

  const busEvents = new BusEventLog(sources.ledger, projections.kept)
  const apiDestinations = createApiDestinationTarget(context, secrets, transport)
  const publisher = new Publisher(context, commandHandler, busEvents)
  // Closing cancels the context's timers, and then waits for calls that only their deadlines may end.
  const services = new ServiceTargets(
    settings,
    ports.clock,
    createForwarder(context, publisher, ports.onForward),
    projections.declarations.logicalIdsOf,
  )
  const pipes = new Pipes(
    { context, background, publisher, sources: ports.sources ?? createAwsSources(services, clock) },
    new PipeSender(context, busEvents, apiDestinations, services),
  )
  const webhooks = createWebhooks(context, publisher, secrets)
  const declaredSigning = createDeclaredSigning(context, secrets)
  const { service, operations } = createService(context, {
    publisher,
    pipes,
    secrets,
    baseUrl: webhooks.baseUrl,
    signingSecretsFor: (...destination) => declaredSigning.secretsForNew(...destination),
  })
  let recent
  try {
    recent = await recentRequests(context, readerOf(ledger))
    await startUp(context, node, service, secrets, pipes)
  } catch (error) {
    await background.close()
    await node.leave(false)
    follower.stop()
    throw error
  }
  const localCopies = {
    forget() {
      busEvents.forget()
      subscriberLogs.forget()
    },
    async purge(atAnySize?: boolean) {
      const inTables = await ports.tables.purge?.(() => projector.checkpoint(), atAnySize)
      const remains = [...(inTables?.remains ?? []), ...(await subscriberLogs.purge())]
      return { remains, caveats: inTables?.caveats ?? [] }
    },
  }
  new Eraser(context, ledger, localCopies, isOwn).start()
  const beginDelivering = (): void => {
    apiDestinations.start()
    const sender = new Sender(context, busEvents, evaluator, apiDestinations, services)
    node.deliver((ownership) =>
      new EffectRunner(context, background, busEvents, readerOf(ledger), sender, pipes, ownership).remembering(recent),
    )
    new Retention(
      context,
      ledger,
      () => {
        projector.checkpoint()
        ports.tables.returnSpace?.()
      },
      () => node.isLeader(),
    ).start()
    startSchedules(context)
    new Replays(context, sources.ledger, () => node.isLeader()).start()
  }
  if (!projections.isHeld()) beginDelivering()
  else {
    log.warn({}, DELIVERY_DISABLED)
    // Another node may release it, and this one is then given its share of the buses.
    context.onRecorded(({ event }) => event.type === 'LedgerReleased' && clock.at(0, beginDelivering))
  }

  const forCallers = withSetUps(context, service, secrets)
  return {
    context,
    service: (...call) => background.track(forCallers(...call)),
    operations,
    webhooks: { ...webhooks, receive: (arrival) => background.track(webhooks.receive(arrival)) },
    sourcesFor: (caller) => ({
      ...sources,
      deliverySettings: deliverySettingsOf(context, services),
      record: (cause, stream, decide) => context.transact(stream, { cause, caller }, decide),
      call: (name, input, { account, region }, expected) => {
        // Without access keys a caller sees every account, and acts as the one that owns the resource.
        const home = context.settings.accessKeys ? { region } : { account, region }
        return background.track(service(apiOf(name), name, input, { ...caller, ...home }, 'strict', expected))
      },
    }),
    health: createHealth(context, ledger, node),
    subscriberLogs,
    pipes,
    failure: core.failure,
    idle: () => background.idle(),
    async close() {
      node.drain()
      await background.close()
      await pipes.close()
      await subscriberLogs.close()
      try {
        await node.leave(!core.hasFailed() && !background.hasGivenUp)
        if (!core.hasFailed()) projector.checkpoint()
      } finally {
        follower.stop()
        await Promise.all([core.following, services.close()])
      }
    },
  }
}
