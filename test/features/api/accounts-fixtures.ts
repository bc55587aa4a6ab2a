import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { onTestFinished } from 'vitest'
import { inspectServer } from '../../../infrastructure/client/server-inspector.js'
import { clientConfig, startTestBus } from '../../support/test-bus.js'

export const [ORDERS, BILLING, MARKETING] = ['111111111111', '222222222222', '333333333333']

const key = (id, account, more = {}) => ({ id, secret: `secret-of-${id}`, account, label: `${id}-label`, ...more })

export const KEYS = [
  key('orders', ORDERS),
  key('billing', BILLING, { roleArn: `arn:aws:iam::${BILLING}:role/app` }),
  key('marketing', MARKETING),
  key('auditor', BILLING, { readOnly: true }),
  key('operator', '999999999999', { operator: true }),
]

export const credentialsOf = (id) => ({ accessKeyId: id, secretAccessKey: `secret-of-${id}` })

export const policyOf = (...Statement) => JSON.stringify({ Version: '2012-10-17', Statement })

export const allow = (AWS, Action, more = {}) => ({
  Effect: 'Allow',
  Principal: { AWS },
  Action,
  Resource: '*',
  ...more,
})

/** A server with access keys, and one bus, `shop`, of the account `orders`. A destination at /fail answers 400. */
export const startAccounts = async (settings = {}, ports = {}) => {
  const requests = []
  const transport = {
    async exchange({ path }, body) {
      requests.push({ path, body: Buffer.from(body).toString() })
      const status = path.startsWith('/fail') ? 400 : 200
      return { kind: 'response', status, headers: {}, body: Buffer.from(`answer of ${path}`), isCut: false }
    },
  }
  const bus = await startTestBus({ ...ports, transport, settings: { accessKeys: KEYS, ...settings } })
  onTestFinished(() => bus.close())

  const as = (id, overrides = {}) => {
    const { account } = KEYS.find((each) => each.id === id)
    const config = { ...clientConfig(bus.endpoint), credentials: credentialsOf(id), ...overrides }
    const [v2, classic] = [new EventBridgeV2(config), new EventBridge(config)]
    onTestFinished(() => [v2, classic].forEach((client) => client.destroy()))
    return {
      v2,
      classic,
      inspector: inspectServer(bus.endpoint, config.credentials),

      /** With a connection and a destination of the same name. */
      async subscribe(EventBusArn, Name, members = {}, path = `/${Name}`) {
        const { ConnectionArn } = await classic.createConnection({
          Name,
          AuthorizationType: 'API_KEY',
          AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
        })
        const { ApiDestinationArn: TargetArn } = await classic.createApiDestination({
          Name,
          ConnectionArn,
          HttpMethod: 'POST',
          InvocationEndpoint: `https://partner.test${path}`,
        })
        const InvokeConfiguration = { TargetArn, RoleArn: `arn:aws:iam::${account}:role/deliver` }
        return (await v2.createSubscriber({ Name, EventBusArn, InvokeConfiguration, ...members })).SubscriberArn
      },
    }
  }

  const [orders, billing, marketing] = [as('orders'), as('billing'), as('marketing')]
  const { EventBusArn } = await orders.v2.createEventBus({ Name: 'shop' })
  const owner = { account: ORDERS, region: 'us-east-1', keyLabel: 'orders-label', verified: true, requestId: 'r' }

  /** No SDK has these two operations. With no permission, it ends the share. */
  const share = async (AccountId, Permission?, caller = owner) => {
    const operation = Permission ? 'ShareEventBus' : 'UnshareEventBus'
    const result = await bus.runtime.service('v2', operation, { EventBusArn, AccountId, Permission }, caller)
    return result.right ?? result.left
  }
  const setPolicy = (...statements) =>
    orders.v2.putResourcePolicy({ ResourceArn: EventBusArn, PolicyDocument: policyOf(...statements) })

  return Object.assign(bus, { as, orders, billing, marketing, EventBusArn, owner, share, setPolicy, requests })
}

/** The name of the error, or `ok`. */
export const outcomeOf = (call) =>
  call.then(
    () => 'ok',
    (error) => (error.code ?? error.name).replace(/Exception$/, ''),
  )
