// Stands for your own set-up code: a bus, and a subscriber that ships paid orders to a partner's API.
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'

/** @type {(pattern: object) => import('@aws-sdk/client-eventbridgev2').FilterConfiguration} */
export const filter = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })

/** @type {(source: string) => import('@aws-sdk/client-eventbridgev2').Transformer} */
export const jsonata = (source) => ({ Type: 'JSONATA', JsonataConfiguration: { Expression: `{% ${source} %}` } })

/** @param {import('ledgerbus/testing').ClientConfig} clientConfig */
export const openShop = async (clientConfig) => {
  const events = new EventBridgeV2(clientConfig)
  const classic = new EventBridge(clientConfig)
  const { EventBusArn } = await events.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await classic.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-api-key', ApiKeyValue: 'example-key' } },
  })
  const { ApiDestinationArn: TargetArn } = await classic.createApiDestination({
    Name: 'partner',
    ConnectionArn,
    InvocationEndpoint: 'https://partner.example/shipments',
    HttpMethod: 'POST',
  })
  const { SubscriberArn } = await events.createSubscriber({
    Name: 'ship',
    EventBusArn,
    InvokeConfiguration: { TargetArn, RoleArn: 'arn:aws:iam::000000000000:role/deliver' },
    FilterConfiguration: filter({ detail: { status: ['paid'] } }),
    Transformer: jsonata('{ "order": $events.Data.detail.id }'),
  })
  return {
    /** @param {object} changes */
    update: (changes) => events.updateSubscriber({ SubscriberArn, ...changes }),

    /** @type {(detail: object) => Promise<string>} Resolves with the event's id. */
    async publish(detail) {
      const Entries = [{ Source: 'shop', DetailType: 'Order', Detail: JSON.stringify(detail) }]
      return (await events.putEvents({ EventBusArn, Entries })).Entries?.[0]?.EventId ?? ''
    },
  }
}
