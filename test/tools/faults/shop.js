// The resources that the load runs through, and what its users do to them.
const RoleArn = 'arn:aws:iam::000000000000:role/faults'
const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 }
const StorageConfiguration = { RetentionPeriodInDays: 1 }

export const filterOf = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })

const SUBSCRIBERS = {
  plain: {},
  flaky: {
    FilterConfiguration: filterOf({ line: [0, 1] }),
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% {"id": $events.Data.id} %}' } },
  },
  fifo: { Type: 'FIFO', FilterConfiguration: filterOf({ line: [0] }) },
}

export const subscribersOf = ({ line }) => ['plain', ...(line < 2 ? ['flaky'] : []), ...(line < 1 ? ['fifo'] : [])]

export const createDestination = async ({ classic }, Name, InvocationEndpoint) => {
  const { ConnectionArn } = await classic.createConnection({
    Name,
    AuthorizationType: 'BASIC',
    AuthParameters: { BasicAuthParameters: { Username: 'faults', Password: 'not-a-secret' } },
  })
  const destination = { Name, ConnectionArn, InvocationEndpoint, HttpMethod: 'POST', InvocationRateLimitPerSecond: 1e5 }
  return (await classic.createApiDestination(destination)).ApiDestinationArn
}

export const subscribe = async ({ v2 }, EventBusArn, Name, TargetArn, members) => {
  const request = { Name, EventBusArn, InvokeConfiguration: { TargetArn, RoleArn }, RetryPolicy, ...members }
  return (await v2.createSubscriber(request)).SubscriberArn
}

export const publish = async ({ v2 }, EventBusArn, orders) => {
  const Entries = orders.map((order) => ({
    Data: Buffer.from(JSON.stringify({ ...order, remarks: 'Leave it with the neighbour. '.repeat(140) })),
    SystemMetadata: { ContentType: 'application/json', EventGroupId: order.group },
  }))
  const { FailedEntryCount } = await v2.putRawEvents({ EventBusArn, Entries })
  if (FailedEntryCount > 0) throw new Error(`${FailedEntryCount} entries were refused`)
}

export const openShop = async (clients, url) => {
  const { EventBusArn } = await clients.v2.createEventBus({ Name: 'orders', StorageConfiguration })
  const arns = { bus: EventBusArn }
  for (const [name, members] of Object.entries(SUBSCRIBERS)) {
    const target = await createDestination(clients, name, `${url}/${name}`)
    arns[name] = await subscribe(clients, EventBusArn, name, target, members)
  }
  return arns
}

/** One of each resource comes, is used, and goes. One of the subscribers is on the bus that stays. */
export const passThrough = async (clients, url, arns, Name) => {
  const { v2, classic } = clients
  const { EventBusArn } = await v2.createEventBus({ Name, StorageConfiguration })
  const target = await createDestination(clients, Name, `${url}/passing`)
  const subscribers = [
    await subscribe(clients, EventBusArn, Name, target),
    await subscribe(clients, arns.bus, Name, target, { FilterConfiguration: filterOf({ id: [0] }) }),
  ]
  await publish(clients, EventBusArn, [{ id: 0, group: Name }])
  for (const SubscriberArn of subscribers) await v2.deleteSubscriber({ SubscriberArn })
  await classic.deleteApiDestination({ Name })
  await classic.deleteConnection({ Name })
  await v2.deleteEventBus({ EventBusArn })
}
