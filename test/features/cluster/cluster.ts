import * as E from 'fp-ts/lib/Either.js'
import { onTestFinished } from 'vitest'
import { apiOf } from '../../../infrastructure/api/apis.js'
import { collect, inspectorOver, rowsFrom } from '../../../infrastructure/queries/inspector.js'
import { pagesAfter } from '../../../infrastructure/storage/event-store/reading.js'
import { fromRecord } from '../../../infrastructure/storage/event-store/record-format.js'
import { waitUntil } from '../../../infrastructure/support/clock.js'
import { DEFAULT_SETTINGS } from '../../../infrastructure/settings/settings.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { Harness } from '../../../infrastructure/testing/bus/harness.js'
import { Process } from '../../../infrastructure/testing/fakes/process.js'
import { createVirtualClock } from '../../../infrastructure/testing/fakes/virtual-clock.js'
import { rawEntry, ROLE } from '../../support/scene.js'

const CALLER = { account: '000000000000', region: 'us-east-1', keyLabel: 'tester', verified: false, requestId: 'r' }

/** Nodes on one memory ledger and one virtual clock. `sent` says which node made each request. */
export const startCluster = async (names, chosen = {}) => {
  const settings = { ...DEFAULT_SETTINGS, ...chosen }
  const clock = createVirtualClock()
  const { ports, scripts, logged, sources } = new Harness(clock, 1, settings)
  const sent = []
  const failures = []
  const nodes = {}

  const join = async (name, ownSettings = {}) => {
    const link = { isAway: false, lag: undefined, appendMs: 0, readMs: 0, conflicts: 0, gate: undefined }
    const pause = (spanMs) => spanMs > 0 && waitUntil(clock, clock.nowMs() + spanMs)
    const append = async (stream, ...rest) => {
      await link.gate?.(stream)
      await pause(link.appendMs)
      const result = await ports.ledger.append(stream, ...rest)
      if (result.kind === 'conflict') link.conflicts++
      return result
    }
    const unlessAway =
      (call) =>
      (...args) =>
        link.isAway ? Promise.reject(new Error('The store is away')) : call(...args)
    const ledger = {
      ...ports.ledger,
      append: unlessAway(append),
      lastPosition: unlessAway(ports.ledger.lastPosition),
      async *follow(...from) {
        for await (const page of ports.ledger.follow(...from)) {
          await link.lag
          await pause(link.readMs)
          yield page
        }
      },
    }
    const exchange = (request, body, deliveryRef) => {
      sent.push({ node: name, body: Buffer.from(body).toString(), atMs: clock.nowMs() })
      return ports.transport.exchange(request, body, deliveryRef)
    }
    const own = { ...ports, ledger, tables: createMemoryTables(), transport: { exchange }, nodeName: name }
    const subscriberLog = []
    const logSink = async (lines) => void subscriberLog.push(...lines.trim().split('\n').map(JSON.parse))
    const process = new Process(() => ({ ...own, logSink }), { ...settings, ...ownSettings })
    const runtime = await process.started
    void runtime.failure.then((error) => failures.push(error))
    const call = async (operation, request, api = apiOf(operation)) => {
      const result = await runtime.service(api, operation, request, CALLER)
      if (E.isLeft(result)) throw Object.assign(new Error(result.left.message), { code: result.left.code })
      return result.right
    }
    const node = {
      link,
      runtime,
      subscriberLog,
      call,
      context: runtime.context,
      inspector: inspectorOver(rowsFrom(runtime.sourcesFor(CALLER))),
      publish: (EventBusArn, ...events) =>
        call('PutRawEvents', { EventBusArn, Entries: events.map((each) => (each.Data ? each : rawEntry(each))) }),
      kill: () => process.kill(),
      freeze: () => process.killSwitch.freeze(),
      thaw: () => process.killSwitch.thaw((action) => clock.soon(action)),
      stop: () => clock.runUntil(process.stop()),
    }
    await clock.advance(0)
    return (nodes[name] = node)
  }

  for (const name of names) await join(name)
  onTestFinished(() => {
    for (const node of Object.values(nodes)) node.kill()
    if (failures.length > 0) throw failures[0]
  })

  const { call } = nodes[names[0]]
  const { ConnectionArn } = await call('CreateConnection', {
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const { ApiDestinationArn: TargetArn } = await call('CreateApiDestination', {
    Name: 'hook',
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: 'https://partner.test/hook',
  })
  const recorded = async (type) =>
    (await collect(pagesAfter(ports.ledger, 0n)))
      .flat()
      .map(fromRecord)
      .filter(({ event }) => event.type === type)

  return {
    nodes,
    join,
    clock,
    sent,
    logged,
    recorded,
    secrets: ports.secrets,
    sources: sources.in(CALLER),
    TargetArn,
    answer: (...answers) => scripts.set('*', answers),
    subscriberOn: (EventBusArn, Name = 'ship') => ({
      Name,
      EventBusArn,
      InvokeConfiguration: { TargetArn, RoleArn: ROLE },
    }),
    /** A bus with one subscriber. */
    async bus(Name, members = {}) {
      const { EventBusArn } = await call('CreateEventBus', { Name })
      const { SubscriberArn } = await call('CreateSubscriber', { ...this.subscriberOn(EventBusArn), ...members })
      await clock.advance(0)
      const holder = async () =>
        (await recorded('DeliveryTakenOver')).findLast(({ stream }) => stream.endsWith(EventBusArn.slice(-25))).event
          .name
      return { EventBusArn, SubscriberArn, holder }
    },
  }
}
