import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { givenApiDestination as given } from '../../../../infrastructure/testing/given/index.js'

const arn = 'arn:aws:events:eu-west-1:000000000000:api-destination/hook/id'
const connectionArn = 'arn:aws:events:eu-west-1:000000000000:connection/crm/id'

const fold = (history) => given(...history).state
const refusal = (code, message) => E.left({ code, message: expect.stringContaining(message) })

const usual = { allowLocalTargets: false, quotas: {}, connectionExists: true }
const members = {
  Name: 'hook',
  ConnectionArn: connectionArn,
  InvocationEndpoint: 'https://a.test/*',
  HttpMethod: 'PUT',
}
const create = (request = {}, facts = {}) => ({
  type: 'CreateApiDestination',
  request: { ...members, ...request },
  ...{ home: { account: '000000000000', region: 'eu-west-1' }, id: 'id', existing: 0, ...usual, ...facts },
})
const update = (request, facts = {}) => ({
  type: 'UpdateApiDestination',
  request: { Name: 'hook', ...request },
  ...{ ...usual, ...facts },
})
const remove = { type: 'DeleteApiDestination', name: 'hook' }

const created = {
  type: 'ApiDestinationCreated',
  ...{ arn, connectionArn, endpoint: 'https://a.test/*', method: 'PUT', ratePerSecond: 300 },
}
const deleted = { type: 'ApiDestinationDeleted', arn }

test('a new destination gets 300 requests a second unless it says otherwise', () => {
  expect(given().when(create())).toStrictEqual(E.right([created]))
  expect(given().when(create({ InvocationRateLimitPerSecond: 9000 })).right[0].ratePerSecond).toBe(9000)
})

test('a name is taken until its destination is deleted', () => {
  const message = "Failed to create the api-destination(s). An api-destination with name 'hook' already exists."
  expect(given(created).when(create())).toEqual(refusal('ResourceAlreadyExists', message))
  expect(given(created).when(remove)).toEqual(E.right([deleted]))
  expect(given(created, deleted).when(create())).toEqual(E.right([created]))
})

test('the quotas apply when they are set', () => {
  const quotas = { apiDestinations: 1, invocationRatePerSecond: 300 }
  expect(given().when(create({ InvocationRateLimitPerSecond: 300 }, { quotas }))).toEqual(E.right([created]))
  expect(given().when(create({}, { quotas, existing: 1 }))).toEqual(refusal('LimitExceeded', 'quota of 1'))
  expect(given(created).when(update({ InvocationRateLimitPerSecond: 301 }, { quotas }))).toEqual(
    refusal('LimitExceeded', "Rate specified '301' for 'hook' exceeds maximum allowed of '300'."),
  )
})

test('a connection must exist when it is named, and only then', () => {
  const gone = { connectionExists: false }
  const notFound = refusal('ResourceNotFound', `Connection '${connectionArn}' does not exist.`)
  expect(given().when(create({}, gone))).toEqual(notFound)
  expect(given(created).when(update({ ConnectionArn: connectionArn }, gone))).toEqual(notFound)
  expect(given(created).when(update({ Description: 'new' }, gone)).right).toHaveLength(2)
})

test.each([
  ['ftp://a.test', "Reason: Endpoint 'ftp://a.test' is invalid, please provide a valid HTTPS endpoint URL."],
  ['https:a.test', 'valid HTTPS endpoint'],
  ['https://a.test:99999', 'valid HTTPS endpoint'],
  ['http://a.test', '--allow-local-targets'],
  ['https://*.a.test/', 'not in the host'],
  ['https://ann:hunter2@a.test/', 'Reason: The URL must not hold a user name or password.'],
])('the endpoint %s is refused', (InvocationEndpoint, message) => {
  expect(given().when(create({ InvocationEndpoint }))).toEqual(refusal('Validation', message))
  expect(given(created).when(update({ InvocationEndpoint }))).toEqual(refusal('Validation', message))
})

test('an @ in the path or query is no password', () => {
  expect(given().when(create({ InvocationEndpoint: 'https://a.test/@ann?to=a@b' })).right).toHaveLength(1)
})

test('an update records what it supplied and what that changed, and keeps the rest', () => {
  const { right: changes } = given(created).when(update({ HttpMethod: 'PUT', InvocationRateLimitPerSecond: 2 }))
  expect(changes).toEqual([
    { type: 'ApiDestinationUpdateAccepted', arn, supplied: ['HttpMethod', 'InvocationRateLimitPerSecond'] },
    { type: 'ApiDestinationRateChanged', arn, ratePerSecond: 2 },
  ])
  expect(fold([created, ...changes])).toEqual({ ...fold([created]), ratePerSecond: 2 })
})

test.each([
  ['update', update({})],
  ['delete', remove],
])('cannot %s a deleted destination', (verb, command) => {
  expect(given(created, deleted).when(command)).toEqual(
    refusal('ResourceNotFound', `Failed to ${verb} the api-destination(s). An api-destination 'hook' does not exist.`),
  )
})

test('signing takes one or two secrets, and stopping it twice records nothing', () => {
  const sign = (...secretRefs) => ({ type: 'SignApiDestination', name: 'hook', secretRefs })
  const stop = { type: 'StopSigningApiDestination', name: 'hook' }
  const signed = { type: 'ApiDestinationSigningSet', arn, secretRefs: ['a', 'b'] }
  const stopped = { type: 'ApiDestinationSigningStopped', arn }
  expect(given(created).when(sign('a', 'b'))).toEqual(E.right([signed]))
  for (const command of [sign(), sign('a', 'b', 'c')])
    expect(given(created).when(command)).toEqual(refusal('Validation', 'from 1 to 2 secrets'))
  expect(given().when(sign('a'))).toEqual(refusal('ResourceNotFound', 'does not exist'))
  expect(given(created, signed).when(stop)).toEqual(E.right([stopped]))
  expect(given(created, signed, stopped).when(stop)).toEqual(E.right([]))
})
