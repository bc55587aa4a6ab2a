// Subscribes a URL to large orders, and publishes two.
//
//   npx ledgerbus serve --allow-local-targets
//   node docs/examples/first-subscriber.js http://127.0.0.1:3000/hook
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'

const [url, endpoint = 'http://127.0.0.1:4710'] = process.argv.slice(2)
const config = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'me', secretAccessKey: 'anything' } }
const events = new EventBridgeV2(config)
const classic = new EventBridge(config)

const { EventBusArn } = await events.createEventBus({ Name: 'shop' })

const { ConnectionArn } = await classic.createConnection({
  Name: 'warehouse',
  AuthorizationType: 'API_KEY',
  AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-api-key', ApiKeyValue: 'example-key' } },
})

const { ApiDestinationArn } = await classic.createApiDestination({
  Name: 'warehouse',
  ConnectionArn,
  InvocationEndpoint: url,
  HttpMethod: 'POST',
})

await events.createSubscriber({
  Name: 'large-orders',
  EventBusArn,
  // Any role will do, in the account that every caller has.
  InvokeConfiguration: { TargetArn: ApiDestinationArn, RoleArn: 'arn:aws:iam::000000000000:role/deliver' },
  // The default is 5 retries in 300 seconds, which an outage of half a minute uses up.
  RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 },
  // PutEvents wraps each event in an envelope, so its fields are under `detail`.
  FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"detail":{"total":[{"numeric":[">",100]}]}}' }] },
  Transformer: {
    Type: 'JSONATA',
    JsonataConfiguration: { Expression: '{% {"order": $events.Data.detail.id} %}' },
  },
})

const order = (detail) => ({ Source: 'shop', DetailType: 'OrderPlaced', Detail: JSON.stringify(detail) })
await events.putEvents({ EventBusArn, Entries: [order({ id: 'A-1', total: 40 }), order({ id: 'A-2', total: 250 })] })

console.log(`Published two orders. ${url} gets {"order":"A-2"}.`)
