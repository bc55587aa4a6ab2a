import { expect, onTestFinished } from 'vitest'
import { startTestBus } from '../../support/test-bus.js'

export const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:depot'
export const RoleArn = 'arn:aws:iam::000000000000:role/deliver'

/** A running bus that closes with the test. */
export const start = async (options = {}) => {
  const bus = await startTestBus(options)
  onTestFinished(() => bus.close())
  return bus
}

/** The same, with one event bus and a way to subscribe to it. */
export const startWithEventBus = async (options = {}) => {
  const bus = await start(options)
  const { EventBusArn } = await bus.v2.createEventBus({ Name: 'orders' })
  await bus.clock.advance(options.settings?.busTransitionMs ?? 0)
  const subscribe = (Name, members = {}) =>
    bus.v2.createSubscriber({ Name, EventBusArn, InvokeConfiguration: { TargetArn: QUEUE, RoleArn }, ...members })
  return { bus, EventBusArn, subscribe }
}

/** Calls an operation with no HTTP in between, so that calls made together really do overlap. */
export const callDirectly = (operation, input) =>
  operation.run(input, {
    cause: 'test',
    caller: { account: '000000000000', region: 'us-east-1', keyLabel: 'tester', verified: false, requestId: 'r' },
  })

export const body = ({ $metadata, ...members }) => members

export const expectRefusal = (call, code, cause = '') =>
  expect(call).rejects.toMatchObject({ name: `${code}Exception`, message: expect.stringContaining(cause) })
