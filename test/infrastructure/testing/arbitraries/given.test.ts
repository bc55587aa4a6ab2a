import { expect, test, vi } from 'vitest'
import {
  given,
  givenApiDestination,
  givenBus,
  givenConnection,
} from '../../../../infrastructure/testing/given/index.js'
import { accepted, refused } from '../../../domain/aggregates/bus/given.js'

const CREATED = { CreateSubscriber: {} }

test("a subscriber lives in its bus's account and region, so a user's own request serves as it is", () => {
  const CreateSubscriber = {
    Name: 'billing',
    EventBusArn: `arn:aws:events:eu-west-1:123456789012:event-busv2/shop/${'a'.repeat(25)}`,
    InvokeConfiguration: {
      TargetArn: 'arn:aws:sqs:eu-west-1:123456789012:bills',
      RoleArn: 'arn:aws:iam::123456789012:role/r',
    },
  }
  const history = given({ CreateSubscriber }, { UpdateSubscriber: { State: 'STOPPED' } }, { RevokeResource: {} })
  expect(history.describe()).toMatchObject({ ...CreateSubscriber, State: 'STOPPED', Revoked: true })
  expect(history.and({ DeleteSubscriber: {} }).describe()).toBeUndefined()
})

test('a step happens at the time of the one before, unless it gives a date, text or milliseconds', () => {
  const first = given({ ...CREATED, at: '2020-01-01' })
  const modified = (step) => first.and(step).describe().LastModifiedTime.toISOString().slice(0, 10)
  expect(
    [undefined, new Date('2020-01-02'), Date.UTC(2020, 0, 3)].map((at) => modified({ UpdateSubscriber: {}, at })),
  ).toEqual(['2020-01-01', '2020-01-02', '2020-01-03'])
  expect(modified({ type: 'SubscriberRevoked', at: '2020-01-04' })).toBe('2020-01-04')
})

test('the history supplies the name and the client token, until the subscriber is deleted', () => {
  const withToken = { CreateSubscriber: { ClientToken: 't' } }
  expect(given(withToken).when(withToken)).toEqual(accepted())
  expect(given(withToken).when(CREATED)).toEqual(refused('ResourceAlreadyExists'))
  expect(given(withToken, { DeleteSubscriber: {} }).when(withToken).right).toHaveLength(1)
})

test.each([
  [
    [CREATED, { UpdateSubscriber: { ResumePosition: 'LATEST' } }],
    'Step 2 of the history is refused. InvalidInput: Resume',
  ],
  [[{ createSubscriber: {} }], /one of CreateSubscriber, .* but this has: createSubscriber$/],
  [[{ ...CREATED, time: 1 }], 'but this has: CreateSubscriber, time'],
  [[{ ...CREATED, at: 'soon' }], 'soon is not a time'],
  [[CREATED, { DeleteSubscriber: {}, at: '2020-01-01' }], 'follows one at 2027-02-01'],
])('%j is no history', (history, cause) => {
  expect(() => given(...history)).toThrow(cause)
})

test('a bus is ready as soon as it is created, and gone as soon as it is deleted', () => {
  const bus = givenBus({ CreateEventBus: { StorageConfiguration: { RetentionPeriodInDays: 7 } } })
  expect(bus.and({ UpdateEventBus: { StorageConfiguration: {} } }).describe()).toMatchObject({
    State: 'ACTIVE',
    StorageConfiguration: { RetentionPeriodInDays: 1 },
  })
  expect(bus.when({ DeleteEventBus: {}, facts: { unrevokedSubscribers: 1 } })).toEqual(refused('ResourceInUse'))
  expect(bus.and({ DeleteEventBus: {} }).describe()).toBeUndefined()
})

test("a connection's secrets reach no domain event, and each has its own reference", () => {
  const basic = (BasicAuthParameters) => ({ AuthorizationType: 'BASIC', AuthParameters: { BasicAuthParameters } })
  const history = givenConnection(
    { CreateConnection: basic({ Username: 'app', Password: 'open-sesame' }) },
    { UpdateConnection: basic({ Password: 'open-barley' }) },
  )
  expect(JSON.stringify(history.events)).not.toContain('open-')
  expect(new Set(history.events.flatMap(({ credentials }) => credentials?.secretRef ?? [])).size).toBe(2)
  expect(history.describe().AuthParameters.BasicAuthParameters).toEqual({ Username: 'app' })
  const erased = history.and({ DeauthorizeConnection: {} })
  expect(erased.when({ UpdateConnection: basic({ Password: 'a' }) })).toEqual(refused('Validation', 'Username'))
})

test('an API destination is judged by its shape and then by the facts', () => {
  const CreateApiDestination = { InvocationEndpoint: 'https://partner.test/hook', HttpMethod: 'POST' }
  const history = givenApiDestination({ CreateApiDestination })
  expect(history.describe()).toMatchObject({ ...CreateApiDestination, InvocationRateLimitPerSecond: 300 })
  expect(history.when({ UpdateApiDestination: { HttpMethod: 'SEND' } })).toEqual(refused('Validation', 'httpMethod'))
  expect(givenApiDestination().when({ CreateApiDestination, facts: { connectionExists: false } })).toEqual(
    refused('ResourceNotFound'),
  )
  expect(history.and({ DeleteApiDestination: {} }).describe()).toBeUndefined()
})

test("a step's time with no offset is UTC in every time zone", () => {
  vi.stubEnv('TZ', 'Asia/Tokyo')
  const steps = [
    { ...CREATED, at: '2020-01-02T09:30' },
    { DeleteSubscriber: {}, at: '2020-01-01' },
  ]
  expect(() => given(...steps)).toThrow('follows one at 2020-01-02T09:30:00.000Z')
})
