import { EventBridge } from '@aws-sdk/client-eventbridge'
import { Pipes } from '@aws-sdk/client-pipes'
import { expect, onTestFinished } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/bus/test-bus.js'
import { fromRecord } from '../../../infrastructure/storage/event-store/record-format.js'

export const ROLE = 'arn:aws:iam::000000000000:role/pipe'
export const arnOf = (service, resource) => `arn:aws:${service}:us-east-1:000000000000:${resource}`
export const FUNCTION = arnOf('lambda', 'function:handle')
export const ENRICHER = arnOf('lambda', 'function:enrich')
export const API_KEY = 'key-of-the-destination'

/** Makes an API destination through a client of the classic API, and returns its ARN. */
export const createDestination = async (classic, Name, InvocationEndpoint, InvocationRateLimitPerSecond?) => {
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: API_KEY } }
  const { ConnectionArn } = await classic.createConnection({ Name, AuthorizationType: 'API_KEY', AuthParameters })
  const request = { Name, ConnectionArn, InvocationEndpoint, HttpMethod: 'POST', InvocationRateLimitPerSecond }
  return (await classic.createApiDestination(request)).ApiDestinationArn
}

/** Starts a test bus with a Pipes client. The scene's pipe is called `p`. Every test ends by checking the laws. */
export const startPipeScene = async (options?) => {
  const bus = await createTestBus(options)
  onTestFinished(async () => {
    // The laws render each attempt again, which takes seconds for thousands.
    const isSmall = bus.attempts.every(({ eventIds }) => eventIds.length < 1000)
    const laws = await bus.checkLaws({ laws: isSmall ? undefined : ['batch-within-limit'] })
    await bus.close()
    expect(laws.firstBad).toBeUndefined()
  })
  const pipes = new Pipes(bus.clientConfig)
  const classic = new EventBridge(bus.clientConfig)
  const attemptsTo = (arn) => bus.attempts.filter(({ targetArn }) => targetArn === arn)
  return {
    bus,
    pipes,
    classic,
    attemptsTo,
    bodiesTo: (arn) => attemptsTo(arn).map(({ body }) => body),
    destination: (name, rate?) => createDestination(classic, name, `https://${name}.example.com/`, rate),
    async create(source, Target, more = {}) {
      await pipes.createPipe({ Name: 'p', RoleArn: ROLE, Source: source.arn, Target, ...more })
      await bus.settle()
    },
    async update(changes) {
      await pipes.updatePipe({ Name: 'p', RoleArn: ROLE, ...changes })
      await bus.settle()
    },
    /** The ledger's domain events of that type. */
    recorded: async (type) =>
      (await bus.records()).map((each) => fromRecord(each).event).filter((each) => each.type === type),
  }
}

export const template = (InputTemplate) => ({ TargetParameters: { InputTemplate } })
export const filters = (...patterns) => ({
  FilterCriteria: { Filters: patterns.map((each) => ({ Pattern: JSON.stringify(each) })) },
})
export const numbers = (count) => Array.from({ length: count }, (_, n) => n)
