import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { onTestFinished } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { fromRecord, toRecord } from '../../../infrastructure/storage/event-store/record-format.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { rawEntry, ROLE } from '../../support/scene.js'

/** A test bus with one subscriber, which has those members. */
export const openStage = async ({ rate = 300, target, settings, HttpParameters, isDefaultBus, ...members } = {}) => {
  const bus = await createTestBus(settings)
  onTestFinished(() => bus.close())
  const [v2, classic] = [new EventBridgeV2(bus.clientConfig), new EventBridge(bus.clientConfig)]
  const StorageConfiguration = isDefaultBus ? undefined : { RetentionPeriodInDays: 1 }
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders', StorageConfiguration })
  const { ConnectionArn } = await classic.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const { ApiDestinationArn } = await classic.createApiDestination({
    Name: 'hook',
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: 'https://partner.test/hook',
    InvocationRateLimitPerSecond: rate,
  })
  const InvokeConfiguration = { TargetArn: target ?? ApiDestinationArn, RoleArn: ROLE, HttpParameters }
  const { SubscriberArn } = await v2.createSubscriber({ Name: 'ship', EventBusArn, InvokeConfiguration, ...members })
  const settled = (call) => call.then(() => bus.clock.advance(100))
  return {
    ...bus,
    classic,
    answer: (...answers) => bus.script('*', ...answers),
    update: (changes) => settled(v2.updateSubscriber({ SubscriberArn, ...changes })),
    publish: (...events) =>
      settled(v2.putRawEvents({ EventBusArn, Entries: events.map((each) => rawEntry(each, { EventGroupId: 'g' })) })),
    recorded: async () => (await bus.records()).map(fromRecord),
  }
}

/** Sources whose ledger holds those domain events, numbered and hashed anew. */
export const sourcesOf = async (records) => {
  const ledger = createMemoryStore()
  const heads = new Map()
  for (const { event } of records)
    if (event.type === 'StreamCut' && event.lastHash)
      heads.set(event.stream, { revision: event.beforeRevision - 1, hash: event.lastHash })
  for (const [stream, { revision }] of heads) await ledger.startAt(stream, revision + 1)
  for (const recorded of records) {
    const { revision = -1, hash = '' } = heads.get(recorded.stream) ?? {}
    const record = toRecord({ ...recorded, revision: revision + 1 }, hash)
    await ledger.append(recorded.stream, revision, [record])
    heads.set(recorded.stream, { revision: revision + 1, hash: record.hash })
  }
  return { ledger, evaluate: createInlineEvaluator().evaluate, nowMs: () => records.at(-1).timeMs }
}

/** The means to falsify a list of records in place. `index` counts those of the type, from the end if negative. */
export const forger = (records) => {
  const record = (type, index = 0) => records.filter(({ event }) => event.type === type).at(index)
  return {
    record,
    event: (type, index) => record(type, index).event,
    remove: (type, index) => records.splice(records.indexOf(record(type, index)), 1)[0],
    /** In the stream of the last record of that type, and at the end. */
    add(type, event) {
      const { stream, node } = record(type, -1)
      records.push({ stream, node, cause: 'test', timeMs: records.at(-1).timeMs, endsAppend: true, event })
    },
  }
}
