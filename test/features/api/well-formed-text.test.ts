// JSON and the library can hand over half of a surrogate pair, which UTF-8 cannot store.
import { expect, onTestFinished, test } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { ROLE } from '../../support/scene.js'

const [HALF, OTHER_HALF, REPLACEMENT] = ['\ud83d', '\ude00', '\ufffd']

const subscribedTo = async (Scope, Pattern) => {
  const bus = await createTestBus()
  onTestFinished(() => bus.close())
  const { EventBusArn } = await bus.call('CreateEventBus', { Name: 'orders' })
  await bus.call('CreateSubscriber', {
    Name: 'ship',
    EventBusArn,
    InvokeConfiguration: { TargetArn: 'arn:aws:sqs:us-east-1:000000000000:orders', RoleArn: ROLE },
    FilterConfiguration: { Filters: [{ Scope, Pattern }] },
  })
  /** The laws match the stored event again, so they fail if another value was matched at first. */
  return async (operation, entry) => {
    await bus.call(operation, { EventBusArn, Entries: [entry] })
    await bus.settle()
    expect(await bus.checkLaws()).toMatchObject({ ok: true })
    return bus.attempts.length
  }
}

const raw = (json, Metadata = undefined) => ({
  Data: Buffer.from(json),
  Metadata,
  SystemMetadata: { ContentType: 'application/json' },
})

test.each([
  ['U+FFFD', REPLACEMENT, 1],
  ['a lone surrogate', OTHER_HALF, 1],
  ['the escape of that surrogate', '\\ud83d', 0],
])('a lone surrogate in Detail is U+FFFD to a pattern with %s', async (_, value, deliveries) => {
  const publish = await subscribedTo('DATA', `{"detail":{"name":["${value}"]}}`)
  expect(await publish('PutEvents', { Source: 'shop', DetailType: 'Placed', Detail: `{"name":"${HALF}"}` })).toBe(
    deliveries,
  )
})

test('so is one in the key or the value of metadata', async () => {
  const publish = await subscribedTo('METADATA', `{"${REPLACEMENT}":["${REPLACEMENT}"]}`)
  expect(await publish('PutRawEvents', raw('{}', { [HALF]: OTHER_HALF }))).toBe(1)
})

test('an escape is stored as it was written, and matches only the same escape', async () => {
  const publish = await subscribedTo('DATA', '{"name":["\\ud83d"]}')
  expect(await publish('PutRawEvents', raw(`{"name":"${REPLACEMENT}"}`))).toBe(0)
  expect(await publish('PutRawEvents', raw('{"name":"\\ud83d"}'))).toBe(1)
})
