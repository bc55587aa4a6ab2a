import * as classicSdk from '@aws-sdk/client-eventbridge'
import * as v2Sdk from '@aws-sdk/client-eventbridgev2'
import { NormalizedSchema } from '@smithy/core/schema'
import { expect, onTestFinished, test } from 'vitest'
import { unknownMemberProblems } from '../../../domain/aws/unknown-members.js'
import { apiOf, OPERATION_NAMES } from '../../../infrastructure/api/apis.js'
import { allOperations } from '../../../infrastructure/api/operations/all.js'
import { createClient } from '../../../infrastructure/cli/client.js'
import { settingsFrom } from '../../../infrastructure/settings/settings.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { startTestBus } from '../../support/test-bus.js'

const served = async () => {
  const bus = await startTestBus()
  onTestFinished(() => bus.close())
  return { bus, call: createClient(bus.endpoint, 'us-east-1') }
}

/** A value that has every member of that part of AWS's model. */
const everyMemberOf = (schema) => {
  if (schema.isListSchema()) return [everyMemberOf(schema.getValueSchema())]
  if (schema.isMapSchema()) return { key: everyMemberOf(schema.getValueSchema()) }
  if (!schema.isStructSchema()) return ''
  return Object.fromEntries([...schema.structIterator()].map(([name, member]) => [name, everyMemberOf(member)]))
}

/** The paths of the structures in a value of `everyMemberOf`, each with a copy in which that one has a stray member. */
function* withStrays(value, path = '') {
  if (typeof value !== 'object') return
  if (!Array.isArray(value) && !('key' in value)) yield [path, { ...value, Stray: 1 }]
  for (const [name, member] of Object.entries(value))
    for (const [inner, changed] of withStrays(member, `${path}.${name}`))
      yield [inner, Array.isArray(value) ? [changed] : { ...value, [name]: changed }]
}

test("no member of AWS's model is unknown, and any other is, in every structure of every request", async () => {
  const { bus } = await served()
  const { v2, classic } = allOperations(bus.runtime.context, { secrets: bus.secrets }, () => undefined)
  const ours = []
  const mistakes = []
  for (const [operations, sdk] of [
    [v2, v2Sdk],
    [classic, classicSdk],
  ])
    for (const [name, { request }] of Object.entries(operations)) {
      if (!sdk[`${name}$`]) {
        ours.push(name)
        continue
      }
      const [, , , , input] = sdk[`${name}$`]
      const whole = everyMemberOf(NormalizedSchema.of(input))
      mistakes.push(...unknownMemberProblems(request, whole, name))
      for (const [path, stray] of withStrays(whole, name))
        if (!unknownMemberProblems(request, stray).some((problem) => problem.includes('Stray')))
          mistakes.push(`${path} takes anything`)
    }
  expect(mistakes).toEqual([])
  expect(ours).toContain('ShareEventBus')
  expect(ours).not.toContain('UpdateSubscriber')
})

test('every handler is listed under its API, and a name that both APIs have means the Custom Event Bus', async () => {
  const { bus } = await served()
  const handlers = allOperations(bus.runtime.context, { secrets: bus.secrets }, () => undefined)
  for (const [api, names] of Object.entries(OPERATION_NAMES))
    expect(Object.keys(handlers[api]).sort()).toEqual(names.toSorted())
  expect(['PutEvents', 'ListConnections', 'PutRule', 'Misspelt'].map(apiOf)).toEqual(['v2', 'classic', 'classic', 'v2'])
})

test('a command is refused an unknown member and changes nothing, while the wire drops it', async () => {
  const { bus, call } = await served()
  const StorageConfiguration = { RetentionPeriodInDays: 30 }
  const { EventBusArn } = await bus.v2.createEventBus({ Name: 'orders', StorageConfiguration })
  await bus.settle()
  const misspelt = { EventBusArn, StorageConfiguration: { RetentionPeriodInDay: 90 } }
  await expect(call('UpdateEventBus', misspelt)).rejects.toThrow(
    'StorageConfiguration.RetentionPeriodInDay is unknown (did you mean RetentionPeriodInDays?).',
  )
  await expect(call('UpdateEventBus', { EventBusArn, RetentionPeriodInDays: 90 })).rejects.toThrow(
    'did you mean StorageConfiguration.RetentionPeriodInDays?',
  )
  await expect(call('ListConnections', { limit: null })).rejects.toMatchObject({
    code: 'ValidationException',
    message: 'limit is unknown (did you mean Limit?).',
  })
  expect(await bus.v2.describeEventBus({ EventBusArn })).toMatchObject({ StorageConfiguration })

  const headers = { 'x-amz-target': 'AWSEvents.ListConnections' }
  expect((await fetch(bus.endpoint, { method: 'POST', headers, body: '{"limit":1}' })).status).toBe(200)
})

test("the test bus's call and questions are as strict, and name a misspelt member that is required", async () => {
  const bus = await createTestBus()
  onTestFinished(() => bus.close())
  const update = (FilterConfiguration) => bus.call('UpdateSubscriber', { FilterConfiguration })
  await expect(update({ Filter: [] })).rejects.toThrow('FilterConfiguration.Filter is unknown (did you mean Filters?)')
  await expect(update({ Filters: [{ Scope: 'DATA', Patern: '{}' }] })).rejects.toThrow(
    'FilterConfiguration.Filters[0].Patern is unknown (did you mean Pattern?)',
  )
  await expect(update({ constructor: 1 })).rejects.toThrow('constructor is unknown (known here: ')
  await expect(bus.redrive({ subscriber: 'ship', dry_run: true })).rejects.toThrow('did you mean dryRun?')
})

test('a JSON endpoint refuses a member that is given twice', async () => {
  const { bus } = await served()
  const body = '{"subscriber":"ship","dryRun":true,"dryRun":false}'
  const response = await fetch(`${bus.endpoint}/api/redrive`, { method: 'POST', body })
  expect(await response.json()).toEqual({ error: { code: 'InvalidInput', message: expect.stringContaining('twice') } })
})

const key = { id: 'shop', account: '111111111111', secret: 'secret' }

test.each([
  [{ keepalive: true }, 'keepalive is unknown (did you mean keepAlive?)'],
  [{ quotas: { bus: 1 } }, 'quotas.bus is unknown (did you mean buses?)'],
  [{ accessKeys: [{ ...key, readonly: true }] }, 'accessKeys[0].readonly is unknown (did you mean readOnly?)'],
  [
    { accessKeys: [{ ...key, secret: { fromenv: 'A' } }] },
    'accessKeys[0].secret.fromenv is unknown (did you mean fromEnv?)',
  ],
  [{ resources: { busses: [] } }, 'resources.busses is unknown (did you mean buses?)'],
  [
    { resources: { buses: [{ Name: 'a', StorageConfiguration: { Retention: 9 } }] } },
    'resources.buses[0].StorageConfiguration.Retention is unknown (did you mean RetentionPeriodInDays?)',
  ],
])('the settings %j are refused', (settings, problem) => {
  expect(() => settingsFrom(settings)).toThrow(problem)
})
