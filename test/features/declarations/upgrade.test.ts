import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { resourceArn } from '../../../domain/aws/arn.js'
import { fingerprintsOf } from '../../../domain/declarations/declaration.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { createClient } from '../../../infrastructure/cli/client.js'
import { readDeclarations } from '../../../infrastructure/settings/resources.js'
import { startScene } from '../../support/scene.js'

const ONE_DAY = { RetentionPeriodInDays: 1 }

test.each([
  ['its period', ONE_DAY, undefined, { retentionDays: 1, keepsUndelivered: false }],
  ['no period', undefined, undefined, { retentionDays: 1, keepsUndelivered: true }],
  ['a period that was raised by hand', ONE_DAY, { RetentionPeriodInDays: 9 }, { retentionDays: 9 }],
  [
    'a period that was told to keep by hand',
    ONE_DAY,
    { ...ONE_DAY, KeepUndelivered: true },
    { keepsUndelivered: true },
  ],
])('a bus that 0.1.0 made from a declaration with %s', async (_, declared, byHand, expected) => {
  const scene = await startScene()
  const resources = { buses: [{ Name: 'pii', ...(declared && { StorageConfiguration: declared }) }] }
  const { home, declarations } = readDeclarations(resources, {}).right
  const { context } = scene.runtime
  const record = (stream, ...events) => context.transact(stream, { cause: 'configuration' }, () => E.right(events))
  const id = 'a'.repeat(25)
  const arn = resourceArn(home, 'event-busv2', 'pii', id)
  const created = { type: 'BusCreated', id, arn, name: 'pii', retentionDays: 1, tags: {} }
  await record(streams.bus(home, 'pii'), created, { type: 'BusActivated', id })
  const fingerprints = fingerprintsOf(declarations[0], '')
  await record(streams.declarations, { type: 'DeclarationApplied', key: declarations[0].key, fingerprints })
  const call = createClient(scene.endpoint, home.region)
  if (byHand) await call('UpdateEventBus', { EventBusArn: arn, StorageConfiguration: byHand })

  context.settings.resources = resources
  await scene.restart()
  expect(scene.runtime.context.projections.buses.byId(id)).toMatchObject(expected)
})
