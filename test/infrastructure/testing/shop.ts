import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { onTestFinished } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { rawEntry, ROLE } from '../../support/scene.js'

const API_KEY = {
  AuthorizationType: 'API_KEY',
  AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'X-Key', ApiKeyValue: 'open-sesame' } },
}

/** A test bus with one event bus and one API destination, made as a user would make them. */
export const openShop = async (options = {}, authorization = API_KEY) => {
  const bus = await createTestBus(options)
  onTestFinished(() => bus.close())
  const [v2, classic] = [new EventBridgeV2(bus.clientConfig), new EventBridge(bus.clientConfig)]
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await classic.createConnection({ Name: 'partner', ...authorization })
  const { ApiDestinationArn: hook } = await classic.createApiDestination({
    Name: 'hook',
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: 'https://partner.test/hook',
  })
  let count = 0
  const subscribe = async ({ TargetArn = hook, invoke = {}, ...members } = {}) => {
    const InvokeConfiguration = { TargetArn, RoleArn: ROLE, ...invoke }
    const request = { Name: `subscriber-${++count}`, EventBusArn, InvokeConfiguration, ...members }
    return (await v2.createSubscriber(request)).SubscriberArn
  }
  const publish = async (...data) => {
    const { Entries } = await v2.putRawEvents({ EventBusArn, Entries: data.map((each) => rawEntry(each)) })
    await bus.settle()
    return Entries.map(({ EventId }) => EventId)
  }
  const outcomes = () => bus.attempts.map(({ status, outcome }) => status ?? outcome)
  return { bus, v2, classic, EventBusArn, hook, subscribe, publish, outcomes }
}
