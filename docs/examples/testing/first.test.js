// node --test docs/examples/testing/first.test.js
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createTestBus } from 'ledgerbus/testing'

test('a paid order reaches the handler', async () => {
  const bus = await createTestBus()
  await bus.subscribe('orders', () => new Response('ok'), { filter: { status: ['paid'] } })
  const id = await bus.publish('orders', { status: 'paid' })
  await bus.settle()
  assert.equal(bus.attempts[0]?.outcome, 'succeeded', await bus.why(id))
})
