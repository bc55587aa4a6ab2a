// What the scenarios do to a bus, through the SDKs.
import assert from 'node:assert/strict'
import { EVERY_ORDER } from './events.js'
import { ACCOUNT } from './server.js'

export const RoleArn = `arn:aws:iam::${ACCOUNT}:role/bench`

/** A rate limit that is never reached. */
export const UNLIMITED = 1_000_000

export const filterOf = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })

/** Gives the events' ids. */
export const accepted = ({ FailedEntryCount, Entries }) => {
  if (FailedEntryCount) assert.fail(`An entry was refused: ${JSON.stringify(Entries.find((each) => each.ErrorCode))}`)
  return Entries.map(({ EventId }) => EventId)
}

export const createBus = async ({ v2, classic }, Name = 'orders') => {
  const { EventBusArn } = await v2.createEventBus({ Name })
  const { ConnectionArn } = await classic.createConnection({
    Name,
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'not-a-secret' } },
  })
  let destinations = 0

  return {
    EventBusArn,

    async destination(url, name = `${Name}-endpoint-${destinations++}`) {
      const { ApiDestinationArn } = await classic.createApiDestination({
        Name: name,
        ConnectionArn,
        InvocationEndpoint: url,
        HttpMethod: 'POST',
        InvocationRateLimitPerSecond: UNLIMITED,
      })
      return ApiDestinationArn
    },

    async subscribe(Name, TargetArn, { pattern = EVERY_ORDER, ...members } = {}) {
      const FilterConfiguration = pattern ? filterOf(pattern) : undefined
      const request = { Name, EventBusArn, InvokeConfiguration: { TargetArn, RoleArn }, FilterConfiguration }
      return (await v2.createSubscriber({ ...request, ...members })).SubscriberArn
    },
  }
}

export const putRaw = async ({ v2 }, { EventBusArn }, Entries) =>
  accepted(await v2.putRawEvents({ EventBusArn, Entries }))
