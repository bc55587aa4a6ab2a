import { EventBridge } from '@aws-sdk/client-eventbridge'
import { expect, test } from 'vitest'
import { MINUTE, SECOND, startScene } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'

const Name = 'hook'
const credentials = {
  AuthorizationType: 'BASIC',
  AuthParameters: { BasicAuthParameters: { Username: 'ann', Password: 'hunter2' } },
}
const anywhere = { InvocationEndpoint: 'https://a.test/', HttpMethod: 'GET' }

const failedAttempts = async (scene) =>
  (await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)

test('an update keeps what it omits, also across a restart', async () => {
  const scene = await startScene()
  const { ConnectionArn } = await scene.classic.describeConnection({ Name: 'partner' })
  const members = { Name: 'other', Description: 'kept', ConnectionArn, ...anywhere }
  const { ApiDestinationArn, CreationTime } = await scene.classic.createApiDestination(members)
  expect(ApiDestinationArn).toMatch(/^arn:aws:events:us-east-1:000000000000:api-destination\/other\/[0-9a-f-]{36}$/)
  await scene.clock.advance(MINUTE)
  await scene.classic.updateApiDestination({ Name: 'other', HttpMethod: 'PATCH' })
  await scene.restart()

  const { $metadata, ...described } = await scene.classic.describeApiDestination({ Name: 'other' })
  expect(described).toEqual({
    ...{ ...members, ApiDestinationArn, CreationTime, HttpMethod: 'PATCH' },
    ApiDestinationState: 'ACTIVE',
    InvocationRateLimitPerSecond: 300,
    LastModifiedTime: new Date(CreationTime.getTime() + MINUTE),
  })
})

test("a connection is found by its whole ARN, and only in the caller's region", async () => {
  const { classic, endpoint } = await startScene()
  const { ConnectionArn: here } = await classic.describeConnection({ Name: 'partner' })
  const abroad = new EventBridge(clientConfig(endpoint, 'eu-west-1'))
  const { ConnectionArn: there } = await abroad.createConnection({ Name: 'partner', ...credentials })
  for (const ConnectionArn of [`${here}0`, there])
    await expect(classic.updateApiDestination({ Name, ConnectionArn })).rejects.toMatchObject({
      name: 'ResourceNotFoundException',
      message: `Failed to update the api-destination(s). Connection '${ConnectionArn}' does not exist.`,
    })
})

test.each([
  [{ HttpMethod: 'TRACE' }, 'enum value set: [HEAD, POST, PATCH, DELETE, PUT, GET, OPTIONS]'],
  [{ InvocationRateLimitPerSecond: 0 }, "at 'invocationRateLimitPerSecond'"],
  [{ InvocationEndpoint: 'https://a.test/a b' }, "at 'invocationEndpoint'"],
  [{ InvocationEndpoint: 'https://a.test/%zz' }, "at 'invocationEndpoint'"],
  [{ ConnectionArn: 'partner' }, "at 'connectionArn'"],
])('%j breaks a constraint', async (members, message) => {
  const { classic } = await startScene()
  await expect(classic.updateApiDestination({ Name, ...members })).rejects.toMatchObject({
    name: 'ValidationException',
    message: expect.stringContaining(message),
  })
})

test('lists by prefix or by connection, but not both', async () => {
  const { classic } = await startScene()
  const { ConnectionArn } = await classic.createConnection({ Name: 'second', ...credentials })
  await classic.createApiDestination({ Name: 'alpha', ConnectionArn, ...anywhere })
  const names = async (request) => (await classic.listApiDestinations(request)).ApiDestinations.map((each) => each.Name)
  expect(await names({})).toEqual(['alpha', 'hook'])
  expect(await names({ NamePrefix: 'h' })).toEqual(['hook'])
  expect(await names({ ConnectionArn })).toEqual(['alpha'])
  await expect(names({ NamePrefix: 'h', ConnectionArn })).rejects.toThrow('either ConnectionArn or NamePrefix.')
})

test('a retry uses the destination and the connection as they are by then', async () => {
  const scene = await startScene()
  await scene.subscribe({ HttpParameters: { PathParameterValues: ['v9'] } })
  scene.answer = ({ path }) => (path === '/hook' ? 503 : 200)
  await scene.publish('{"id":9007199254740993}')
  await scene.classic.updateApiDestination({ Name, InvocationEndpoint: 'https://partner.test/vans/*' })
  const InvocationHttpParameters = { BodyParameters: [{ Key: 'k', Value: 'v' }] }
  await scene.classic.updateConnection({
    Name: 'partner',
    Description: '',
    AuthParameters: { InvocationHttpParameters },
  })
  await scene.clock.advance(MINUTE)
  expect(scene.requests).toMatchObject([
    { path: '/hook', body: '{"id":9007199254740993}' },
    { path: '/vans/v9', body: '{"id":9007199254740993,"k":"v"}' },
  ])
})

test.each([
  ['deauthorizeConnection', 'INACTIVE', 'ACCESS_DENIED'],
  ['deleteConnection', 'ACTIVE', 'RESOURCE_NOT_FOUND'],
])('after %s it reads %s, and attempts fail unsent with %s and are retried', async (operation, state, code) => {
  const scene = await startScene()
  await scene.subscribe()
  await scene.publish(1)
  await scene.classic[operation]({ Name: 'partner' })
  await scene.publish(2)
  expect((await scene.classic.describeApiDestination({ Name })).ApiDestinationState).toBe(state)
  expect(await failedAttempts(scene)).toMatchObject([{ code, retryAtMs: expect.any(Number) }])
  expect(scene.bodies()).toEqual(['1'])
})

test('a subscriber does not pick up a new destination with the name of its deleted one', async () => {
  const scene = await startScene()
  await scene.subscribe()
  const { $metadata, ...answer } = await scene.classic.deleteApiDestination({ Name })
  expect(answer).toEqual({})
  await expect(scene.classic.describeApiDestination({ Name })).rejects.toThrow(
    "An api-destination 'hook' does not exist.",
  )
  await scene.destination(Name, '/hook')
  await scene.publish(1)
  expect(await failedAttempts(scene)).toMatchObject([{ code: 'RESOURCE_NOT_FOUND' }])
  expect(scene.requests).toEqual([])
})

test('attempts that send the same request record it once', async () => {
  const scene = await startScene()
  await scene.subscribe({ HttpParameters: { HeaderParameters: { A: '1' } } })
  await scene.publish(1, 2, 3)
  const records = await scene.eventsOf('DeliveryAttemptsSucceeded')
  expect(records.map(({ attempts, requests }) => [attempts.length, requests.length])).toEqual([[3, 1]])
})

test('a lost secret spends no retries, and events wait until it is given again', async () => {
  const scene = await startScene()
  await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 0 } })
  await scene.secrets.erase(await scene.secrets.refs())
  await scene.publish(1)
  await scene.clock.advance(5 * SECOND)
  expect(scene.logged.map(({ err }) => err?.message).join()).toContain('give it again with UpdateConnection')
  await scene.classic.updateConnection({ Name: 'partner', ...credentials })
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['1'])
})
