import { EventBridge } from '@aws-sdk/client-eventbridge'
import { expect, onTestFinished } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/bus/test-bus.js'

export const ACCOUNT = '000000000000'
export const arnOf = (service, resource, account = ACCOUNT, region = 'us-east-1') =>
  `arn:aws:${service}:${region}:${account}:${resource}`
export const roleOf = (account = ACCOUNT) => `arn:aws:iam::${account}:role/deliver`
export const QUEUE = arnOf('sqs', 'depot')
export const DeadLetterConfig = { Arn: arnOf('sqs', 'failures') }
export const RULE_ARN = arnOf('events', 'rule/all')

/** The calls that these tests make as one account in one region. */
export const actingAs = (bus, overrides = {}) => {
  const client = new EventBridge({ ...bus.clientConfig, ...overrides })
  const target = (Targets, EventBusName = undefined) => client.putTargets({ Rule: 'all', EventBusName, Targets })
  return {
    client,
    target,
    /** Gives a bus the rule `all`, which matches every event, with these targets. */
    async rule(Targets, EventBusName = undefined) {
      await client.putRule({ Name: 'all', EventBusName, EventPattern: '{"version":["0"]}' })
      if (Targets.length > 0) await target(Targets, EventBusName)
    },
    /** Publishes one event, lets it be delivered, and returns its id. */
    async publish(Detail = '{}', members = {}) {
      const { Entries } = await client.putEvents({
        Entries: [{ Source: 'shop', DetailType: 'Placed', Detail, ...members }],
      })
      await bus.settle()
      return Entries[0].EventId
    },
  }
}

/** A test bus whose ledger must obey every law when the test ends. */
export const startRules = async (options = {}) => {
  const bus = await createTestBus(options)
  onTestFinished(async () => {
    const { firstBad } = await bus.checkLaws()
    await bus.close()
    expect(firstBad).toBeUndefined()
  })
  return {
    bus,
    ...actingAs(bus),
    sentTo: (arn) => bus.attempts.filter(({ targetArn }) => targetArn === arn),
    letters: () =>
      bus.attempts
        .filter(({ isDeadLetter }) => isDeadLetter)
        .map(({ body, entries }) => {
          const { ERROR_CODE, ERROR_MESSAGE } = entries[0].parameters.SqsParameters.MessageAttributes
          return { code: ERROR_CODE.StringValue, message: ERROR_MESSAGE.StringValue, body }
        }),
  }
}

export const createDestination = async (client, InvocationEndpoint) => {
  const { ConnectionArn } = await client.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const request = { Name: 'hook', ConnectionArn, HttpMethod: 'POST', InvocationEndpoint }
  return (await client.createApiDestination(request)).ApiDestinationArn
}
